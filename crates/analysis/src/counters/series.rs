//! The samples themselves, few enough to draw.

use super::Counters;
use clscope_model::Trace;
use clscope_trace::folder;
use clscope_trace::samples::{Header, Samples};

/// One source's samples, in no more than a given number.
pub struct Series {
    pub header: Header,
    pub device: String,
    pub samples: Samples,
    /// Samples that are shorter have been joined with their neighbours.
    pub least_ns: u64,
}

impl Counters {
    /// The series together hold at most about `most` samples.
    pub fn with_series(trace: &Trace, most: usize) -> Option<(Self, Vec<Series>)> {
        let most = (most / trace.files(folder::COUNTERS).count().max(1)).max(256);
        let mut all = Vec::<Series>::new();
        let counters =
            Self::with_samples(std::slice::from_ref(trace), |header, device, samples| {
                if all.last().is_none_or(|last| last.header != *header) {
                    let (header, device) = (header.clone(), device.into());
                    all.push(Series { header, device, samples: Samples::default(), least_ns: 0 });
                }
                all.last_mut().into_iter().for_each(|series| series.add(samples, most));
            })?;
        Some((counters, all))
    }
}

impl Series {
    fn add(&mut self, samples: &Samples, most: usize) {
        for (start_ns, end_ns, row) in samples.rows() {
            let (first_ns, last_ns) = self.samples.times.last().copied().unwrap_or_default();
            match start_ns.max(last_ns) {
                start_ns if start_ns >= end_ns => {}
                start_ns if end_ns - first_ns <= self.least_ns => {
                    self.samples.lengthen(&self.header.counters, start_ns, end_ns, row)
                }
                start_ns => self.samples.push(start_ns, end_ns, row),
            }
        }
        while self.samples.times.len() > most {
            self.least_ns = self.least_ns.max(self.header.interval_ns).max(1).saturating_mul(2);
            let samples = std::mem::take(&mut self.samples);
            self.add(&samples, usize::MAX);
        }
    }
}
