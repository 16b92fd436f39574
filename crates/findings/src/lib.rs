//! What is wrong, what it costs and how to fix it.
//!
//! A process is read once. Its calls go to the rules as they return, with what each command
//! touches (`memory`) and what it is ordered after (`order`). Once their times are known, the
//! commands go to the rules again, a slice at a time (`schedule`). A rule is a file in `rules`.
//!
//! Internal to clscope; nothing here is a stable interface.

#![forbid(unsafe_code)]

mod backlog;
mod checker;
mod coverage;
mod launches;
mod memory;
mod order;

mod path;
mod places;
mod reported;
mod result;
mod rule;
mod rules;
mod schedule;
mod stalls;
mod tally;
mod timing;
mod waits;

pub use launches::{ArgumentFacts, LaunchFacts, LaunchKey, Launches};
pub use result::{
    Cited, CriticalPath, Example, Finding, Findings, KernelSource, Part, Severity, Skipped, Step,
    StepKind,
};

use checker::Checked;
use clscope_analysis::sanitize;
use clscope_analysis::summary::{Problem, ProblemKind, SCHEMA};
use clscope_model::life::Origins;
use clscope_model::{Error, Trace};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;

#[derive(Default)]
pub struct Options {
    /// The names of rules that are switched off.
    pub disabled: Vec<&'static str>,
    /// Read only about this many calls, as if the recording had stopped there.
    pub max_calls: Option<u64>,
}

/// Each rule's name, and what it finds.
pub fn rules() -> impl Iterator<Item = (&'static str, &'static str)> {
    rules::all().map(|rule| (rule.name, rule.finds))
}

/// The rules about speed and style, as against those about bugs.
pub fn rules_of_advice() -> Vec<&'static str> {
    rules::ADVICE.iter().map(|rule| rule.name).collect()
}

impl Findings {
    pub fn of(trace: &Trace, options: &Options) -> Result<Self, Error> {
        let (launches, damage) = sanitize::Checked::all_in(trace);
        let mut all = Self::with_launches(trace, options, &launches)?;
        all.problems.extend(damage.into_iter().map(|message| Problem {
            kind: ProblemKind::Damaged,
            pid: None,
            message,
        }));
        Ok(all)
    }

    /// With these results of `sanitize` in place of the stored ones.
    pub fn with_launches(
        trace: &Trace,
        options: &Options,
        launches: &[sanitize::Checked],
    ) -> Result<Self, Error> {
        let max_calls = options.max_calls.map(|calls| calls / trace.logs().len().max(1) as u64);
        let check = |log: &std::path::Path, process: &_| {
            let mut checked = checker::check(trace, process, &options.disabled, max_calls);
            let own =
                launches.iter().filter(|it| log.file_stem().is_some_and(|stem| *stem == *it.log));
            reported::add(&mut checked, process, own);
            checked.found.findings.retain(|finding| !options.disabled.contains(&finding.rule));
            checked
        };
        let (checked, problems) = Problem::sift(trace, trace.each_process(check))?;
        let origins =
            Origins::of(trace, checked.iter().map(|it| (&it.info.host, it.info.started_ns)));
        let mut all =
            Self { schema: SCHEMA, window: trace.window().cloned(), problems, ..Self::default() };
        let (mut by_process, mut paths) = (Vec::new(), Vec::new());
        for Checked { info, found: mut own, wall_ns, .. } in checked {
            let origin_ns = origins.on(&info.host).unwrap_or(0);
            for Finding { first, .. } in &mut own.findings {
                first.offset_ns = first.start_ns.saturating_sub(origin_ns);
            }
            by_process.push(own.findings);
            all.problems.extend(own.problems);
            all.is_abridged |= own.is_abridged;
            all.calls += own.calls;
            for skipped in own.skipped {
                if !all.skipped.contains(&skipped) {
                    all.skipped.push(skipped);
                }
            }
            paths.push((wall_ns, own.critical_path));
        }
        all.critical_path = leading_path(paths);
        all.findings = merge(by_process);
        all.findings.sort_by_key(|finding| (rank(finding), finding.first.offset_ns, finding.rule));
        Ok(all)
    }
}

/// The path of the process that ran longest. Ranks that wait for each other all run about as long, and
/// then the one with the most device time on its path is the one that they wait for.
fn leading_path(paths: Vec<(u64, Option<CriticalPath>)>) -> Option<CriticalPath> {
    let longest_ns = paths.iter().map(|it| it.0).max().filter(|&ns| ns > 0)?;
    let device_ns = |path: &CriticalPath| {
        let parts =
            path.parts.iter().filter(|it| matches!(it.kind, StepKind::Kernel | StepKind::Command));
        parts.map(|it| it.total_ns).fold(0, u64::saturating_add)
    };
    let weight = |(wall_ns, path): &(u64, Option<CriticalPath>)| {
        let of_rank =
            path.as_ref().filter(|it| it.rank.is_some() && *wall_ns >= longest_ns / 5 * 4);
        (of_rank.map(device_ns), *wall_ns)
    };
    paths.into_iter().rev().max_by_key(weight)?.1
}

fn rank(finding: &Finding) -> impl Ord + use<> {
    let is_fatal = ["hang", "crash"].contains(&finding.rule);
    Reverse((finding.severity, is_fatal, finding.saving_ns, finding.cost_ns, finding.count))
}

/// Makes one finding of those that several processes have, such as the ranks of a job.
fn merge(by_process: Vec<Vec<Finding>>) -> Vec<Finding> {
    let (mut merged, mut positions) = (Vec::<Finding>::new(), FxHashMap::default());
    for mut findings in by_process {
        findings.sort_by_key(|finding| finding.first.start_ns);
        let mut seen = FxHashMap::<_, u32>::default();
        for mut finding in findings {
            let Finding { rule, fix, object, kernel, kernel_source, first, .. } = finding.clone();
            let kind = (rule, fix, object, kernel, kernel_source, first.function, first.source);
            let ordinal = *seen.entry(kind.clone()).and_modify(|seen| *seen += 1).or_default();
            let position = *positions.entry((kind, ordinal)).or_insert(merged.len());
            let Some(known) = merged.get_mut(position) else {
                merged.push(finding);
                continue;
            };
            if rank(&finding) < rank(known) {
                std::mem::swap(known, &mut finding);
            }
            known.count += finding.count;
            known.processes += finding.processes;
        }
    }
    merged
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of processes with a rank, a wall time and a time in kernels: the position of the one that leads.
    fn leader(processes: &[(Option<u32>, u64, u64)]) -> u32 {
        let path = |(&(rank, wall_ns, total_ns), pid): (&(_, _, _), _)| {
            let parts = vec![Part { kind: StepKind::Kernel, name: "k".into(), count: 1, total_ns }];
            let (start_ns, end_ns, steps, steps_left_out, host) = Default::default();
            (
                wall_ns,
                Some(CriticalPath {
                    pid,
                    rank,
                    start_ns,
                    end_ns,
                    parts,
                    steps,
                    steps_left_out,
                    host,
                }),
            )
        };
        leading_path(processes.iter().zip(0..).map(path).collect()).unwrap().pid
    }

    #[test]
    fn the_critical_path_is_that_of_the_rank_that_the_others_wait_for() {
        assert_eq!(leader(&[(Some(0), 101, 10), (Some(1), 100, 10), (Some(2), 99, 80)]), 2);
        assert_eq!(leader(&[(Some(0), 100, 10), (Some(1), 50, 40)]), 0);
        assert_eq!(leader(&[(None, 100, 10), (None, 99, 80)]), 0);
    }
}
