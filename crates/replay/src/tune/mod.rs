//! Searches for a faster group size and build options.
//!
//! The best of many noisy times is too good to be true. So the search only nominates, and the
//! gain that is reported comes from new processes that time the nominee beside the original.

mod search;
mod space;

use crate::replay::SCHEMA;
use crate::statistics::LEAST_PAIRS;
use crate::{Capture, Error, Group, Measured, Replayer, Speedup, Subject, Variant};
use clscope_trace::capture::{Choice, Tuning};
use search::{CONFIRMATIONS, Confirmed, Search, TRIAL};
use serde::Serialize;
use space::Space;
use std::time::{Duration, Instant};

/// A variant is stopped after this many times the original's first launches, and a margin for
/// drivers that compile as they launch. A large budget widens the margin.
const HANG_FACTOR: u32 = 20;
const HANG_MARGIN: Duration = Duration::from_secs(10);

/// What the user has asked to be tried.
pub struct Choices {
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
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum TrialResult {
    Right,
    Wrong,
    NotBuilt,
    Refused,
    Crashed,
    Hung,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Trial {
    #[serde(flatten)]
    pub choice: Choice,
    pub fate: TrialResult,
    /// Of a few launches, if they were right.
    pub median_ns: Option<u64>,
    pub failure: Option<String>,
}

/// The search's best, timed again beside the original.
#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Best {
    #[serde(flatten)]
    pub choice: Choice,
    pub median_ns: u64,
    pub speedup: Speedup,
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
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

impl Choices {
    fn check(&self, capture: &Capture) -> Result<(), Error> {
        self.sizes.iter().try_for_each(|size| size.check(capture))?;
        let refusal = if !capture.launch.finished {
            "the captured launch never finished, so no variant can be checked; choose another with \
             --capture-launch"
        } else if !capture.changes_memory() && !self.unchecked {
            "the captured launch changed no memory, so a variant that does less work would look correct; choose another with `run --capture-launch`, or continue with --unchecked"
        } else {
            return Ok(());
        };
        Err(Error::Refused(refusal.into()))
    }
}

impl Tune {
    /// Nothing is tried if the original does not match its capture.
    pub fn of(
        replayer: &mut Replayer,
        plan: &Choices,
        progress: &dyn Fn(Progress),
    ) -> Result<Self, Error> {
        plan.check(&replayer.capture)?;
        let (began, mut subject) = (Instant::now(), Subject::of(replayer)?);
        let limits = replayer.limits(&Variant::default())?;
        let space = Space::new(&replayer.capture, &limits, plan)?;
        subject.caveats.extend(space.caveat());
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
        let confirmed = search.rank(time).into_iter().find_map(|it| search.confirm(it, time));
        (tune.trials, tune.untried) = (search.trials, search.space.untried());
        if let Some(confirmed) = confirmed {
            tune.conclude(confirmed, &replayer.capture);
        }
        Ok(tune)
    }

    fn conclude(&mut self, Confirmed { best, original, is_gain }: Confirmed, capture: &Capture) {
        (self.original.median_ns, self.original.spread) =
            (Some(original.median_ns), Some(original));
        self.tuning = is_gain.then(|| Tuning {
            kernel: capture.kernel().into(),
            device: self.subject.device.clone(),
            code: capture.unit().code,
            dimensions: capture.dimensions(),
            original: Choice {
                local: capture.launch.local.clone(),
                options: capture.options().into(),
            },
            tuned: best.choice.clone(),
        });
        (self.improved, self.best) = (is_gain, Some(best));
    }
}
