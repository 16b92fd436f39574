//! Range profiling: the hardware's counters for a whole launch, which takes several passes.

use super::{Profiler, calls};
use crate::nvidia::chip::OF_PEAK;
use crate::nvidia::cupti::Object;
use clscope_trace::samples::name;
use std::collections::BTreeMap;

const EACH_LAUNCH: u32 = 1;
const WE_REPLAY: u32 = 3;
const SUM: &str = ".sum";
const ATOMICS: &str = "lts__d_atomic_input_cycles_active";

/// Our name, and the two parts of CUPTI's. All but the sums are percentages.
const METRICS: [(&str, &str, &str); 16] = [
    (name::DURATION, "gpu__time_duration", SUM),
    (name::UNITS_ACTIVE, "sm__cycles_active", OF_PEAK),
    (name::OCCUPANCY, "sm__warps_active", ".avg.pct_of_peak_sustained_active"),
    (name::DRAM_USE, "dram__throughput", OF_PEAK),
    (name::L2_USE, "lts__throughput", OF_PEAK),
    (name::L1_USE, "l1tex__throughput", OF_PEAK),
    (name::ISSUE_USE, "sm__issue_active", OF_PEAK),
    (name::FMA_USE, "sm__pipe_fma_cycles_active", OF_PEAK),
    (name::MULTIPLY_USE, "sm__pipe_fmaheavy_cycles_active", OF_PEAK),
    (name::ALU_USE, "sm__pipe_alu_cycles_active", OF_PEAK),
    (name::FP64_USE, "sm__pipe_fp64_cycles_active", OF_PEAK),
    (name::SFU_USE, "sm__inst_executed_pipe_xu", OF_PEAK),
    (name::ATOMIC_USE, ATOMICS, ".max.pct_of_peak_sustained_elapsed"),
    (name::MEAN_ATOMIC_USE, ATOMICS, OF_PEAK),
    (name::L1_MISSES, "lts__t_sectors_srcunit_tex", SUM),
    (name::DRAM_BYTES, "dram__bytes", SUM),
];

impl Profiler {
    /// For each pass, `prepare` restores the memory and `launch` makes `launches` launches, which
    /// count as one. A counter that the chip lacks is left out.
    pub fn totals(
        &self,
        launches: usize,
        prepare: impl Fn() -> Result<(), String>,
        launch: impl Fn() -> Result<(), String>,
    ) -> Result<BTreeMap<String, f64>, String> {
        let (cupti, context) = (&self.chip.cupti, self.context);
        let metric = |(ours, base, ending)| (ours, ending == SUM, format!("{base}{ending}"));
        let mut metrics = METRICS.map(metric).to_vec();
        let configure =
            |metrics: &[(_, _, String)]| self.chip.configure(metrics.iter().map(|it| &*it.2));
        let configuration = configure(&metrics).or_else(|_| {
            metrics.retain(|metric| configure(std::slice::from_ref(metric)).is_ok());
            configure(&metrics)
        })?;
        let (names, config) = (&configuration.names.pointers, &configuration.image);
        // SAFETY: the context is live, and the image has the length that CUPTI asked for. It is never
        // freed, as CUPTI may still hold it after an error.
        let ranges = unsafe {
            let profiler =
                cupti.call(calls::EnableRanges { context, profiler: Object::default() })?.profiler;
            let (count, names, nodes) = (names.len(), names.as_ptr(), launches as u32);
            let len = cupti
                .call(calls::ImageLen { profiler, names, count, ranges: launches, nodes, len: 0 })?
                .len;
            let image = vec![0; len].leak();
            cupti.call(calls::ClearImage { profiler, len, image: image.as_mut_ptr() })?;
            cupti.call(calls::ConfigureRanges {
                profiler,
                config_len: config.len(),
                config: config.as_ptr(),
                len,
                image: image.as_mut_ptr(),
                range: EACH_LAUNCH,
                replay: WE_REPLAY,
                ranges: launches,
                levels: 1,
                least_level: 1,
                pass: 0,
                level: 1,
            })?;
            loop {
                prepare()?;
                cupti.call(calls::StartPass { profiler })?;
                launch()?;
                if cupti.call(calls::StopPass { profiler, ..Default::default() })?.is_last != 0 {
                    break;
                }
            }
            cupti.call(calls::DecodeRanges { profiler, dropped: 0 })?;
            let ranges: Result<Vec<_>, _> =
                (0..launches).map(|it| configuration.evaluate(image, it)).collect();
            cupti.call(calls::DisableRanges { profiler })?;
            ranges?
        };
        let duration: f64 = ranges.iter().map(|values| values[0]).sum();
        let total = |(at, (ours, is_sum, _)): (usize, &(&str, bool, _))| {
            let weight = |values: &[f64]| if *is_sum { 1.0 } else { values[0] / duration / 100.0 };
            let total: f64 = ranges.iter().map(|values| values[at] * weight(values)).sum();
            total.is_finite().then(|| ((*ours).into(), total))
        };
        Ok(metrics.iter().enumerate().filter_map(total).collect())
    }
}
