//! The summary of the steady state, where a run has much else.

use super::{HostTime, Summary};
use clscope_model::life::Origins;
use clscope_model::{Trace, Window};
use serde::Serialize;

/// With more of the wall time than this, the whole run's summary already is of the steady state.
const MOST: f64 = 0.8;
const LEAST_NS: u64 = 5_000_000;

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct SteadyState {
    /// Counted from the start of the run, as `--from` and `--to` take them.
    pub from_ns: u64,
    pub to_ns: u64,
    pub repeats: u64,
    pub host_time: HostTime,
    /// All that `report` says of this window.
    #[serde(skip)]
    pub summary: Box<Summary>,
}

impl Summary {
    /// Reads the steady state again by itself, if the run has one and is not restricted to a window.
    pub fn with_steady_state(self, trace: &Trace) -> Self {
        Self { steady_state: self.steady_state(trace), ..self }
    }

    fn steady_state(&self, trace: &Trace) -> Option<SteadyState> {
        let phases = self.processes.iter().filter_map(|it| Some((it, it.steady.as_ref()?)));
        let (process, phase) =
            phases.max_by_key(|it| it.1.launches).filter(|_| trace.window().is_none())?;
        let ns = phase.times.end.saturating_sub(phase.times.start);
        (ns >= LEAST_NS && (ns as f64) < MOST * self.wall_ns as f64).then_some(())?;
        let origin_ns = Origins::of(trace, self.processes.iter().map(|it| (&it.host, it.start_ns)))
            .on(&process.host)?;
        // Whole milliseconds are easy to type.
        let step_ns = if ns >= 20 * LEAST_NS { 1_000_000 } else { 1_000 };
        let from_ns = phase.times.start.saturating_sub(origin_ns) / step_ns * step_ns;
        let to_ns = phase.times.end.saturating_sub(origin_ns).next_multiple_of(step_ns);
        let mut part = trace.clone();
        part.restrict(Window { from_ns: Some(from_ns), to_ns: Some(to_ns), range: None }).ok()?;
        let summary = Box::new(Summary::of(&part).ok()?);
        Some(SteadyState {
            from_ns,
            to_ns,
            repeats: phase.repeats,
            host_time: summary.host_time,
            summary,
        })
    }
}
