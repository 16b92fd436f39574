//! Merges a process's lanes into one stream in the order of time.

use super::decode::{self, Call, Pending, Plan, Returned};
use super::lane::{Caller, LaneReader, Supply};
use super::timebase::Timebase;
use super::{Damage, Process};
use crate::record::tag;
use crate::varint::Input;
use crate::{Completion, NoteKind};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Calls nest only through callbacks. Deeper than this, they are calls that never returned.
const MAX_DEPTH: usize = 64;
/// Above what a writer can produce: six fields of the greatest length.
const MAX_ASSEMBLED: usize = 32 << 20;

pub struct Note<'a> {
    pub kind: NoteKind,
    pub tid: u32,
    pub words: &'a [u64],
    pub bytes: &'a [u8],
}

pub enum Record<'a> {
    Enter(Call<'a>),
    Exit(Call<'a>),
    /// The call's exit will not come: its thread was cancelled or jumped out, or a chunk is lost.
    Abandoned(Call<'a>),
    /// The call was in progress where the recording ends. These come last.
    InFlight(Call<'a>),
    Completion(Completion),
    Note(Note<'a>),
}

/// A reading of a process.
pub struct Records<'p> {
    supply: Supply<'p>,
    lanes: Vec<LaneReader<'p>>,
    decoder: Decoder,
}

struct Decoder {
    plans: Vec<Plan>,
    timebase: Timebase,
    returned: Returned,
    /// A record that is being put together from fragments.
    assembled: Vec<u8>,
    /// The time of the current record, and the latest of all so far.
    record_ns: u64,
    now_ns: u64,
}

impl<'p> Records<'p> {
    pub(super) fn new(process: &'p Process, wanted: impl Fn(u32) -> bool) -> Self {
        let (plans, state_len) = Plan::all(&process.signatures);
        let lanes = process.lanes.iter().filter(|(id, _)| wanted(**id));
        Self {
            supply: Supply { process, unpacker: Default::default(), lost_chunks: 0 },
            lanes: lanes.map(|(&id, chunks)| LaneReader::new(id, chunks, state_len)).collect(),
            decoder: Decoder {
                plans,
                timebase: process.timebase.clone(),
                returned: Returned::default(),
                assembled: Vec::new(),
                record_ns: 0,
                now_ns: 0,
            },
        }
    }

    /// Gives `visit` each record and its time, which never decreases, while it returns true.
    /// Returns what could not be read.
    pub fn visit(mut self, mut visit: impl FnMut(u64, Record) -> bool) -> Damage {
        let mut heap = BinaryHeap::new();
        for (index, lane) in self.lanes.iter_mut().enumerate() {
            if lane.advance(&mut self.supply) {
                heap.push(Reverse((lane.tick, index)));
            }
        }
        let mut going = true;
        let mut emit = inlined(
            #[inline(always)]
            |time, record| {
                going = going && visit(time, record);
                going
            },
        );
        let mut current = heap.pop().map(|Reverse((_, index))| index);
        while let Some(index) = current {
            let lane = &mut self.lanes[index];
            match self.decoder.step(lane, &mut self.supply, &mut emit) {
                Some(true) => {}
                Some(false) => break,
                None => lane.discard_chunk(&mut self.supply),
            }
            if !lane.advance(&mut self.supply) {
                self.decoder.abandon(&mut lane.caller, &mut emit);
                current = heap.pop().map(|Reverse((_, index))| index);
            } else if let Some(mut next) = heap.peek_mut().filter(|next| next.0.0 < lane.tick) {
                current = Some(std::mem::replace(&mut next.0, (lane.tick, index)).1);
            }
        }
        for lane in self.lanes.iter().map(|lane| &lane.caller) {
            for pending in &lane.stack[..lane.depth] {
                emit(self.decoder.now_ns, Record::InFlight(self.decoder.call(lane, pending)));
            }
        }
        Damage { lost_chunks: self.supply.lost_chunks, ..self.supply.process.damage }
    }
}

/// Only an argument can be marked for inlining. Inlined, the visitor's match on each record folds.
fn inlined<F: FnMut(u64, Record) -> bool>(visitor: F) -> F {
    visitor
}

impl Decoder {
    #[inline(always)]
    fn call<'a>(&'a self, lane: &Caller, pending: &'a Pending) -> Call<'a> {
        Call { lane: lane.id, tid: lane.tid, pending, returned: &self.returned }
    }

    /// Ends the calls that can no longer return.
    #[cold]
    fn abandon(&self, lane: &mut Caller, emit: &mut impl FnMut(u64, Record) -> bool) {
        while lane.depth > lane.intact_depth {
            lane.depth -= 1;
            emit(self.now_ns, Record::Abandoned(self.call(lane, &lane.stack[lane.depth])));
        }
    }

    /// Decodes and emits the lane's next record. `None` if it is malformed.
    #[inline(always)]
    fn step(
        &mut self,
        lane: &mut LaneReader,
        supply: &mut Supply,
        emit: &mut impl FnMut(u64, Record) -> bool,
    ) -> Option<bool> {
        if lane.caller.depth > lane.caller.intact_depth {
            self.abandon(&mut lane.caller, emit);
        }
        self.record_ns = self.timebase.ns(lane.tick);
        self.now_ns = self.record_ns.max(self.now_ns);
        if lane.tag == tag::FRAGMENT {
            return self.fragments(lane, supply, emit);
        }
        let mut input = Input(&lane.chunk[lane.position..]);
        let going = self.body(lane.tag, &mut input, &mut lane.state, &mut lane.caller, emit);
        lane.position = lane.chunk.len() - input.0.len();
        going
    }

    #[inline(always)]
    fn body(
        &mut self,
        tag: u64,
        input: &mut Input,
        state: &mut [u64],
        lane: &mut Caller,
        emit: &mut impl FnMut(u64, Record) -> bool,
    ) -> Option<bool> {
        let Some(call) = tag.checked_sub(tag::FIRST_CALL) else {
            return match tag {
                tag::NOTE => self.note(input, lane, emit),
                tag::COMPLETION => {
                    let mut completion = decode::completion(input, state)?;
                    completion.call_start = self.timebase.ns(completion.call_start);
                    completion.call_end = self.timebase.ns(completion.call_end);
                    Some(emit(self.now_ns, Record::Completion(completion)))
                }
                _ => None,
            };
        };
        let function = usize::try_from(call / tag::PER_FUNCTION).ok()?;
        let failed = call % tag::PER_FUNCTION == tag::FAILURE;
        if call % tag::PER_FUNCTION == tag::ENTRY {
            if lane.depth == lane.stack.len() {
                self.deepen(lane, emit);
            }
            let pending = &mut lane.stack[lane.depth];
            self.plans.get(function)?.entry(input, state, pending)?;
            pending.function = function;
            pending.start_ns = self.record_ns;
            pending.in_scope = std::mem::replace(&mut lane.next_in_scope, true);
            lane.depth += 1;
            lane.intact_depth = lane.depth;
            return Some(emit(
                self.now_ns,
                Record::Enter(self.call(lane, &lane.stack[lane.depth - 1])),
            ));
        }
        let Some(depth) =
            lane.stack[..lane.depth].iter().rposition(|call| call.function == function)
        else {
            // Its entry was in a lost chunk.
            let plan = self.plans.get(function)?;
            return plan
                .exit(input, state, &mut Pending::default(), &mut self.returned, failed)
                .map(|()| true);
        };
        if depth + 1 < lane.depth {
            lane.intact_depth = depth + 1;
            self.abandon(lane, emit);
        }
        let pending = &mut lane.stack[depth];
        if self.plans[function].exit(input, state, pending, &mut self.returned, failed).is_none() {
            pending.forget_fields();
            return None;
        }
        (lane.depth, lane.intact_depth) = (depth, depth);
        Some(emit(self.now_ns, Record::Exit(self.call(lane, &lane.stack[depth]))))
    }

    #[cold]
    fn deepen(&self, lane: &mut Caller, emit: &mut impl FnMut(u64, Record) -> bool) {
        if lane.depth < MAX_DEPTH {
            lane.stack.push(Pending::default());
        } else {
            lane.intact_depth = 0;
            self.abandon(lane, emit);
        }
    }

    fn note(
        &mut self,
        input: &mut Input,
        lane: &mut Caller,
        emit: &mut impl FnMut(u64, Record) -> bool,
    ) -> Option<bool> {
        let kind = NoteKind::from_code(input.number()?);
        self.returned.words.clear();
        for _ in 0..input.number()? {
            self.returned.words.push(input.number()?);
        }
        let bytes = input.bytes()?;
        let Some(kind) = kind else { return Some(true) };
        match kind {
            NoteKind::Thread => {
                lane.intact_depth = 0;
                self.abandon(lane, emit);
                lane.tid = *self.returned.words.first()? as u32;
            }
            NoteKind::OutOfScope => lane.next_in_scope = false,
            NoteKind::CallStack | NoteKind::TransferHash => {
                if let Some(call) = lane.stack[..lane.depth].last_mut() {
                    call.annotations.add(kind, &self.returned.words);
                }
                return Some(true);
            }
            _ => {}
        }
        let note = Note { kind, tid: lane.tid, words: &self.returned.words, bytes };
        Some(emit(self.now_ns, Record::Note(note)))
    }

    /// Reads a record's fragments to their end, and then the record.
    #[cold]
    #[inline(never)]
    fn fragments(
        &mut self,
        lane: &mut LaneReader,
        supply: &mut Supply,
        emit: &mut impl FnMut(u64, Record) -> bool,
    ) -> Option<bool> {
        let mut whole = std::mem::take(&mut self.assembled);
        whole.clear();
        loop {
            let mut input = Input(&lane.chunk[lane.position..]);
            let (before, after, bytes) = (input.number()?, input.number()?, input.bytes()?);
            lane.position = lane.chunk.len() - input.0.len();
            if before != whole.len() as u64 {
                // The record's start was in a lost chunk.
                return Some(true);
            }
            whole.extend_from_slice(bytes);
            if after == 0 {
                break;
            }
            if !lane.advance(supply) {
                // The process ended while it was writing the record.
                return Some(true);
            }
            if lane.tag != tag::FRAGMENT || whole.len() > MAX_ASSEMBLED {
                return None;
            }
        }
        if lane.caller.depth > lane.caller.intact_depth {
            self.abandon(&mut lane.caller, emit);
        }
        let mut input = Input(&whole);
        let (tag, _ticks) = (input.number()?, input.number()?);
        let going =
            self.body(tag, &mut input, &mut vec![0; lane.state.len()], &mut lane.caller, emit);
        self.assembled = whole;
        going
    }
}
