//! The occupancy file, `.occupancy`: a line for each launch.

use super::launches::{Kind, Launch, figure};
use super::{Session, write_comment};
use clscope_hardware::{Model, Vendor};
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufWriter, Write};

/// A comment of ours, which says what architecture a device has.
const ARCHITECTURE: &str = "Architecture of ";

struct Column {
    title: &'static str,
    /// Its name in a parameter file.
    key: &'static str,
    value: fn(&Kind) -> Option<u64>,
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

fn product(sizes: &[u64]) -> Option<u64> {
    sizes.first().and(sizes.iter().try_fold(1u64, |product, &size| product.checked_mul(size)))
}

/// 9 for gfx942, and 10 for gfx1030.
fn generation(model: &Model) -> Option<u32> {
    let number = model.name.strip_prefix("gfx").filter(|_| model.vendor == Vendor::Amd)?;
    number[..number.len() - 2].parse().ok()
}

const fn column(title: &'static str, key: &'static str, value: fn(&Kind) -> Option<u64>) -> Column {
    Column { title, key, value }
}

/// Those that are text, or a fraction, are filled in by `fields`.
#[rustfmt::skip]
const COLUMNS: [Column; 26] = [
    column("Thread ID", "ThreadID", |_| None),
    column("Kernel Name", "KernelName", |_| None),
    column("Device Name", "DeviceName", |_| None),
    column("Number of compute units", "ComputeUnits", |k| k.device.compute_units),
    column("Max. number of wavefronts per CU", "MaxWavesPerComputeUnit", |k| model(k, |m| Some(m.max_waves))),
    column("Max. number of work-group per CU", "MaxWorkGroupPerComputeUnit", |k| match waves(k, k.group_size) {
        Some(1) => model(k, |m| Some(m.max_single_wave_groups)),
        _ => model(k, |m| Some(m.max_groups)),
    }),
    column("Max. number of VGPR", "MaxVGPRs", |k| model(k, |m| Some(m.registers.size))),
    column("Max. number of SGPR", "MaxSGPRs", |k| model(k, |m| Some(m.scalar_registers?.size))),
    column("Max. amount of LDS", "MaxLDS", |k| model(k, |m| Some(m.local_bytes.size)).or(k.device.local_memory_bytes)),
    column("Number of VGPR used", "UsedVGPRs", |k| k.resources.registers.map(u64::from)),
    column("Number of SGPR used", "UsedSGPRs", |k| k.resources.scalar_registers.map(u64::from)),
    column("Amount of LDS used", "UsedLDS", |k| k.local_bytes),
    column("Size of wavefront", "WavefrontSize", |k| model(k, |m| Some(m.wave_size))),
    column("Work-group size", "WorkGroupSize", |k| k.group_size),
    column("Wavefronts per work-group", "WavesPerWorkGroup", |k| waves(k, k.group_size)),
    column("Max work-group size", "MaxWorkGroupSize", |k| k.device.max_work_group_size),
    column("Max wavefronts per work-group", "MaxWavesPerWorkGroup", |k| waves(k, k.device.max_work_group_size)),
    column("Global work size", "GlobalWorkSize", |k| product(k.shape.global())),
    column("Maximum global work size", "MaxGlobalWorkSize", |k| product(&k.device.max_work_item_sizes)),
    column("Nbr VGPR-limited waves", "WavesLimitedByVGPR", |k| allowed(k, |by| Some(by.registers))),
    column("Nbr SGPR-limited waves", "WavesLimitedBySGPR", |k| allowed(k, |by| by.scalar_registers.or(Some(by.waves)))),
    column("Nbr LDS-limited waves", "WavesLimitedByLDS", |k| allowed(k, |by| Some(by.local_memory))),
    column("Nbr of WG-limited waves", "WavesLimitedByWorkgroup", |k| allowed(k, |by| Some(by.groups))),
    column("Kernel occupancy", "Occupancy", |_| None),
    column("Graphics IP Version", "DeviceGfxIpVer", |k| model(k, generation)),
    column("Number of SIMDs per CU", "SimdsPerCU", |k| model(k, |m| Some(m.simds))),
];

fn fields(Launch { kind, thread, .. }: &Launch) -> [String; 26] {
    let percent = kind.estimate.as_ref().map(|it| (it.occupancy.occupancy * 1e4).round() / 1e2);
    COLUMNS.map(|column| match column.key {
        "ThreadID" => thread.to_string(),
        "KernelName" => kind.kernel_field(','),
        "DeviceName" => kind.device_field(),
        "Occupancy" => figure(percent),
        _ => figure((column.value)(kind)),
    })
}

pub fn write(launches: &[Launch], session: &Session, out: &mut dyn Write) -> io::Result<()> {
    let mut out = BufWriter::new(out);
    let named = |Launch { kind, .. }: &Launch| {
        kind.resources.architecture.map(|name| (kind.device_field(), name))
    };
    for (key, value) in session.header().into_iter().take(3) {
        write_comment(&mut out, &format!(" {key}"), &value, ',')?;
    }
    for (device, name) in launches.iter().filter_map(named).collect::<BTreeSet<_>>() {
        writeln!(out, "# {ARCHITECTURE}{device}={name}")?;
    }
    writeln!(out, "# ListSeparator=,\n# KernelCount={}", launches.len())?;
    writeln!(out, "{}", COLUMNS.map(|column| column.title).join(","))?;
    launches.iter().try_for_each(|launch| writeln!(out, "{}", fields(launch).join(",")))?;
    out.flush()
}

/// One launch, from an occupancy file or a parameter file.
pub struct Entry {
    /// By key.
    values: BTreeMap<String, String>,
    pub(super) architecture: Option<String>,
}

impl Entry {
    pub fn parse(text: &str, index: Option<usize>) -> Result<Self, String> {
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
        let mut body = lines.clone().filter(|line| !line.trim_start_matches('"').starts_with('#'));
        let bare = |cell: &str| cell.trim().trim_matches('"').to_owned();
        let first = body.clone().next().unwrap_or_default();
        let values: BTreeMap<_, _> = if first.contains('=') {
            let pairs = body.filter_map(|line| line.split_once('='));
            pairs.map(|(key, value)| (bare(key), bare(value))).collect()
        } else {
            let separator = first.chars().find(|c| ",;\t|".contains(*c)).unwrap_or(',');
            let titles: Vec<_> =
                body.next().unwrap_or_default().split(separator).map(bare).collect();
            if !titles.iter().any(|title| title == COLUMNS[1].title) {
                return Err("it is neither an .occupancy file nor a file of NAME=VALUE".into());
            }
            let mut rows = body.filter(|line| !line.chars().all(|c| c == separator));
            let count = rows.clone().count();
            let row = index.or((count == 1).then_some(0)).and_then(|index| rows.nth(index));
            let row = row.ok_or_else(|| match count {
                0 => "it has no launches".into(),
                _ => format!("choose a launch with --occupancyindex, from 0 to {}", count - 1),
            })?;
            if row.split(separator).count() != titles.len() {
                return Err("the launch does not have a field for each column".into());
            }
            let keyed = titles.iter().zip(row.split(separator)).filter_map(|(title, cell)| {
                Some((COLUMNS.iter().find(|column| column.title == title)?.key.into(), bare(cell)))
            });
            keyed.collect()
        };
        for key in ["KernelName", "DeviceName", "Occupancy"] {
            values.get(key).ok_or_else(|| format!("it lacks {key}"))?;
        }
        for (key, value) in &values {
            let is_figure = COLUMNS[3..].iter().any(|column| column.key == key);
            if is_figure && value != super::launches::UNKNOWN && value.parse::<f64>().is_err() {
                return Err(format!("{key} is {value:?}, which is no number such as 87.5"));
            }
        }
        let comment = format!("{ARCHITECTURE}{}=", values["DeviceName"]);
        let architecture = lines.clone().find_map(|line| line.split_once(&comment));
        let architecture =
            architecture.map(|(_, name)| name.trim_end_matches([',', ';', '"']).into());
        Ok(Self { values, architecture })
    }

    pub(super) fn text(&self, key: &str) -> &str {
        self.values.get(key).map_or("", String::as_str)
    }

    pub(super) fn number(&self, key: &str) -> Option<u32> {
        self.text(key).parse().ok()
    }

    /// RCP writes a negative one where it does not know.
    pub(super) fn percent(&self) -> Option<f64> {
        self.text("Occupancy").parse().ok().filter(|percent| (0.0..=100.0).contains(percent))
    }
}
