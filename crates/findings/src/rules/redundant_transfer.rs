//! Transfers whose data was there already, or was never used. Any command that may write is taken
//! to, and any that may read.

use super::prelude::*;
use crate::memory::{Access, covers, overlap};
use clscope_analysis::parameters::Mode;
use clscope_api::Param;
use clscope_model::Direction;
use rustc_hash::FxHashSet;
use std::collections::VecDeque;
use std::ops::Range;

pub const SPEC: Spec = Spec {
    name: "redundant-transfer",
    finds: "Data read twice, overwritten unused, or uploaded again unchanged",
    needs: Needs::Beginning,
    uses_times: true,
    new: on_calls::<RedundantTransfer>,
};

/// How many transfers of an allocation are remembered.
const MAX_REMEMBERED: usize = 16;
const MAX_DISCARDED: usize = 1 << 16;
/// Without device times, only this much data is worth a word.
const MIN_UNTIMED_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Waste {
    ReadAgain,
    Overwritten,
    UploadedAgain,
    /// Into a new buffer, after one that held them unchanged was released.
    Discarded,
}

/// A transfer whose bytes have not changed on the device since.
struct Transfer {
    range: Range<u64>,
    site: Site,
    bytes: u64,
    is_upload: bool,
    is_used: bool,
    hash: Option<u64>,
}

type Key = (Waste, Caller);

#[derive(Default)]
struct RedundantTransfer {
    recent: FxHashMap<StoreId, Vec<Transfer>>,
    /// The command whose time per byte prices a fault, and the bytes wasted.
    unpriced: VecDeque<(u64, (Key, u64))>,
    /// The hashes and sizes of uploads that were released unchanged.
    discarded: FxHashSet<(u64, u64)>,
    faults: Tallies<Key>,
}

impl RedundantTransfer {
    /// A buffer that is made with contents is an upload too.
    fn create(&mut self, process_view: &ProcessView, event: &Event) -> Option<()> {
        let (hash, site) = (event.call.initial_hash()?, event.site);
        let (view, bytes) =
            (process_view.memory.view(event.call.raw.result())?, event.call.word(Param::size)?);
        if self.discarded.remove(&(hash, bytes)) {
            let tally =
                self.faults.count((Waste::Discarded, site.caller()), || Tally::on(view.name, site));
            tally.add_bytes(bytes);
            tally.add_cost(site.duration_ns());
        }
        let (range, hash) = (view.range.clone(), Some(hash));
        let upload = Transfer { range, site, bytes, is_upload: true, is_used: true, hash };
        self.recent.insert(view.store.id, vec![upload]);
        Some(())
    }

    fn touch(&mut self, op: &Op, access: &Access) {
        let (range, hash, bytes) = (&access.range, op.command.hash, op.command.bytes.unwrap_or(0));
        let direction = op.command.direction.filter(|_| access.exact && bytes > 0);
        let recent = self.recent.entry(access.view.store.id).or_default();
        let mut report = |waste, site: Site, bytes| {
            let key = (waste, site.caller());
            self.faults.count(key, || Tally { first: site, ..Tally::of(op) }).add_bytes(bytes);
            self.unpriced.push_back((op.id(), (key, bytes)));
        };
        let is_upload = match direction {
            Some(Direction::DeviceToHost) => {
                if recent.iter().any(|old| !old.is_upload && covers(&old.range, range)) {
                    return report(Waste::ReadAgain, op.call, bytes);
                }
                Some(false)
            }
            Some(Direction::HostToDevice) => {
                if hash.is_some()
                    && recent.iter().any(|old| old.hash == hash && old.range == *range)
                {
                    return report(Waste::UploadedAgain, op.call, bytes);
                }
                if hash.is_some_and(|hash| self.discarded.remove(&(hash, bytes))) {
                    report(Waste::Discarded, op.call, bytes);
                }
                let unused = recent.iter().filter(|old| !old.is_used && covers(range, &old.range));
                unused.for_each(|old| report(Waste::Overwritten, old.site, old.bytes));
                Some(true)
            }
            _ => None,
        };
        recent.retain_mut(|old| {
            let is_touched = overlap(&old.range, range);
            old.is_used |= is_touched;
            !is_touched || access.mode == Mode::Read
        });
        if let Some(is_upload) = is_upload {
            if recent.len() == MAX_REMEMBERED {
                recent.remove(0);
            }
            let (range, site) = (range.clone(), op.call);
            recent.push(Transfer { range, site, bytes, is_upload, is_used: !is_upload, hash });
        }
    }
}

impl Rule for RedundantTransfer {
    fn wants(&self, function: &Known) -> bool {
        matches!(function.class, Class::Command(_) | Class::Create)
    }

    fn call_outside(&mut self, _: &ProcessView, event: &Event) {
        let accesses = event.enqueued.iter().flat_map(|enqueued| enqueued.accesses);
        accesses.for_each(|access| _ = self.recent.remove(&access.view.store.id));
    }

    fn call(&mut self, process_view: &ProcessView, event: &Event) {
        if event.call.known.class == Class::Create && event.succeeded() {
            self.create(process_view, event);
        }
        let Some(Enqueued { op, stamp, accesses }) = event.enqueued else { return };
        for access in accesses {
            let store = &access.view.store;
            // A command that is held back may run between any two later ones.
            if stamp.is_held() || store.shared.get() || !store.mappings.borrow().is_empty() {
                self.recent.remove(&store.id);
            } else if op.command.direction.is_some() || self.recent.contains_key(&store.id) {
                self.touch(op, access);
            }
        }
    }

    fn freed(&mut self, store: StoreId) {
        if self.discarded.len() >= MAX_DISCARDED {
            self.discarded.clear();
        }
        let unchanged = self.recent.remove(&store).into_iter().flatten();
        self.discarded.extend(unchanged.filter_map(|upload| Some((upload.hash?, upload.bytes))));
    }

    fn schedule(&mut self, _: &Lookup, schedule: &Schedule) {
        while let Some((op, (key, bytes))) = schedule.take_due(&mut self.unpriced) {
            let price = op.cost_ns.zip(op.command.bytes);
            if let (Some((cost_ns, moved)), Some(tally)) = (price, self.faults.get_mut(&key)) {
                let ns = (cost_ns as f64 * bytes as f64 / moved as f64) as u64;
                tally.add_cost(ns);
                tally.add_saving(ns);
            }
        }
    }

    fn finish(self: Box<Self>, process_view: &ProcessView) -> Vec<Draft> {
        self.faults.drafts(|(waste, ..), tally, ()| {
            let severity = match tally.saving_ns {
                Some(ns) => process_view.weigh(ns)?,
                None => {
                    let by_size = (tally.bytes >= MIN_UNTIMED_BYTES).then_some(Severity::Note);
                    tally.cost_ns.map_or(by_size, |ns| process_view.weigh(ns))?
                }
            };
            let (one, many, what, fix) = match waste {
                Waste::ReadAgain => (
                    "read",
                    "reads",
                    "fetched data that had not changed since it was last read",
                    "Keep the host's copy from the first read",
                ),
                Waste::Overwritten => (
                    "write",
                    "writes",
                    "sent data that was overwritten before anything used it",
                    "Remove the earlier write",
                ),
                Waste::Discarded => (
                    "upload",
                    "uploads",
                    "sent the same bytes that a released buffer had held unchanged",
                    "Keep that buffer and reuse it",
                ),
                Waste::UploadedAgain => (
                    "write",
                    "writes",
                    "sent bytes that the buffer already held",
                    "Upload once, and again only when the data changes",
                ),
            };
            let (transfers, name) = (counted(tally.count, one, many), tally.object_name());
            let message =
                format!("{transfers} ({}, starting with {name}) {what}", bytes(tally.bytes));
            Some(tally.draft(severity, message, fix))
        })
    }
}
