//! The one sentence that says where most of the time went.

use crate::units::{counted, duration, plain, share};
use clscope_analysis::summary::{Builds, HostTime, Summary};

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

pub fn of(summary: &Summary) -> String {
    let time = &summary.host_time;
    let recorded = Part::all(time).into_iter().find(|&(part, _)| part != Part::NotRecorded);
    let (part, ns) = recorded.unwrap_or((Part::OwnCode, 0));
    let whole = if time.not_recorded_ns > 0 { "the recorded time" } else { "the time" };
    let detail = detail(summary, part, ns).map_or_else(String::new, |detail| format!(": {detail}"));
    format!(
        "{} of {whole} went to {}{detail}.",
        share(ns, time.total_ns() - time.not_recorded_ns),
        part.label()
    )
}

fn detail(summary: &Summary, part: Part, ns: u64) -> Option<String> {
    match part {
        Part::Compiling => {
            let Builds { count, repeats } = summary.builds();
            let builds = counted(count, "build", "builds");
            Some(if repeats == 0 {
                builds
            } else {
                format!("{builds}, {repeats} of them of code that was built before")
            })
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
                (plain(&kernel.name, 40), super::sites::launched(summary, &kernel.name));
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
            let calls =
                summary.calls.iter().find(|calls| calls.is_plain && calls.total_ns > ns / 4)?;
            Some(format!("{} in {}", duration(calls.total_ns), plain(&calls.name, 48)))
        }
        Part::UnknownWait | Part::OwnCode | Part::NotRecorded => None,
    }
}
