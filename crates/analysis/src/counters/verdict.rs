//! What bounds a kernel, judged by how near it comes to each of the device's peaks.

use super::work::KernelUse;
use super::{Figure, find};
use clscope_model::units::{duration, percent};
use clscope_trace::samples::{Side, name};
use serde::Serialize;

/// Below this share of every peak, a kernel mostly waits.
const NEAR_PEAK: f64 = 0.6;
/// A kernel that does nothing takes a few microseconds.
const LAUNCH_NS: u64 = 10_000;
/// No SM holds more work-items at once.
const ITEMS_PER_UNIT: u64 = 2048;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Bound {
    Memory,
    Compute,
    Latency,
    Launch,
}

#[derive(Debug, Default, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "CounterVerdict"))]
pub struct Verdict {
    pub verdict: Option<Bound>,
    /// Of the peak that the kernel comes nearest to, and what that is the peak of.
    pub share_of_peak: Option<f64>,
    pub peak_of: Option<String>,
    pub advice: Option<String>,
}

/// A kernel's place under the device's roofs.
#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Roofline {
    pub instructions_per_byte: f64,
    pub instructions_per_second: f64,
}

impl Roofline {
    pub fn of(figures: &[Figure]) -> Option<Self> {
        let value = |name| Some(find(figures, name)?.value);
        let (instructions, bytes) = (
            find(figures, name::INSTRUCTIONS)?,
            value(name::DRAM_READ)? + value(name::DRAM_WRITE)?,
        );
        Some(Self {
            instructions_per_byte: instructions.value / bytes.max(1.0),
            instructions_per_second: instructions.per_second.filter(|&rate| rate > 0.0)?,
        })
    }
}

fn advice(bound: Bound, nearest: Option<&str>, figures: &[Figure], used: &KernelUse) -> String {
    let room = used.device.compute_units.unwrap_or(0).saturating_mul(ITEMS_PER_UNIT);
    let has_plenty = used.work_items / used.launches >= room;
    let below = |name, limit| find(figures, name).map(|it| it.value).filter(|&part| part < limit);
    match (bound, below(name::UNITS_ACTIVE, NEAR_PEAK), below(name::OCCUPANCY, 0.5)) {
        (Bound::Memory, ..) if nearest == Some(name::DRAM_USE) => {
            "Move fewer bytes: use narrower types, fuse kernels, or reuse data through local memory".into()
        }
        (Bound::Memory, ..) => {
            "Have neighbouring work-items use neighbouring addresses, and keep reused values in \
             registers"
                .into()
        }
        (Bound::Compute, ..) => "Do less arithmetic, or do it in a cheaper type".into(),
        (Bound::Latency, Some(active), _) if has_plenty => format!(
            "Only {} of the SMs had work: balance the work between work-groups, or give each work-group more work",
            percent(active)
        ),
        (Bound::Latency, Some(active), _) => {
            format!("Only {} of the SMs had work: launch more work-groups", percent(active))
        }
        (Bound::Latency, _, Some(occupancy)) if has_plenty => format!(
            "It reached {} occupancy. Raise occupancy by using fewer registers or less local memory, or do more work per work-item",
            percent(occupancy)
        ),
        (Bound::Latency, _, Some(occupancy)) => {
            format!("It reached {} occupancy: launch more work-items", percent(occupancy))
        }
        (Bound::Latency, ..) => {
            "Its work-items mostly wait. Give each work-item several independent loads, and use fewer barriers".into()
        }
        (Bound::Launch, ..) => format!(
            "It runs for {}: do more work in each launch, or fuse it with the kernels before and after it",
            duration(used.total_ns / used.launches)
        ),
    }
}

impl Verdict {
    pub(super) fn of(figures: &[Figure], used: &KernelUse) -> Self {
        let limits = figures.iter().filter(|figure| figure.counter.side.is_some());
        let nearest = limits.max_by(|a, b| a.value.total_cmp(&b.value));
        let knows_both =
            [name::DRAM_USE, name::ISSUE_USE].iter().all(|it| find(figures, it).is_some());
        let busy = find(figures, name::BUSY).map(|figure| figure.value);
        let is_brief = used.total_ns / used.launches < LAUNCH_NS || busy.is_some_and(|it| it < 0.5);
        let verdict =
            match nearest.filter(|it| it.value >= NEAR_PEAK).and_then(|it| it.counter.side) {
                Some(Side::Memory) => Some(Bound::Memory),
                Some(Side::Compute) => Some(Bound::Compute),
                None if is_brief => Some(Bound::Launch),
                None => knows_both.then_some(Bound::Latency),
            };
        // A CPU's only known peak is to have all its compute units running.
        let cores = find(figures, name::CPU_TIME).and_then(|time| {
            let units = used.device.compute_units.filter(|&units| units > 0)?;
            Some(((time.per_second? / 1e9 / units as f64).min(1.0), "Compute units running".into()))
        });
        let (share_of_peak, peak_of) =
            nearest.map(|it| (it.value, it.counter.title.clone())).or(cores).unzip();
        let nearest = nearest.map(|figure| &figure.counter.name[..]);
        let advice = verdict.map(|bound| advice(bound, nearest, figures, used));
        Self { verdict, share_of_peak, peak_of, advice }
    }
}
