//! Hardware counters, attributed to kernels, and what they say bounds each. These types are also the
//! shape of `counters` in `report --json`.

mod align;
mod attribute;
mod device;
mod launches;
pub mod series;
mod streams;
#[cfg(test)]
mod tests;
mod verdict;
mod work;

pub use clscope_trace::samples::{Counter, Kind, Source, Unit, name};
pub use device::DeviceCounters;
pub use launches::Launches;
pub use verdict::{Bound, Roofline, Verdict};

use attribute::{Coverage, Sum};
use clscope_model::{Name, Trace};
use clscope_trace::folder;
use clscope_trace::samples::{Header, Samples};
use serde::Serialize;
use streams::{Stream, Streams};
use work::{KernelUse, Span, What, Work};

#[derive(Debug, Default, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Counters {
    pub devices: Vec<DeviceCounters>,
    /// The one with the most time first.
    pub kernels: Vec<KernelCounters>,
    /// What is missing, and what to do about it.
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Figure {
    #[serde(flatten)]
    pub counter: Counter,
    /// For a total, that of a mean launch; otherwise the mean while the kernel ran.
    pub value: f64,
    pub per_second: Option<f64>,
}

/// Why much of a kernel's time has no samples of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    Overlap,
    TooShort,
    OtherWork,
    NoSamples,
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct KernelCounters {
    pub name: String,
    pub program: Option<Name>,
    pub options: Option<String>,
    pub device: Option<String>,
    /// The timed launches, and their time.
    pub launches: u64,
    pub total_ns: u64,
    /// The part of that time that the figures come from, and the part of it beside a transfer.
    pub measured_ns: u64,
    pub beside_transfers_ns: u64,
    pub obstacle: Option<Obstacle>,
    #[serde(flatten)]
    pub verdict: Verdict,
    pub roofline: Option<Roofline>,
    pub counters: Vec<Figure>,
}

fn find<'a>(figures: &'a [Figure], name: &str) -> Option<&'a Figure> {
    figures.iter().find(|figure| figure.counter.name == name)
}

impl KernelCounters {
    pub fn figure(&self, name: &str) -> Option<&Figure> {
        find(&self.counters, name)
    }
}

/// What the streams have said of a kernel so far.
#[derive(Default)]
struct Gathered {
    is_watched: bool,
    coverage: Coverage,
    sums: Vec<(Counter, Sum)>,
}

impl Gathered {
    fn add(&mut self, counter: &Counter, sum: Sum) {
        match self.sums.iter_mut().find(|known| known.0.name == counter.name) {
            Some((_, known)) => known.add(sum),
            None => self.sums.push((counter.clone(), sum)),
        }
    }

    fn finish(self, used: KernelUse) -> KernelCounters {
        let KernelUse { launches, total_ns, .. } = used;
        let figure = |(counter, sum): (Counter, Sum)| {
            let value = sum.value(&counter, total_ns as f64 / launches as f64)?;
            let per_second = (counter.kind == Kind::Total).then_some(1e9 * sum.per_ns()?);
            Some(Figure { counter, value, per_second })
        };
        let counters: Vec<_> = self.sums.into_iter().filter_map(figure).collect();
        let Coverage { measured_ns, overlapped_ns, crowded_ns, foreign_ns, .. } = self.coverage;
        let sampled_ns = [overlapped_ns, crowded_ns, foreign_ns]
            .into_iter()
            .fold(measured_ns, u64::saturating_add);
        let obstacles = [
            (total_ns.saturating_sub(sampled_ns), Obstacle::NoSamples),
            (foreign_ns, Obstacle::OtherWork),
            (crowded_ns, Obstacle::TooShort),
            (overlapped_ns, Obstacle::Overlap),
        ];
        let obstacle = obstacles.into_iter().max_by_key(|&(ns, _)| ns).map(|it| it.1);
        KernelCounters {
            launches,
            total_ns,
            measured_ns: if counters.is_empty() { 0 } else { measured_ns },
            beside_transfers_ns: self.coverage.beside_transfers_ns,
            obstacle: obstacle.filter(|_| measured_ns < total_ns / 2),
            verdict: Verdict::of(&counters, &used),
            roofline: Roofline::of(&counters),
            name: used.kernel.name,
            program: used.kernel.program,
            options: used.kernel.options,
            device: used.device.name,
            counters,
        }
    }
}

/// Streams, and passes, have the same to say.
fn drop_repeats(notes: &mut Vec<String>) {
    let mut said = rustc_hash::FxHashSet::default();
    notes.retain(|note| said.insert(note.clone()));
}

fn kernel_of(span: &Span) -> Option<usize> {
    match span.what {
        What::Launch { kernel, .. } => Some(kernel),
        _ => None,
    }
}

impl Counters {
    /// Whether `trace` was recorded with counters.
    pub fn are_in(trace: &Trace) -> bool {
        trace.files(folder::COUNTERS).next().is_some()
    }

    /// `None` for a trace that was recorded without counters.
    pub fn of(trace: &Trace) -> Option<Self> {
        Self::of_passes(std::slice::from_ref(trace))
    }

    /// Each trace ran the same kernels, with other counters.
    pub fn of_passes(traces: &[Trace]) -> Option<Self> {
        Self::with_samples(traces, |_, _, _| {})
    }

    /// Also gives `each` the samples of every source that watched a device of the program's, source
    /// by source, on the kernels' clock and with the device's name.
    pub fn with_samples(
        traces: &[Trace],
        mut each: impl FnMut(&Header, &str, &Samples),
    ) -> Option<Self> {
        let (mut all, mut work, mut gathered) = (Self::default(), Work::default(), Vec::new());
        for trace in traces {
            let streams = Streams::open(trace)?;
            work.read(trace);
            gathered.resize_with(work.kernels.len(), Gathered::default);
            streams.watching(&work).for_each(|stream| all.read(&stream, &mut gathered, &mut each));
            all.notes.extend(streams.notes(&work));
        }
        let kernels = gathered.into_iter().zip(work.kernels).filter(|it| it.0.is_watched);
        all.kernels = kernels.map(|(gathered, used)| gathered.finish(used)).collect();
        all.kernels.sort_by(|a, b| (b.total_ns, &a.name).cmp(&(a.total_ns, &b.name)));
        drop_repeats(&mut all.notes);
        Some(all)
    }

    fn read(
        &mut self,
        stream: &Stream,
        gathered: &mut [Gathered],
        mut each: impl FnMut(&Header, &str, &Samples),
    ) {
        let (header, name) = (&stream.reader.header, stream.device_name());
        let seen = stream.attribute(kernel_of, |samples| each(header, &name, samples));
        self.notes.extend(seen.notes);
        let Some(device) = seen.device else { return };
        self.devices.push(device);
        // The board's slow sensors say nothing of how well a kernel was measured.
        let leads = !header.source.reads_sensors();
        for kernel in stream.spans.iter().filter_map(kernel_of) {
            gathered[kernel].is_watched |= leads;
        }
        for (&kernel, tally) in &seen.tallies {
            let own = &mut gathered[kernel];
            if leads {
                own.coverage.add(&tally.coverage);
            }
            for (counter, &sum) in
                header.counters.iter().zip(tally.sums(header.source).unwrap_or(&[]))
            {
                own.is_watched = true;
                own.add(counter, sum);
            }
        }
    }
}
