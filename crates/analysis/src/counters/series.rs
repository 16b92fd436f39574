//! The samples themselves, on the kernels' clock, for drawing and for export.

use super::streams::Streams;
use super::work::Work;
use crate::Trace;
use clscope_trace::samples::{Header, Samples};

/// Gives `each` the samples of every source that watched a device of the program's, source by
/// source, with the device's name.
pub fn visit(trace: &Trace, mut each: impl FnMut(&Header, &str, &Samples)) {
    let (Some(streams), mut work) = (Streams::open(trace), Work::default()) else { return };
    work.read(trace);
    for stream in streams.watching(&work) {
        let device = stream.device_name();
        stream.visit(|samples| each(&stream.reader.header, &device, samples));
    }
}

/// One source's samples, in no more than a given number.
pub struct Series {
    pub header: Header,
    pub device: String,
    pub samples: Samples,
    /// Samples that are shorter have been joined with their neighbours.
    pub least_ns: u64,
}

impl Series {
    /// All together hold at most about `most` samples.
    pub fn all(trace: &Trace, most: usize) -> Vec<Self> {
        let most = (most / trace.files(clscope_trace::folder::COUNTERS).count().max(1)).max(256);
        let mut all = Vec::<Self>::new();
        visit(trace, |header, device, samples| {
            if all.last().is_none_or(|last| last.header != *header) {
                let (header, device) = (header.clone(), device.into());
                all.push(Self { header, device, samples: Samples::default(), least_ns: 0 });
            }
            all.last_mut().into_iter().for_each(|series| series.add(samples, most));
        });
        all
    }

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
