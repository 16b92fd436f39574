//! The counters of single launches.

use super::streams::Streams;
use super::work::{Span, What, Work};
use clscope_model::Trace;
use clscope_trace::samples::Counter;
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Launches {
    pub counters: Vec<Counter>,
    /// What is missing, and what to do about it.
    pub notes: Vec<String>,
    values: FxHashMap<(u32, u64), Vec<Option<f64>>>,
}

impl Launches {
    pub fn of(trace: &Trace) -> Self {
        let (mut all, mut work) = (Self::default(), Work::default());
        let Some(streams) = Streams::open(trace) else { return all };
        work.read(trace);
        let key_of = |span: &Span| match span.what {
            What::Launch { pid, call_ns, .. } => Some((pid, call_ns, span.end_ns - span.start_ns)),
            _ => None,
        };
        for stream in streams.watching(&work) {
            let header = &stream.reader.header;
            let seen = stream.attribute(key_of, |_| {});
            all.notes.extend(seen.notes);
            let columns: Vec<_> = header.counters.iter().map(|it| all.column(it)).collect();
            for (&(pid, call_ns, ns), tally) in &seen.tallies {
                let Some(sums) = tally.sums(header.source) else { continue };
                let row = all.values.entry((pid, call_ns)).or_default();
                row.resize(all.counters.len(), None);
                for ((sum, counter), &column) in sums.iter().zip(&header.counters).zip(&columns) {
                    row[column] = sum.value(counter, ns as f64);
                }
            }
        }
        all.notes.extend(streams.notes(&work));
        super::drop_repeats(&mut all.notes);
        all.values.values_mut().for_each(|row| row.resize(all.counters.len(), None));
        all
    }

    fn column(&mut self, counter: &Counter) -> usize {
        self.counters.iter().position(|known| known.name == counter.name).unwrap_or_else(|| {
            self.counters.push(counter.clone());
            self.counters.len() - 1
        })
    }

    /// By counter, for the launch whose call began then, if it had samples to itself.
    pub fn get(&self, pid: u32, call_start_ns: u64) -> Option<&[Option<f64>]> {
        self.values.get(&(pid, call_start_ns)).map(Vec::as_slice)
    }
}
