//! The index of one process: its fitted clocks, its marker ranges, and checkpoints from which a
//! walk can go on. Everything in it can be made again from the log.

mod history;
mod store;

pub use history::History;
pub use store::{Section, Store};

use crate::Model;
use crate::call::Known;
use crate::stacks::Stacks;
use crate::walk::{DeviceClocks, Walk, World};
use borsh::{BorshDeserialize, BorshSerialize};
use clscope_trace::read::{Damage, Note, Position, Process};
use history::{ClosedRange, KeptNote};
use std::collections::BTreeSet;
use std::io;
use std::ops::Range;
use std::path::Path;

/// The fewest calls between checkpoints. Walking them takes about 10 ms.
const MIN_CALLS: u64 = 40_000;
/// How often the walk looks for a moment at which few commands are pending.
const LOOK_EVERY: u64 = 256;
/// About what a pending command takes in a checkpoint.
const COMMAND_BYTES: u64 = 100;

#[derive(BorshSerialize, BorshDeserialize)]
struct Checkpoint {
    now_ns: u64,
    state: Section,
    /// How many of the sections of definitions come before it.
    definitions: usize,
}

/// What is known of a process only once all of it has been read.
#[derive(Default, BorshSerialize, BorshDeserialize)]
pub struct Whole {
    pub damage: Damage,
    pub untraced_calls: BTreeSet<String>,
    /// The times of the first and the last record.
    pub first_ns: Option<u64>,
    pub last_ns: u64,
    pub calls: u64,
}

#[derive(Default, BorshSerialize, BorshDeserialize)]
struct Directory {
    clocks: DeviceClocks,
    checkpoints: Vec<Checkpoint>,
    definitions: Vec<Section>,
    ranges: Vec<Section>,
    whole: Whole,
}

pub struct Index {
    store: Store,
    directory: Directory,
}

impl Index {
    pub(crate) fn open(path: &Path, process: &Process) -> Option<Self> {
        Store::open(path, process.fingerprint?).map(|(store, directory)| Self { store, directory })
    }

    /// Reads all of the process. The checkpoints take at most about a byte for each call, however
    /// many objects are alive.
    pub(crate) fn build(
        process: &Process,
        model: Model,
        functions: &[Known],
        store: Store,
    ) -> Self {
        let (clocks, mut directory) = (DeviceClocks::of(process), Directory::default());
        let mut walk = Walk::new(process, model, functions, &clocks, Stacks::default());
        let (mut history, mut spacing) = (History::default(), MIN_CALLS);
        history.news.pause_at = Some(spacing);
        loop {
            walk.advance(u64::MAX, &mut history);
            let (news, is_at_end) = (&mut history.news, walk.cursor.is_at_end());
            let pending_bytes = COMMAND_BYTES * walk.world.pending.count() as u64;
            if !is_at_end && news.records < spacing + pending_bytes {
                news.pause_at = Some(news.records + LOOK_EVERY);
                continue;
            }
            let mut news = std::mem::take(news);
            if is_at_end {
                let open = history.ranges.take_open().into_iter();
                news.ranges.extend(open.map(|range| (range.name, range.start_ns, u64::MAX)));
            }
            directory
                .definitions
                .extend((!news.definitions.is_empty()).then(|| store.add(&news.definitions)));
            directory.ranges.extend((!news.ranges.is_empty()).then(|| store.add(&news.ranges)));
            if is_at_end {
                break;
            }
            let state = store.add(&(walk.cursor.position(), &walk.world, &history));
            let (now_ns, definitions) = (walk.world.now_ns, directory.definitions.len());
            directory.checkpoints.push(Checkpoint { now_ns, state, definitions });
            spacing = MIN_CALLS.max(state.bytes().saturating_sub(pending_bytes));
            history.news.pause_at = Some(spacing);
        }
        directory.whole = Whole {
            damage: walk.cursor.damage(),
            untraced_calls: walk.world.untraced_calls,
            first_ns: history.first_ns,
            last_ns: walk.world.now_ns,
            calls: history.threads.tracks.iter().map(|track| u64::from(track.calls)).sum(),
        };
        Self { store, directory: Directory { clocks, ..directory } }
    }

    pub(crate) fn finish(&self, fingerprint: u64) -> io::Result<()> {
        self.store.finish(&self.directory, fingerprint)
    }

    pub(crate) fn clocks(&self) -> &DeviceClocks {
        &self.directory.clocks
    }

    pub fn whole(&self) -> &Whole {
        &self.directory.whole
    }

    /// Gives `visit` each marker range. One that was never closed has no end.
    pub(crate) fn each_range(&self, mut visit: impl FnMut(&str, Range<u64>)) {
        let lists =
            self.directory.ranges.iter().filter_map(|&it| self.store.get::<Vec<ClosedRange>>(it));
        lists.flatten().for_each(|(name, start_ns, end_ns)| visit(&name, start_ns..end_ns));
    }

    /// Gives `visit` the notes that define modules and stacks, from the first `sections` sections.
    pub(crate) fn each_definition(&self, sections: usize, mut visit: impl FnMut(&Note)) {
        let lists = self.directory.definitions.iter().take(sections);
        let lists = lists.filter_map(|&it| self.store.get::<Vec<KeptNote>>(it));
        lists.flatten().for_each(|kept| visit(&kept.note()));
    }

    /// The time of the checkpoint that a walk to `ns` starts from, or 0.
    pub fn start_for(&self, ns: u64) -> u64 {
        self.before(ns).map_or(0, |checkpoint| checkpoint.now_ns)
    }

    fn before(&self, ns: u64) -> Option<&Checkpoint> {
        let all = &self.directory.checkpoints;
        all[..all.partition_point(|checkpoint| checkpoint.now_ns < ns)].last()
    }

    /// Moves a new walk to the last checkpoint before `ns`. `None` if there is none.
    pub(crate) fn resume<'p>(&self, mut walk: Walk<'p>, ns: u64) -> Option<(Walk<'p>, History)> {
        let checkpoint = self.before(ns)?;
        let (position, world, history): (Position, World, History) =
            self.store.get(checkpoint.state)?;
        let mut stacks = std::mem::replace(&mut walk.world, world).stacks;
        self.each_definition(checkpoint.definitions, |note| stacks.learn(note));
        walk.world.stacks = stacks;
        Some((Walk { cursor: walk.cursor.seek(position)?, ..walk }, history))
    }
}
