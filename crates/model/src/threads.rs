//! Gives each call its place. Every walk of a process gives the same places, which is how a slice
//! finds its arguments later.

use crate::call::Call;
use borsh::{BorshDeserialize, BorshSerialize};
use rustc_hash::FxHashMap;

/// Where a slice is among its process's tracks.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    serde::Serialize,
    BorshSerialize,
    BorshDeserialize,
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Place {
    pub track: u32,
    pub index: u32,
}

/// A thread's calls at one depth. A callback's calls are one deeper than the call that they ran in.
#[derive(BorshSerialize, BorshDeserialize)]
pub struct CallTrack {
    pub tid: u32,
    pub depth: u32,
    pub calls: u32,
}

#[derive(Default, BorshSerialize, BorshDeserialize)]
struct Thread {
    tid: u32,
    /// The starts of the calls in progress; `None` for one that ended before those inside it.
    entered: Vec<Option<u64>>,
    /// By depth.
    tracks: Vec<Option<u32>>,
}

#[derive(Default, BorshSerialize, BorshDeserialize)]
pub struct Threads {
    threads: Vec<Thread>,
    positions: FxHashMap<u32, usize>,
    latest: usize,
    pub tracks: Vec<CallTrack>,
}

impl Threads {
    #[inline(always)]
    fn position(&mut self, tid: u32) -> usize {
        if self.threads.get(self.latest).is_none_or(|thread| thread.tid != tid) {
            self.latest = *self.positions.entry(tid).or_insert_with(|| {
                self.threads.push(Thread { tid, ..Thread::default() });
                self.threads.len() - 1
            });
        }
        self.latest
    }

    #[inline(always)]
    pub fn enter(&mut self, call: &Call) {
        let position = self.position(call.raw.tid);
        self.threads[position].entered.push(Some(call.raw.start_ns()));
    }

    #[inline(always)]
    pub fn leave(&mut self, call: &Call) -> Place {
        let position = self.position(call.raw.tid);
        let Thread { tid, entered, tracks } = &mut self.threads[position];
        let mut depth = 0;
        if entered[..] == [Some(call.raw.start_ns())] {
            entered.clear();
        } else if let Some(own) = entered.iter().rposition(|&ns| ns == Some(call.raw.start_ns())) {
            (depth, entered[own]) = (own, None);
            while entered.pop_if(|start_ns| start_ns.is_none()).is_some() {}
        }
        if tracks.len() <= depth {
            tracks.resize(depth + 1, None);
        }
        let track = *tracks[depth].get_or_insert_with(|| {
            self.tracks.push(CallTrack { tid: *tid, depth: depth as u32, calls: 0 });
            self.tracks.len() as u32 - 1
        });
        let count = &mut self.tracks[track as usize].calls;
        let index = std::mem::replace(count, count.saturating_add(1));
        Place { track, index }
    }
}
