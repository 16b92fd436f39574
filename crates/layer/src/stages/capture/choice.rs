//! Chooses the launches that `explain` captures, without knowing which kernels will matter.
//!
//! The first launch of each kernel is captured, and that of each of its first few sizes. A first
//! launch may be unlike the rest, so the 8th, the 64th and so on of a size are captured too, while
//! that is cheap. Part of the budget is kept for kernels that come late and prove to be frequent.
//!
//! A fault often lies in one value of an argument. So for `sanitize`, a launch is also captured if
//! its plain arguments or the sizes of its memory are new, up to a number.

use clscope_api::work_items;
use clscope_sys::clock::monotonic_ns;
use clscope_trace::capture::AUTOMATIC_SECONDS;
use clscope_trace::{BlobId, Budget, folder};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::hash::BuildHasher;
use std::path::Path;

/// A kernel's first launches of further sizes are captured only if they are its largest.
const FIRST_SIZES: usize = 4;
/// Launches of further sizes are not told apart.
const MAX_SIZES: usize = 256;
const STEP: u64 = 8;
/// For `sanitize`: how many variants of a kernel are captured, and how many of its first launches.
const VARIANTS: usize = 32;
const FIRST_LAUNCHES: u64 = 16;
/// Repeated captures may take this long, and a tenth of the time that the program has run.
const REPEATS_NS: u64 = 2_000_000_000;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Sizes {
    pub global: Vec<u64>,
    pub local: Option<Vec<u64>>,
}

/// What a launch is to the budget. Each may use this percentage of it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Rank {
    Repeat = 50,
    First = 75,
    FirstOfFrequent = 100,
}

#[derive(Default)]
struct Seen {
    launches: u64,
    by_sizes: FxHashMap<Option<Sizes>, u64>,
    /// The most work-items of a launch that has been captured.
    largest: Option<u64>,
    variants: FxHashSet<u64>,
}

pub enum Choice {
    /// The launch may use this many bytes of memory.
    Capture(u64),
    /// The kernel has no capture, and there is no time left for one.
    TooLate,
    Skip,
}

pub struct Chooser {
    /// All processes of the trace share it.
    budget: Budget,
    limit: u64,
    stored: FxHashSet<BlobId>,
    /// By what tells a kernel from others, including those of its name.
    kernels: FxHashMap<u64, Seen>,
    began_ns: u64,
    spent_ns: u64,
}

fn is_step(count: u64) -> bool {
    count > 1 && STEP.pow(count.ilog(STEP)) == count
}

impl Chooser {
    pub fn new(trace: &Path, limit: u64) -> Self {
        let budget = Budget::new(trace.join(folder::CAPTURE_LEDGER), limit);
        let (stored, kernels) = Default::default();
        Self { budget, limit, stored, kernels, began_ns: monotonic_ns(), spent_ns: 0 }
    }

    /// Counts a launch. `variant` is a hash of its arguments, for `sanitize`.
    pub fn choose(&mut self, kernel: u64, sizes: &Sizes, variant: Option<u64>) -> Choice {
        let seen = self.kernels.entry(kernel).or_default();
        let key = Some(sizes.clone());
        let key = key
            .clone()
            .filter(|_| seen.by_sizes.len() < MAX_SIZES || seen.by_sizes.contains_key(&key));
        let count = *seen.by_sizes.entry(key).and_modify(|count| *count += 1).or_insert(1);
        seen.launches += 1;
        let is_early = count == 1 && seen.by_sizes.len() <= FIRST_SIZES;
        let is_variant = variant.is_some_and(|variant| {
            let is_new = seen.variants.len() < VARIANTS
                && seen.variants.insert(FxBuildHasher.hash_one((variant, sizes)));
            is_new || seen.launches <= FIRST_LAUNCHES
        });
        let rank = match seen.largest {
            None if is_step(seen.launches) => Rank::FirstOfFrequent,
            None if is_early => Rank::First,
            Some(largest) if count == 1 && work_items(&sizes.global) / 2 >= largest => Rank::First,
            Some(_) if is_early || is_variant || is_step(count) => Rank::Repeat,
            _ => return Choice::Skip,
        };
        let part = |whole: u64| whole / 100 * rank as u64;
        let allowed_ns = match rank {
            Rank::Repeat => REPEATS_NS + (monotonic_ns() - self.began_ns) / 10,
            _ => u64::MAX,
        };
        match self.spent_ns < allowed_ns.min(part(AUTOMATIC_SECONDS * 1_000_000_000)) {
            true => Choice::Capture(part(self.limit).saturating_sub(self.budget.used())),
            false if seen.launches == 1 => Choice::TooLate,
            false => Choice::Skip,
        }
    }

    pub fn captured(&mut self, kernel: u64, sizes: &Sizes) {
        let largest = &mut self.kernels.entry(kernel).or_default().largest;
        *largest = Some(work_items(&sizes.global).max(1)).max(*largest);
    }

    pub fn add_time(&mut self, ns: u64) {
        self.spent_ns += ns;
    }

    /// Whether the blob is in the trace already, or the budget has had room for it.
    pub fn pay_for(&mut self, blob: BlobId) -> bool {
        let is_paid = self.stored.contains(&blob) || self.budget.take(blob.len).is_ok();
        self.stored.extend(is_paid.then_some(blob));
        is_paid
    }
}
