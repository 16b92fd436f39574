//! What bounds a kernel, and what to do about that in general.

use super::blame::Cause;
use super::profile::{Method, Profile};
use crate::resources::words;
use clscope_api::work_items;
use clscope_hardware::{Demand, Limit, Model};
use clscope_model::units::{bandwidth, bytes, count, counted, duration, percent};
use clscope_trace::samples::name;
use serde::Serialize;

/// Below this share of every peak, a kernel mostly waits.
pub const NEAR_PEAK: f64 = 0.6;
/// On an H100, a kernel that does nothing takes about this long under the profiler.
pub const EMPTY_KERNEL_NS: f64 = 2_500.0;
/// The time of a shorter kernel may be mostly that of starting it, or of waking a CPU's threads.
const BRIEF_NS: u64 = 30_000;
const WARP: u64 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "KernelBound"))]
#[serde(rename_all = "snake_case")]
pub enum Bound {
    Memory,
    Compute,
    /// It is near no peak: its work-items wait, or are too few.
    Latency,
    /// It is so brief that starting it takes most of its time.
    Launch,
    /// It keeps a CPU's cores busy, whether with arithmetic or with waiting for memory.
    Cpu,
    Unknown,
}

/// The parts of a GPU that can bound a kernel.
const UNITS: [(&str, &str, Bound); 10] = [
    (name::DRAM_USE, "DRAM bandwidth", Bound::Memory),
    (name::L2_USE, "L2 throughput", Bound::Memory),
    (name::L1_USE, "L1 and local memory throughput", Bound::Memory),
    (name::ATOMIC_USE, "the busiest atomic unit", Bound::Memory),
    (name::ISSUE_USE, "the instruction rate", Bound::Compute),
    (name::FMA_USE, "FMA throughput", Bound::Compute),
    (name::MULTIPLY_USE, "integer multiply throughput", Bound::Compute),
    (name::ALU_USE, "integer and logic throughput", Bound::Compute),
    (name::FP64_USE, "double-precision throughput", Bound::Compute),
    (name::SFU_USE, "special function throughput", Bound::Compute),
];

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Peak {
    pub name: &'static str,
    pub title: &'static str,
    /// Of the device's peak.
    pub share: f64,
    #[serde(skip)]
    bound: Bound,
}

/// The nearest first.
pub fn peaks(profile: &Profile) -> Vec<Peak> {
    let peak = |(name, title, bound)| {
        Some(Peak { name, title, share: profile.counter(name)?.min(1.0), bound })
    };
    let mut peaks: Vec<_> = UNITS.into_iter().filter_map(peak).collect();
    peaks.sort_by(|a, b| b.share.total_cmp(&a.share));
    peaks
}

#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "KernelOccupancy"))]
pub struct Occupancy {
    /// Of the compute units that had work.
    pub achieved: Option<f64>,
    pub theoretical: Option<f64>,
    pub limited_by: Vec<Limit>,
    /// The work-groups that the whole device holds at once.
    #[serde(skip)]
    room: Option<u64>,
}

impl Occupancy {
    pub fn of(profile: &Profile) -> Self {
        if let Some(it) = &profile.compiled {
            let room = it
                .units
                .zip(it.groups_per_unit)
                .map(|(units, groups)| units.saturating_mul(groups.into()));
            return Self {
                achieved: None,
                theoretical: it.occupancy,
                limited_by: it.limited_by.clone(),
                room,
            };
        }
        let theory =
            profile.resources.as_ref().zip(profile.local.as_deref()).and_then(|(it, local)| {
                let (registers, local_bytes) = (it.registers, it.local_bytes);
                let group_size = work_items(local).try_into().ok()?;
                let demand = Demand { group_size, registers, local_bytes, ..Demand::default() };
                Some(Model::named(&it.architecture)?.occupancy(demand))
            });
        Self {
            achieved: profile.counter(name::OCCUPANCY),
            theoretical: theory.as_ref().map(|it| it.occupancy),
            room: theory
                .as_ref()
                .zip(profile.compute_units)
                .map(|(it, units)| units.saturating_mul(it.groups_per_unit.into())),
            limited_by: theory.map(|it| it.limited_by).unwrap_or_default(),
        }
    }
}

pub struct Verdict {
    pub bound: Bound,
    pub summary: String,
    pub advice: Option<String>,
    /// The advice is to launch it with other sizes.
    pub is_about_sizes: bool,
}

/// What the verdict is drawn from.
pub struct Evidence<'a> {
    pub profile: &'a Profile,
    pub peaks: &'a [Peak],
    pub occupancy: &'a Occupancy,
    pub main_cause: Option<Cause>,
}

impl Evidence<'_> {
    fn group_size(&self) -> Option<u64> {
        self.profile.local.as_deref().map(work_items).filter(|&size| size > 0)
    }

    fn groups(&self) -> Option<u64> {
        Some(work_items(&self.profile.global) / self.group_size()?)
    }

    pub fn verdict(&self) -> Verdict {
        let (bound, summary, advice) = match (self.profile.method, self.peaks.first()) {
            (Method::Sampling, _) => self.on_cpu(),
            (_, Some(nearest)) => self.on_gpu(nearest),
            (_, None) => self.without_counters(),
        };
        let of_sizes = self.advice_on_sizes(bound);
        Verdict { bound, summary, is_about_sizes: of_sizes.is_some(), advice: of_sizes.or(advice) }
    }

    fn brief(ns: u64) -> (Bound, String, Option<String>) {
        let summary = format!("Bound by the launch: it runs for only {}", duration(ns));
        (
            Bound::Launch,
            summary,
            Some(
                "Do more work in each launch, or fuse it with the kernels before and after it"
                    .into(),
            ),
        )
    }

    fn without_counters(&self) -> (Bound, String, Option<String>) {
        let mut summary = String::from("What bounds it is not known");
        if let Some((stream, ns)) =
            self.profile.stream.zip(self.profile.opencl_ns.filter(|&ns| ns > 0))
        {
            let mut rate =
                format!("moves at least {}", bandwidth(stream.bytes as f64 / ns as f64 * 1e9));
            let share = stream
                .copy_ns
                .filter(|&ns| ns >= BRIEF_NS)
                .map(|copy_ns| copy_ns as f64 / ns as f64);
            rate.extend(share.map(|it| format!(", {} of the speed of a plain copy", percent(it))));
            if share >= Some(NEAR_PEAK) {
                return (
                    Bound::Memory,
                    format!("Bound by memory: it {rate}"),
                    Some(relieve(name::DRAM_USE).into()),
                );
            }
            summary += &format!(". It {rate}");
        }
        let spilled =
            self.profile.compiled.as_ref().and_then(|it| it.spill_bytes).filter(|&it| it > 0);
        let spills = spilled.map(|it| {
            format!(
                "Each work-item spills {} to memory. Keep fewer values alive at once",
                bytes(it)
            )
        });
        let is_full =
            self.groups().zip(self.occupancy.room).is_some_and(|(groups, room)| groups > room);
        (
            Bound::Unknown,
            summary,
            spills.or_else(|| is_full.then(|| self.advice_on_latency()).flatten()),
        )
    }

    fn on_gpu(&self, nearest: &Peak) -> (Bound, String, Option<String>) {
        let nearness = format!("{} is at {} of its peak", nearest.title, percent(nearest.share));
        let ns = self.profile.counter(name::DURATION);
        if nearest.share >= NEAR_PEAK {
            let rate = self
                .profile
                .counter(name::DRAM_BYTES)
                .zip(ns)
                .filter(|_| nearest.name == name::DRAM_USE);
            let rate = rate
                .map_or(String::new(), |(moved, ns)| format!(" ({})", bandwidth(moved / ns * 1e9)));
            let side = if nearest.bound == Bound::Memory { "memory" } else { "compute" };
            return (
                nearest.bound,
                format!("Bound by {side}: {nearness}{rate}"),
                Some(relieve(nearest.name).into()),
            );
        }
        match ns.filter(|&ns| ns < 2.0 * EMPTY_KERNEL_NS) {
            Some(ns) => Self::brief(ns as u64),
            None => {
                let summary =
                    format!("Bound by latency: nothing is near its limit, and {nearness}");
                (Bound::Latency, summary, self.advice_on_latency())
            }
        }
    }

    fn on_cpu(&self) -> (Bound, String, Option<String>) {
        let ns = self.profile.opencl_ns.unwrap_or(0);
        let Some(busy) = self.profile.counter(name::UNITS_ACTIVE).filter(|_| ns >= BRIEF_NS) else {
            return Self::brief(ns);
        };
        let is_scalar = self.profile.vectorization.is_some_and(|it| it.width <= 1);
        let advice = match is_scalar {
            true => Some("Help the compiler to vectorize it: avoid branches and loops that differ between work-items, \
                          or use vector types".into()),
            false => (busy >= NEAR_PEAK && self.profile.vectorization.is_some()).then(|| "Start with the lines that take the most time".into()),
        };
        let cores = format!("the cores were busy for {} of its time", percent(busy.min(1.0)));
        match busy >= NEAR_PEAK {
            true => (Bound::Cpu, format!("Bound by the CPU: {cores}"), advice),
            false => (Bound::Latency, format!("Not bound by the CPU: {cores}"), advice),
        }
    }

    fn advice_on_sizes(&self, bound: Bound) -> Option<String> {
        // The figures below are NVIDIA's or a CPU's.
        let units = self.profile.compute_units.filter(|_| self.profile.method != Method::Timing)?;
        let (size, groups) = (self.group_size()?, self.groups()?);
        let (is_gpu, waits) = (self.profile.method != Method::Sampling, bound == Bound::Latency);
        let filled = size as f64 / size.checked_next_multiple_of(WARP)? as f64;
        let (low, limits) =
            (self.occupancy.theoretical.filter(|&it| it <= 0.5), &self.occupancy.limited_by);
        if waits && groups < units {
            Some(format!(
                "It has {} for {} compute units. Split the work among more work-groups",
                counted(groups, "work-group", "work-groups"),
                count(units)
            ))
        } else if is_gpu && filled <= 0.75 && !matches!(bound, Bound::Launch | Bound::Unknown) {
            Some(format!(
                "A work-group of {size} leaves {} of its warps' lanes empty. Use a multiple of {WARP}",
                percent(1.0 - filled)
            ))
        } else {
            let has_plenty = groups > self.occupancy.room?;
            let low = low.filter(|_| waits && has_plenty && limits == &[Limit::Groups])?;
            Some(format!(
                "Work-groups of {size} limit occupancy to {}. Use larger ones",
                percent(low)
            ))
        }
    }

    fn advice_on_latency(&self) -> Option<String> {
        let Occupancy { achieved, theoretical, limited_by, room } = self.occupancy;
        let is_sparse = self.groups().zip(*room).is_some_and(|(groups, room)| groups < room / 2);
        if let Some(achieved) = achieved.filter(|&it| it < 0.5 && is_sparse) {
            return Some(format!(
                "Its {} work-items reach {} occupancy, which hides little latency. Split the work among \
                 more work-items",
                count(work_items(&self.profile.global)),
                percent(achieved)
            ));
        }
        if let Some(low) = theoretical.filter(|&it| it < 0.5) {
            let limits =
                limited_by.iter().map(|&it| words::limit(it)).collect::<Vec<_>>().join(" and ");
            return Some(format!(
                "Occupancy is limited to {} by {limits}. Reduce that resource",
                percent(low)
            ));
        }
        Some(match self.main_cause? {
            Cause::GlobalMemory | Cause::Images => {
                "Its work-items mostly wait for memory. Give each one several independent loads before it \
                 uses any, or load wider vectors"
                    .into()
            }
            cause => format!("Most of its time goes to {}. Start with the lines that take the most time", cause.title()),
        })
    }
}

fn relieve(unit: &str) -> &'static str {
    match unit {
        name::DRAM_USE => {
            "Move fewer bytes: use narrower types, or fuse it with the kernel that makes or uses its data"
        }
        name::L2_USE => {
            "Read data again from local memory or registers, and not from global memory"
        }
        name::L1_USE => {
            "Make fewer, wider loads and stores, and keep values that are used again in registers"
        }
        name::ATOMIC_USE => "Make fewer atomic operations on one address",
        name::FP64_USE => "Use float where its precision is enough",
        name::SFU_USE => "Make fewer conversions, divisions and calls of math functions",
        name::ALU_USE | name::MULTIPLY_USE => {
            "Do less index arithmetic: use 32-bit indexes, move it out of loops, and avoid division"
        }
        _ => "Execute fewer instructions on the lines that take the most time",
    }
}
