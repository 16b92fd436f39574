//! Walks the chunks of one lane, a record's head at a time.

use super::decode::Pending;
use super::log::Unpacker;
use super::process::{Chunks, Process, Source};
use crate::pool_layout::CHUNK_CAPACITY;
use crate::varint::Input;
use borsh::{BorshDeserialize, BorshSerialize};

/// What all lanes of a reading share.
pub struct Supply<'p> {
    pub process: &'p Process,
    pub unpacker: Unpacker,
    pub lost_chunks: u64,
}

/// The thread that has a lane, and its calls in progress.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct Caller {
    pub id: u32,
    pub tid: u32,
    /// The calls in progress are `stack[..depth]`, outermost first.
    pub stack: Vec<Pending>,
    pub depth: usize,
    /// How many of the calls in progress can still return.
    pub intact_depth: usize,
    pub next_in_scope: bool,
}

pub struct LaneReader<'p> {
    pub caller: Caller,
    /// The head of the next record, whose body starts at `position`.
    pub tag: u64,
    pub tick: u64,
    pub position: usize,
    pub chunk: Vec<u8>,
    pub state: Vec<u64>,
    /// False once the lane has ended.
    pub has_head: bool,
    chunks: &'p Chunks,
    next_sequence: u64,
}

/// Where a lane's reader is.
#[derive(BorshSerialize, BorshDeserialize)]
pub struct LanePosition {
    caller: Caller,
    /// `None` once the lane has ended.
    head: Option<Head>,
}

#[derive(BorshSerialize, BorshDeserialize)]
struct Head {
    sequence: u32,
    tag: u64,
    tick: u64,
    position: usize,
    /// The words of the state that are not 0, each with its index.
    state: Vec<(u32, u64)>,
}

impl<'p> LaneReader<'p> {
    pub fn lane_position(&self) -> LanePosition {
        let Self { tag, tick, position, .. } = *self;
        let head = || {
            let state = (0..).zip(self.state.iter().copied()).filter(|word| word.1 != 0).collect();
            Head { sequence: (self.next_sequence - 1) as u32, tag, tick, position, state }
        };
        LanePosition { caller: self.caller.clone(), head: self.has_head.then(head) }
    }

    /// `None` if the lane is not as it was when `to` was taken.
    pub fn seek(&mut self, to: LanePosition, supply: &mut Supply) -> Option<()> {
        (self.caller, self.has_head) = (to.caller, to.head.is_some());
        let Some(Head { sequence, tag, tick, position, state }) = to.head else { return Some(()) };
        self.next_sequence = sequence.into();
        (self.position, self.chunk) = (0, Vec::new());
        (self.next_chunk(supply) && position <= self.chunk.len()).then_some(())?;
        (self.tag, self.tick, self.position) = (tag, tick, position);
        state
            .into_iter()
            .try_for_each(|(index, word)| self.state.get_mut(index as usize).map(|it| *it = word))
    }

    pub fn new(id: u32, chunks: &'p Chunks, state_len: usize) -> Self {
        Self {
            caller: Caller {
                id,
                tid: 0,
                stack: Vec::new(),
                depth: 0,
                intact_depth: 0,
                next_in_scope: true,
            },
            tag: 0,
            tick: 0,
            position: 0,
            chunk: Vec::new(),
            state: vec![0; state_len],
            has_head: false,
            chunks,
            next_sequence: 0,
        }
    }

    /// Reads the next record's head. False at the end of the lane.
    #[inline(always)]
    pub fn advance(&mut self, supply: &mut Supply) -> bool {
        loop {
            let mut input = Input(&self.chunk[self.position..]);
            if let Some((tag, ticks)) = input.number().zip(input.number()) {
                self.position = self.chunk.len() - input.0.len();
                self.tag = tag;
                self.tick = self.tick.saturating_add(ticks);
                return true;
            }
            if !self.next_chunk(supply) {
                self.has_head = false;
                return false;
            }
        }
    }

    /// Gives up the rest of the chunk, and the calls that may have returned in it.
    #[cold]
    pub fn discard_chunk(&mut self, supply: &mut Supply) {
        supply.lost_chunks += 1;
        self.position = self.chunk.len();
        self.caller.intact_depth = 0;
    }

    #[cold]
    fn next_chunk(&mut self, supply: &mut Supply) -> bool {
        if self.position < self.chunk.len() {
            self.discard_chunk(supply);
        }
        let next = u32::try_from(self.next_sequence)
            .ok()
            .and_then(|from| self.chunks.range(from..).next());
        let Some((&sequence, source)) = next else { return false };
        let missing = u64::from(sequence) - self.next_sequence;
        if missing > 0 {
            // A running process has the missing chunk in hand.
            if supply.process.alive {
                return false;
            }
            supply.lost_chunks += missing;
            self.caller.intact_depth = 0;
        }
        self.next_sequence = u64::from(sequence) + 1;
        (self.position, self.tick) = (0, 0);
        self.state.fill(0);
        match source {
            Source::Pool(data) => self.chunk.clone_from(data),
            Source::Log(frame) => {
                let file = &supply.process.file;
                if supply.unpacker.unpack(file, frame, CHUNK_CAPACITY, &mut self.chunk).is_none() {
                    self.discard_chunk(supply);
                }
            }
        }
        true
    }
}
