//! The work on commands' times, which a second thread does while the first reads on.
//!
//! It cuts batches into slices, works out when each command could start, follows the critical path,
//! and runs the rules that look only at times. Each slice then goes back for the other rules.

use crate::backlog::Batch;
use crate::path::Path;
use crate::rule::{Lookup, Rule};
use crate::schedule::{Op, Release, Schedule, Span};
use clscope_analysis::resources::Resolver;
use clscope_model::call::Known;
use clscope_model::host::Samples;
use clscope_model::{Catalog, DeviceId, Outcome, Trace};
use rustc_hash::FxHashMap;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender};

/// A command that starts later than this after it could is held up by more than its launch.
const MAX_LATENCY_NS: u64 = 200_000;

/// A batch with its times worked out.
pub struct Slice {
    pub batch: Batch,
    from_ns: u64,
    until_ns: u64,
}

impl Slice {
    pub fn schedule(&self) -> Schedule<'_> {
        let Self { ref batch, from_ns, until_ns } = *self;
        let Batch { horizon_ns, hidden_until_ns, .. } = *batch;
        let resumes = batch.resumes_ns.is_some();
        Schedule {
            ops: &batch.ops,
            spans: &batch.spans,
            from_ns,
            until_ns,
            horizon_ns,
            resumes,
            hidden_until_ns,
        }
    }
}

#[derive(Default)]
pub struct Timing {
    /// Each with its position among all the rules.
    pub rules: Vec<(usize, Box<dyn Rule + Send>)>,
    pub path: Path,
    /// Some command's times are unknown.
    pub lacks_times: bool,
    from_ns: u64,
    /// The calls that ended after the last slice did.
    spans: Vec<Span>,
    /// By device, the latest end so far.
    busy_until: FxHashMap<Option<DeviceId>, u64>,
}

impl Timing {
    /// Runs until no more batches can come.
    pub fn serve(
        mut self,
        trace: &Trace,
        functions: &[Known],
        samples: Option<&Samples>,
        batches: Receiver<(Batch, Arc<Catalog>)>,
        slices: Sender<Slice>,
    ) -> Self {
        let resolver = &Resolver::new(trace);
        for (batch, catalog) in batches {
            let slice = self.cut(batch);
            let (schedule, lookup) =
                (slice.schedule(), Lookup { catalog: &catalog, functions, resolver, samples });
            self.rules.iter_mut().for_each(|(_, rule)| rule.schedule(&lookup, &schedule));
            self.path.add(&lookup, &schedule);
            let _ = slices.send(slice);
        }
        self
    }

    fn cut(&mut self, mut batch: Batch) -> Slice {
        let from_ns = batch.resumes_ns.unwrap_or(self.from_ns);
        let mut last_end_ns = 0;
        for index in 0..batch.ops.len() {
            let ready = ready(&batch.ops, index, from_ns);
            let op = &mut batch.ops[index];
            self.price(op, ready);
            last_end_ns = op.end_ns().unwrap_or(0).max(last_end_ns);
            self.lacks_times |= op.command.is_work()
                && !matches!(
                    op.outcome,
                    Some(Outcome::Timed(_) | Outcome::Failed(_) | Outcome::Unfinished)
                );
        }
        let until_ns = batch.horizon_ns.max(last_end_ns).min(batch.now_ns).max(from_ns);
        batch.spans.splice(..0, self.spans.drain(..));
        let ended =
            batch.spans.partition_point(|span| batch.is_last || span.call.end_ns <= until_ns);
        self.spans.extend(batch.spans.drain(ended..));
        self.from_ns = until_ns;
        Slice { batch, from_ns, until_ns }
    }

    fn price(&mut self, op: &mut Op, ready: Option<(u64, Release)>) {
        op.ready = ready;
        let Some(times) = op.times() else { return };
        let busy_until = self.busy_until.entry(op.device).or_default();
        let free_ns = times.start_ns.min(*busy_until);
        *busy_until = times.end_ns.max(*busy_until);
        op.cost_ns = ready.map(|(ready_ns, _)| {
            let span = times.end_ns.max(op.call.end_ns).saturating_sub(ready_ns.max(free_ns));
            let span = span.saturating_sub(times.compile_ns);
            let most = op.call.duration_ns().saturating_add(times.duration_ns());
            let cost_ns = span.min(most.saturating_add(MAX_LATENCY_NS));
            cost_ns - op.overhead_ns.min(cost_ns.saturating_sub(times.duration_ns()) / 2)
        });
    }
}

/// When the command at `index` was free to start, and why then.
fn ready(ops: &[Op], index: usize, from_ns: u64) -> Option<(u64, Release)> {
    let mut ready = (ops[index].call.start_ns, Release::Call);
    let mut after = |ns, release| {
        if ns > ready.0 {
            ready = (ns, release);
        }
    };
    let predecessors = &ops[index].predecessors;
    for &id in predecessors.in_queue.iter().chain(&predecessors.others) {
        match id.checked_sub(ops[0].id()) {
            Some(earlier) => after(ops[earlier as usize].end_ns()?, Release::Command(id)),
            None => after(from_ns, Release::Earlier),
        }
    }
    for gate in &predecessors.gates {
        after(gate.get()?, Release::UserEvent);
    }
    Some(ready)
}
