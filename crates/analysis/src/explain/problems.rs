//! A kernel's problems, and the most that mending each can gain.
//!
//! A gain is the larger of the time that is charged to the waste, and the load that the waste puts on
//! the busiest unit. It is never more than the other units leave room for.

use super::profile::Profile;
use super::verdict::{EMPTY_KERNEL_NS, Peak};
use clscope_trace::samples::name;
use serde::Serialize;
use std::collections::BTreeMap;

/// A waste of less of the kernel's time is not worth a word.
const LEAST_SHARE: f64 = 0.02;
/// Generated and unrolled code spreads one problem over many lines. If it has this share in all,
/// lines with the second share are named too.
const LEAST_COMBINED: f64 = 0.1;
const LEAST_PART: f64 = 0.002;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "LineProblemKind"))]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Uncoalesced,
    BankConflict,
    Divergence,
    DoublePrecision,
    Spill,
    PrivateArray,
    ContendedAtomic,
    BarrierWait,
}

impl Kind {
    pub fn title(self) -> &'static str {
        match self {
            Self::Uncoalesced => "uncoalesced access",
            Self::BankConflict => "bank conflicts",
            Self::Divergence => "divergence",
            Self::DoublePrecision => "double precision",
            Self::Spill => "spilled registers",
            Self::PrivateArray => "a private array in memory",
            Self::ContendedAtomic => "contended atomics",
            Self::BarrierWait => "waiting at a barrier",
        }
    }
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "LineProblem"))]
pub struct Problem {
    pub kind: Kind,
    /// The count that shows it, and what that would be at best. The message says what is counted.
    pub actual: Option<u64>,
    pub ideal: Option<u64>,
    pub message: String,
    pub fix: &'static str,
    /// The share of the kernel's time that is charged to the waste.
    pub share: f64,
    /// The most of the kernel's time that mending only this can save.
    pub max_gain: f64,
}

/// All the lines that have one kind of problem.
#[derive(Clone, Copy, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Combined {
    pub kind: Kind,
    pub lines: u32,
    /// The most of the kernel's time that mending all of them can save.
    pub max_gain: f64,
}

/// A problem before its gain is known.
pub struct Waste {
    pub kind: Kind,
    pub counts: Option<(u64, u64)>,
    pub message: String,
    pub fix: &'static str,
    pub share: f64,
    /// The part of each unit's load that would go.
    pub relief: Vec<(&'static str, f64)>,
}

/// What mending `wastes` together would gain if nothing else bounded the kernel, and what it can.
fn gain(wastes: &[&Waste], profile: &Profile, peaks: &[Peak]) -> (f64, f64) {
    let relief = |peak: &Peak| {
        let own = wastes.iter().flat_map(|it| &it.relief).filter(|it| it.0 == peak.name);
        own.map(|it| it.1.max(0.0)).sum::<f64>().min(1.0)
    };
    let gain = peaks
        .iter()
        .map(|it| it.share * relief(it))
        .fold(wastes.iter().map(|it| it.share).sum(), f64::max);
    let start = profile.counter(name::DURATION).map_or(0.0, |ns| EMPTY_KERNEL_NS / ns);
    let floor = peaks.iter().map(|it| it.share * (1.0 - relief(it))).fold(start, f64::max);
    (gain, gain.min(1.0 - floor).max(0.0))
}

/// Each line's problems, and those of each kind together. Both have the largest gain first.
pub fn weigh(
    lines: &[Vec<Waste>],
    profile: &Profile,
    peaks: &[Peak],
) -> (Vec<Vec<Problem>>, Vec<Combined>) {
    let gain = |wastes: &[&Waste]| gain(wastes, profile, peaks);
    let mut kinds = BTreeMap::<_, Vec<_>>::new();
    for waste in lines.iter().flatten().filter(|it| gain(&[it]).0 >= LEAST_PART) {
        kinds.entry(waste.kind).or_default().push(waste);
    }
    let least =
        |wastes: &[&Waste]| if gain(wastes).0 >= LEAST_COMBINED { LEAST_PART } else { LEAST_SHARE };
    let least: BTreeMap<_, _> = kinds.iter().map(|(&kind, wastes)| (kind, least(wastes))).collect();
    let counts =
        |waste: &Waste| least.get(&waste.kind).is_some_and(|&least| gain(&[waste]).0 >= least);
    let problem = |waste: &Waste| {
        let (&Waste { kind, fix, share, .. }, (actual, ideal)) = (waste, waste.counts.unzip());
        Problem {
            kind,
            actual,
            ideal,
            message: waste.message.clone(),
            fix,
            share,
            max_gain: gain(&[waste]).1,
        }
    };
    let of_line = |wastes: &Vec<Waste>| {
        let mut problems: Vec<_> = wastes.iter().filter(|it| counts(it)).map(problem).collect();
        problems.sort_by(|a, b| b.max_gain.total_cmp(&a.max_gain));
        problems
    };
    let combine = |(kind, mut wastes): (Kind, Vec<&Waste>)| {
        wastes.retain(|it| counts(it));
        wastes.first().map(|_| Combined {
            kind,
            lines: wastes.len() as u32,
            max_gain: gain(&wastes).1,
        })
    };
    let mut combined: Vec<_> = kinds.into_iter().filter_map(combine).collect();
    combined.sort_by(|a, b| b.max_gain.total_cmp(&a.max_gain));
    (lines.iter().map(of_line).collect(), combined)
}
