//! A process's commands in the order of their calls, packed a page at a time.

use clscope_model::index::{Section, Store};
use clscope_model::threads::Place;
use clscope_trace::varint::{self, Input, zigzag};

/// Entries in every page but the last.
pub const PAGE: u32 = 4096;

#[derive(Clone, Copy, Default)]
pub struct Entry {
    pub label: u32,
    pub queue: u32,
    pub call: Place,
    pub call_ns: u64,
    /// The rest means something only for a command that is timed, failed or unfinished.
    pub is_drawn: bool,
    /// Its track counts among those of its queue.
    pub place: Place,
    pub start_ns: u64,
    pub end_ns: u64,
}

/// Each number is stored as its difference from the same number of the entry before.
const WORDS: usize = 10;

impl Entry {
    #[inline(always)]
    fn words(&self) -> [u64; WORDS] {
        let Self { label, queue, call, call_ns, is_drawn, place, start_ns, end_ns } = *self;
        let [label, queue, is_drawn] = [label, queue, is_drawn.into()].map(u64::from);
        [
            call.index.into(),
            call_ns,
            place.index.into(),
            start_ns,
            end_ns - start_ns,
            label,
            queue,
            is_drawn,
            call.track.into(),
            place.track.into(),
        ]
    }

    #[inline(always)]
    fn of_words(words: [u64; WORDS]) -> Self {
        let [call_index, call_ns, index, start_ns, ns, label, queue, is_drawn, call_track, track] =
            words;
        Self {
            label: label as u32,
            queue: queue as u32,
            call: Place { track: call_track as u32, index: call_index as u32 },
            call_ns,
            is_drawn: is_drawn != 0,
            place: Place { track: track as u32, index: index as u32 },
            start_ns,
            end_ns: start_ns.wrapping_add(ns),
        }
    }
}

/// The words from this one on seldom change, so one flag says whether they follow.
const FIRST_STEADY: usize = 5;

pub fn write_page(entries: &[Entry], store: &Store) -> Section {
    let (mut packed, mut previous) = (Vec::with_capacity(entries.len() * 12), [0; WORDS]);
    for words in entries.iter().map(Entry::words) {
        let is_steady = words[FIRST_STEADY..] == previous[FIRST_STEADY..];
        packed.push(is_steady.into());
        for position in 0..if is_steady { FIRST_STEADY } else { WORDS } {
            varint::push(&mut packed, zigzag(words[position].wrapping_sub(previous[position])));
        }
        previous = words;
    }
    store.add_bytes(&packed)
}

/// A page that cannot be read has no entries.
pub fn read_page(section: Section, store: &Store) -> Vec<Entry> {
    let (packed, mut words) = (store.bytes(section).unwrap_or_default(), [0; WORDS]);
    let (mut input, mut entries) = (Input(&packed), Vec::with_capacity(PAGE as usize));
    while let Some(is_steady) = input.number() {
        for word in &mut words[..if is_steady == 1 { FIRST_STEADY } else { WORDS }] {
            input.delta(word);
        }
        entries.push(Entry::of_words(words));
    }
    entries
}

/// The pages that are still being changed. Each is written when its last entry is done.
pub struct OpenPages<'a> {
    store: &'a Store,
    /// By page: its entries and how many of them are not done, until it is written.
    open: Vec<(Vec<Entry>, u32)>,
    written: Vec<Section>,
}

impl<'a> OpenPages<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self { store, open: Vec::new(), written: Vec::new() }
    }

    /// Adds a page that is written after `waiting` calls of [`Self::done`].
    pub fn add(&mut self, entries: Vec<Entry>, waiting: u32) {
        self.open.push((entries, waiting + 1));
        self.written.push(Section::default());
        self.done((self.open.len() as u32 - 1) * PAGE);
    }

    /// The entries of the page that holds `position`.
    #[inline]
    pub fn page(&mut self, position: u32) -> &mut Vec<Entry> {
        &mut self.open[(position / PAGE) as usize].0
    }

    #[inline]
    pub fn entry(&mut self, position: u32) -> &mut Entry {
        &mut self.page(position)[(position % PAGE) as usize]
    }

    #[inline]
    pub fn done(&mut self, position: u32) {
        let page = (position / PAGE) as usize;
        let (entries, waiting) = &mut self.open[page];
        *waiting -= 1;
        if *waiting == 0 {
            self.written[page] = write_page(&std::mem::take(entries), self.store);
        }
    }

    pub fn finish(mut self) -> Vec<Section> {
        for (page, (entries, _)) in self.open.iter().enumerate().filter(|(_, open)| open.1 > 0) {
            self.written[page] = write_page(entries, self.store);
        }
        self.written
    }
}
