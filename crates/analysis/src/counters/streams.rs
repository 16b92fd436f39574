//! A trace's files of samples, each with the work of the devices that it watched.

use super::align::Aligner;
use super::attribute::{Attribution, KernelSums};
use super::device::{DeviceCounters, Totals};
use super::work::{Span, Use, Work};
use clscope_model::Trace;
use clscope_trace::folder;
use clscope_trace::samples::{Counter, Header, Kind, Reader, Samples, Unit, name};
use rustc_hash::FxHashMap;
use std::hash::Hash;

pub struct Streams {
    readers: Vec<Reader>,
    has_unreadable: bool,
}

pub struct Stream<'a> {
    pub reader: &'a Reader,
    /// Never empty.
    uses: Vec<&'a Use>,
    pub spans: Vec<Span>,
}

/// What a stream says.
pub struct Seen<Key> {
    pub tallies: FxHashMap<Key, KernelSums>,
    /// `None` if it has no sample.
    pub device: Option<DeviceCounters>,
    pub notes: Vec<String>,
}

impl Streams {
    /// `None` for a trace that was recorded without counters.
    pub fn open(trace: &Trace) -> Option<Self> {
        let opened: Vec<_> = trace.files(folder::COUNTERS).map(Reader::open).collect();
        let has_unreadable = opened.iter().any(Option::is_none);
        (!opened.is_empty())
            .then(|| Self { readers: opened.into_iter().flatten().collect(), has_unreadable })
    }

    fn headers(&self) -> impl Iterator<Item = &Header> {
        self.readers.iter().map(|reader| &reader.header)
    }

    /// What is missing that no stream tells of.
    pub fn notes(&self, work: &Work) -> Vec<String> {
        let is_watched =
            |used: &Use| self.headers().any(|it| used.is_watched_by(it, self.headers()));
        let unwatched = work.uses.iter().filter(|used| !is_watched(used));
        let notes = unwatched.filter_map(|used| used.device.name.as_ref()).map(|name| {
            format!("there are no counters for {name}: clscope samples NVIDIA's GPUs and CPUs")
        });
        notes.chain(self.has_unreadable.then(|| "a file of counters is damaged".into())).collect()
    }

    /// Those that watched a device which the program used.
    pub fn watching<'a>(&'a self, work: &'a Work) -> impl Iterator<Item = Stream<'a>> {
        self.readers.iter().filter_map(|reader| {
            let uses =
                work.uses.iter().filter(|used| used.is_watched_by(&reader.header, self.headers()));
            let uses: Vec<_> = uses.collect();
            (!uses.is_empty()).then(|| Stream { reader, spans: Work::spans(&uses), uses })
        })
    }
}

impl Stream<'_> {
    pub fn device_name(&self) -> String {
        self.uses[0].device.name.clone().unwrap_or_else(|| "the device".into())
    }

    /// Adds the samples up by what `key_of` says of the spans, and gives them to `each` too.
    pub fn attribute<Key: Copy + Ord + Hash>(
        &self,
        key_of: fn(&Span) -> Option<Key>,
        mut each: impl FnMut(&Samples),
    ) -> Seen<Key> {
        let mut attribution = Attribution::new(&self.reader.header, &self.spans, key_of);
        let mut totals = Totals::new(&self.reader.header);
        let is_whole = self.visit(|samples| {
            attribution.add(samples);
            totals.add(samples);
            each(samples);
        });
        let notes =
            totals.notes(&self.device_name(), &self.reader.remarks, attribution.activity, is_whole);
        Seen {
            tallies: attribution.tallies,
            device: totals.summary(&self.device_name(), &self.reader.remarks),
            notes,
        }
    }

    /// Gives `each` the samples on the kernels' clock, and says whether none was damaged.
    fn visit(&self, mut each: impl FnMut(&Samples)) -> bool {
        let counters = &self.reader.header.counters;
        let busy = self.reader.header.position(name::BUSY);
        let mut aligner = busy.map(|busy| (Aligner::new(&self.spans), busy));
        // A sample of which the source lost a part can have a share of far more than all.
        let is_false = |(counter, &value): (&Counter, &f32)| {
            (counter.kind, counter.unit) == (Kind::Activity, Unit::Share) && value > 1.02
        };
        let mut moved = Samples::default();
        self.reader.visit(|samples| {
            let offset_ns = aligner.as_mut().map_or(0, |(it, busy)| it.offset_ns(samples, *busy));
            moved.clear();
            for (start_ns, end_ns, row) in samples.rows() {
                if let Some(moved_ns) = start_ns.checked_add_signed(offset_ns)
                    && !counters.iter().zip(row).any(is_false)
                {
                    moved.push(moved_ns, moved_ns + (end_ns - start_ns), row);
                }
            }
            each(&moved);
        })
    }
}
