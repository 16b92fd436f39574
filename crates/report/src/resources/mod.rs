//! Kernels' resources and occupancy as text, and their code as files.

pub mod dump;

use crate::table::{BOLD, Table};
use crate::units::{UNKNOWN, bytes, count, counted, or_unknown, plain};
use clscope_analysis::resources::{Estimate, KernelOnDevice, LaunchGroup, words};
use clscope_analysis::summary::{KernelSummary, Summary};
use clscope_hardware::{Limit, Model, Resource, Vendor};
use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

/// The calculator's answer.
pub struct Calculation<'a> {
    pub model: &'a Model,
    pub estimate: &'a Estimate,
}

impl Display for Calculation<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (model, Estimate { demand, occupancy, changes }) = (self.model, self.estimate);
        let (percent, name) = (words::percent(occupancy.occupancy), model.name);
        write!(f, "{BOLD}{percent} occupancy{BOLD:#} on {name} ({}): ", model.family)?;
        match occupancy.groups_per_unit {
            0 => write!(f, "not even one group fits on a compute unit")?,
            groups => write!(
                f,
                "{} on each compute unit, or {} of its {} waves",
                counted(groups.into(), "group", "groups"),
                occupancy.waves_per_unit,
                model.max_waves
            )?,
        }
        writeln!(f, ".\n")?;
        let (limits, amount) = (occupancy.limits, |part: Resource| count(part.of(*demand).into()));
        let waves = counted(occupancy.waves_per_group.into(), "wave", "waves");
        let rows = [
            (Limit::Registers, amount(Resource::Registers), Some(limits.registers)),
            (Limit::ScalarRegisters, amount(Resource::ScalarRegisters), limits.scalar_registers),
            (Limit::LocalMemory, amount(Resource::LocalBytes) + " B", Some(limits.local_memory)),
            (Limit::Groups, String::new(), Some(limits.groups)),
            (Limit::Waves, format!("{waves} a group"), Some(limits.waves)),
        ];
        let rows = rows.into_iter().filter_map(|(limit, used, waves)| {
            let binds = occupancy.occupancy < 1.0 && occupancy.limited_by.contains(&limit);
            let (name, mark) = (words::limit(limit).into(), if binds { "← the limit" } else { "" });
            Some(vec![name, used, waves?.to_string(), mark.into()])
        });
        Table::new(&["Limits", ">used", ">waves allowed", ""], rows, usize::MAX).fmt(f)?;
        for change in changes {
            writeln!(f, "Using {}.", words::change(change))?;
        }
        if model.vendor == Vendor::Nvidia && demand.local_bytes > 48 << 10 {
            writeln!(f, "A driver may refuse a group more than 48 KiB of local memory.")?;
        }
        Ok(())
    }
}

fn placed(summary: &Summary) -> impl Iterator<Item = (&KernelSummary, &KernelOnDevice)> {
    summary.kernels.iter().flat_map(|kernel| kernel.resources.iter().map(move |on| (kernel, on)))
}

fn row(name: String, on: &KernelOnDevice, launch: Option<&LaunchGroup>) -> Vec<String> {
    let resources = &on.resources;
    let about = if resources.approximate { "≈ " } else { "" };
    let registers = |vector| match resources.scalar_registers {
        Some(scalar) => format!("{vector}v {scalar}s"),
        None => format!("{about}{vector}"),
    };
    let size = |size: Option<u64>| {
        or_unknown(size, |size| if size == 0 { "0".into() } else { bytes(size) })
    };
    let exact = launch.and_then(|launch| Some(("", launch.theoretical.as_ref()?)));
    let estimate = exact.or(launch.and_then(|launch| Some(("≤ ", launch.at_best.as_ref()?))));
    // NVIDIA's driver gives a byte to a kernel that uses none.
    let is_nvidia = resources.model.is_some_and(|model| model.vendor == Vendor::Nvidia);
    let local_bytes = launch.map_or(resources.local_bytes, |launch| launch.local_bytes);
    vec![
        name,
        or_unknown(resources.registers, registers),
        size(resources.spill_bytes),
        size(local_bytes.map(|bytes| if bytes == 1 && is_nvidia { 0 } else { bytes })),
        size(resources.private_bytes),
        or_unknown(launch, |launch| launch.group_size.map_or("auto".into(), count)),
        match estimate {
            Some((bound, estimate)) => {
                bound.to_owned() + &words::percent(estimate.occupancy.occupancy)
            }
            None if resources.model.is_none() => "no model".into(),
            None => UNKNOWN.into(),
        },
        estimate.and_then(|(_, estimate)| words::limits(estimate)).unwrap_or_default(),
    ]
}

/// Each kernel's main launch, where its registers are known; with `all`, every kind of launch.
pub fn table(summary: &Summary, all: bool, limit: usize, width: usize) -> Table {
    let shown = placed(summary).filter(|(_, on)| all || on.resources.registers.is_some());
    let rows = shown.flat_map(|(kernel, on)| {
        let mut name = plain(&kernel.name, width);
        if kernel.resources.len() > 1 {
            name += &format!(" on {}", plain(on.device.as_deref().unwrap_or(UNKNOWN), 24));
        }
        let kinds = if all { on.launches.len().max(1) } else { 1 };
        (0..kinds).map(move |kind| row(name.clone(), on, on.launches.get(kind)))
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
    Table::new(&columns, rows, limit)
}

/// Why a GPU's occupancy is unknown or approximate. Nobody expects one of a CPU.
pub fn caveats(summary: &Summary) -> BTreeSet<String> {
    let gpus = summary.devices.iter().filter(|used| used.device.r#type == Some("gpu"));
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
