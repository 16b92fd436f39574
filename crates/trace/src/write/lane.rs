//! One thread's way into the pool: fill a record in place, then publish it with one store.

use super::Recorder;
use super::clock::Clock;
use super::encode::{
    CallResult, Encode, Entry, Exit, Field, Fragment, Note, Output, State, new_state,
};
use super::pool::Chunk;
use crate::pool_layout::{CHUNK_CAPACITY, DEVICE_LANE};
use crate::{Completion, NoteKind, Timing};
use clscope_api::{Function, Id};
use clscope_sys::clock::monotonic_ns;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU32, Ordering};

/// A longer record is written in fragments.
const MAX_RECORD: usize = 16 << 10;
const FRAGMENT_LEN: usize = 8 << 10;
/// The most that a quick record can take.
const MAX_QUICK: usize = 512;

/// Stands in for a chunk's count while the lane has no chunk.
static UNPUBLISHED: AtomicU32 = AtomicU32::new(0);

#[repr(C)]
pub struct Lane {
    cursor: *mut u8,
    /// The chunk's data, and its end; null without a chunk.
    start: *mut u8,
    limit: *mut u8,
    /// A quick record may start below this. It is null unless the clock is the cycle counter.
    quick_limit: *mut u8,
    published: &'static AtomicU32,
    /// The time of the chunk's last record.
    written_tick: u64,
    latest_tick: u64,
    clock: Clock,
    id: u32,
    sequence: u32,
    chunk: Option<Chunk>,
    recorder: &'static Recorder,
    state: Box<State>,
}

// SAFETY: the pointers are into the chunk that the lane owns.
unsafe impl Send for Lane {}

impl Lane {
    /// A lane for threads that make calls, one thread at a time.
    pub fn for_calls(recorder: &'static Recorder) -> Self {
        Self::new(recorder, recorder.next_lane())
    }

    /// The recorder's one lane for completions.
    pub fn for_completions(recorder: &'static Recorder) -> Self {
        Self::new(recorder, DEVICE_LANE)
    }

    fn new(recorder: &'static Recorder, id: u32) -> Self {
        Self {
            cursor: null_mut(),
            start: null_mut(),
            limit: null_mut(),
            quick_limit: null_mut(),
            published: &UNPUBLISHED,
            written_tick: 0,
            latest_tick: 0,
            clock: recorder.clock,
            id,
            sequence: 0,
            chunk: None,
            recorder,
            state: new_state(),
        }
    }

    /// Measures what recording a small call costs, in picoseconds, on memory of its own.
    pub fn measure_cost(recorder: &'static Recorder) -> u64 {
        const CALLS: u64 = 128;
        let mut memory = vec![0u8; CHUNK_CAPACITY];
        let mut lane = Self::new(recorder, DEVICE_LANE);
        lane.fill(memory.as_mut_ptr());
        let function = Id::clSetKernelArg.function();
        let outcome = CallResult { status: 0, result: 0, timing: Timing::Off };
        let round = |_| {
            lane.cursor = lane.start;
            let start = monotonic_ns();
            for call in 0..CALLS {
                lane.now();
                lane.enter(function, &[call; 4]);
                lane.now();
                lane.exit_if_short(function, outcome, &[Field::Data(&call.to_le_bytes()); 4]);
            }
            (monotonic_ns() - start) * 1000 / CALLS
        };
        (0..3).map(round).min().unwrap_or_default()
    }

    pub fn id(&self) -> u32 {
        self.id
    }

    /// Reads the clock for the records that follow. A lane's time never runs backwards.
    #[inline(always)]
    pub fn now(&mut self) -> u64 {
        self.latest_tick = self.clock.tick().max(self.latest_tick);
        self.latest_tick
    }

    /// Each of these returns false once the recording has stopped.
    #[inline(always)]
    pub fn enter(&mut self, function: &Function, args: &[u64]) -> bool {
        self.write_if_short(&Entry { function, args }) == Some(true)
    }

    pub fn exit(&mut self, function: &Function, outcome: CallResult, fields: &[Field]) -> bool {
        self.write(&Exit { function, outcome, fields })
    }

    /// [`Self::exit`] unless the record needs fragments. As `fields` goes to no other function,
    /// the optimiser need not have it in memory.
    #[inline(always)]
    pub fn exit_if_short(
        &mut self,
        function: &Function,
        outcome: CallResult,
        fields: &[Field],
    ) -> Option<bool> {
        self.write_if_short(&Exit { function, outcome, fields })
    }

    /// Whether a quick record can be written now. That takes no call and no further check.
    ///
    /// # Safety
    /// `lane` must point to a lane, or to zeroed memory of its size.
    #[inline(always)]
    pub unsafe fn is_quick(lane: *const Self) -> bool {
        // SAFETY: the caller's contract.
        unsafe { (*lane).cursor < (*lane).quick_limit }
    }

    /// [`Self::now`] and [`Self::enter`] in one.
    ///
    /// # Safety
    /// [`Self::is_quick`] must hold.
    #[inline(always)]
    pub unsafe fn enter_quickly(&mut self, function: &Function, args: &[u64]) {
        // SAFETY: the caller's contract, and no entry is longer than `MAX_QUICK`.
        unsafe { self.write_quickly(&Entry { function, args }) }
    }

    /// [`Self::now`] and [`Self::exit`] in one, for a call that has succeeded.
    ///
    /// # Safety
    /// [`Self::is_quick`] must hold, and `fields` may have no more than 8 bytes of data.
    #[inline(always)]
    pub unsafe fn exit_quickly(&mut self, function: &Function, fields: &[Field]) {
        let outcome = CallResult { status: 0, result: 0, timing: Timing::Off };
        // SAFETY: the caller's contract.
        unsafe { self.write_quickly(&Exit { function, outcome, fields }) }
    }

    #[inline(always)]
    unsafe fn write_quickly(&mut self, record: &impl Encode) {
        debug_assert!(self.cursor < self.quick_limit && record.bound() <= MAX_QUICK);
        self.latest_tick = Clock::counter_tick().max(self.latest_tick);
        // SAFETY: the caller's contract.
        unsafe { self.write_in_place(record) };
    }

    pub fn complete(&mut self, completion: &Completion) -> bool {
        self.write(completion)
    }

    pub fn note(&mut self, kind: NoteKind, words: &[u64], bytes: &[u8]) -> bool {
        self.write(&Note { kind, words, bytes })
    }

    #[inline(always)]
    fn write(&mut self, record: &impl Encode) -> bool {
        self.write_if_short(record).unwrap_or_else(|| self.write_in_fragments(record))
    }

    #[inline(always)]
    fn write_if_short(&mut self, record: &impl Encode) -> Option<bool> {
        let bound = record.bound();
        if bound > self.limit as usize - self.cursor as usize {
            if bound > MAX_RECORD {
                return None;
            }
            if !self.next_chunk() {
                return Some(false);
            }
        }
        // SAFETY: `bound` bytes are left in the chunk.
        unsafe { self.write_in_place(record) };
        Some(true)
    }

    /// # Safety
    /// The record's bound must be left in the chunk.
    #[inline(always)]
    unsafe fn write_in_place(&mut self, record: &impl Encode) {
        let ticks = self.latest_tick - self.written_tick;
        self.written_tick = self.latest_tick;
        // SAFETY: the caller's contract, and this lane owns the chunk.
        self.cursor = unsafe { Output::write(self.cursor, record, ticks, &mut self.state) };
        self.published
            .store((self.cursor as usize - self.start as usize) as u32, Ordering::Release);
    }

    fn fill(&mut self, data: *mut u8) {
        (self.cursor, self.start, self.limit) = (data, data, data.wrapping_add(CHUNK_CAPACITY));
        if self.clock.is_counter() {
            self.quick_limit = self.limit.wrapping_sub(MAX_QUICK);
        }
    }

    #[cold]
    #[inline(never)]
    fn next_chunk(&mut self) -> bool {
        [self.cursor, self.start, self.limit, self.quick_limit] = [null_mut(); 4];
        self.chunk =
            clscope_sys::thread::keeping_errno(|| self.recorder.exchange(self.chunk.take()));
        let Some(chunk) = &self.chunk else { return false };
        chunk.assign(self.id, self.sequence);
        self.sequence += 1;
        self.published = chunk.published();
        self.fill(chunk.data());
        self.written_tick = 0;
        self.state.fill(0);
        true
    }

    /// The record is encoded as if it were first in a chunk, so that it depends on none.
    #[cold]
    #[inline(never)]
    fn write_in_fragments(&mut self, record: &impl Encode) -> bool {
        let mut whole = vec![0; record.bound()];
        let mut state = new_state();
        // SAFETY: `whole` has the record's bound.
        let end = unsafe { Output::write(whole.as_mut_ptr(), record, 0, &mut state) };
        whole.truncate(end as usize - whole.as_ptr() as usize);
        whole.chunks(FRAGMENT_LEN).enumerate().all(|(index, bytes)| {
            let before = index * FRAGMENT_LEN;
            self.write(&Fragment { before, after: whole.len() - before - bytes.len(), bytes })
        })
    }
}
