//! Each kernel's launches, and estimates where only a sample of them was timed.

use super::distribution::Distribution;
use crate::model::{Kernel, Name};
use crate::resources::KernelOnDevice;
use crate::{Fate, Shape};
use clscope_trace::Timing;
use rustc_hash::FxHashMap;
use serde::Serialize;

/// Launches of further shapes are counted, but their shapes are not kept.
const MAX_SHAPES: usize = 64;

#[derive(Debug, Serialize)]
pub struct ShapeCount {
    pub global: Vec<u64>,
    /// `None` where the driver chose.
    pub local: Option<Vec<u64>>,
    pub count: u64,
}

#[derive(Debug, Serialize)]
pub struct KernelSummary {
    pub name: String,
    pub program: Option<Name>,
    pub options: Option<String>,
    pub count: u64,
    pub timed: u64,
    /// Of the timed launches; under `--sample`, an estimate for all.
    pub total_ns: Option<u64>,
    pub estimated: bool,
    /// Half the width of the estimate's 95% confidence interval.
    pub total_error_ns: Option<u64>,
    pub min_ns: Option<u64>,
    pub median_ns: Option<u64>,
    pub p95_ns: Option<u64>,
    pub max_ns: Option<u64>,
    /// The most frequent first.
    pub shapes: Vec<ShapeCount>,
    /// The theoretical occupancy of the launches that took the most time.
    pub occupancy: Option<f64>,
    /// By device, the one with the most time first.
    pub resources: Vec<KernelOnDevice>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Sum {
    count: u64,
    total: u64,
    squares: f64,
}

impl Sum {
    fn add(&mut self, other: Self) {
        self.count += other.count;
        self.total = self.total.saturating_add(other.total);
        self.squares += other.squares;
    }
}

#[derive(Clone, Debug, Default)]
pub struct Launches {
    pub count: u64,
    /// Timed whatever the sample, and timed as part of it.
    certain: Sum,
    sampled: Sum,
    passed_over: u64,
    extremes: Option<(u64, u64)>,
    durations: Distribution,
    shapes: FxHashMap<Shape, u64>,
}

impl Launches {
    pub fn add(&mut self, shape: Option<Shape>, timing: Timing, fate: Fate) {
        self.count += 1;
        self.passed_over += u64::from(fate == Fate::NotSampled);
        shape.into_iter().for_each(|shape| self.add_shape(shape, 1));
        if let Fate::Timed(times) = fate {
            let ns = times.duration_ns();
            let sum = if timing == Timing::Sampled { &mut self.sampled } else { &mut self.certain };
            sum.add(Sum { count: 1, total: ns, squares: ns as f64 * ns as f64 });
            self.widen((ns, ns));
            self.durations.add(ns, 1);
        }
    }

    fn widen(&mut self, (min, max): (u64, u64)) {
        self.extremes =
            Some(self.extremes.map_or((min, max), |known| (known.0.min(min), known.1.max(max))));
    }

    fn add_shape(&mut self, shape: Shape, count: u64) {
        if let Some(known) = self.shapes.get_mut(&shape) {
            *known += count;
        } else if self.shapes.len() < MAX_SHAPES {
            self.shapes.insert(shape, count);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.passed_over += other.passed_over;
        self.certain.add(other.certain);
        self.sampled.add(other.sampled);
        other.extremes.into_iter().for_each(|extremes| self.widen(extremes));
        self.durations.merge(&other.durations);
        other.shapes.iter().for_each(|(&shape, &count)| self.add_shape(shape, count));
    }

    /// The total, and its error if it is an estimate from a large enough sample.
    pub fn total(&self) -> (Option<u64>, Option<u64>) {
        let mut timed = self.certain;
        timed.add(self.sampled);
        if timed.count == 0 {
            return (None, None);
        }
        let basis = if self.sampled.count >= 2 { self.sampled } else { timed };
        let (size, missing) = (basis.count as f64, self.passed_over as f64);
        let mean = basis.total as f64 / size;
        let error = (self.passed_over > 0 && self.sampled.count >= 2).then(|| {
            let variance = (basis.squares - size * mean * mean).max(0.0) / (size - 1.0);
            // Student's t for 95%, to within 5% from one degree of freedom up.
            let freedom = size - 1.0;
            let t = 1.96 + 2.6 / freedom + 8.15 / freedom.powi(3);
            (t * (variance * missing * (missing + size) / size).sqrt()) as u64
        });
        (Some(timed.total.saturating_add((mean * missing) as u64)), error)
    }

    pub fn summary(&self, kernel: &Kernel, resources: Vec<KernelOnDevice>) -> KernelSummary {
        let (total_ns, total_error_ns) = self.total();
        let [median_ns, p95_ns] = self.durations.quantiles([0.5, 0.95]);
        let mut shapes: Vec<_> = self.shapes.iter().collect();
        shapes.sort_by_key(|&(shape, count)| std::cmp::Reverse((count, shape)));
        let shape = |(shape, &count): (&Shape, _)| ShapeCount {
            global: shape.global().into(),
            local: shape.local().map(Vec::from),
            count,
        };
        KernelSummary {
            name: kernel.name.clone(),
            program: kernel.program,
            options: kernel.options.clone(),
            count: self.count,
            timed: self.certain.count + self.sampled.count,
            total_ns,
            estimated: self.passed_over > 0 && total_ns.is_some(),
            total_error_ns,
            min_ns: self.extremes.map(|extremes| extremes.0),
            median_ns,
            p95_ns,
            max_ns: self.extremes.map(|extremes| extremes.1),
            shapes: shapes.into_iter().map(shape).collect(),
            occupancy: resources.first().and_then(KernelOnDevice::occupancy),
            resources,
        }
    }
}
