//! One row of the timeline, cut into blocks that can be drawn before they are read.
//!
//! A block carries a sketch and totals, which are enough for a view in which it is narrow. Only the
//! dozen or so blocks that are wide in a view are read whole, so a frame's work does not grow with
//! the trace.

use crate::Subtracks;
use borsh::{BorshDeserialize, BorshSerialize};
use clscope_model::index::{Section, Store};
use clscope_model::threads::Place;
use clscope_trace::varint;
use serde::Serialize;

/// Slices in every block of a track but the last.
pub const BLOCK: u32 = 4096;
const BINS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slice {
    pub start_ns: u64,
    pub end_ns: u64,
    /// A label's number; in the memory track, the bytes in use.
    pub value: u64,
}

impl Slice {
    /// The part of it that is in `span`.
    pub(super) fn within(self, span: &std::ops::Range<u64>) -> Option<Self> {
        let (start_ns, end_ns) = (self.start_ns.max(span.start), self.end_ns.min(span.end));
        (start_ns <= end_ns).then_some(Self { start_ns, end_ns, ..self })
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, BorshSerialize, BorshDeserialize,
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case", tag = "kind")]
pub enum Role {
    /// A thread's calls. A callback's calls are one subtrack below the call that they ran in.
    Calls {
        tid: u32,
        subtrack: u32,
    },
    Ranges {
        tid: u32,
        subtrack: u32,
    },
    /// The functions that a thread was sampled in, outside OpenCL.
    Samples {
        tid: u32,
    },
    /// The commands of a queue, by its position in the catalog. Overlapping ones take more subtracks.
    Commands {
        queue: u32,
        subtrack: u32,
    },
    Memory,
}

#[derive(Debug, Serialize, BorshSerialize, BorshDeserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Block {
    pub start_ns: u64,
    pub end_ns: u64,
    pub count: u32,
    /// For equal bins of time: how much of each is covered, from 1 to 255, or 0 for none of it.
    cover: Vec<u8>,
    /// For the same bins: the label that leads each, or the most bytes.
    values: Vec<u64>,
    /// Label, count, total, shortest and longest.
    totals: Vec<[u64; 5]>,
    /// Each slice's distance from the previous start, duration and value, as LEB128.
    #[serde(skip)]
    packed: Section,
}

impl Block {
    fn of(slices: &[Slice], role: Role, store: &Store) -> Self {
        let start_ns = slices[0].start_ns;
        let end_ns = slices.iter().fold(start_ns, |end_ns, slice| end_ns.max(slice.end_ns));
        let (mut packed, mut previous_ns) = (Vec::with_capacity(slices.len() * 6), start_ns);
        for slice in slices {
            for number in [slice.start_ns - previous_ns, slice.end_ns - slice.start_ns, slice.value]
            {
                varint::push(&mut packed, number);
            }
            previous_ns = slice.start_ns;
        }
        let is_level = role == Role::Memory;
        let (cover, values) = sketch(slices, start_ns, end_ns, is_level);
        let totals = if is_level { Vec::new() } else { totals(slices) };
        let count = slices.len() as u32;
        Self { start_ns, end_ns, count, cover, values, totals, packed: store.add_bytes(&packed) }
    }

    pub(super) fn slices(&self, store: &Store) -> Option<Vec<Slice>> {
        let (packed, mut start_ns) = (store.bytes(self.packed)?, self.start_ns);
        let mut input = varint::Input(&packed);
        let next = |_| {
            start_ns += input.number()?;
            Some(Slice { start_ns, end_ns: start_ns + input.number()?, value: input.number()? })
        };
        (0..self.count).map(next).collect()
    }
}

fn sketch(slices: &[Slice], start_ns: u64, end_ns: u64, is_level: bool) -> (Vec<u8>, Vec<u64>) {
    #[derive(Clone, Copy, Default)]
    struct Bin {
        covered: u64,
        leader: Option<u64>,
        lead: u64,
    }
    let mut bins = [Bin::default(); BINS];
    let edges: [u64; BINS + 1] = std::array::from_fn(|index| {
        start_ns + (u128::from(end_ns - start_ns) * index as u128 / BINS as u128) as u64
    });
    let mut first = 0;
    for slice in slices {
        while first + 1 < BINS && edges[first + 1] <= slice.start_ns {
            first += 1;
        }
        for (index, bin) in bins.iter_mut().enumerate().skip(first) {
            let part = slice.end_ns.min(edges[index + 1]) - slice.start_ns.max(edges[index]);
            bin.covered = bin.covered.saturating_add(part);
            // A weighted majority vote: a label with over half of the bin's time always wins.
            match bin.leader {
                _ if is_level => bin.leader = bin.leader.max(Some(slice.value)),
                Some(leader) if leader == slice.value => bin.lead = bin.lead.saturating_add(part),
                Some(_) if bin.lead >= part => bin.lead -= part,
                _ => (bin.leader, bin.lead) = (Some(slice.value), part - bin.lead),
            }
            if slice.end_ns <= edges[index + 1] {
                break;
            }
        }
    }
    let shown = |(bin, edges): (&Bin, &[u64])| {
        let share = bin.covered as f64 / (edges[1] - edges[0]).max(1) as f64;
        bin.leader.map_or((0, 0), |leader| (((share * 255.0).round() as u8).max(1), leader))
    };
    bins.iter().zip(edges.windows(2)).map(shown).unzip()
}

fn totals(slices: &[Slice]) -> Vec<[u64; 5]> {
    let mut totals = rustc_hash::FxHashMap::default();
    for run in slices.chunk_by(|a, b| a.value == b.value) {
        let [_, count, total, shortest, longest] =
            totals.entry(run[0].value).or_insert([run[0].value, 0, 0, u64::MAX, 0]);
        for ns in run.iter().map(|slice| slice.end_ns - slice.start_ns) {
            (*count, *total) = (*count + 1, total.saturating_add(ns));
            (*shortest, *longest) = (ns.min(*shortest), ns.max(*longest));
        }
    }
    let mut totals: Vec<_> = totals.into_values().collect();
    totals.sort_unstable();
    totals
}

#[derive(Debug, Serialize, BorshSerialize, BorshDeserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Track {
    #[serde(flatten)]
    pub role: Role,
    pub blocks: Vec<Block>,
    #[serde(skip)]
    #[borsh(skip)]
    open: Vec<Slice>,
    #[serde(skip)]
    latest_start_ns: u64,
}

impl Track {
    pub fn new(role: Role) -> Self {
        Self { role, blocks: Vec::new(), open: Vec::new(), latest_start_ns: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty() && self.open.is_empty()
    }

    /// Slices come in the order of their starts, except in a damaged trace. Returns the index.
    #[inline]
    pub fn push(&mut self, slice: Slice, store: &Store) -> u32 {
        if self.open.len() == BLOCK as usize {
            self.blocks.push(Block::of(&self.open, self.role, store));
            self.open.clear();
        }
        let start_ns = slice.start_ns.max(self.latest_start_ns);
        self.latest_start_ns = start_ns;
        self.open.push(Slice { start_ns, end_ns: slice.end_ns.max(start_ns), ..slice });
        (self.blocks.len() * BLOCK as usize + self.open.len() - 1) as u32
    }

    /// Gives other labels to some slices of one block, after [`Self::close`].
    pub fn relabel(&mut self, changes: &[(Place, u32)], store: &Store) {
        let block = &mut self.blocks[(changes[0].0.index / BLOCK) as usize];
        let Some(mut slices) = block.slices(store) else { return };
        for &(place, label) in changes {
            slices[(place.index % BLOCK) as usize].value = label.into();
        }
        *block = Block::of(&slices, self.role, store);
    }

    pub fn close(&mut self, store: &Store) {
        let open = std::mem::take(&mut self.open);
        self.blocks.extend((!open.is_empty()).then(|| Block::of(&open, self.role, store)));
    }
}

/// Spreads slices that may overlap over as few tracks as will hold them.
#[derive(Default)]
pub struct Stacker {
    subtracks: Subtracks,
    /// By subtrack.
    tracks: Vec<u32>,
}

impl Stacker {
    /// Past this, slices share a subtrack although they overlap.
    const MOST: usize = 32;

    /// Slices come in the order of their starts.
    pub fn push(
        &mut self,
        tracks: &mut Vec<Track>,
        role: impl FnOnce(u32) -> Role,
        slice: Slice,
        store: &Store,
    ) -> Place {
        let subtrack = self.subtracks.take(slice.start_ns, slice.end_ns).min(Self::MOST - 1);
        if subtrack == self.tracks.len() {
            self.tracks.push(tracks.len() as u32);
            tracks.push(Track::new(role(subtrack as u32)));
        }
        let track = self.tracks[subtrack];
        Place { track, index: tracks[track as usize].push(slice, store) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    fn slices(steps: &[(u64, u64, u64)]) -> Vec<Slice> {
        let slice = |start_ns: &mut u64, &(gap, ns, value): &(u64, u64, u64)| {
            *start_ns += gap;
            Some(Slice { start_ns: *start_ns, end_ns: *start_ns + ns, value })
        };
        steps.iter().scan(0, slice).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(5), ..Default::default() })]

        #[test]
        fn blocks_give_back_their_slices_and_true_totals(
            steps in prop::collection::vec((0..1u64 << 40, 0..1u64 << 20, 0..5u64), 1..10_000)
        ) {
            let (slices, mut track) = (slices(&steps), Track::new(Role::Calls { tid: 1, subtrack: 0 }));
            let store = &Store::in_memory();
            for (index, &slice) in slices.iter().enumerate() {
                prop_assert_eq!(track.push(slice, store) as usize, index);
            }
            track.close(store);
            prop_assert_eq!(track.blocks.iter().flat_map(|block| block.slices(store).unwrap()).collect::<Vec<_>>(), slices);
            let totals = track.blocks.iter().flat_map(|block| &block.totals);
            let own = steps.iter().filter(|step| step.2 == 3).map(|step| step.1);
            prop_assert_eq!(totals.filter(|row| row[0] == 3).map(|row| row[2]).sum::<u64>(), own.sum::<u64>());
        }

        #[test]
        fn slices_of_one_subtrack_never_overlap(
            steps in prop::collection::vec((10..100u64, 0..300u64, Just(0)), 1..300)
        ) {
            let (mut tracks, mut subtracks) = (Vec::new(), Stacker::default());
            for slice in slices(&steps) {
                subtracks.push(&mut tracks, |subtrack| Role::Commands { queue: 0, subtrack }, slice, &Store::in_memory());
            }
            for track in &tracks {
                prop_assert!(track.open.windows(2).all(|pair| pair[0].end_ns <= pair[1].start_ns));
            }
            prop_assert_eq!(tracks.iter().map(|track| track.open.len()).sum::<usize>(), steps.len());
        }
    }

    #[test]
    fn a_sketch_shows_gaps_brief_slices_and_the_label_that_leads() {
        let steps = [(0, 20, 1), (20, 60, 2), (60, 20, 1), (1_000, 0, 3), (5_270, 50, 4)];
        let (cover, values) = sketch(&slices(&steps), 0, 6_400, false);
        assert_eq!([cover[0], cover[5], cover[10], cover[63]], [255, 0, 1, 128]);
        assert_eq!([values[0], values[10], values[63]], [2, 3, 4]);
    }
}
