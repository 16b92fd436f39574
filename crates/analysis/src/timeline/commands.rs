//! A process's commands once they are laid out, and the arrows that join them to their calls and to
//! each other.

use super::entries::{Entry, PAGE, read_page};
use super::track::BLOCK;
use borsh::{BorshDeserialize, BorshSerialize};
use clscope_model::index::{Section, Store};
use clscope_model::threads::Place;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::ops::Range;

/// How many pages are kept while a block's arrows are followed.
const MAX_CACHED_PAGES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Relation {
    EnqueuedBy,
    Enqueues,
    WaitsFor,
    AwaitedBy,
}

/// One end's view of an arrow.
pub struct Link {
    pub relation: Relation,
    /// The position in the block of the slice at this end.
    pub own: u32,
    pub other: Place,
    /// Where the arrow meets the other slice.
    pub other_ns: u64,
}

#[derive(BorshSerialize, BorshDeserialize)]
pub struct Commands {
    /// The entries, in the order of their calls.
    pub(super) pages: Vec<Section>,
    /// By queue: its first track, and how many of its commands have no times.
    pub(super) first_tracks: BTreeMap<u32, u32>,
    pub(super) untimed: FxHashMap<u32, u64>,
    /// By track and block, the entries among which are those that touch it.
    pub(super) touching: Vec<Vec<Range<u32>>>,
    /// Pairs of entries, in order: who waits and for whom, and the reverse.
    pub(super) waits: Vec<(u32, u32)>,
    pub(super) awaited: Vec<(u32, u32)>,
}

fn partners(pairs: &[(u32, u32)], position: u32) -> impl Iterator<Item = u32> {
    let own = pairs[pairs.partition_point(|pair| pair.0 < position)..].iter();
    own.take_while(move |pair| pair.0 == position).map(|pair| pair.1)
}

impl Commands {
    /// A page, with each entry's track counted among all of the process's.
    pub(super) fn page(&self, page: usize, store: &Store) -> Vec<Entry> {
        let mut entries =
            self.pages.get(page).map(|&section| read_page(section, store)).unwrap_or_default();
        for same in entries.chunk_by_mut(|a, b| a.queue == b.queue) {
            let first = self.first_tracks.get(&same[0].queue).copied().unwrap_or(0);
            same.iter_mut().for_each(|entry| entry.place.track += first);
        }
        entries
    }

    /// The arrows that touch a block, in order.
    pub(super) fn links(&self, track: u32, block: u32, store: &Store) -> Vec<Link> {
        let span = self.touching.get(track as usize).and_then(|spans| spans.get(block as usize));
        let here = |place: Place| place.track == track && place.index / BLOCK == block;
        let (mut links, mut cached) = (Vec::new(), FxHashMap::default());
        let mut drawn = |position: u32| {
            let page = (position / PAGE) as usize;
            if cached.len() >= MAX_CACHED_PAGES && !cached.contains_key(&page) {
                cached.clear();
            }
            let entries = cached.entry(page).or_insert_with(|| self.page(page, store));
            entries.get((position % PAGE) as usize).copied().filter(|entry| entry.is_drawn)
        };
        for position in span.cloned().unwrap_or_default() {
            let Some(entry) = drawn(position) else { continue };
            let mut link = |relation, own: Place, other, other_ns| {
                links.push(Link { relation, own: own.index % BLOCK, other, other_ns })
            };
            if here(entry.call) {
                link(Relation::Enqueues, entry.call, entry.place, entry.start_ns);
            }
            if here(entry.place) {
                link(Relation::EnqueuedBy, entry.place, entry.call, entry.call_ns);
                for earlier in partners(&self.waits, position).filter_map(&mut drawn) {
                    link(Relation::WaitsFor, entry.place, earlier.place, earlier.end_ns);
                }
                for later in partners(&self.awaited, position).filter_map(&mut drawn) {
                    link(Relation::AwaitedBy, entry.place, later.place, later.start_ns);
                }
            }
        }
        links.sort_by_key(|link| (link.relation, link.own));
        links
    }
}
