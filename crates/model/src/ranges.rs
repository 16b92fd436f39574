//! Pairs the notes that open and close marker ranges.

use crate::call::text;
use borsh::{BorshDeserialize, BorshSerialize};
use clscope_trace::NoteKind;
use clscope_trace::read::Note;
use std::collections::BTreeMap;

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct Range {
    /// Counts a process's ranges from 0.
    pub number: u64,
    pub name: String,
    /// The thread that opened it.
    pub tid: u32,
    /// It is on its thread's stack. Otherwise any thread may close it, and it spans all.
    pub stacked: bool,
    /// How many ranges of its stack enclose it.
    pub depth: usize,
    pub start_ns: u64,
}

pub enum Marker<'a> {
    Opened(&'a Range),
    /// It ends at the note's time, and may have been renamed.
    Closed(Range),
    Mark(String),
}

/// The open ranges of one process.
#[derive(Default, BorshSerialize, BorshDeserialize)]
pub struct Ranges {
    opened: u64,
    /// By thread and domain.
    stacks: BTreeMap<(u32, u64), Vec<Range>>,
    by_id: BTreeMap<u64, Range>,
}

impl Ranges {
    /// What `note` does, if it is a marker's.
    pub fn apply(&mut self, now_ns: u64, note: &Note) -> Option<Marker<'_>> {
        match (note.kind, note.words) {
            (NoteKind::Mark, _) => Some(Marker::Mark(text(note.bytes))),
            (NoteKind::RangeStart, &[id, domain, ..]) => {
                let (number, name, tid) = (self.opened, text(note.bytes), note.tid);
                self.opened += 1;
                let range =
                    Range { number, name, tid, stacked: id == 0, depth: 0, start_ns: now_ns };
                if id != 0 {
                    return Some(Marker::Opened(self.by_id.entry(id).or_insert(range)));
                }
                let stack = self.stacks.entry((tid, domain)).or_default();
                stack.push(Range { depth: stack.len(), ..range });
                stack.last().map(Marker::Opened)
            }
            (NoteKind::RangeEnd, &[0, domain, ..]) => {
                let mut range = self.stacks.get_mut(&(note.tid, domain))?.pop()?;
                if range.depth == 0 {
                    self.stacks.remove(&(note.tid, domain));
                }
                if !note.bytes.is_empty() {
                    range.name = text(note.bytes);
                }
                Some(Marker::Closed(range))
            }
            (NoteKind::RangeEnd, &[id, ..]) => self.by_id.remove(&id).map(Marker::Closed),
            _ => None,
        }
    }

    /// The ranges that what thread `tid` does now is in.
    pub fn around(&self, tid: u32) -> impl Iterator<Item = &Range> {
        self.stacks
            .range((tid, 0)..=(tid, u64::MAX))
            .flat_map(|(_, stack)| stack)
            .chain(self.by_id.values())
    }

    /// When the oldest open range began.
    pub fn earliest_ns(&self) -> Option<u64> {
        let outermost = self.stacks.values().filter_map(|stack| stack.first());
        outermost.chain(self.by_id.values().next()).map(|range| range.start_ns).min()
    }

    /// Gives `visit` the note that opened each open range, and its time, in their order.
    pub fn replay(&self, mut visit: impl FnMut(u64, &Note)) {
        let stacked = self
            .stacks
            .iter()
            .flat_map(|(key, stack)| stack.iter().map(|range| ([0, key.1], range)));
        let mut all: Vec<_> =
            stacked.chain(self.by_id.iter().map(|(&id, range)| ([id, 0], range))).collect();
        all.sort_by_key(|(_, range)| range.number);
        for (words, Range { name, tid, start_ns, .. }) in all {
            visit(
                *start_ns,
                &Note {
                    kind: NoteKind::RangeStart,
                    tid: *tid,
                    words: &words,
                    bytes: name.as_bytes(),
                },
            );
        }
    }

    /// Takes the ranges that the program never closed.
    pub fn take_open(&mut self) -> Vec<Range> {
        let Self { stacks, by_id, .. } = std::mem::take(self);
        stacks.into_values().flatten().chain(by_id.into_values()).collect()
    }
}
