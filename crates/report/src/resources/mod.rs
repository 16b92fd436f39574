//! Kernels' resources and occupancy as text, and their code as files.

mod calculation;
pub mod dump;

pub use calculation::{Calculation, CalculationJson};

use crate::table::Table;
use crate::units::{UNKNOWN, bytes, count, or_unknown, plain};
use clscope_analysis::resources::{KernelOnDevice, LaunchGroup, words};
use clscope_analysis::summary::{KernelSummary, Summary};
use clscope_hardware::Vendor;
use std::collections::BTreeSet;

fn placed(summary: &Summary) -> impl Iterator<Item = (&KernelSummary, &KernelOnDevice)> {
    summary.kernels.iter().flat_map(|kernel| kernel.resources.iter().map(move |on| (kernel, on)))
}

fn row(name: String, on: &KernelOnDevice, launch: Option<&LaunchGroup>) -> Vec<String> {
    let resources = &on.resources;
    let about = if resources.approximate { "≈ " } else { "" };
    let vendor = resources.model.map(|model| model.vendor);
    let registers = |vector| match (resources.scalar_registers, resources.wave_size) {
        (Some(scalar), _) => format!("{vector}v {scalar}s"),
        (None, Some(width)) if vendor != Some(Vendor::Nvidia) => format!("{vector} SIMD{width}"),
        (None, _) => format!("{about}{vector}"),
    };
    let size = |size: Option<u64>| {
        or_unknown(size, |size| if size == 0 { "0".into() } else { bytes(size) })
    };
    let estimate = launch.and_then(LaunchGroup::estimate);
    let bound = if launch.is_some_and(|launch| launch.at_best.is_some()) { "≤ " } else { "" };
    // NVIDIA's driver gives a byte to a kernel that uses none.
    let is_nvidia = vendor == Some(Vendor::Nvidia);
    let local_bytes = launch.map_or(resources.local_bytes, |launch| launch.local_bytes);
    vec![
        name,
        or_unknown(resources.registers, registers),
        size(resources.spill_bytes),
        size(local_bytes.map(|bytes| if bytes == 1 && is_nvidia { 0 } else { bytes })),
        size(resources.private_bytes),
        or_unknown(launch, |launch| launch.group_size.map_or("auto".into(), count)),
        match estimate {
            Some(estimate) => bound.to_owned() + &words::percent(estimate.occupancy.occupancy),
            None if resources.model.is_none() => {
                resources.driver_occupancy.map_or("no model".into(), words::percent)
            }
            None => UNKNOWN.into(),
        },
        estimate.and_then(words::limits).unwrap_or_default(),
    ]
}

/// A row for each kind of launch of each kernel.
pub fn table(summary: &Summary) -> Table {
    let rows = placed(summary).flat_map(|(kernel, on)| {
        let mut name = plain(&kernel.display_name, usize::MAX);
        if kernel.resources.len() > 1 {
            name += &format!(" on {}", plain(on.device.as_deref().unwrap_or(UNKNOWN), 24));
        }
        (0..on.launches.len().max(1)).map(move |kind| row(name.clone(), on, on.launches.get(kind)))
    });
    let columns = [
        "Resources",
        ">registers",
        ">spills",
        ">local",
        ">private",
        ">group",
        ">occupancy",
        "limited by",
    ];
    Table::new(&columns, rows, usize::MAX)
}

/// Why a GPU's occupancy is unknown or approximate. Nobody expects one of a CPU.
pub fn caveats(summary: &Summary) -> BTreeSet<String> {
    let gpus = summary.devices.iter().filter(|used| used.device.is_gpu());
    let gpus: BTreeSet<_> = gpus.map(|used| &used.device.name).collect();
    let note = |(_, on): (_, &KernelOnDevice)| {
        let (device, resources) = (on.device.as_deref().unwrap_or(UNKNOWN), &on.resources);
        match (resources.no_occupancy, &resources.counted_by) {
            _ if !gpus.contains(&on.device) => None,
            (Some(why), _) => Some(format!("Occupancy on {device} is unknown: {why}")),
            (None, Some(by)) if resources.approximate => Some(format!(
                "Registers marked ≈ were counted by {by}; the driver that the program ran with may differ"
            )),
            _ => None,
        }
    };
    placed(summary).filter_map(note).collect()
}
