//! The host's memory under buffers with `CL_MEM_USE_HOST_PTR`.

use super::faults::{Faults, verb};
use crate::memory::{Access, overlap};
use crate::order::Stamp;
use crate::rules::prelude::*;
use clscope_analysis::parameters::Mode;
use clscope_api::Param;
use clscope_trace::HostChange;
use std::collections::BTreeMap;
use std::ops::Range;

struct Buffer {
    name: Name,
    host: Range<u64>,
    /// OpenCL itself may change the host's memory, so a change shows nothing.
    is_written: bool,
    /// It becomes a fault if the buffer is used again.
    change: Option<HostChange>,
    last_use: Option<(Stamp, Site)>,
}

#[derive(Default)]
pub struct Buffers {
    by_store: FxHashMap<StoreId, Buffer>,
    /// The newest at each address.
    by_address: BTreeMap<u64, StoreId>,
}

impl Buffer {
    fn blame(&mut self, process_view: &ProcessView, site: Site, when: &str, faults: &mut Faults) {
        let Some(change) =
            self.change.take().filter(|&it| it != HostChange::Changed || !self.is_written)
        else {
            return;
        };
        let (severity, fix) = match change {
            HostChange::Changed => (
                Severity::Warning,
                "Map the buffer for writing before the host changes it, and keep the memory alive. A driver may work on a copy",
            ),
            _ => (
                Severity::Error,
                "Keep the memory alive as long as the buffer, or create it with CL_MEM_COPY_HOST_PTR",
            ),
        };
        faults.count(Tally::on(self.name, site), severity, fix, || {
            let (name, verb, function) = (self.name, verb(change), process_view.function(&site));
            format!("the host's memory under {name}, which has CL_MEM_USE_HOST_PTR, {verb} {when} {function} used the buffer")
        });
    }
}

impl Buffers {
    fn at(&self, address: u64) -> Option<StoreId> {
        let (_, store) = self.by_address.range(..=address).next_back()?;
        self.by_store.get(store).filter(|it| it.host.contains(&address)).map(|_| *store)
    }

    pub fn holds(&self, address: u64) -> bool {
        self.at(address).is_some()
    }

    /// Returns whether a buffer has this address.
    fn mark_written(&mut self, address: u64) -> bool {
        self.at(address)
            .and_then(|store| self.by_store.get_mut(&store))
            .map(|it| it.is_written = true)
            .is_some()
    }

    fn create(&mut self, process_view: &ProcessView, event: &Event) -> Option<()> {
        let (call, view) = (event.call, process_view.memory.view(event.call.raw.result())?);
        let start =
            call.word(Param::host_ptr).filter(|_| view.flags & cl::CL_MEM_USE_HOST_PTR != 0)?;
        let host = start..start.saturating_add(call.word(Param::size)?);
        let is_aliased = self.mark_written(start) | self.mark_written(host.end - 1);
        let is_written = is_aliased || process_view.model.memory.region(start).is_some();
        self.by_address.insert(start, view.store.id);
        self.by_store.insert(
            view.store.id,
            Buffer { name: view.name, host, is_written, change: None, last_use: None },
        );
        Some(())
    }

    #[inline]
    pub fn call(&mut self, process_view: &ProcessView, event: &Event, faults: &mut Faults) {
        match event.enqueued {
            Some(enqueued) if !self.by_store.is_empty() => {
                self.command(process_view, event, enqueued, faults)
            }
            None if event.call.known.class == Class::Create && event.succeeded() => {
                _ = self.create(process_view, event)
            }
            _ => {}
        }
    }

    fn command(
        &mut self,
        process_view: &ProcessView,
        event: &Event,
        Enqueued { op, stamp, accesses }: Enqueued,
        faults: &mut Faults,
    ) {
        let is_launch = op.command.kernel.is_some();
        if let Some(destination) =
            event.call.word(Param::ptr).filter(|_| op.command.work == Work::Read)
        {
            self.mark_written(destination);
        }
        for access in accesses {
            let Some(buffer) = self.by_store.get_mut(&access.view.store.id) else { continue };
            // A write or a map is how a program hands its changes over.
            let writes = access.mode >= Mode::MayWrite || op.command.work == Work::Map;
            buffer.is_written |= writes && !is_launch;
            buffer.blame(process_view, op.call, "before", faults);
            buffer.is_written |= writes;
            buffer.last_use = Some((stamp.clone(), op.call));
        }
        if is_launch {
            self.check_overlap(op, accesses, faults);
        }
    }

    fn check_overlap(&self, op: &Op, accesses: &[Access], faults: &mut Faults) {
        let host = |access: &Access| {
            let start = self.by_store.get(&access.view.store.id)?.host.start;
            Some(start.saturating_add(access.range.start)..start.saturating_add(access.range.end))
        };
        let pairs = accesses
            .iter()
            .enumerate()
            .flat_map(|(at, a)| accesses[..at].iter().map(move |b| (b, a)));
        let mut clashes = pairs.filter(|(a, b)| {
            a.view.store.id != b.view.store.id
                && a.mode.max(b.mode) >= Mode::MayWrite
                && host(a).zip(host(b)).is_some_and(|(a, b)| overlap(&a, &b))
        });
        let Some((a, b)) = clashes.next() else { return };
        let severity =
            if a.mode.max(b.mode) == Mode::Write { Severity::Error } else { Severity::Warning };
        let fix = "Give each buffer host memory of its own, or pass one buffer as both arguments";
        faults.count(Tally::on(b.view.name, op.call), severity, fix, || {
            format!(
                "{} and {} have CL_MEM_USE_HOST_PTR with overlapping host memory, and one launch uses both. The result is undefined",
                a.view.name, b.view.name
            )
        });
    }

    pub fn changed(
        &mut self,
        process_view: &ProcessView,
        address: u64,
        change: HostChange,
        faults: &mut Faults,
    ) {
        let Some(buffer) =
            self.by_address.get(&address).and_then(|store| self.by_store.get_mut(store))
        else {
            return;
        };
        buffer.change = Some(change);
        if let Some((_, site)) =
            buffer.last_use.as_ref().filter(|(stamp, _)| !process_view.order.is_done(stamp))
        {
            buffer.blame(process_view, *site, "while", faults);
        }
    }

    pub fn freed(&mut self, store: StoreId) {
        if let Some(buffer) = self.by_store.remove(&store)
            && self.by_address.get(&buffer.host.start) == Some(&store)
        {
            self.by_address.remove(&buffer.host.start);
        }
    }
}
