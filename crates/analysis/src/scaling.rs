//! How each kernel speeds up with more compute units. These types are the shape of `scale --json`.

use crate::summary::{KernelSummary, Summary};
use clscope_model::Name;
use serde::Serialize;

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "ScalingPoint"))]
pub struct Point {
    pub compute_units: u32,
    pub count: u64,
    pub total_ns: Option<u64>,
    /// How many times faster a launch is, on average, than on the fewest units.
    pub speedup: Option<f64>,
    /// The speed-up divided by the growth in units.
    pub efficiency: Option<f64>,
    /// The launches have the sizes that they had on the fewest units. Programs often choose
    /// their sizes by the number of units, and the speed-up is then unknown.
    pub same_sizes: bool,
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct KernelScaling {
    pub name: String,
    pub program: Option<Name>,
    pub runs: Vec<Point>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct RunScaling {
    pub compute_units: u32,
    pub wall_ns: u64,
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Scaling {
    pub schema: u32,
    pub device: String,
    pub runs: Vec<RunScaling>,
    pub kernels: Vec<KernelScaling>,
}

fn mean_ns(kernel: &KernelSummary) -> Option<f64> {
    let launches = if kernel.estimated { kernel.count } else { kernel.timed };
    kernel.total_ns.filter(|&ns| ns > 0).map(|ns| ns as f64 / launches as f64)
}

fn global_sizes(kernel: &KernelSummary) -> std::collections::BTreeSet<&[u64]> {
    kernel.shapes.iter().map(|shape| &shape.global[..]).collect()
}

impl Scaling {
    /// `runs` are in rising order of compute units.
    pub fn of(device: String, runs: &[(u32, Summary)]) -> Self {
        let mut series: Vec<Vec<(u32, &KernelSummary)>> = Vec::new();
        for (units, kernel) in runs
            .iter()
            .flat_map(|(units, summary)| summary.kernels.iter().map(|kernel| (*units, kernel)))
        {
            let continues = |points: &&mut Vec<(u32, &KernelSummary)>| {
                points.last().is_some_and(|(before, other)| {
                    *before < units
                        && (&other.name, other.program) == (&kernel.name, kernel.program)
                })
            };
            match series.iter_mut().find(continues) {
                Some(points) => points.push((units, kernel)),
                None => series.push(vec![(units, kernel)]),
            }
        }
        let kernel = |points: Vec<(u32, &KernelSummary)>| {
            let (fewest, first) = points[0];
            let point = |(compute_units, kernel): (u32, &KernelSummary)| {
                let same_sizes = global_sizes(first) == global_sizes(kernel);
                let speedup = mean_ns(first)
                    .zip(mean_ns(kernel))
                    .filter(|_| same_sizes)
                    .map(|(before, now)| before / now);
                let efficiency =
                    speedup.map(|speedup| speedup * f64::from(fewest) / f64::from(compute_units));
                Point {
                    compute_units,
                    count: kernel.count,
                    total_ns: kernel.total_ns,
                    speedup,
                    efficiency,
                    same_sizes,
                }
            };
            KernelScaling {
                name: first.name.clone(),
                program: first.program,
                runs: points.into_iter().map(point).collect(),
            }
        };
        Self {
            schema: crate::summary::SCHEMA,
            device,
            runs: runs
                .iter()
                .map(|(units, summary)| RunScaling {
                    compute_units: *units,
                    wall_ns: summary.wall_ns,
                })
                .collect(),
            kernels: series.into_iter().map(kernel).collect(),
        }
    }
}
