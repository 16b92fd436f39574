//! Tells start-up from the steady state.
//!
//! Each kernel that is launched for the first time begins a new phase. The steady state is the phase
//! with the most launches, if some kernel repeats throughout it, less any slow first repeats.

use clscope_model::command::Command;
use clscope_model::{Catalog, Code, KernelId, Outcome};
use rustc_hash::FxHashMap;
use std::ops::Range;

const MIN_REPEATS: u64 = 8;
/// The times of this many first launches are kept.
const KEPT: usize = 6;
/// A first repeat that takes this many times as long as the later ones is still start-up.
const SLOW: u64 = 3;

#[derive(Clone, Debug)]
pub struct Phase {
    pub times: Range<u64>,
    /// Of the kernel that is launched least often.
    pub repeats: u64,
    pub launches: u64,
}

#[derive(Clone, Copy, Default)]
struct Launches {
    count: u64,
    first_ns: [u64; KEPT],
    last_ns: u64,
}

#[derive(Default)]
pub struct Phases {
    /// A kernel that is built again from the same code keeps its number.
    numbers: FxHashMap<(String, Option<Code>, Option<String>), usize>,
    by_kernel: Vec<Option<usize>>,
    /// Of the present phase: by number, and the numbers that have any.
    launches: Vec<Launches>,
    present: Vec<usize>,
    end_ns: u64,
    best: Option<Phase>,
}

impl Phases {
    #[cold]
    fn learn(&mut self, catalog: &Catalog, id: KernelId) -> usize {
        let (kernel, next) = (&catalog.kernels[id], self.numbers.len());
        let number = *self
            .numbers
            .entry((kernel.name.clone(), kernel.code.clone(), kernel.options.clone()))
            .or_insert(next);
        if number == next {
            self.close();
            self.launches.push(Launches::default());
        }
        self.by_kernel.resize(self.by_kernel.len().max(id.0 + 1), None);
        *self.by_kernel[id.0].insert(number)
    }

    #[inline(always)]
    pub fn add(&mut self, catalog: &Catalog, command: &Command, outcome: Outcome) {
        let Some(kernel) = command.kernel.or(command.batched.first().copied()) else { return };
        let number = self
            .by_kernel
            .get(kernel.0)
            .copied()
            .flatten()
            .unwrap_or_else(|| self.learn(catalog, kernel));
        let (launches, times) = (&mut self.launches[number], outcome.times());
        // A launch that had to be compiled counts from when that was done.
        let ns = times
            .filter(|it| it.compile_ns > 0)
            .map_or(command.id.start_ns, |it| it.start_ns)
            .max(launches.last_ns);
        if let Some(first_ns) = launches.first_ns.get_mut(launches.count as usize) {
            *first_ns = ns;
            self.present.extend((launches.count == 0).then_some(number));
        }
        (launches.count, launches.last_ns) = (launches.count + 1, ns);
        self.end_ns = self.end_ns.max(times.map_or(ns, |it| it.end_ns));
    }

    fn close(&mut self) {
        let present = std::mem::take(&mut self.present).into_iter();
        let all: Vec<_> =
            present.map(|number| std::mem::take(&mut self.launches[number])).collect();
        let span = |it: &Launches| it.last_ns - it.first_ns[0];
        let repeated = || all.iter().filter(|it| it.count >= MIN_REPEATS);
        let longest_ns = repeated().map(span).max().unwrap_or(0);
        let Some(anchor) =
            repeated().filter(|it| span(it) >= longest_ns / 2).min_by_key(|it| it.count)
        else {
            return;
        };
        let typical_ns =
            (anchor.last_ns - anchor.first_ns[KEPT - 1]) / (anchor.count - KEPT as u64);
        let slow = anchor
            .first_ns
            .windows(2)
            .rposition(|pair| pair[1] - pair[0] > typical_ns.saturating_mul(SLOW));
        let skipped = slow.map_or(0, |at| at + 1);
        let (times, launches) =
            (anchor.first_ns[skipped]..self.end_ns, all.iter().map(|it| it.count).sum());
        if self.best.as_ref().is_none_or(|best| launches > best.launches) {
            self.best = Some(Phase { times, repeats: anchor.count - skipped as u64, launches });
        }
    }

    pub fn steady(mut self) -> Option<Phase> {
        self.close();
        self.best
    }
}
