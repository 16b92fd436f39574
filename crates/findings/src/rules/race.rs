//! A race is judged by the order that the program asked for, not by how this run happened to go.
//!
//! Which bytes of its buffer a kernel touches is not known. So a race is an error where the bytes
//! and the write are certain, a warning between two kernels, and otherwise a note.

use super::prelude::*;
use crate::memory::{Access, Argument, covers, overlap};
use crate::order::Stamp;
use clscope_analysis::parameters::Mode;
use clscope_api::Param;
use std::ops::Range;

pub const SPEC: Spec = Spec {
    name: "race",
    finds: "Commands that use the same memory with no order between them, where one of them writes",
    needs: Needs::Beginning,
    uses_times: false,
    new: on_calls::<Race>,
};

/// How many unfinished uses of an allocation a new one is compared with.
const MAX_USES: usize = 32;

#[derive(Clone)]
struct Use {
    stamp: Stamp,
    site: Site,
    kernel: Option<KernelId>,
    /// For a launch, a hash of its offset and plain arguments, by which it may choose its part.
    variant: u64,
    queue: Option<QueueId>,
    name: Name,
    range: Range<u64>,
    /// All that it could touch. From a pointer, a kernel can reach the whole allocation.
    reach: Range<u64>,
    exact: bool,
    mode: Mode,
}

impl Use {
    /// Whether the two are certain to share a byte, taking each to touch at least one.
    fn meets(&self, range: &Range<u64>, exact: bool) -> bool {
        self.exact && (exact || covers(&self.range, range)) || exact && covers(range, &self.reach)
    }

    fn conflict(&self, other: &Self, shared: bool) -> Option<Severity> {
        let mode = self.mode.max(other.mode);
        if mode < Mode::MayWrite || !overlap(&self.range, &other.range) {
            return None;
        }
        let launches = [self, other].iter().filter(|of| of.kernel.is_some()).count();
        let is_alike = self.kernel != other.kernel || self.variant == other.variant;
        match launches {
            _ if mode == Mode::Write && self.meets(&other.reach, other.exact) => {
                Some(Severity::Error)
            }
            2 if mode == Mode::Write && is_alike && !shared => Some(Severity::Warning),
            // Rectangles that interleave are the usual way to share a buffer.
            0 => None,
            _ => Some(Severity::Note),
        }
    }

    fn describe(&self, process_view: &ProcessView) -> String {
        let verb = match self.mode {
            Mode::Read | Mode::LikelyRead => "reads",
            Mode::MayWrite => "may write",
            Mode::Write => "writes",
        };
        let queue =
            self.queue.map(|queue| format!(" on {}", process_view.catalog().queues[queue].id));
        format!(
            "{}{} {verb}",
            process_view.command(&self.site, self.kernel),
            queue.unwrap_or_default()
        )
    }
}

/// A command, as far as races are told apart by it.
type Party = (Caller, Option<KernelId>);

#[derive(Default)]
struct Race {
    uses: FxHashMap<StoreId, Vec<Use>>,
    /// The later command, and the earlier one or none for a mapping.
    faults: Tallies<(Party, Option<Party>, Severity), String>,
}

fn party(of: &Use) -> Party {
    (of.site.caller(), of.kernel)
}

fn tally(of: &Use) -> Tally {
    Tally { kernel: of.kernel, ..Tally::on(of.name, of.site) }
}

fn doubt(severity: Severity) -> &'static str {
    if severity == Severity::Error { "" } else { "; that is a race if they touch the same bytes" }
}

impl Race {
    fn check_mappings(&mut self, process_view: &ProcessView, access: &Access, new: &Use) {
        let mappings = access.view.store.mappings.borrow();
        let met = mappings.iter().filter(|it| !it.is_held && overlap(&it.range, &new.range));
        let conflicts = met.filter(|it| it.writes || new.mode >= Mode::MayWrite).map(|mapping| {
            let is_certain = (mapping.writes || new.mode == Mode::Write)
                && new.meets(&mapping.range, mapping.exact);
            (if is_certain { Severity::Error } else { Severity::Note }, mapping)
        });
        if let Some((severity, mapping)) = conflicts.max_by_key(|it| it.0) {
            self.faults.count_with((party(new), None, severity), || {
                let purpose = if mapping.writes { "writing" } else { "reading" };
                let (what, name) = (new.describe(process_view), new.name);
                (
                    tally(new),
                    format!(
                        "{what} {name} while the host has it mapped for {purpose}{}",
                        doubt(severity)
                    ),
                )
            });
        }
    }

    fn check(&mut self, process_view: &ProcessView, access: &Access, new: Use) {
        let uses = self.uses.entry(access.view.store.id).or_default();
        let shared = access.view.is_pointer;
        let unordered =
            uses.iter().filter(|old| process_view.order.is_unordered(&old.stamp, &new.stamp));
        let conflicts = unordered.filter_map(|old| Some((old.conflict(&new, shared)?, old)));
        if let Some((severity, old)) = conflicts.max_by_key(|conflict| conflict.0) {
            self.faults.count_with((party(&new), Some(party(old)), severity), || {
                let same = if old.name == new.name {
                    "it".into()
                } else {
                    format!("the overlapping {}", old.name)
                };
                let (later, earlier) = (new.describe(process_view), old.describe(process_view));
                let message = format!(
                    "{later} {} and {earlier} {same}, with no order between them",
                    new.name
                );
                (
                    Tally { kernel: new.kernel.or(old.kernel), ..tally(&new) },
                    message + doubt(severity),
                )
            });
        }
        // Whatever races with a use that the new one stands in for, races with the new one too.
        uses.retain(|old| {
            let is_replaced =
                new.mode >= old.mode && new.exact >= old.exact && covers(&new.range, &old.range);
            !(process_view.order.is_done(&old.stamp)
                || is_replaced && process_view.order.is_ordered(&old.stamp, &new.stamp))
        });
        if uses.len() == MAX_USES {
            uses.remove(0);
        }
        uses.push(new);
    }
}

fn variant(process_view: &ProcessView, event: &Event) -> u64 {
    let kernel = process_view.memory.kernel_of(event.call);
    let plain = kernel.iter().flat_map(|kernel| &kernel.arguments).map(|argument| match argument {
        Argument::Plain(hash, _) => *hash,
        _ => 0,
    });
    let offsets = event.call.words(Param::global_work_offset).iter().copied().filter(|&at| at != 0);
    plain.chain(offsets).fold(0, |hash: u64, word| (hash.rotate_left(7) ^ word).wrapping_mul(31))
}

impl Rule for Race {
    fn wants(&self, function: &Known) -> bool {
        matches!(function.class, Class::Command(_))
    }

    fn call(&mut self, process_view: &ProcessView, event: &Event) {
        let Some(Enqueued { op, stamp, accesses }) = event.enqueued else { return };
        let (kernel, queue) = (op.command.kernel, op.command.queue);
        let variant = if kernel.is_some() { variant(process_view, event) } else { 0 };
        for access in accesses {
            let (name, range, exact, mode) =
                (access.view.name, access.range.clone(), access.exact, access.mode);
            let region = || process_view.model.memory.region(access.view.handle);
            let region = (access.view.is_pointer && !exact).then(region).flatten();
            let new = Use {
                reach: region.map_or(range.clone(), |(region, _)| 0..region.bytes),
                stamp: stamp.clone(),
                site: op.call,
                kernel,
                variant,
                queue,
                name,
                range,
                exact,
                mode,
            };
            if !matches!(op.command.work, Work::Map | Work::Unmap) && !stamp.is_held() {
                self.check_mappings(process_view, access, &new);
            }
            self.check(process_view, access, new);
        }
    }

    fn freed(&mut self, store: StoreId) {
        self.uses.remove(&store);
    }

    fn finish(self: Box<Self>, _: &ProcessView) -> Vec<Draft> {
        self.faults.drafts(|(_, earlier, severity), tally, message| {
            let fix = match earlier {
                Some(_) => "Put the earlier command's event in the later command's wait list, or use one in-order queue",
                None => "Enqueue the unmap before this command",
            };
            Some(tally.draft(severity, message, fix))
        })
    }
}
