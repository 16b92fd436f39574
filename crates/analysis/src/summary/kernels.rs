//! Each kernel's launches: their times and their shapes.

use super::distribution::Distribution;
use super::estimate::DeviceTime;
use crate::resources::KernelOnDevice;
use clscope_model::{Kernel, Name, Outcome, Shape};
use clscope_trace::Timing;
use rustc_hash::FxHashMap;
use serde::Serialize;

/// Launches of further shapes are counted, but their shapes are not kept.
const MAX_SHAPES: usize = 64;

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct ShapeCount {
    pub global: Vec<u64>,
    /// `None` where the driver chose.
    pub local: Option<Vec<u64>>,
    pub count: u64,
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct KernelSummary {
    pub name: String,
    /// Demangled, if the name is a mangled one.
    pub display_name: String,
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
    /// What the driver spent compiling at its launches. It is in none of the other times.
    pub compile_ns: u64,
    /// The most frequent first.
    pub shapes: Vec<ShapeCount>,
    /// The theoretical occupancy of the launches that took the most time.
    pub occupancy: Option<f64>,
    /// By device, the one with the most time first.
    pub resources: Vec<KernelOnDevice>,
    /// What tells it from every other row.
    #[serde(skip)]
    pub kernel: Kernel,
}

#[derive(Clone, Debug, Default)]
pub struct Launches {
    pub time: DeviceTime,
    compile_ns: u64,
    extremes: Option<(u64, u64)>,
    durations: Distribution,
    shapes: FxHashMap<Shape, u64>,
}

impl Launches {
    pub fn add(&mut self, shape: Option<Shape>, timing: Timing, outcome: Outcome) {
        self.time.add(timing, outcome);
        self.compile_ns =
            self.compile_ns.saturating_add(outcome.times().map_or(0, |it| it.compile_ns));
        shape.into_iter().for_each(|shape| self.add_shape(shape, 1));
        if let Some(ns) = outcome.duration_ns() {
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
        self.time.merge(other.time);
        self.compile_ns = self.compile_ns.saturating_add(other.compile_ns);
        other.extremes.into_iter().for_each(|extremes| self.widen(extremes));
        self.durations.merge(&other.durations);
        other.shapes.iter().for_each(|(&shape, &count)| self.add_shape(shape, count));
    }

    pub fn summary(&self, kernel: &Kernel, resources: Vec<KernelOnDevice>) -> KernelSummary {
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
            display_name: clscope_model::names::readable(&kernel.name).into(),
            compile_ns: self.compile_ns,
            program: kernel.program,
            options: kernel.options.clone(),
            count: self.time.commands,
            timed: self.time.timed(),
            total_ns: self.time.total_ns(),
            estimated: self.time.is_estimated(),
            total_error_ns: self.time.error_ns(),
            min_ns: self.extremes.map(|extremes| extremes.0),
            median_ns,
            p95_ns,
            max_ns: self.extremes.map(|extremes| extremes.1),
            shapes: shapes.into_iter().map(shape).collect(),
            occupancy: resources.first().and_then(KernelOnDevice::occupancy),
            resources,
            kernel: kernel.clone(),
        }
    }
}
