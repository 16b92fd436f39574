//! The occupancy file, `.occupancy`: a line for each launch.

mod read;

pub use read::Entry;

use super::{Session, device_word, figure, kernel_word, write_comment};
use crate::units::plain;
use Value::{Fraction, Text, Whole};
use clscope_analysis::rows::{Launch, LaunchKind as Kind};
use clscope_hardware::{Model, Vendor};
use std::collections::BTreeSet;
use std::io::{self, BufWriter, Write};

/// A comment of ours, which says what architecture a device has.
const ARCHITECTURE: &str = "Architecture of ";

struct Column {
    title: &'static str,
    /// Its name in a parameter file.
    key: &'static str,
    value: Value,
}

enum Value {
    Text(fn(&Launch) -> String),
    Whole(fn(&Kind) -> Option<u64>),
    Fraction(fn(&Kind) -> Option<f64>),
}

impl Column {
    fn field(&self, launch: &Launch) -> String {
        match self.value {
            Text(value) => value(launch),
            Whole(value) => figure(value(&launch.kind)),
            Fraction(value) => figure(value(&launch.kind)),
        }
    }
}

fn model(kind: &Kind, part: fn(&Model) -> Option<u32>) -> Option<u64> {
    part(kind.resources.model.as_ref()?).map(u64::from)
}

fn waves(kind: &Kind, items: Option<u64>) -> Option<u64> {
    Some(items?.div_ceil(kind.resources.model?.wave_size.into()))
}

fn allowed(kind: &Kind, by: fn(clscope_hardware::Limits) -> Option<u32>) -> Option<u64> {
    by(kind.estimate.as_ref()?.occupancy.limits).map(u64::from)
}

fn percent(kind: &Kind) -> Option<f64> {
    Some((kind.estimate.as_ref()?.occupancy.occupancy * 1e4).round() / 1e2)
}

/// 9 for gfx942, and 10 for gfx1030.
fn generation(model: &Model) -> Option<u32> {
    let number = model.name.strip_prefix("gfx").filter(|_| model.vendor == Vendor::Amd)?;
    number[..number.len() - 2].parse().ok()
}

const fn column(title: &'static str, key: &'static str, value: Value) -> Column {
    Column { title, key, value }
}

#[rustfmt::skip]
const COLUMNS: [Column; 26] = [
    column("Thread ID", "ThreadID", Text(|l| l.thread.to_string())),
    column("Kernel Name", "KernelName", Text(|l| kernel_word(&l.kind.kernel, ','))),
    column("Device Name", "DeviceName", Text(|l| device_word(Some(&l.kind.device)))),
    column("Number of compute units", "ComputeUnits", Whole(|k| k.device.compute_units)),
    column("Max. number of wavefronts per CU", "MaxWavesPerComputeUnit", Whole(|k| model(k, |m| Some(m.max_waves)))),
    column("Max. number of work-group per CU", "MaxWorkGroupPerComputeUnit", Whole(|k| match waves(k, k.group_size) {
        Some(1) => model(k, |m| Some(m.max_single_wave_groups)),
        _ => model(k, |m| Some(m.max_groups)),
    })),
    column("Max. number of VGPR", "MaxVGPRs", Whole(|k| model(k, |m| Some(m.registers.size)))),
    column("Max. number of SGPR", "MaxSGPRs", Whole(|k| model(k, |m| Some(m.scalar_registers?.size)))),
    column("Max. amount of LDS", "MaxLDS", Whole(|k| model(k, |m| Some(m.local_bytes.size)).or(k.device.local_memory_bytes))),
    column("Number of VGPR used", "UsedVGPRs", Whole(|k| k.resources.registers.map(u64::from))),
    column("Number of SGPR used", "UsedSGPRs", Whole(|k| k.resources.scalar_registers.map(u64::from))),
    column("Amount of LDS used", "UsedLDS", Whole(|k| k.local_bytes)),
    column("Size of wavefront", "WavefrontSize", Whole(|k| model(k, |m| Some(m.wave_size)))),
    column("Work-group size", "WorkGroupSize", Whole(|k| k.group_size)),
    column("Wavefronts per work-group", "WavesPerWorkGroup", Whole(|k| waves(k, k.group_size))),
    column("Max work-group size", "MaxWorkGroupSize", Whole(|k| k.device.max_work_group_size)),
    column("Max wavefronts per work-group", "MaxWavesPerWorkGroup", Whole(|k| waves(k, k.device.max_work_group_size))),
    column("Global work size", "GlobalWorkSize", Whole(|k| Some(k.work_items()))),
    column("Maximum global work size", "MaxGlobalWorkSize", Whole(Kind::max_work_items)),
    column("Nbr VGPR-limited waves", "WavesLimitedByVGPR", Whole(|k| allowed(k, |by| Some(by.registers)))),
    column("Nbr SGPR-limited waves", "WavesLimitedBySGPR", Whole(|k| allowed(k, |by| by.scalar_registers.or(Some(by.waves))))),
    column("Nbr LDS-limited waves", "WavesLimitedByLDS", Whole(|k| allowed(k, |by| Some(by.local_memory)))),
    column("Nbr of WG-limited waves", "WavesLimitedByWorkgroup", Whole(|k| allowed(k, |by| Some(by.groups)))),
    column("Kernel occupancy", "Occupancy", Fraction(percent)),
    column("Graphics IP Version", "DeviceGfxIpVer", Whole(|k| model(k, generation))),
    column("Number of SIMDs per CU", "SimdsPerCU", Whole(|k| model(k, |m| Some(m.simds)))),
];

pub fn write(launches: &[Launch], session: &Session, out: &mut dyn Write) -> io::Result<()> {
    let mut out = BufWriter::new(out);
    let named = |Launch { kind, .. }: &Launch| {
        kind.resources.architecture.map(|name| (device_word(Some(&kind.device)), name))
    };
    for (key, value) in session.header().into_iter().take(3) {
        write_comment(&mut out, &format!(" {key}"), &value, ',')?;
    }
    for (device, name) in launches.iter().filter_map(named).collect::<BTreeSet<_>>() {
        writeln!(out, "# {ARCHITECTURE}{device}={name}")?;
    }
    writeln!(out, "# ListSeparator=,\n# KernelCount={}", launches.len())?;
    writeln!(out, "{}", COLUMNS.map(|column| column.title).join(","))?;
    for launch in launches {
        writeln!(out, "{}", COLUMNS.map(|column| column.field(launch)).join(","))?;
    }
    out.flush()
}

/// Why the first launch that has no occupancy has none.
pub fn caveat(launches: &[Launch]) -> Option<String> {
    let kind = &launches.iter().find(|launch| launch.kind.estimate.is_none())?.kind;
    let reason = kind.resources.no_occupancy.unwrap_or(match kind.group_size {
        None => "the driver chose its group size; `clscope report` gives the best it can be",
        Some(_) => "its local memory is unknown",
    });
    Some(format!("the occupancy of {} is NA: {reason}", plain(&kind.kernel, 64)))
}
