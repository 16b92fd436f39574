//! Searches for a faster group size and build options.
//!
//! The best of many noisy times is too good to be true. So the search only nominates, and the
//! gain that is reported comes from new processes that time the nominee beside the original.

mod space;

use crate::replay::SCHEMA;
use crate::statistics::LEAST_PAIRS;
use crate::{Error, Group, Measured, Outcome, Replayer, Rounds, Speedup, Spread, Subject};
use crate::{Variant, Verdict};
use clscope_trace::capture::{Choice, Tuning};
use serde::Serialize;
use space::{Point, Space};
use std::time::{Duration, Instant};

const FINALISTS: usize = 4;
const CONFIRMATIONS: usize = 3;
const TRIAL: Rounds = Rounds { least: 1, most: 9, time: Duration::from_millis(100) };
/// A variant is stopped after this many times the original's first launches, and a margin for
/// drivers that compile as they launch. A large budget widens the margin.
const HANG_FACTOR: u32 = 20;
const HANG_MARGIN: Duration = Duration::from_secs(10);

/// What the user has asked to be tried.
pub struct Plan {
    /// If empty, all that fit.
    pub sizes: Vec<Group>,
    /// Each is tried with and without.
    pub options: Vec<String>,
    pub defines: Vec<(String, Vec<String>)>,
    pub budget: Duration,
    /// Go on even if the launch changed no memory.
    pub unchecked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    Right,
    Wrong,
    NotBuilt,
    Refused,
    Crashed,
    Hung,
}

#[derive(Clone, Debug, Serialize)]
pub struct Trial {
    #[serde(flatten)]
    pub choice: Choice,
    pub fate: Fate,
    /// Of a few launches, if they were right.
    pub median_ns: Option<u64>,
    pub failure: Option<String>,
}

/// The search's best, timed again beside the original.
#[derive(Debug, Serialize)]
pub struct Best {
    #[serde(flatten)]
    pub choice: Choice,
    pub median_ns: u64,
    pub speedup: Speedup,
}

#[derive(Debug, Serialize)]
pub struct Tune {
    pub schema: u32,
    #[serde(flatten)]
    pub subject: Subject,
    /// `best` is right, and faster beyond doubt.
    pub improved: bool,
    pub original: Measured,
    pub original_options: String,
    pub best: Option<Best>,
    pub trials: Vec<Trial>,
    /// How many variants the budget did not reach.
    pub untried: usize,
    #[serde(skip)]
    pub tuning: Option<Tuning>,
}

pub struct Progress {
    /// From 0 to 1.
    pub done: f64,
    pub tried: usize,
    /// The best ratio so far, unconfirmed.
    pub ratio: f64,
    pub confirming: bool,
}

fn variant(choice: &Choice) -> Variant {
    let (options, group) = (Some(choice.options.clone()), choice.local.clone().into());
    Variant { options, group, ..Variant::default() }
}

fn is_right(outcome: &Outcome) -> bool {
    outcome.check.as_ref().is_some_and(|check| check.matches())
}

fn median(outcome: &Outcome) -> u64 {
    Spread::of(&outcome.times_ns).median_ns
}

impl Tune {
    /// Nothing is tried if the original does not match its capture.
    pub fn of(
        replayer: &mut Replayer,
        plan: &Plan,
        progress: &dyn Fn(Progress),
    ) -> Result<Self, Error> {
        plan.sizes.iter().try_for_each(|size| size.check(&replayer.capture))?;
        let (began, mut subject) = (Instant::now(), Subject::of(replayer)?);
        if !replayer.capture.launch.finished {
            let why = "the captured launch never finished, so no variant can be checked";
            return Err(Error::Refused(format!("{why}; choose another with --capture-launch")));
        }
        if !replayer.capture.changes_memory() && !plan.unchecked {
            return Err(Error::Refused(
                "the captured launch changed no memory, so a variant that does less would pass for \
                 right; choose another with `run --capture-launch`, or go on with --unchecked"
                    .into(),
            ));
        }
        let limits = replayer.limits(&Variant::default())?;
        let space = Space::new(&replayer.capture, &limits, plan)?;
        if space.is_capped {
            let note = "The kernel uses local memory, so larger groups are tried only if --local lists them";
            subject.caveats.push(note.into());
        }
        let launched = Instant::now();
        let first = replayer.run_one(&Variant::default(), TRIAL);
        let (start_up, first_launches) = (began.elapsed(), launched.elapsed());
        let mut tune = Self {
            schema: SCHEMA,
            subject,
            improved: false,
            original: match first {
                Err(error) if !error.is_the_kernels() => return Err(error),
                first => first.map_or_else(Measured::from, Measured::from),
            },
            original_options: replayer.capture.options().into(),
            best: None,
            trials: Vec::new(),
            untried: space.untried(),
            tuning: None,
        };
        let (Some(true), Some(original_ns)) = (tune.original.matches, tune.original.median_ns)
        else {
            return Ok(tune);
        };
        let timeout = &mut replayer.setup.timeout;
        *timeout = (*timeout).min(first_launches * HANG_FACTOR + HANG_MARGIN.max(plan.budget / 3));
        // Each confirmation starts a process, and launches both a few times.
        let confirming = start_up + Duration::from_nanos(original_ns) * 2 * LEAST_PAIRS as u32;
        let searching = plan
            .budget
            .saturating_sub(confirming * CONFIRMATIONS as u32)
            .clamp(plan.budget / 2, plan.budget * 4 / 5);
        let mut search = Search { replayer, space, trials: Vec::new(), original_ns, progress };
        search.explore(began, searching);
        let share = plan.budget.saturating_sub(began.elapsed()) / (2 * CONFIRMATIONS as u32 + 2);
        let time = share.min(Duration::from_secs(2));
        for nominee in search.rank(time) {
            if search.confirm(nominee, time, &mut tune) {
                break;
            }
        }
        (tune.trials, tune.untried) = (search.trials, search.space.untried());
        Ok(tune)
    }
}

struct Search<'a> {
    replayer: &'a mut Replayer,
    space: Space,
    trials: Vec<Trial>,
    original_ns: u64,
    progress: &'a dyn Fn(Progress),
}

impl Trial {
    fn reject(&mut self, error: Option<Error>) {
        self.fate = match error {
            None => Fate::Wrong,
            Some(Error::Build { .. }) => Fate::NotBuilt,
            Some(Error::Crashed(_)) => Fate::Crashed,
            Some(Error::Hung(_)) => Fate::Hung,
            Some(_) => Fate::Refused,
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
    fn explore(&mut self, began: Instant, time: Duration) {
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
            if began.elapsed() >= time {
                break;
            }
        }
    }

    /// `None` if the point comes to a variant that is known.
    fn attempt(&mut self, point: Point) -> Option<Trial> {
        let mut choice = self.space.choice(point);
        let limits = self.replayer.limits(&variant(&choice));
        let dimensions = self.replayer.capture.dimensions();
        let required = limits.as_ref().map(|limits| limits.required_size_in(dimensions));
        if !matches!(required, Ok(None)) {
            self.space.close_build(point);
        }
        if let Ok(Some(sizes)) = required {
            choice.local = Some(sizes);
        }
        let tried = self.trials.iter().map(|trial| &trial.choice);
        if tried.chain([&self.space.choice(Space::ORIGINAL)]).any(|known| *known == choice) {
            return None;
        }
        let outcome = limits.and_then(|_| self.replayer.run_one(&variant(&choice), TRIAL));
        let mut trial = Trial { choice, fate: Fate::Right, median_ns: None, failure: None };
        match outcome {
            Ok(outcome) if is_right(&outcome) => trial.median_ns = Some(median(&outcome)),
            other => trial.reject(other.err()),
        }
        if trial.fate == Fate::Wrong {
            // It may have written outside its memory too.
            self.replayer.restart();
        }
        Some(trial)
    }

    /// The few best trials, by their times side by side.
    fn rank(&mut self, time: Duration) -> Vec<usize> {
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

    /// Gives `tune` its verdict. False if the nominee turns out not to be right.
    fn confirm(&mut self, nominee: usize, time: Duration, tune: &mut Tune) -> bool {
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
                    return false;
                }
            }
        }
        let (speedup, spread) = (Speedup::of(&before, &after), Spread::of(&before));
        (tune.original.median_ns, tune.original.spread) = (Some(spread.median_ns), Some(spread));
        tune.improved = speedup.verdict == Verdict::Faster && wins == CONFIRMATIONS;
        let capture = &self.replayer.capture;
        tune.tuning = tune.improved.then(|| Tuning {
            kernel: capture.kernel().into(),
            device: tune.subject.device.clone(),
            code: capture.unit().code,
            dimensions: capture.dimensions(),
            original: self.space.choice(Space::ORIGINAL),
            tuned: choice.clone(),
        });
        tune.best = Some(Best { choice, median_ns: Spread::of(&after).median_ns, speedup });
        true
    }
}
