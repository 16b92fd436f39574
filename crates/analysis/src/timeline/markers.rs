//! Marker ranges and marks, each under its thread and below the ranges that enclose it.

use super::labels::{Kind, Label, Labels, Trouble};
use super::track::{Role, Slice, Stacker, Track};
use clscope_model::index::Store;
use clscope_model::ranges::{Marker, Range, Ranges};
use clscope_trace::read::Note;
use std::cmp::Reverse;
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Markers {
    open: Ranges,
    /// By thread; 0 has the ranges that any thread may close.
    slices: BTreeMap<u32, Vec<Slice>>,
}

impl Markers {
    pub fn note(&mut self, labels: &Labels, now_ns: u64, note: &Note) {
        match self.open.apply(now_ns, note) {
            Some(Marker::Closed(range)) => self.close(labels, range, now_ns, None),
            Some(Marker::Mark(name)) => {
                let value = labels.of(&name, Kind::Mark).into();
                let slice = Slice { start_ns: now_ns, end_ns: now_ns, value };
                self.slices.entry(note.tid).or_default().push(slice);
            }
            Some(Marker::Opened(_)) | None => {}
        }
    }

    fn close(&mut self, labels: &Labels, range: Range, end_ns: u64, trouble: Option<Trouble>) {
        let mut label = Label::new(&range.name, Kind::Range);
        label.trouble = trouble;
        let value = labels.number(label).into();
        let slices = self.slices.entry(if range.stacked { range.tid } else { 0 }).or_default();
        slices.push(Slice { start_ns: range.start_ns, end_ns, value });
    }

    /// Ranges that are still open last until `end_ns`.
    pub fn lay_out(
        mut self,
        labels: &Labels,
        shown: &std::ops::Range<u64>,
        end_ns: u64,
        tracks: &mut Vec<Track>,
        store: &Store,
    ) {
        self.open
            .take_open()
            .into_iter()
            .for_each(|range| self.close(labels, range, end_ns, Some(Trouble::Unfinished)));
        for (tid, mut slices) in self.slices {
            slices.sort_by_key(|slice| (slice.start_ns, Reverse(slice.end_ns)));
            let mut subtracks = Stacker::default();
            for slice in slices.into_iter().filter_map(|slice| slice.within(shown)) {
                subtracks.push(tracks, |subtrack| Role::Ranges { tid, subtrack }, slice, store);
            }
        }
    }
}
