//! Measures the chosen kernels within a budget of time.
//!
//! Starting a worker and building take most of that time, so several kernels are prepared at once.
//! Only one is measured at a time, and nothing is prepared meanwhile.

use crate::choice::{Candidate, Chosen, candidates};
use crate::task::{DeviceCounters, Task};
use clscope_analysis::explain::profile::{self, Method, Profile};
use clscope_analysis::explain::{Explanation, Kernel, Stored, Unexplained};
use clscope_model::Trace;
use clscope_model::units::duration;
use clscope_replay::{Capture, Catalog, Error, Setup, Variant};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError, RwLock};
use std::time::{Duration, Instant};

/// Kernels are explained until they have this share of the time, and so is each with a share above
/// the other figure.
const ENOUGH: f64 = 0.98;
const NOTABLE: f64 = 0.01;
const MAX_WORKERS: usize = 4;
/// A worker holds three copies of a capture on the device, so larger ones take turns.
const SHARING_BYTES: u64 = 256 << 20;
/// About how many launches a measurement needs at the least.
const LAUNCHES: u64 = 10;

pub struct Options<'a> {
    pub setup: Setup,
    /// The name of the device that `setup` chooses, if it does.
    pub device: Option<&'a str>,
    /// Which kernels the user has named. `None` for those that matter.
    pub is_named: Option<&'a (dyn Fn(&str) -> bool + Sync)>,
    /// Measure even those that have a stored profile.
    pub again: bool,
    /// No kernel is begun after this long.
    pub time_budget: Duration,
    pub device_counters: DeviceCounters<'a>,
    pub progress: &'a (dyn Fn(Progress) + Sync),
}

pub struct Progress<'a> {
    pub done: usize,
    pub all: usize,
    /// The one whose turn it is.
    pub kernel: &'a str,
}

pub struct Outcome {
    pub explanation: Explanation,
    /// What is wrong with the trace's files, or could not be written to it.
    pub warnings: BTreeSet<String>,
}

struct Scheduler<'a> {
    options: &'a Options<'a>,
    began: Instant,
    device: RwLock<()>,
    done: AtomicUsize,
    all: usize,
}

impl Scheduler<'_> {
    fn measure(&self, candidate: &Candidate, chosen: &Chosen) -> Result<Profile, String> {
        let Options { setup, time_budget, device_counters, progress, .. } = self.options;
        let shared = || self.device.read().unwrap_or_else(PoisonError::into_inner);
        let preparing = shared();
        if self.began.elapsed() >= *time_budget {
            return Err(format!("the --time-budget of {time_budget:?} was used up"));
        }
        if let Some(ns) = chosen
            .duration_ns
            .filter(|&ns| Duration::from_nanos(ns.saturating_mul(LAUNCHES)) > *time_budget)
        {
            return Err(format!(
                "a launch takes {}, and {LAUNCHES} do not fit in the --time-budget of {time_budget:?}",
                duration(ns)
            ));
        }
        let measure = || -> Result<_, Error> {
            let mut task = Task::prepare(Capture::open(&chosen.path)?, setup, &Variant::default())?;
            drop(preparing);
            let alone = self.device.write().unwrap_or_else(PoisonError::into_inner);
            progress(Progress {
                done: self.done.fetch_add(1, Relaxed),
                all: self.all,
                kernel: &candidate.kernel.name,
            });
            task.measure(*device_counters)?;
            drop(alone);
            let _quiet = task.is_on_cpu().then(shared);
            Ok(task.finish())
        };
        let profile = measure().map_err(|error| error.to_string())?;
        let compiled = chosen
            .compiled
            .clone()
            .filter(|it| profile.method == Method::Timing && it.device == profile.device);
        Ok(Profile {
            kernel: candidate.kernel.clone(),
            usage: candidate.usage,
            compiled,
            ..profile
        })
    }

    /// By the positions that `work` has.
    fn run(
        &self,
        work: &[(usize, &Candidate, &Chosen)],
    ) -> BTreeMap<usize, Result<Profile, String>> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let can_share = work.iter().all(|(.., chosen)| chosen.bytes <= SHARING_BYTES);
        let (next, results) = (AtomicUsize::new(0), Mutex::new(BTreeMap::new()));
        // A worker ends with the thread that started it.
        let take_turns = || {
            while let Some(&(position, candidate, chosen)) = work.get(next.fetch_add(1, Relaxed)) {
                let result = self.measure(candidate, chosen);
                results.lock().unwrap_or_else(PoisonError::into_inner).insert(position, result);
            }
        };
        std::thread::scope(|scope| {
            (0..if can_share { cores.min(MAX_WORKERS) } else { 1 })
                .for_each(|_| _ = scope.spawn(take_turns));
        });
        results.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Whether each candidate has too little of the time to matter.
fn minor(candidates: &[Candidate]) -> Vec<bool> {
    let mut covered = 0.0;
    let is_minor = |candidate: &Candidate| {
        let share = candidate.usage.share.unwrap_or(0.0);
        let is_minor = covered >= ENOUGH && share < NOTABLE;
        covered += if candidate.capture.is_ok() { share } else { 0.0 };
        is_minor
    };
    candidates.iter().map(is_minor).collect()
}

pub fn explain(trace: &Trace, catalog: &Catalog, options: &Options) -> Outcome {
    let mut warnings: BTreeSet<_> = catalog.damage().map(ToString::to_string).collect();
    let (stored, mut candidates) = (Stored::of(trace), candidates(trace, catalog));
    warnings.extend(stored.damage);
    candidates.retain(|it| options.is_named.is_none_or(|is_named| is_named(&it.kernel.name)));
    let minor: Vec<_> =
        minor(&candidates).into_iter().map(|it| it && options.is_named.is_none()).collect();
    let is_on_device = |it: &&Profile| options.device.is_none_or(|name| it.device == name);
    let stored = |candidate: &Candidate| {
        stored
            .profiles
            .iter()
            .map(|(_, it)| it)
            .filter(is_on_device)
            .find(|it| it.kernel == candidate.kernel)
    };
    let is_final =
        |it: &Profile| !options.again && it.obstacle.as_ref().is_none_or(|it| !it.has_remedy);
    let work = candidates
        .iter()
        .enumerate()
        .filter(|&(at, it)| !minor[at] && !stored(it).is_some_and(is_final));
    let work: Vec<_> =
        work.filter_map(|(at, it)| Some((at, it, it.capture.as_ref().ok()?))).collect();
    let (device, done) = Default::default();
    let mut measured =
        Scheduler { options, began: Instant::now(), device, done, all: work.len() }.run(&work);

    let mut explanation = Explanation { schema: profile::SCHEMA, ..Explanation::default() };
    for (at, candidate) in candidates.iter().enumerate() {
        let result = measured.remove(&at);
        if let (Some(Ok(profile)), Ok(chosen)) = (&result, &candidate.capture)
            && let Err(error) = profile.write(&chosen.path)
        {
            warnings
                .insert(format!("cannot store the results in {}: {error}", trace.path().display()));
        }
        let reason = match (&result, stored(candidate), &candidate.capture) {
            (Some(Ok(profile)), ..) | (None, Some(profile), _) => {
                explanation.kernels.push(Kernel::of(profile));
                continue;
            }
            (Some(Err(why)), Some(profile), _) => {
                warnings.insert(format!(
                    "{} is shown as it was stored, because {why}",
                    candidate.kernel.name
                ));
                explanation.kernels.push(Kernel::of(profile));
                continue;
            }
            _ if minor[at] => "it takes little of the time; --kernel explains it".into(),
            (Some(Err(why)), ..) | (.., Err(why)) => why.clone(),
            (None, None, Ok(_)) => unreachable!("a capture with no profile is measured"),
        };
        let (name, usage) = (candidate.kernel.name.clone(), candidate.usage);
        explanation.unexplained.push(Unexplained { name, usage, reason, is_minor: minor[at] });
    }
    let shares = explanation
        .kernels
        .iter()
        .filter(|it| !it.lines.is_empty())
        .filter_map(|it| it.usage.share);
    let is_timed = candidates.iter().any(|it| it.usage.share.is_some());
    explanation.explained_share =
        is_timed.then(|| shares.fold(0.0, |sum, share| sum + share).min(1.0));
    Outcome { explanation, warnings }
}
