//! Checks the captured launches within a budget of time.
//!
//! Launches that never ended come first, then the first of each kernel, then the second, and so on.

use crate::engines::Engines;
use crate::launch::{self, is_on_nvidia};
use crate::subject::Subject;
use crate::work::Work;
use clscope_analysis::sanitize::{Checked, Engine, KernelCoverage, LaunchCoverage};
use clscope_findings::{LaunchKey, Launches};
use clscope_model::Trace;
use clscope_replay::{Catalog, Setup};
use clscope_trace::capture::{Content, Launch, Manifest};
use clscope_trace::{BlobId, folder};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

const MAX_WORKERS: usize = 8;
/// A launch is not begun with less time left than this.
const LEAST: Duration = Duration::from_millis(1500);

pub struct Options<'a> {
    pub setup: Setup,
    /// Which kernels the user has named. `None` for all.
    pub is_named: Option<&'a (dyn Fn(&str) -> bool + Sync)>,
    /// Check even the launches that have stored results.
    pub again: bool,
    pub time_budget: Duration,
    pub progress: &'a (dyn Fn(Progress) + Sync),
}

pub struct Progress<'a> {
    pub done: usize,
    pub all: usize,
    pub kernel: &'a str,
}

pub struct Outcome {
    pub launches: Vec<Checked>,
    pub kernels: Vec<KernelCoverage>,
    /// How to get each engine that would have helped.
    pub missing_engines: Vec<String>,
    /// What is wrong with the trace's files, or could not be written to it.
    pub warnings: BTreeSet<String>,
}

struct Item<'a> {
    path: &'a Path,
    manifest: &'a Manifest,
    launch: &'a Launch,
    /// 0 if it never ended, and otherwise its place among its kernel's captures.
    round: usize,
}

impl Item<'_> {
    fn key(&self) -> LaunchKey {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        (
            name.split('.').next().unwrap_or_default().into(),
            self.manifest.kernel.clone(),
            self.manifest.number,
        )
    }

    /// A stored result is final unless an engine has been installed since, or the time ran out.
    fn stored(&self, engines: &Engines) -> Option<Checked> {
        let stored = Checked::read(&self.path.with_extension(folder::CHECKED)).ok()?;
        let has = |engine| stored.passes.iter().any(|pass| pass.engine == engine);
        let was_cut = stored
            .passes
            .iter()
            .flat_map(|pass| &pass.limits)
            .any(|limit| limit.contains("--time-budget"));
        let lacks_nvidias = engines.compute_sanitizer.is_ok()
            && is_on_nvidia(&self.launch.device.platform)
            && !has(Engine::ComputeSanitizer);
        let is_final =
            !(was_cut || lacks_nvidias || engines.oclgrind.is_ok() && !has(Engine::Oclgrind));
        (is_final || !stored.faults.is_empty()).then_some(stored)
    }
}

fn digest(value: serde_json::Result<Vec<u8>>) -> u128 {
    BlobId::of(&value.unwrap_or_default()).hash
}

struct Scheduler<'a> {
    options: &'a Options<'a>,
    engines: &'a Engines,
    launches: &'a Launches,
    items: &'a [&'a Item<'a>],
    workers: usize,
    end: Instant,
}

impl Scheduler<'_> {
    fn check(&self, position: usize) -> Result<Checked, String> {
        let (item, now) = (self.items[position], Instant::now());
        let left = self.end.saturating_duration_since(now);
        if left < LEAST.min(self.options.time_budget / 2) {
            return Err(format!("the --time-budget of {:?} was used up", self.options.time_budget));
        }
        (self.options.progress)(Progress {
            done: position,
            all: self.items.len(),
            kernel: &item.manifest.kernel,
        });
        // A first launch counts for more than a later one.
        let weight = |item: &Item| if item.round <= 1 { 4.0 } else { 1.0 };
        let rest: f64 = self.items[position..].iter().map(|it| weight(it)).sum();
        let share = left
            .mul_f64((weight(item) * self.workers as f64 / rest).min(1.0) * 0.5)
            .min(self.options.time_budget / 8);
        let deadline = self.end.min(now + (3 * share).max(self.options.time_budget / 4));
        let key = item.key();
        let facts = self.launches.facts.get(&key).cloned().unwrap_or_default();
        let subject = Subject::open(item.path, facts).map_err(|error| error.to_string())?;
        let work = Work {
            setup: &self.options.setup,
            engines: self.engines,
            share_end: now + share.max(LEAST.min(left / 2)),
            deadline,
        };
        Ok(launch::check(&work, subject, key.0))
    }

    fn run(&self) -> BTreeMap<usize, Result<Checked, String>> {
        let (next, results) = (AtomicUsize::new(0), Mutex::new(BTreeMap::new()));
        // A worker ends with the thread that started it.
        let take_turns = || {
            for position in std::iter::repeat_with(|| next.fetch_add(1, Relaxed))
                .take_while(|&it| it < self.items.len())
            {
                let result = self.check(position);
                results.lock().unwrap_or_else(PoisonError::into_inner).insert(position, result);
            }
        };
        std::thread::scope(|scope| (0..self.workers).for_each(|_| _ = scope.spawn(take_turns)));
        results.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Default)]
struct Ledger(BTreeMap<String, KernelCoverage>);

impl Ledger {
    fn kernel(&mut self, name: &str) -> &mut KernelCoverage {
        self.0
            .entry(name.into())
            .or_insert_with(|| KernelCoverage { name: name.into(), ..KernelCoverage::default() })
    }

    fn leave_out(&mut self, name: &str, why: String, count: u64) {
        *self.kernel(name).unchecked.entry(why).or_default() += count;
    }

    fn finish(
        mut self,
        checked: &[Checked],
        counts: impl Iterator<Item = (String, u64)>,
    ) -> Vec<KernelCoverage> {
        for it in checked {
            self.kernel(&it.kernel).checked.push(LaunchCoverage {
                pid: it.pid,
                launch: it.number,
                passes: it.passes.clone(),
            });
        }
        counts.for_each(|(name, count)| self.kernel(&name).launches = count);
        for kernel in self.0.values_mut() {
            let known = kernel.checked.len() as u64 + kernel.unchecked.values().sum::<u64>();
            kernel.launches = kernel.launches.max(known);
            kernel.unchecked.extend(
                (kernel.launches > known).then(|| ("not captured".into(), kernel.launches - known)),
            );
            kernel.checked.sort_by_key(|it| (it.pid, it.launch));
        }
        self.0.into_values().collect()
    }
}

/// The captures that differ from each other, in the order in which to check them.
fn items<'a>(
    manifests: impl Iterator<Item = (&'a Path, &'a Manifest)>,
    ledger: &mut Ledger,
) -> Vec<Item<'a>> {
    let (mut items, mut rounds, mut seen) =
        (Vec::new(), FxHashMap::<_, usize>::default(), FxHashSet::default());
    for (path, manifest) in manifests {
        match &manifest.outcome {
            Content::Problem(problem) => {
                ledger.leave_out(&manifest.kernel, format!("could not be captured: {problem}"), 1)
            }
            Content::Launch(launch)
                if !seen.insert((&manifest.kernel, digest(serde_json::to_vec(launch)))) =>
            {
                ledger.leave_out(&manifest.kernel, "the same inputs as another launch".into(), 1)
            }
            Content::Launch(launch) => {
                let round = rounds
                    .entry((&manifest.kernel, digest(serde_json::to_vec(&launch.program))))
                    .or_default();
                *round += 1;
                items.push(Item {
                    path,
                    manifest,
                    launch,
                    round: if launch.finished { *round } else { 0 },
                });
            }
        }
    }
    items.sort_by_key(|item| item.round);
    items
}

pub fn sanitize(trace: &Trace, catalog: &Catalog, options: &Options) -> Outcome {
    let (end, engines, mut ledger) =
        (Instant::now() + options.time_budget, Engines::find(), Ledger::default());
    let mut warnings: BTreeSet<_> = catalog.damage().map(ToString::to_string).collect();
    let is_named = |name: &str| options.is_named.is_none_or(|is_named| is_named(name));
    let items = items(catalog.manifests().filter(|(_, it)| is_named(&it.kernel)), &mut ledger);
    let launches = Launches::of(trace, &items.iter().map(Item::key).collect());
    let (mut checked, mut open) = (Vec::new(), Vec::new());
    for item in &items {
        item.stored(&engines)
            .filter(|_| !options.again)
            .map_or_else(|| open.push(item), |stored| checked.push(stored));
    }
    let workers = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_WORKERS);
    for (position, result) in
        (Scheduler { options, engines: &engines, launches: &launches, items: &open, workers, end })
            .run()
    {
        let item = open[position];
        match result {
            Ok(result) => {
                let failure = result.write(item.path).err();
                warnings.extend(failure.map(|error| {
                    format!("cannot store the results in {}: {error}", trace.path().display())
                }));
                checked.push(result);
            }
            Err(why) => ledger.leave_out(&item.manifest.kernel, why, 1),
        }
    }
    let has_nvidia = items.iter().any(|item| is_on_nvidia(&item.launch.device.platform));
    let missing = [
        engines.oclgrind.err().filter(|_| !items.is_empty()),
        engines.compute_sanitizer.err().filter(|_| has_nvidia),
    ];
    let kernels =
        ledger.finish(&checked, launches.counts.into_iter().filter(|(name, _)| is_named(name)));
    Outcome {
        launches: checked,
        kernels,
        missing_engines: missing.into_iter().flatten().collect(),
        warnings,
    }
}
