//! What one source saw of a device over the whole run.

use super::attribute::Activity;
use clscope_model::units::duration;
use clscope_trace::samples::{Header, Kind, Remark, Samples, Source, name};
use serde::Serialize;

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct DeviceCounters {
    pub name: String,
    pub host: String,
    pub source: Source,
    pub interval_ns: u64,
    pub sampled_ns: u64,
    /// Between the first sample and the last, the time in gaps of more than two.
    pub lost_ns: u64,
    /// The processor time that sampling took.
    pub sampler_cpu_ns: Option<u64>,
    pub energy_joules: Option<f64>,
    /// The roofs, at the clocks that the device ran at.
    pub peak_dram_bytes_per_second: Option<f64>,
    pub peak_instructions_per_second: Option<f64>,
}

pub struct Totals<'a> {
    header: &'a Header,
    /// By counter: a total, or a mean times the nanoseconds.
    sums: Vec<f64>,
    sampled_ns: u64,
    lost_ns: u64,
    last_ns: Option<u64>,
}

impl<'a> Totals<'a> {
    pub fn new(header: &'a Header) -> Self {
        let sums = vec![0.0; header.counters.len()];
        Self { header, sums, sampled_ns: 0, lost_ns: 0, last_ns: None }
    }

    pub fn add(&mut self, samples: &Samples) {
        for (start_ns, end_ns, row) in samples.rows() {
            let gap_ns = start_ns.saturating_sub(self.last_ns.unwrap_or(start_ns));
            // A single sample is left out wherever the sampler took a batch.
            self.lost_ns += if gap_ns / 2 > self.header.interval_ns { gap_ns } else { 0 };
            self.sampled_ns += end_ns - start_ns;
            self.last_ns = Some(end_ns);
            for ((sum, counter), &value) in self.sums.iter_mut().zip(&self.header.counters).zip(row)
            {
                let weight = if counter.kind == Kind::Total { 1 } else { end_ns - start_ns };
                *sum += if value.is_finite() { f64::from(value) * weight as f64 } else { 0.0 };
            }
        }
    }

    fn sum(&self, name: &str) -> Option<f64> {
        Some(self.sums[self.header.position(name)?]).filter(|&sum| sum > 0.0)
    }

    /// `None` if there was no sample.
    pub fn summary(&self, device: &str, remarks: &[Remark]) -> Option<DeviceCounters> {
        let peak = |amount: Option<f64>, share| Some(1e9 * amount? / self.sum(share)?);
        let bytes = self.sum(name::DRAM_READ).zip(self.sum(name::DRAM_WRITE));
        (self.sampled_ns > 0).then(|| DeviceCounters {
            name: device.into(),
            host: self.header.host.clone(),
            source: self.header.source,
            interval_ns: self.header.interval_ns,
            sampled_ns: self.sampled_ns,
            lost_ns: self.lost_ns,
            sampler_cpu_ns: remarks.iter().find_map(|remark| match *remark {
                Remark::Ended { cpu_ns } => Some(cpu_ns),
                _ => None,
            }),
            energy_joules: self.sum(name::ENERGY),
            peak_dram_bytes_per_second: peak(bytes.map(|(a, b)| a + b), name::DRAM_USE),
            peak_instructions_per_second: peak(self.sum(name::INSTRUCTIONS), name::ISSUE_USE),
        })
    }

    /// What the user should know of the stream. `is_whole` says that no sample was damaged.
    pub fn notes(
        &self,
        device: &str,
        remarks: &[Remark],
        seen: Activity,
        is_whole: bool,
    ) -> Vec<String> {
        let what = if self.header.source.reads_sensors() { "power figures" } else { "counters" };
        let say = |remark: &Remark| match remark {
            Remark::Failed(why) if self.sampled_ns == 0 => {
                Some(format!("there are no {what} for {device}: {why}"))
            }
            Remark::Failed(why) => Some(format!("the {what} for {device} end early: {why}")),
            Remark::Lacks(lack) => Some(lack.clone()),
            Remark::Overflow | Remark::Ended { .. } => None,
        };
        let mut notes: Vec<_> = remarks.iter().filter_map(say).collect();
        // CUPTI does not always tell.
        if remarks.contains(&Remark::Overflow) || is_whole && self.lost_ns > self.sampled_ns / 200 {
            notes.push(format!(
                "the sample buffer of {device} overflowed, and {} has no samples; raise \
                 --counter-interval, or ask for fewer counters",
                duration(self.lost_ns)
            ));
        }
        if !is_whole {
            notes.push(format!("some of the {what} for {device} are damaged"));
        } else if !remarks.iter().any(|remark| matches!(remark, Remark::Ended { .. })) {
            notes.push(format!("the sampling of {device} still runs, or was cut off"));
        }
        if seen.unexplained_ns > (seen.busy_ns / 10.0).max(1e6) {
            notes.push(format!(
                "{device} was busy for {} with work that has no times in the trace, such as another \
                 program's; kernels that ran at the same time may show its counts",
                duration(seen.unexplained_ns as u64)
            ));
        }
        notes
    }
}
