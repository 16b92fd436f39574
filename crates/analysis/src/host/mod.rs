//! What the host's samples say: which functions took the time, and what ran while the devices were idle.

mod activities;
mod chart;
mod functions;

pub use activities::{Activities, Activity, state_words};
pub use chart::{Stretch, shown, stretches};
pub use functions::Function;

use clscope_model::host::{Inside, SampleFile, Samples, State};
use clscope_model::stacks::Frame;
use clscope_model::{Spans, Trace};
use functions::Functions;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

const MAX_FUNCTIONS: usize = 500;
const MAX_ACTIVITIES: usize = 50;

/// `host_profile` of `report --json`. Times are summed over threads, unless they say otherwise.
#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct HostProfile {
    pub period_ns: u64,
    pub samples: u64,
    /// Outside OpenCL.
    pub own_ns: u64,
    pub own_ns_by_state: BTreeMap<State, u64>,
    /// The part of `own_ns` whose function has a name.
    pub named_ns: u64,
    /// In OpenCL's calls, and in clscope's own work between them.
    pub driver_ns: u64,
    pub tracer_ns: u64,
    /// The largest `self_ns` first.
    pub functions: Vec<Function>,
    /// False if some commands have no times. `idle` is then of all the time outside OpenCL.
    pub knows_idleness: bool,
    /// The wall time outside OpenCL in which no device was busy, and what it went to, the largest first.
    pub idle_ns: u64,
    pub idle: Vec<Activity>,
    /// What could not be sampled, and the remedy.
    pub lacks: BTreeSet<String>,
    /// The processor time that sampling took, outside the program.
    pub cpu_ns: Option<u64>,
}

/// The position of the frame that a stack's own time is charged to: the innermost that has a name,
/// and if possible is not the C library's.
fn leaf(frames: &[&Frame]) -> Option<usize> {
    let is_named = |it: &&Frame| it.function.is_some();
    let own = frames.iter().position(|it| is_named(it) && !it.is_in_c_library());
    own.or_else(|| frames.iter().position(|it| !it.is_in_c_library()))
        .or_else(|| frames.iter().position(is_named))
}

/// A function, whatever the line.
type Key = (Option<String>, Option<String>, Option<String>);

fn key(frame: &Frame) -> Key {
    (frame.function.clone(), frame.file.clone(), frame.module.clone())
}

/// The sums of some processes.
#[derive(Default)]
pub struct Totals {
    samples: u64,
    by_state: BTreeMap<State, u64>,
    driver_ns: u64,
    tracer_ns: u64,
    functions: Functions,
    idle: Vec<Activity>,
    lacks_times: bool,
}

impl Totals {
    pub fn of(samples: &Samples, window: Option<&Spans>) -> Self {
        let mut totals = Self { lacks_times: !samples.knows_idleness, ..Self::default() };
        let (mut by_stack, mut idle) = (BTreeMap::<_, u64>::new(), Activities::default());
        for sample in samples.within(window) {
            totals.samples += 1;
            *match sample.inside {
                Inside::Program => totals.by_state.entry(sample.state).or_default(),
                Inside::Call(_) => &mut totals.driver_ns,
                Inside::Tracer => &mut totals.tracer_ns,
            } += sample.weight_ns();
            if sample.inside != Inside::Tracer {
                *by_stack.entry((sample.stack, sample.inside == Inside::Program)).or_default() +=
                    sample.weight_ns();
            }
            idle.add((sample.is_idle || totals.lacks_times).then_some(sample));
        }
        for ((stack, is_own), ns) in by_stack {
            totals.functions.add(&samples.file.stack(stack).frames, ns, is_own);
        }
        Self { idle: idle.finish(&samples.file), ..totals }
    }

    pub fn merge(&mut self, other: Self) {
        self.samples += other.samples;
        other
            .by_state
            .into_iter()
            .for_each(|(state, ns)| *self.by_state.entry(state).or_default() += ns);
        self.driver_ns += other.driver_ns;
        self.tracer_ns += other.tracer_ns;
        self.functions.merge(other.functions);
        self.idle.extend(other.idle);
        self.lacks_times |= other.lacks_times;
    }

    /// `None` if the trace has no samples.
    pub fn finish(self, trace: &Trace) -> Option<HostProfile> {
        let files = || trace.sample_files().iter().map(|it| &**it);
        let (mut functions, mut idle) = (self.functions.finish(), activities::merged(self.idle));
        let named_ns =
            functions.iter().filter(|it| it.function.is_some()).map(|it| it.self_ns).sum();
        let idle_ns = idle.iter().map(|it| it.wall_ns).sum();
        functions.truncate(MAX_FUNCTIONS);
        idle.truncate(MAX_ACTIVITIES);
        Some(HostProfile {
            period_ns: files().next()?.period_ns,
            samples: self.samples,
            own_ns: self.by_state.values().sum(),
            own_ns_by_state: self.by_state,
            named_ns,
            driver_ns: self.driver_ns,
            tracer_ns: self.tracer_ns,
            functions,
            knows_idleness: !self.lacks_times,
            idle_ns,
            idle,
            lacks: files().flat_map(|it: &SampleFile| it.lacks.iter().cloned()).collect(),
            cpu_ns: files().map(|it| it.cpu_ns).try_fold(0u64, |sum, ns| sum.checked_add(ns?)),
        })
    }
}
