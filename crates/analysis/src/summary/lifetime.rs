//! When each process began and ended, and how, from its own log and from its launcher.

use super::observer::Digest;
use clscope_model::{Ending, Spans, Trace, life};

use rustc_hash::FxHashMap;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case", tag = "kind")]
pub enum ProcessEnd {
    Running,
    /// The status is known only for the program that the launcher started.
    Exited {
        status: Option<i32>,
    },
    Killed {
        signal: i32,
    },
    /// It called `exec`.
    Replaced,
    /// It ended without its exit handlers, unseen by a launcher.
    Vanished,
}

pub struct Lifetime {
    pub start_ns: u64,
    pub end_ns: u64,
    pub ending: ProcessEnd,
}

/// `digests` are in the order of [`Digest::order`], so a process's images are neighbours.
pub fn of_all(trace: &Trace, digests: &[Digest]) -> Vec<Lifetime> {
    let same_process =
        |a: &Digest, b: &Digest| (a.info.pid, &a.info.host) == (b.info.pid, &b.info.host);
    let mut lifetimes: Vec<Lifetime> = Vec::new();
    for (index, digest) in digests.iter().enumerate() {
        let run = life::run_of(trace, &digest.info);
        let replaced = digests.get(index + 1).is_some_and(|next| same_process(digest, next));
        let continues = index > 0 && same_process(&digests[index - 1], digest);
        let exited = digest.status_block.exit_ns().is_some();
        let ending = match run.and_then(|run| run.ending) {
            _ if digest.alive => ProcessEnd::Running,
            _ if replaced && !exited => ProcessEnd::Replaced,
            Some(Ending::Exited(status)) => ProcessEnd::Exited { status: Some(status) },
            Some(Ending::Signalled(signal)) => ProcessEnd::Killed { signal },
            None if exited => ProcessEnd::Exited { status: None },
            None => ProcessEnd::Vanished,
        };
        let known_start = match lifetimes.last() {
            Some(previous) if continues => Some(previous.end_ns),
            _ => life::start_ns(trace, &digest.info),
        };
        let first_ns = digest.first_ns.unwrap_or(digest.last_ns);
        let start_ns = known_start.unwrap_or(first_ns).min(first_ns);
        let end_ns =
            run.and_then(|run| run.end_ns).filter(|_| !replaced).unwrap_or(0).max(digest.last_ns);
        lifetimes.push(Lifetime { start_ns, end_ns: end_ns.max(start_ns), ending });
    }
    lifetimes
}

/// The longest span of any host, since hosts' clocks are unrelated. Only what is in the window counts.
pub fn wall_ns(trace: &Trace, digests: &[Digest], lifetimes: &[Lifetime]) -> u64 {
    let runs =
        trace.runs.iter().map(|run| (&run.host, run.start_ns, run.end_ns.unwrap_or(run.start_ns)));
    let processes = digests
        .iter()
        .zip(lifetimes)
        .map(|(digest, life)| (&digest.info.host, life.start_ns, life.end_ns));
    let mut spans = FxHashMap::default();
    for (host, start_ns, end_ns) in runs.chain(processes).filter(|&(_, start_ns, _)| start_ns != 0)
    {
        let span = spans.entry(host).or_insert((start_ns, end_ns));
        *span = (span.0.min(start_ns), span.1.max(end_ns));
    }
    let has_range = trace.window().is_some_and(|window| window.range.is_some());
    let inside = |(host, (start_ns, end_ns)): (&String, _)| {
        let own = digests.iter().zip(lifetimes).filter(|(digest, _)| digest.info.host == *host);
        let ranges = own.filter_map(|(digest, life)| {
            Some(digest.window.as_ref()?.within(life.start_ns..life.end_ns))
        });
        let window: Spans = match has_range {
            true => ranges.flat_map(|spans| spans.all().to_vec()).collect(),
            false => [trace.times_on(host)].into_iter().collect(),
        };
        window.within(start_ns..end_ns).total_ns()
    };
    spans.into_iter().map(inside).max().unwrap_or(0)
}
