//! One row of the timeline, cut into blocks that can be drawn before they are read.
//!
//! A block carries a sketch and totals, which are enough for a view in which it is narrow. Only the
//! dozen or so blocks that are wide in a view are read whole, so a frame's work does not grow with
//! the trace.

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

/// Where a slice is among its process's tracks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Place {
    pub track: u32,
    pub index: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case", tag = "kind")]
pub enum Role {
    /// A thread's calls. A callback's calls are one lane below the call that they ran in.
    Calls {
        tid: u32,
        lane: u32,
    },
    Ranges {
        tid: u32,
        lane: u32,
    },
    /// The commands of a queue, by its position in the catalog. Overlapping ones take more lanes.
    Commands {
        queue: u32,
        lane: u32,
    },
    Memory,
}

#[derive(Debug, Serialize)]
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
    packed: Box<[u8]>,
}

impl Block {
    fn of(slices: &[Slice], role: Role) -> Self {
        let start_ns = slices[0].start_ns;
        let end_ns = slices.iter().fold(start_ns, |end_ns, slice| end_ns.max(slice.end_ns));
        let (mut packed, mut previous_ns) = (Vec::with_capacity(slices.len() * 6), start_ns);
        for slice in slices {
            for mut number in
                [slice.start_ns - previous_ns, slice.end_ns - slice.start_ns, slice.value]
            {
                while number >= 0x80 {
                    packed.push(number as u8 | 0x80);
                    number >>= 7;
                }
                packed.push(number as u8);
            }
            previous_ns = slice.start_ns;
        }
        let is_level = role == Role::Memory;
        let (cover, values) = sketch(slices, start_ns, end_ns, is_level);
        let totals = if is_level { Vec::new() } else { totals(slices) };
        let count = slices.len() as u32;
        Self { start_ns, end_ns, count, cover, values, totals, packed: packed.into() }
    }

    pub fn slices(&self) -> impl Iterator<Item = Slice> {
        let mut numbers = self.packed.split_inclusive(|&byte| byte < 0x80).map(|bytes| {
            bytes.iter().rfold(0, |number, &byte| number << 7 | u64::from(byte & 0x7f))
        });
        let mut start_ns = self.start_ns;
        std::iter::from_fn(move || {
            start_ns += numbers.next()?;
            Some(Slice { start_ns, end_ns: start_ns + numbers.next()?, value: numbers.next()? })
        })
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

#[derive(Debug, Serialize)]
pub struct Track {
    #[serde(flatten)]
    pub role: Role,
    pub blocks: Vec<Block>,
    #[serde(skip)]
    open: Vec<Slice>,
    #[serde(skip)]
    latest_start_ns: u64,
}

impl Track {
    pub fn new(role: Role) -> Self {
        Self { role, blocks: Vec::new(), open: Vec::new(), latest_start_ns: 0 }
    }

    /// Slices come in the order of their starts, except in a damaged trace. Returns the index.
    #[inline]
    pub fn push(&mut self, slice: Slice) -> u32 {
        if self.open.len() == BLOCK as usize {
            self.blocks.push(Block::of(&self.open, self.role));
            self.open.clear();
        }
        let start_ns = slice.start_ns.max(self.latest_start_ns);
        self.latest_start_ns = start_ns;
        self.open.push(Slice { start_ns, end_ns: slice.end_ns.max(start_ns), ..slice });
        (self.blocks.len() * BLOCK as usize + self.open.len() - 1) as u32
    }

    pub fn close(&mut self) {
        let open = std::mem::take(&mut self.open);
        self.blocks.extend((!open.is_empty()).then(|| Block::of(&open, self.role)));
    }
}

/// Spreads slices that may overlap over as few tracks as will hold them.
#[derive(Default)]
pub struct Lanes {
    lanes: crate::Lanes,
    /// By lane.
    tracks: Vec<u32>,
}

impl Lanes {
    /// Past this, slices share a lane although they overlap.
    const MOST: usize = 32;

    /// Slices come in the order of their starts.
    pub fn push(
        &mut self,
        tracks: &mut Vec<Track>,
        role: impl FnOnce(u32) -> Role,
        slice: Slice,
    ) -> Place {
        let lane = self.lanes.take(slice.start_ns, slice.end_ns).min(Self::MOST - 1);
        if lane == self.tracks.len() {
            self.tracks.push(tracks.len() as u32);
            tracks.push(Track::new(role(lane as u32)));
        }
        let track = self.tracks[lane];
        Place { track, index: tracks[track as usize].push(slice) }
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
            let (slices, mut track) = (slices(&steps), Track::new(Role::Calls { tid: 1, lane: 0 }));
            for (index, &slice) in slices.iter().enumerate() {
                prop_assert_eq!(track.push(slice) as usize, index);
            }
            track.close();
            prop_assert_eq!(track.blocks.iter().flat_map(Block::slices).collect::<Vec<_>>(), slices);
            let totals = track.blocks.iter().flat_map(|block| &block.totals);
            let own = steps.iter().filter(|step| step.2 == 3).map(|step| step.1);
            prop_assert_eq!(totals.filter(|row| row[0] == 3).map(|row| row[2]).sum::<u64>(), own.sum::<u64>());
        }

        #[test]
        fn slices_of_one_lane_never_overlap(
            steps in prop::collection::vec((10..100u64, 0..300u64, Just(0)), 1..300)
        ) {
            let (mut tracks, mut lanes) = (Vec::new(), Lanes::default());
            for slice in slices(&steps) {
                lanes.push(&mut tracks, |lane| Role::Commands { queue: 0, lane }, slice);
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
