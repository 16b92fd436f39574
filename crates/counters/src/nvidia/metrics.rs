//! Our counters for NVIDIA's GPUs, and the passes in which a chip can sample a choice of them.

use super::chip::{Chip, Metric, OF_PEAK};
use crate::Choice;
use crate::choice::{COMPUTE, Definition, MEMORY};
use clscope_trace::samples::{Counter, Kind, Side, Unit, name};

/// The metrics that may measure it, of which chips have different ones; how their names end; and
/// what turns their value into ours.
type How = (&'static [&'static str], &'static str, f64);

const fn share(
    set: &'static str,
    name: &'static str,
    title: &'static str,
    metrics: &'static [&'static str],
) -> Definition<How> {
    Definition::new(set, name, title, (Kind::Activity, Unit::Share), (metrics, OF_PEAK, 0.01))
}

/// The share of its peak at which something works that can bound a kernel.
const fn limit(
    side: Side,
    name: &'static str,
    title: &'static str,
    metrics: &'static [&'static str],
) -> Definition<How> {
    let set = if matches!(side, Side::Memory) { MEMORY } else { COMPUTE };
    Definition { side: Some(side), ..share(set, name, title, metrics) }
}

const BYTES: (Kind, Unit) = (Kind::Total, Unit::Bytes);
const SECTOR_BYTES: f64 = 32.0;

/// Where not all fit in a pass, the first win. The very first lines samples up with kernels, and
/// is in every pass that has room.
#[rustfmt::skip]
pub static METRICS: [Definition<How>; 17] = [
    Definition::new(COMPUTE, name::BUSY, "Busiest SM active", (Kind::Activity, Unit::Share),
        (&["sm__cycles_active"], ".max.pct_of_peak_sustained_elapsed", 0.01)),
    share(COMPUTE, name::UNITS_ACTIVE, "SMs active", &["sm__cycles_active"]),
    Definition::new(MEMORY, name::DRAM_READ, "DRAM read", BYTES,
        (&["dram__bytes_read", "dram__bytes_op_read"], ".sum", 1.0)),
    Definition::new(MEMORY, name::DRAM_WRITE, "DRAM written", BYTES,
        (&["dram__bytes_write", "dram__bytes_op_write"], ".sum", 1.0)),
    limit(Side::Memory, name::DRAM_USE, "DRAM bandwidth", &["dram__bytes"]),
    Definition::new(COMPUTE, name::INSTRUCTIONS, "Warp instructions", (Kind::Total, Unit::Count),
        (&["sm__inst_executed_realtime"], ".sum", 1.0)),
    limit(Side::Compute, name::ISSUE_USE, "Instruction rate", &["sm__inst_executed_realtime"]),
    share(COMPUTE, name::OCCUPANCY, "Achieved occupancy", &["sm__warps_active_realtime"]),
    Definition::new(MEMORY, "l2_traffic", "L2 traffic", BYTES, (&["lts__t_sectors"], ".sum", SECTOR_BYTES)),
    limit(Side::Memory, name::L2_USE, "L2 throughput", &["lts__throughput"]),
    limit(Side::Memory, name::L1_USE, "L1 and local memory throughput", &["l1tex__data_pipe_lsu_wavefronts"]),
    limit(Side::Compute, name::FMA_USE, "FMA throughput",
        &["sm__inst_executed_pipe_fma_realtime", "sm__pipe_fma_cycles_active_realtime", "sm__pipe_fma_cycles_active"]),
    limit(Side::Compute, name::MULTIPLY_USE, "FMA and integer multiply pipe", &["sm__inst_executed_pipe_fmaheavy_realtime"]),
    limit(Side::Compute, name::ALU_USE, "Integer and logic throughput", &["sm__inst_executed_pipe_alu_realtime"]),
    limit(Side::Compute, name::FP64_USE, "FP64 throughput",
        &["sm__pipe_fp64_cycles_active_realtime", "sm__pipe_fp64_cycles_active"]),
    limit(Side::Compute, name::SFU_USE, "Special function throughput", &["sm__inst_executed_pipe_xu_realtime"]),
    limit(Side::Compute, "tensor_use", "Tensor throughput", &["sm__pipe_tensor_cycles_active_realtime"]),
];

/// The counters that one run samples, each with what turns CUPTI's value into ours.
pub type Pass = Vec<(Counter, f64)>;

#[derive(Default)]
pub struct PassPlan {
    pub passes: Vec<Pass>,
    /// Counters of ours that the chip cannot sample.
    pub missing: Vec<&'static str>,
}

pub fn is_wanted(choice: &Choice) -> bool {
    METRICS.iter().any(|metric| choice.wants(metric)) || choice.nvidias().next().is_some()
}

/// Each way to have one of our counters. A chip has some metrics in groups, as `TPC.Triage.NAME`,
/// that are wired to go together.
fn ways(ours: &Definition<How>, metrics: &[Metric]) -> Pass {
    let (bases, ending, scale) = ours.how;
    let grouped = |base: &'static str| {
        metrics.iter().map(|it| &it.name[..]).filter(move |it| it.ends_with(&format!(".{base}")))
    };
    let names = bases.iter().flat_map(|&base| [base].into_iter().chain(grouped(base)));
    names.map(|name| (ours.counter(format!("{name}{ending}")), scale)).collect()
}

/// A metric by NVIDIA's name, whose ending says how its values add up.
fn by_name(word: &str, metrics: &[Metric]) -> Option<(Counter, f64)> {
    let (metric, ending) = metrics.iter().find_map(|metric| {
        let ending = word.strip_prefix(&metric.name)?;
        (ending.is_empty() || ending.starts_with('.')).then_some((metric, ending))
    })?;
    let ending = if ending.is_empty() { metric.usual_ending } else { ending };
    let last = ending.rsplit('.').next()?;
    let kind = match last {
        _ if metric.name.ends_with("cycles_elapsed") || last.starts_with("peak") => Kind::Level,
        "sum" | "avg" | "min" | "max" => Kind::Total,
        _ if last == "per_second" || last.ends_with("_elapsed") => Kind::Activity,
        _ => Kind::Level,
    };
    let (unit, scale) = match &metric.unit[..] {
        _ if last.starts_with("pct") => (Unit::Share, 0.01),
        "byte" if kind == Kind::Total => (Unit::Bytes, 1.0),
        _ => (Unit::Count, 1.0),
    };
    let origin = format!("{}{ending}", metric.name);
    let title = origin.clone();
    Some((Counter { name: word.into(), title, kind, unit, side: None, origin }, scale))
}

impl PassPlan {
    /// Fails for a name that the user gave and the chip cannot sample.
    pub fn of(chip: &Chip, choice: &Choice) -> Result<Self, String> {
        let (metrics, mut plan) = (chip.metrics()?, Self::default());
        let timing = ways(&METRICS[0], &metrics).swap_remove(0);
        let mut place = |ways: Pass| {
            let fits = |pass: &Pass, way: &(Counter, f64)| {
                let names = pass.iter().chain([way]).map(|(counter, _)| &counter.origin[..]);
                chip.configure(names).is_ok_and(|configuration| configuration.passes == 1)
            };
            let fresh = [vec![timing.clone()], Vec::new()];
            let mut passes = plan.passes.iter().chain(&fresh).enumerate();
            let (index, mut pass, way) = passes.find_map(|(index, pass)| {
                Some((index, pass.clone(), ways.iter().find(|way| fits(pass, way))?))
            })?;
            pass.extend((!pass.contains(way)).then(|| way.clone()));
            match plan.passes.get_mut(index) {
                Some(known) => *known = pass,
                None => plan.passes.push(pass),
            }
            Some(())
        };
        for word in choice.nvidias() {
            let (name, list) = (&chip.name, "`clscope counters --all` lists its counters");
            let way = by_name(word, &metrics).ok_or(format!("{name} has no {word}; {list}"))?;
            let why = match chip.configure([&way.0.origin[..]]) {
                Ok(_) => {
                    "it needs more than the one pass that sampling has; look for a variant with _realtime or Triage in its name"
                }
                Err(_) => {
                    "end it in .sum, .avg, .max, .ratio or .avg.pct_of_peak_sustained_elapsed"
                }
            };
            place(vec![way]).ok_or(format!("{name} cannot sample {word}: {why}"))?;
        }
        let wanted = METRICS.iter().filter(|ours| choice.wants(ours));
        let missing = wanted.filter(|ours| place(ways(ours, &metrics)).is_none());
        plan.missing = missing.map(|ours| ours.name).collect();
        Ok(plan)
    }

    /// What the user will not get, in all passes or `in_one_run`.
    pub fn lacks(&self, chip: &str, in_one_run: bool) -> impl Iterator<Item = String> + use<> {
        let later = self.passes.iter().skip(1).flatten().map(|(counter, _)| &counter.name[..]);
        let later: Vec<_> = later.filter(|&later| later != name::BUSY).collect();
        let later = (in_one_run && !later.is_empty()).then(|| {
            format!(
                "{} did not fit beside the other counters; `replay --counters` takes several passes",
                later.join(", ")
            )
        });
        let missing = (!self.missing.is_empty())
            .then(|| format!("{chip} cannot sample {}", self.missing.join(", ")));
        later.into_iter().chain(missing)
    }
}
