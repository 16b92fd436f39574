//! Tries variants, ranks the best few, and confirms one.

use super::space::{Point, Space};
use super::{Best, Progress, Trial, TrialResult};
use crate::statistics::LEAST_PAIRS;
use crate::{Error, Measurement, Replayer, Rounds, Speedup, Spread, Variant, Verdict};
use clscope_trace::capture::Choice;
use std::time::{Duration, Instant};

const FINALISTS: usize = 4;
pub const CONFIRMATIONS: usize = 3;
pub const TRIAL: Rounds = Rounds { least: 1, most: 9, time: Duration::from_millis(100) };

/// A nominee that was right in each of several new processes.
pub struct Confirmed {
    pub best: Best,
    /// The original's times beside it.
    pub original: Spread,
    /// It was ahead in each process, and faster beyond doubt over all.
    pub is_gain: bool,
}

fn variant(choice: &Choice) -> Variant {
    let (options, group) = (Some(choice.options.clone()), choice.local.clone().into());
    Variant { options, group, ..Variant::default() }
}

fn is_right(outcome: &Measurement) -> bool {
    outcome.check.as_ref().is_some_and(|check| check.matches())
}

fn median(outcome: &Measurement) -> u64 {
    Spread::of(&outcome.times_ns).median_ns
}

pub struct Search<'a> {
    pub replayer: &'a mut Replayer,
    pub space: Space,
    pub trials: Vec<Trial>,
    pub original_ns: u64,
    pub progress: &'a dyn Fn(Progress),
}

impl Trial {
    fn reject(&mut self, error: Option<Error>) {
        self.fate = match error {
            None => TrialResult::Wrong,
            Some(Error::Build { .. }) => TrialResult::NotBuilt,
            Some(Error::Crashed(_)) => TrialResult::Crashed,
            Some(Error::Hung(_)) => TrialResult::Hung,
            Some(_) => TrialResult::Refused,
        };
        (self.median_ns, self.failure) = (None, error.map(|error| error.to_string()));
    }
}

impl Search<'_> {
    fn tell(&self, done: f64, confirming: bool) {
        let best = self.trials.iter().filter_map(|trial| trial.median_ns).min();
        let ratio = (self.original_ns as f64 / best.unwrap_or(u64::MAX).max(1) as f64).max(1.0);
        (self.progress)(Progress {
            done: done.min(1.0),
            tried: self.trials.len(),
            ratio,
            confirming,
        });
    }

    /// Tries at least one variant.
    pub fn explore(&mut self, began: Instant, time: Duration) {
        let (mut best, all) = ((Space::ORIGINAL, self.original_ns), self.space.untried());
        while let Some(point) = self.space.next(best.0) {
            let trial = self.attempt(point);
            if let Some(ns) =
                trial.as_ref().and_then(|trial| trial.median_ns).filter(|&ns| ns < best.1)
            {
                best = (point, ns);
            }
            self.trials.extend(trial);
            let spent = began.elapsed().div_duration_f64(time);
            self.tell(spent.max(1.0 - self.space.untried() as f64 / all as f64), false);
            if began.elapsed() >= time && !self.trials.is_empty() {
                break;
            }
        }
    }

    /// `None` if the point comes to a variant that is known, or is not safe.
    fn attempt(&mut self, point: Point) -> Option<Trial> {
        let mut choice = self.space.choice(point);
        let limits = self.replayer.limits(&variant(&choice));
        let dimensions = self.replayer.capture.dimensions();
        match limits.as_ref().map(|limits| (limits, limits.required_size_in(dimensions))) {
            Ok((limits, None)) if self.space.fits(point, limits) => {}
            Ok((_, None)) => return None,
            Ok((_, required)) => {
                choice.local = required;
                self.space.close_build(point);
            }
            Err(_) => self.space.close_build(point),
        }
        let tried = self.trials.iter().map(|trial| &trial.choice);
        if tried.chain([&self.space.choice(Space::ORIGINAL)]).any(|known| *known == choice) {
            return None;
        }
        let outcome = limits.and_then(|_| self.replayer.run_one(&variant(&choice), TRIAL));
        let mut trial = Trial { choice, fate: TrialResult::Right, median_ns: None, failure: None };
        match outcome {
            Ok(outcome) if is_right(&outcome) => trial.median_ns = Some(median(&outcome)),
            other => trial.reject(other.err()),
        }
        if trial.fate == TrialResult::Wrong {
            // It may have written outside its memory too.
            self.replayer.restart();
        }
        Some(trial)
    }

    /// The few best trials, by their times side by side.
    pub fn rank(&mut self, time: Duration) -> Vec<usize> {
        self.tell(1.0, true);
        let timed =
            self.trials.iter().enumerate().filter_map(|(index, it)| Some((it.median_ns?, index)));
        let mut finalists: Vec<_> = timed.collect();
        finalists.sort_unstable();
        finalists.truncate(FINALISTS);
        let variants: Vec<_> =
            finalists.iter().map(|&(_, it)| variant(&self.trials[it].choice)).collect();
        if variants.len() > 1
            && let Ok(outcomes) = self.replayer.run(&variants, Rounds { least: 3, most: 25, time })
        {
            finalists.iter_mut().zip(&outcomes).for_each(|(it, outcome)| it.0 = median(outcome));
            finalists.sort_unstable();
        }
        finalists.into_iter().map(|(_, index)| index).collect()
    }

    /// `None` if the nominee turns out not to be right.
    pub fn confirm(&mut self, nominee: usize, time: Duration) -> Option<Confirmed> {
        let choice = self.trials[nominee].choice.clone();
        let pair = [Variant::default(), variant(&choice)];
        let rounds = Rounds { least: LEAST_PAIRS.div_ceil(CONFIRMATIONS) + 1, most: 40, time };
        let (mut before, mut after, mut wins) = (Vec::new(), Vec::new(), 0);
        for _ in 0..CONFIRMATIONS {
            self.replayer.restart();
            match self.replayer.run(&pair, rounds) {
                Ok(both) if both.iter().all(is_right) => {
                    wins +=
                        usize::from(Speedup::of(&both[0].times_ns, &both[1].times_ns).ratio > 1.0);
                    before.extend(&both[0].times_ns);
                    after.extend(&both[1].times_ns);
                }
                other => {
                    self.trials[nominee].reject(other.err());
                    return None;
                }
            }
        }
        let speedup = Speedup::of(&before, &after);
        Some(Confirmed {
            best: Best { choice, median_ns: Spread::of(&after).median_ns, speedup },
            original: Spread::of(&before),
            is_gain: speedup.verdict == Verdict::Faster && wins == CONFIRMATIONS,
        })
    }
}
