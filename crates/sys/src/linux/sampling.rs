//! Samples where this process's threads are running.

use perf_event::data::Record;
use perf_event::events::Software;
use perf_event::{Builder, SampleFlag};
use std::collections::BTreeMap;
use std::{fs, io};

/// For each thread. It holds 16,000 samples, and is within what any user may lock for a processor.
const BUFFER_BYTES: usize = 256 << 10;

/// Watches the threads that exist when it is created. Only time outside the kernel is sampled.
pub struct Sampler(Vec<perf_event::Sampler>);

impl Sampler {
    /// Each thread takes a sample after every `period_ns` that it has run.
    pub fn new(period_ns: u64) -> io::Result<Self> {
        let mut builder = Builder::new(Software::CPU_CLOCK);
        builder.sample(SampleFlag::IP).sample_period(period_ns);
        let threads = fs::read_dir("/proc/self/task")?.flatten();
        let mut samplers = Vec::new();
        for thread in threads.filter_map(|it| it.file_name().to_str()?.parse().ok()) {
            match builder.observe_pid(thread).build() {
                Err(error) if error.raw_os_error() == Some(libc::ESRCH) => {}
                counter => samplers.push(counter?.sampled(BUFFER_BYTES)?),
            }
        }
        Ok(Self(samplers))
    }

    pub fn start(&mut self) -> io::Result<()> {
        self.0.iter_mut().try_for_each(|sampler| sampler.enable())
    }

    /// Adds the samples since the start to the counts by address.
    pub fn stop(&mut self, counts: &mut BTreeMap<u64, u64>) -> io::Result<()> {
        self.0.iter_mut().try_for_each(|sampler| sampler.disable())?;
        for sampler in &mut self.0 {
            while let Some(record) = sampler.next_record() {
                if let Ok(Record::Sample(sample)) = record.parse_record() {
                    *counts.entry(sample.ip().unwrap_or(0)).or_default() += 1;
                }
            }
        }
        Ok(())
    }
}
