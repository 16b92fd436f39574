//! The `*.counters` files: each is what one source measured, interval by interval.

use crate::budget::{Budget, Failure};
use crate::frame::{Framer, Label, MAX_PAYLOAD};
use crate::read::log::{Frame, Frames, SharedFile, Unpacker};
use crate::{folder, varint};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

mod kind {
    pub const HEADER: u8 = 5;
    pub const SAMPLES: u8 = 6;
    pub const REMARK: u8 = 7;
}

/// The most counters that a file holds.
const MAX_COUNTERS: usize = 256;
/// The most samples that a frame holds.
pub const BATCH: usize = 2048;

/// The counters whose meaning readers rely on.
pub mod name {
    /// The share of the time in which the busiest compute unit had work.
    pub const BUSY: &str = "busy";
    pub const UNITS_ACTIVE: &str = "units_active";
    pub const OCCUPANCY: &str = "occupancy";
    pub const DRAM_READ: &str = "dram_read";
    pub const DRAM_WRITE: &str = "dram_write";
    pub const DRAM_USE: &str = "dram_use";
    pub const INSTRUCTIONS: &str = "instructions";
    pub const ISSUE_USE: &str = "issue_use";
    pub const L2_USE: &str = "l2_use";
    pub const L1_USE: &str = "l1_use";
    pub const FMA_USE: &str = "fma_use";
    pub const MULTIPLY_USE: &str = "multiply_use";
    pub const ALU_USE: &str = "alu_use";
    pub const FP64_USE: &str = "fp64_use";
    pub const SFU_USE: &str = "sfu_use";
    /// Of the atomic unit in the busiest slice of L2, and in the mean slice.
    pub const ATOMIC_USE: &str = "atomic_use";
    pub const MEAN_ATOMIC_USE: &str = "mean_atomic_use";
    /// The sectors that L1 asked L2 for, or wrote to it.
    pub const L1_MISSES: &str = "l1_misses";
    pub const DRAM_BYTES: &str = "dram_bytes";
    pub const DURATION: &str = "duration_ns";
    pub const ENERGY: &str = "energy";
    pub const CPU_TIME: &str = "cpu_time";
    pub const PAGE_FAULTS: &str = "page_faults";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Cupti,
    Nvml,
    Perf,
}

impl Source {
    pub fn title(self) -> &'static str {
        match self {
            Self::Cupti => "CUPTI",
            Self::Nvml => "NVML",
            Self::Perf => "perf",
        }
    }

    /// Whether it reads a board's sensors, which are slow and lag by about a sample.
    pub fn reads_sensors(self) -> bool {
        self == Self::Nvml
    }
}

/// How values over several intervals make one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "CounterKind"))]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// An amount in the interval.
    Total,
    /// A mean over the interval, of something that is 0 while nothing runs.
    Activity,
    /// A mean over the interval, of something that goes on while nothing runs.
    Level,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "CounterUnit"))]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    Bytes,
    /// From 0 to 1.
    Share,
    Nanoseconds,
    Hertz,
    Watts,
    Joules,
    #[serde(other)]
    Count,
}

/// What a kernel that is near the peak of something is bound by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "CounterSide"))]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Memory,
    Compute,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Counter {
    pub name: String,
    pub title: String,
    pub kind: Kind,
    pub unit: Unit,
    /// For a share of the peak of something that can bound a kernel.
    pub side: Option<Side>,
    /// The source's own name for it.
    pub origin: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gpu {
    pub name: String,
    /// 32 lower-case hexadecimal digits.
    pub uuid: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub host: String,
    /// The process that started the program.
    pub launcher: u32,
    pub rank: Option<u32>,
    pub source: Source,
    /// `None` for the CPU, and for a source that failed before it found a GPU.
    pub gpu: Option<Gpu>,
    pub interval_ns: u64,
    pub counters: Vec<Counter>,
}

impl Header {
    /// Where the counter called `name` is in each sample.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.counters.iter().position(|counter| counter.name == name)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Remark {
    /// Why the source never started, or stopped early, and the remedy.
    Failed(String),
    /// What the user should know about the choice of counters.
    Lacks(String),
    /// The source overwrote samples that had not been read.
    Overflow,
    /// The last frame of a file that is whole.
    Ended { cpu_ns: u64 },
}

/// Samples in the order of time. Times are on `CLOCK_MONOTONIC`, as far as the source can tell.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Samples {
    pub times: Vec<(u64, u64)>,
    /// For each sample, a value for each counter; NaN is unknown.
    pub values: Vec<f32>,
}

impl Samples {
    pub fn push(&mut self, start_ns: u64, end_ns: u64, values: &[f32]) {
        self.times.push((start_ns, end_ns));
        self.values.extend(values);
    }

    /// Adds the sample to the last one, which then reaches to its end.
    pub fn lengthen(&mut self, counters: &[Counter], start_ns: u64, end_ns: u64, values: &[f32]) {
        let Some((first_ns, last_ns)) = self.times.last_mut() else {
            return self.push(start_ns, end_ns, values);
        };
        let (before, added) = ((*last_ns - *first_ns) as f32, (end_ns - start_ns) as f32);
        *last_ns = end_ns;
        let kept = self.values.iter_mut().rev().zip(values.iter().zip(counters).rev());
        for (kept, (value, counter)) in kept {
            *kept = match counter.kind {
                Kind::Total => *kept + value,
                _ => (*kept * before + value * added) / (before + added),
            };
        }
    }

    pub fn rows(&self) -> impl Iterator<Item = (u64, u64, &[f32])> {
        let rows = self.values.chunks((self.values.len() / self.times.len().max(1)).max(1));
        self.times.iter().zip(rows).map(|(&(start_ns, end_ns), row)| (start_ns, end_ns, row))
    }

    pub fn clear(&mut self) {
        self.times.clear();
        self.values.clear();
    }

    /// A counter's values lie together, which compresses better.
    fn encode(&self, width: usize) -> Vec<u8> {
        let (mut out, mut last_ns) = (Vec::new(), 0);
        varint::push(&mut out, self.times.len() as u64);
        for &(start_ns, end_ns) in &self.times {
            varint::push(&mut out, start_ns - last_ns);
            varint::push(&mut out, end_ns - start_ns);
            last_ns = end_ns;
        }
        for counter in 0..width {
            out.extend(self.values[counter..].iter().step_by(width).flat_map(|v| v.to_le_bytes()));
        }
        out
    }

    /// `None` if `bytes` are not samples that follow `after_ns`.
    fn decode(&mut self, bytes: &[u8], width: usize, after_ns: u64) -> Option<()> {
        self.clear();
        let (mut input, mut last_ns) = (varint::Input(bytes), 0u64);
        let count = input.number().filter(|&count| count <= BATCH as u64)? as usize;
        for _ in 0..count {
            let start_ns = last_ns.checked_add(input.number()?).filter(|&ns| ns >= after_ns)?;
            let ns = input.number().filter(|&ns| ns > 0)?;
            last_ns = start_ns.checked_add(ns).filter(|&end_ns| end_ns < 1 << 62)?;
            self.times.push((start_ns, last_ns));
        }
        let columns = input.take((count * width * 4) as u64)?.as_chunks().0;
        let row = |row| (0..width).map(move |counter| columns[counter * count + row]);
        self.values.extend((0..count).flat_map(row).map(f32::from_le_bytes));
        Some(())
    }
}

pub struct Writer {
    file: File,
    framer: Framer,
    budget: Option<Budget>,
    width: usize,
}

impl Writer {
    /// `number` tells apart the files of one launcher and source.
    pub fn create(
        trace: &Path,
        header: &Header,
        number: usize,
        max_size: Option<u64>,
    ) -> io::Result<Self> {
        let stem = folder::stem(&header.host, header.launcher);
        let name = format!("{stem}-{:?}-{number}.{}", header.source, folder::COUNTERS);
        let mut writer = Self {
            file: folder::private_file().truncate(true).open(trace.join(name.to_lowercase()))?,
            framer: Framer::new()?,
            budget: max_size.map(|limit| Budget::new(trace.join(folder::LEDGER), limit)),
            width: header.counters.len(),
        };
        writer.frame(kind::HEADER, &serde_json::to_vec(header)?)?;
        Ok(writer)
    }

    /// Only samples are held to the size limit, so that a file can say why they end.
    fn frame(&mut self, kind: u8, payload: &[u8]) -> io::Result<()> {
        let frame = self.framer.frame(Label { kind, ..Label::default() }, payload)?;
        let budget = self.budget.as_mut().filter(|_| kind == kind::SAMPLES);
        match budget.map_or(Ok(()), |budget| budget.take(frame.len() as u64)) {
            Ok(()) => self.file.write_all(frame),
            Err(Failure::SizeLimit) => Err(io::Error::other("the trace has reached --max-size")),
            Err(Failure::Io(error)) => Err(error),
        }
    }

    /// Writes at most [`BATCH`] samples, none of which overlaps another or is empty.
    pub fn samples(&mut self, samples: &Samples) -> io::Result<()> {
        if samples.times.is_empty() {
            return Ok(());
        }
        self.frame(kind::SAMPLES, &samples.encode(self.width))
    }

    pub fn remark(&mut self, remark: &Remark) -> io::Result<()> {
        self.frame(kind::REMARK, &serde_json::to_vec(remark)?)
    }
}

pub struct Reader {
    pub header: Header,
    pub remarks: Vec<Remark>,
    file: SharedFile,
    index: Frames,
}

impl Reader {
    /// `None` if the file or its header cannot be read.
    pub fn open(path: &Path) -> Option<Self> {
        fn json<T: DeserializeOwned>(file: &SharedFile, frame: &Frame) -> Option<T> {
            let mut bytes = Vec::new();
            Unpacker::default().unpack(file, frame, 1 << 20, &mut bytes)?;
            serde_json::from_slice(&bytes).ok()
        }
        let file = SharedFile::open(path).ok()?;
        let index = Frames::find(&file).ok()?;
        let of = |kind| index.frames.iter().filter(move |frame| frame.header.label.kind == kind);
        let header: Header = json(&file, of(kind::HEADER).next()?)?;
        let remarks = of(kind::REMARK).take(64).filter_map(|frame| json(&file, frame)).collect();
        (header.counters.len() <= MAX_COUNTERS).then_some(Self { header, remarks, file, index })
    }

    /// Gives `each` the intact samples, a frame at a time, and says whether those were all.
    pub fn visit(&self, mut each: impl FnMut(&Samples)) -> bool {
        let (mut unpacker, mut bytes) = (Unpacker::default(), Vec::new());
        let (mut samples, mut last_ns) = (Samples::default(), 0);
        let mut whole = self.index.skipped == 0;
        for frame in self.index.frames.iter().filter(|it| it.header.label.kind == kind::SAMPLES) {
            let read = unpacker
                .unpack(&self.file, frame, MAX_PAYLOAD, &mut bytes)
                .and_then(|()| samples.decode(&bytes, self.header.counters.len(), last_ns));
            whole &= read.is_some();
            if let (Some(()), Some(&(_, end_ns))) = (read, samples.times.last()) {
                last_ns = end_ns;
                each(&samples);
            }
        }
        whole
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(7),
            ..ProptestConfig::default()
        })]

        #[test]
        fn samples_come_back_and_damage_never_panics(
            rows in prop::collection::vec((0..1u64 << 40, 1..1u64 << 30, any::<[u16; 3]>()), 1..40),
            (at, byte) in (any::<prop::sample::Index>(), any::<u8>()),
        ) {
            let (mut samples, mut read, mut now) = (Samples::default(), Samples::default(), 0);
            for (gap, ns, values) in rows {
                samples.push(now + gap, now + gap + ns, &values.map(f32::from));
                now += gap + ns;
            }
            let mut bytes = samples.encode(3);
            prop_assert!(read.decode(&bytes, 3, 0).is_some());
            prop_assert_eq!(&read, &samples);
            *at.get_mut(&mut bytes) = byte;
            if read.decode(&bytes, 3, 0).is_some() {
                prop_assert!(read.times.is_sorted_by(|a, b| a.0 < a.1 && a.1 <= b.0));
            }
        }
    }
}
