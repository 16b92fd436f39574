//! What the part of a process that a reader skips means for the rest, beyond the world.

use crate::call::Call;
use crate::command::Command;
use crate::kernel_arguments::KernelArguments;
use crate::ranges::{Marker, Ranges};
use crate::threads::Threads;
use crate::walk::{Observer, World};
use borsh::{BorshDeserialize, BorshSerialize};
use clscope_trace::NoteKind;
use clscope_trace::read::Note;
use std::collections::BTreeMap;

#[derive(BorshSerialize, BorshDeserialize)]
pub struct KeptNote {
    kind: NoteKind,
    tid: u32,
    words: Vec<u64>,
    bytes: Vec<u8>,
}

impl KeptNote {
    pub fn of(note: &Note) -> Self {
        Self { kind: note.kind, tid: note.tid, words: note.words.into(), bytes: note.bytes.into() }
    }

    pub fn note(&self) -> Note<'_> {
        Note { kind: self.kind, tid: self.tid, words: &self.words, bytes: &self.bytes }
    }
}

/// A marker range by its name, with its start and end.
pub type ClosedRange = (String, u64, u64);

#[derive(Default, BorshSerialize, BorshDeserialize)]
pub struct History {
    pub threads: Threads,
    pub kernel_arguments: KernelArguments,
    pub(super) ranges: Ranges,
    /// By kind, thread and text, the notes that still hold.
    notes: BTreeMap<(u8, u32, Vec<u8>), KeptNote>,
    /// The time of the first call or note.
    pub(super) first_ns: Option<u64>,
    #[borsh(skip)]
    pub(super) news: News,
}

/// What has gone by since the last checkpoint. It is collected only while an index is made.
#[derive(Default)]
pub(super) struct News {
    pub records: u64,
    /// The walk pauses after this many records.
    pub pause_at: Option<u64>,
    pub definitions: Vec<KeptNote>,
    pub ranges: Vec<ClosedRange>,
}

impl History {
    /// Tells `observer` the notes that still hold.
    pub(crate) fn replay(&self, world: &mut World, observer: &mut dyn Observer) {
        self.notes.values().for_each(|kept| observer.note(world, &kept.note()));
        let now_ns = world.now_ns;
        self.ranges.replay(|start_ns, note| {
            world.now_ns = start_ns;
            observer.note(world, note);
        });
        world.now_ns = now_ns;
    }
}

impl Observer for History {
    #[inline(always)]
    fn enter(&mut self, world: &World, call: &Call) {
        self.first_ns.get_or_insert(world.now_ns);
        self.threads.enter(call);
    }

    #[inline(always)]
    fn leave(&mut self, _: &World, call: &Call, _: Option<&Command>) {
        self.news.records += 1;
        self.threads.leave(call);
        self.kernel_arguments.apply(call);
    }

    fn note(&mut self, world: &World, note: &Note) {
        self.news.records += 1;
        self.first_ns.get_or_insert(world.now_ns);
        let key = match note.kind {
            NoteKind::Thread => Some((note.tid, &[][..])).filter(|_| note.tid != 0),
            NoteKind::Recording => Some((0, &[][..])),
            NoteKind::Untraced | NoteKind::Matched => Some((0, note.bytes)),
            _ => None,
        };
        self.notes.extend(
            key.map(|(tid, text)| ((note.kind as u8, tid, text.into()), KeptNote::of(note))),
        );
        if let Some(Marker::Closed(range)) = self.ranges.apply(world.now_ns, note)
            && self.news.pause_at.is_some()
        {
            self.news.ranges.push((range.name, range.start_ns, world.now_ns));
        }
    }

    fn definition(&mut self, note: &Note) {
        self.news.definitions.extend(self.news.pause_at.map(|_| KeptNote::of(note)));
    }

    #[inline(always)]
    fn is_satisfied(&self) -> bool {
        self.news.pause_at.is_some_and(|at| self.news.records >= at)
    }
}
