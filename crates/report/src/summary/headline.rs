//! The one sentence that says where most of the time went.

use crate::units::{counted, duration, plain, share};
use clscope_analysis::summary::{Builds, HostTime, SteadyState, Summary};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Compiling,
    Kernels,
    Transfers,
    UnknownWait,
    OtherCalls,
    OwnCode,
    NotRecorded,
}

impl Part {
    pub fn label(self) -> &'static str {
        match self {
            Self::Compiling => "compiling",
            Self::Kernels => "waiting for kernels",
            Self::Transfers => "transferring",
            Self::UnknownWait => "waiting for kernels or transfers",
            Self::OtherCalls => "other OpenCL calls",
            Self::OwnCode => "the program's own code",
            Self::NotRecorded => "not recorded",
        }
    }

    /// The parts of `time`, the largest first.
    pub fn all(time: &HostTime) -> Vec<(Self, u64)> {
        let mut parts = vec![
            (Self::Compiling, time.compiling_ns),
            (Self::Kernels, time.waiting_for_kernels_ns),
            (Self::Transfers, time.transferring_ns),
            (Self::OtherCalls, time.other_calls_ns),
            (Self::OwnCode, time.own_code_ns),
        ];
        let rare = [
            (Self::UnknownWait, time.waiting_unknown_ns),
            (Self::NotRecorded, time.not_recorded_ns),
        ];
        parts.extend(rare.into_iter().filter(|&(_, ns)| ns > 0));
        parts.sort_by_key(|&(_, ns)| std::cmp::Reverse(ns));
        parts
    }
}

/// The largest part of the recorded time.
pub fn leading(time: &HostTime) -> (Part, u64) {
    let recorded = Part::all(time).into_iter().find(|&(part, _)| part != Part::NotRecorded);
    recorded.unwrap_or((Part::OwnCode, 0))
}

pub fn of(summary: &Summary) -> String {
    let time = &summary.host_time;
    let (part, ns) = leading(time);
    let whole = if time.not_recorded_ns > 0 { "the recorded time" } else { "the time" };
    let detail = detail(summary, part, ns).map_or_else(String::new, |detail| format!(": {detail}"));
    format!(
        "{} of {whole} went to {}{detail}.",
        share(ns, time.total_ns() - time.not_recorded_ns),
        part.label()
    )
}

/// The same for the steady state, with its window as `--from` and `--to` take it.
pub fn steady(summary: &Summary) -> Option<String> {
    let SteadyState { from_ns, to_ns, repeats, summary, .. } = summary.steady_state.as_ref()?;
    let [from, to] = [from_ns, to_ns].map(|&ns| match ns % 1_000_000 {
        0 => format!("{}ms", ns / 1_000_000),
        _ => format!("{}us", ns / 1000),
    });
    let (wall, repeats) = (duration(summary.wall_ns), counted(*repeats, "repeat", "repeats"));
    Some(format!(
        "The steady state is {repeats} in {wall} (--from {from} --to {to}). There, {}",
        of(summary)
    ))
}

fn detail(summary: &Summary, part: Part, ns: u64) -> Option<String> {
    match part {
        Part::Compiling => {
            let Builds { count, repeats } = summary.builds();
            let builds = counted(count, "build", "builds");
            let again =
                (repeats > 0).then(|| format!("{repeats} of them of code that was built before"));
            let queries = summary.calls.iter().filter(|it| it.is_plain).map(|it| it.compiling_ns);
            let hidden = [
                (queries.fold(0, u64::saturating_add), "in clGetProgramInfo"),
                (
                    summary.kernels.iter().map(|it| it.compile_ns).fold(0, u64::saturating_add),
                    "at first launches",
                ),
            ];
            let hidden = hidden.into_iter().filter(|it| it.0 > ns / 10);
            let hidden = hidden.map(|(ns, place)| format!("{} {place}", duration(ns)));
            Some(Vec::from_iter([builds].into_iter().chain(again).chain(hidden)).join(", "))
        }
        Part::Kernels => {
            let kernel = summary.kernels.first()?;
            let (own, all) = (kernel.total_ns?, summary.kernel_ns());
            if all < ns / 2 && summary.kernels.iter().all(|kernel| kernel.total_ns.is_some()) {
                let all = duration(all);
                return Some(format!(
                    "they ran for only {all}; the rest passed before they started"
                ));
            }
            let (name, launched) =
                (plain(&kernel.display_name, 40), super::sites::launched(summary, 0));
            Some(format!("{name} is {} of the kernel time{launched}", share(own, all)))
        }
        Part::Transfers => {
            let moved = summary
                .transfers
                .iter()
                .filter_map(|row| row.totals.bytes)
                .reduce(u64::saturating_add)?;
            let copies = summary.transfers.iter().map(|row| row.totals.count).sum();
            Some(format!("{} in {}", crate::units::bytes(moved), counted(copies, "copy", "copies")))
        }
        Part::OtherCalls => {
            let plain_calls = summary.calls.iter().filter(|it| it.is_plain);
            let (own_ns, calls) = plain_calls
                .map(|it| (it.total_ns.saturating_sub(it.compiling_ns), it))
                .max_by_key(|it| it.0)?;
            (own_ns > ns / 4).then(|| format!("{} in {}", duration(own_ns), plain(&calls.name, 48)))
        }
        Part::OwnCode => super::host::leading(summary.host_profile.as_ref()?, ns),
        Part::UnknownWait | Part::NotRecorded => None,
    }
}
