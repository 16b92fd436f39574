//! A trace's files of samples, each with the work of the devices that it watched.

use super::align::Aligner;
use super::work::{Span, Use, Work};
use crate::Trace;
use clscope_trace::folder;
use clscope_trace::samples::{Counter, Kind, Reader, Samples, Unit, name};

pub struct Streams {
    pub readers: Vec<Reader>,
    pub has_unreadable: bool,
}

pub struct Stream<'a> {
    pub reader: &'a Reader,
    /// Never empty.
    pub uses: Vec<&'a Use>,
    pub spans: Vec<Span>,
}

impl Streams {
    /// `None` for a trace that was recorded without counters.
    pub fn open(trace: &Trace) -> Option<Self> {
        let opened: Vec<_> = trace.files(folder::COUNTERS).map(Reader::open).collect();
        let has_unreadable = opened.iter().any(Option::is_none);
        (!opened.is_empty())
            .then(|| Self { readers: opened.into_iter().flatten().collect(), has_unreadable })
    }

    /// Those that watched a device which the program used.
    pub fn watching<'a>(&'a self, work: &'a Work) -> impl Iterator<Item = Stream<'a>> {
        self.readers.iter().filter_map(|reader| {
            let all = || self.readers.iter().map(|reader| &reader.header);
            let uses = work.uses.iter().filter(|used| used.is_watched_by(&reader.header, all()));
            let uses: Vec<_> = uses.collect();
            (!uses.is_empty()).then(|| Stream { reader, spans: Work::spans(&uses), uses })
        })
    }
}

impl Stream<'_> {
    pub fn device_name(&self) -> String {
        self.uses[0].device.name.clone().unwrap_or_else(|| "the device".into())
    }

    /// Gives `each` the samples on the kernels' clock, and says whether none was damaged.
    pub fn visit(&self, mut each: impl FnMut(&Samples)) -> bool {
        let counters = &self.reader.header.counters;
        let busy = counters.iter().position(|counter| counter.name == name::BUSY);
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
