//! How much something changed, and how sure that is.
//!
//! The unit of evidence is the run, never the launch: a run's launches share its clock speed,
//! memory layout and neighbours, so thousands of them can agree with each other and not with the
//! next run. With one run a side that noise cannot be seen, and is assumed. Each further run
//! replaces more of the assumption by a measurement. All is done on logarithms of times.

use super::series::{Level, STRETCHES, Series, mean};
use clscope_model::statistics::students_t;
use serde::Serialize;

/// The assumed noise counts as much as this many runs beyond the first of each side.
const ASSUMPTION_RUNS: f64 = 1.0;
/// The degrees of freedom of the assumed noise: alone, and beside a measurement.
const ASSUMED_FREEDOM: f64 = 20.0;
const ADDED_FREEDOM: f64 = 4.0;
/// However short something is, it differs by no more than this between runs.
const MAX_JITTER: f64 = 0.7;
/// A total takes in every interruption, so is assumed to differ this much more than a typical time.
const TOTAL_NOISE: f64 = 0.12;
/// Where most launches are interrupted, even the quickest may be. This share of the inflation
/// beyond the harmless counts as noise.
const INFLATION_NOISE: f64 = 0.25;
const HARMLESS_INFLATION: f64 = 0.15;

/// What a change is a change of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    /// The count times the typical time.
    Typical,
    /// The sum of the times.
    Total,
    /// The typical time of one.
    Each,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Change {
    pub basis: Basis,
    /// Above 0 is slower.
    pub percent: f64,
    /// `None` where the runs cannot tell.
    pub low_percent: Option<f64>,
    pub high_percent: Option<f64>,
}

fn percent(log: f64) -> f64 {
    (log.exp_m1() * 1e4).round() / 100.0
}

impl Basis {
    fn level(self, series: &Series) -> Level {
        match self {
            Self::Typical => series.typical,
            Self::Total => series.total,
            Self::Each => series.typical.divided_by(series.count as f64),
        }
    }

    /// The variance of one run, going by how far the stretches of two disagree on their change.
    /// Work that grows or shrinks through a run does so in both, and cancels.
    fn unsteadiness(self, before: &Series, after: &Series, is_lone: bool) -> f64 {
        let (before, after) = (self.level(before), self.level(after));
        let change = log(after.ns) - log(before.ns);
        let mut squares: [f64; STRETCHES] = std::array::from_fn(|index| {
            (log(after.stretches[index]) - log(before.stretches[index]) - change).powi(2)
        });
        squares.sort_by(f64::total_cmp);
        // A typical time ignores its worst stretch, so its uncertainty may too. But with one run a
        // side, that stretch is the best evidence of how far another run could differ.
        mean(if self == Self::Total || is_lone { &squares } else { &squares[..STRETCHES - 1] })
            / 2.0
    }
}

fn log(ns: f64) -> f64 {
    ns.max(1.0).ln()
}

impl Change {
    /// Neither side is empty. `noise` is the share by which runs are assumed to differ, and `risk`
    /// the chance that the true change is beyond either given end of the interval.
    pub fn between(sides: [&[&Series]; 2], basis: Basis, noise: f64, risk: f64) -> Self {
        let [before, after] = sides;
        let logs: [Vec<_>; 2] =
            sides.map(|side| side.iter().map(|series| log(basis.level(series).ns)).collect());
        let change = mean(&logs[1]) - mean(&logs[0]);
        let deviations = logs.iter().flat_map(|side| {
            let middle = mean(side);
            side.iter().map(move |log| (log - middle).powi(2))
        });

        let is_lone = before.len() + after.len() == 2;
        let pairs = before.iter().cycle().zip(after.iter().cycle());
        let assumed = pairs.take(before.len().max(after.len())).map(|(before, after)| {
            let jitter = (before.jitter_ns + after.jitter_ns)
                / (before.typical.ns + after.typical.ns).max(1.0);
            let interruptions = if basis == Basis::Total { TOTAL_NOISE } else { 0.0 };
            let inflation = (before.inflation() + after.inflation()) / 2.0 - HARMLESS_INFLATION;
            (noise + interruptions).powi(2)
                + (INFLATION_NOISE * inflation.max(0.0)).powi(2)
                + jitter.min(MAX_JITTER).powi(2)
                + basis.unsteadiness(before, after, is_lone)
        });
        let assumed = mean(&assumed.collect::<Vec<_>>());

        let [runs_before, runs_after] = sides.map(|side| side.len() as f64);
        let measured = runs_before + runs_after - 2.0;
        let variance =
            (assumed * ASSUMPTION_RUNS + deviations.sum::<f64>()) / (ASSUMPTION_RUNS + measured);
        let freedom = if measured == 0.0 { ASSUMED_FREEDOM } else { ADDED_FREEDOM + measured };
        let margin =
            students_t(risk, freedom) * (variance / runs_before + variance / runs_after).sqrt();
        Self {
            basis,
            percent: percent(change),
            low_percent: Some(percent(change - margin)),
            high_percent: Some(percent((change + margin).min(MAX_LOG))),
        }
    }

    pub fn is_slower(&self) -> bool {
        self.low_percent.is_some_and(|low| low > 0.0)
    }

    pub fn is_faster(&self) -> bool {
        self.high_percent.is_some_and(|high| high < 0.0)
    }
}

/// Beyond the ratio of any two times, and still a finite number of percent.
const MAX_LOG: f64 = 100.0;
