//! Merges a process's lanes into one stream in the order of time.

use super::decode::{self, Call, Layout, Pending, Returned};
use super::lane::{Caller, LanePosition, LaneReader, Supply};
use super::timebase::Timebase;
use super::{Damage, Process};
use crate::record::tag;
use crate::varint::Input;
use crate::{Completion, NoteKind};
use borsh::{BorshDeserialize, BorshSerialize};
use std::cell::Cell;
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
    Completion(Completion),
    Note(Note<'a>),
}

/// A place in the records of a process.
pub struct Cursor<'p> {
    supply: Supply<'p>,
    lanes: Vec<LaneReader<'p>>,
    /// The lane that has the next record.
    current: Option<usize>,
    decoder: Decoder,
}

/// All that a cursor needs to go on from the same place later. It holds only for the same files.
#[derive(BorshSerialize, BorshDeserialize)]
pub struct Position {
    lanes: Vec<LanePosition>,
    current: Option<usize>,
    now_ns: u64,
    lost_chunks: u64,
}

struct Decoder {
    layouts: Vec<Layout>,
    timebase: Timebase,
    returned: Returned,
    /// A record that is being put together from fragments.
    assembled: Vec<u8>,
    /// The time of the current record, and the latest of all so far.
    record_ns: u64,
    now_ns: u64,
}

impl<'p> Cursor<'p> {
    pub(super) fn new(process: &'p Process, wanted: impl Fn(u32) -> bool) -> Self {
        let (layouts, state_len) = Layout::all(&process.signatures);
        let mut supply = Supply { process, unpacker: Default::default(), lost_chunks: 0 };
        let lanes = process.lanes.iter().filter(|(id, _)| wanted(**id));
        let mut lanes: Vec<_> =
            lanes.map(|(&id, chunks)| LaneReader::new(id, chunks, state_len)).collect();
        lanes.iter_mut().for_each(|lane| lane.has_head = lane.advance(&mut supply));
        let current =
            (0..lanes.len()).filter(|&it| lanes[it].has_head).min_by_key(|&it| lanes[it].tick);
        let decoder = Decoder {
            layouts,
            timebase: process.timebase.clone(),
            returned: Returned::default(),
            assembled: Vec::new(),
            record_ns: 0,
            now_ns: 0,
        };
        Self { supply, lanes, current, decoder }
    }

    pub fn position(&self) -> Position {
        Position {
            lanes: self.lanes.iter().map(LaneReader::lane_position).collect(),
            current: self.current,
            now_ns: self.decoder.now_ns,
            lost_chunks: self.supply.lost_chunks,
        }
    }

    /// `None` if the position does not fit the process.
    pub fn seek(mut self, to: Position) -> Option<Self> {
        (to.lanes.len() == self.lanes.len() && to.current < Some(to.lanes.len())).then_some(())?;
        for (lane, position) in self.lanes.iter_mut().zip(to.lanes) {
            lane.seek(position, &mut self.supply)?;
        }
        (self.current, self.decoder.now_ns, self.supply.lost_chunks) =
            (to.current, to.now_ns, to.lost_chunks);
        Some(self)
    }

    pub fn is_at_end(&self) -> bool {
        self.current.is_none()
    }

    /// What could not be read so far.
    pub fn damage(&self) -> Damage {
        Damage { lost_chunks: self.supply.lost_chunks, ..self.supply.process.damage }
    }

    /// The calls that have been entered and have not ended.
    pub fn calls_in_progress(&self) -> impl Iterator<Item = Call<'_>> {
        let callers = self.lanes.iter().map(|lane| &lane.caller);
        callers.flat_map(|lane| {
            lane.stack[..lane.depth].iter().map(|call| self.decoder.call(lane, call))
        })
    }

    /// Gives `visit` every remaining record, and returns what could not be read.
    pub fn visit_all(mut self, mut visit: impl FnMut(u64, Record)) -> Damage {
        self.visit(
            u64::MAX,
            #[inline(always)]
            |time, record| {
                visit(time, record);
                true
            },
        );
        self.damage()
    }

    /// Gives `visit` each record before `limit_ns`, with its time, which never decreases. If `visit`
    /// returns false, the cursor pauses as soon as it can do so without losing a record.
    pub fn visit(&mut self, limit_ns: u64, mut visit: impl FnMut(u64, Record) -> bool) {
        let waiting = self
            .lanes
            .iter()
            .enumerate()
            .filter(|&(index, lane)| lane.has_head && Some(index) != self.current);
        let mut heap: BinaryHeap<_> =
            waiting.map(|(index, lane)| Reverse((lane.tick, index))).collect();
        let going = Cell::new(true);
        let mut emit = inlined(
            #[inline(always)]
            |time, record| going.set(visit(time, record) && going.get()),
        );
        let mut current = self.current;
        while let Some(index) = current.filter(|_| going.get()) {
            let lane = &mut self.lanes[index];
            let record_ns = self.decoder.timebase.ns(lane.tick);
            if record_ns >= limit_ns {
                break;
            }
            if self.decoder.step(record_ns, lane, &mut self.supply, &mut emit).is_none() {
                lane.discard_chunk(&mut self.supply);
            }
            if !lane.advance(&mut self.supply) {
                self.decoder.abandon(&mut lane.caller, &mut emit);
                current = heap.pop().map(|Reverse((_, index))| index);
            } else if let Some(mut next) = heap.peek_mut().filter(|next| next.0.0 < lane.tick) {
                current = Some(std::mem::replace(&mut next.0, (lane.tick, index)).1);
            }
        }
        self.current = current;
    }
}

/// Only an argument can be marked for inlining. Inlined, the visitor's match on each record folds.
fn inlined<F: FnMut(u64, Record)>(visitor: F) -> F {
    visitor
}

impl Decoder {
    #[inline(always)]
    fn call<'a>(&'a self, lane: &Caller, pending: &'a Pending) -> Call<'a> {
        Call { lane: lane.id, tid: lane.tid, pending, returned: &self.returned }
    }

    /// Ends the calls that can no longer return.
    #[cold]
    fn abandon(&self, lane: &mut Caller, emit: &mut impl FnMut(u64, Record)) {
        while lane.depth > lane.intact_depth {
            lane.depth -= 1;
            emit(self.now_ns, Record::Abandoned(self.call(lane, &lane.stack[lane.depth])));
        }
    }

    /// Decodes and emits the lane's next record. `None` if it is malformed.
    #[inline(always)]
    fn step(
        &mut self,
        record_ns: u64,
        lane: &mut LaneReader,
        supply: &mut Supply,
        emit: &mut impl FnMut(u64, Record),
    ) -> Option<()> {
        if lane.caller.depth > lane.caller.intact_depth {
            self.abandon(&mut lane.caller, emit);
        }
        self.record_ns = record_ns;
        self.now_ns = self.record_ns.max(self.now_ns);
        if lane.tag == tag::FRAGMENT {
            return self.fragments(lane, supply, emit);
        }
        let mut input = Input(&lane.chunk[lane.position..]);
        let decoded = self.body(lane.tag, &mut input, &mut lane.state, &mut lane.caller, emit);
        lane.position = lane.chunk.len() - input.0.len();
        decoded
    }

    #[inline(always)]
    fn body(
        &mut self,
        tag: u64,
        input: &mut Input,
        state: &mut [u64],
        lane: &mut Caller,
        emit: &mut impl FnMut(u64, Record),
    ) -> Option<()> {
        let Some(call) = tag.checked_sub(tag::FIRST_CALL) else {
            return match tag {
                tag::NOTE => self.note(input, lane, emit),
                tag::COMPLETION => {
                    let mut completion = decode::completion(input, state)?;
                    completion.call_start = self.timebase.ns(completion.call_start);
                    completion.call_end = self.timebase.ns(completion.call_end);
                    emit(self.now_ns, Record::Completion(completion));
                    Some(())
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
            self.layouts.get(function)?.entry(input, state, pending)?;
            pending.function = function;
            pending.start_ns = self.record_ns;
            pending.in_scope = std::mem::replace(&mut lane.next_in_scope, true);
            lane.depth += 1;
            lane.intact_depth = lane.depth;
            emit(self.now_ns, Record::Enter(self.call(lane, &lane.stack[lane.depth - 1])));
            return Some(());
        }
        let Some(depth) =
            lane.stack[..lane.depth].iter().rposition(|call| call.function == function)
        else {
            // Its entry was in a lost chunk.
            let layout = self.layouts.get(function)?;
            return layout.exit(input, state, &mut Pending::default(), &mut self.returned, failed);
        };
        if depth + 1 < lane.depth {
            lane.intact_depth = depth + 1;
            self.abandon(lane, emit);
        }
        let pending = &mut lane.stack[depth];
        if self.layouts[function].exit(input, state, pending, &mut self.returned, failed).is_none()
        {
            pending.forget_fields();
            return None;
        }
        (lane.depth, lane.intact_depth) = (depth, depth);
        emit(self.now_ns, Record::Exit(self.call(lane, &lane.stack[depth])));
        Some(())
    }

    #[cold]
    fn deepen(&self, lane: &mut Caller, emit: &mut impl FnMut(u64, Record)) {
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
        emit: &mut impl FnMut(u64, Record),
    ) -> Option<()> {
        let kind = NoteKind::from_code(input.number()?);
        self.returned.words.clear();
        for _ in 0..input.number()? {
            self.returned.words.push(input.number()?);
        }
        let bytes = input.bytes()?;
        let Some(kind) = kind else { return Some(()) };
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
                return Some(());
            }
            _ => {}
        }
        let note = Note { kind, tid: lane.tid, words: &self.returned.words, bytes };
        emit(self.now_ns, Record::Note(note));
        Some(())
    }

    /// Reads a record's fragments to their end, and then the record.
    #[cold]
    #[inline(never)]
    fn fragments(
        &mut self,
        lane: &mut LaneReader,
        supply: &mut Supply,
        emit: &mut impl FnMut(u64, Record),
    ) -> Option<()> {
        let mut whole = std::mem::take(&mut self.assembled);
        whole.clear();
        loop {
            let mut input = Input(&lane.chunk[lane.position..]);
            let (before, after, bytes) = (input.number()?, input.number()?, input.bytes()?);
            lane.position = lane.chunk.len() - input.0.len();
            if before != whole.len() as u64 {
                // The record's start was in a lost chunk.
                return Some(());
            }
            whole.extend_from_slice(bytes);
            if after == 0 {
                break;
            }
            if !lane.advance(supply) {
                // The process ended while it was writing the record.
                return Some(());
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
        let decoded =
            self.body(tag, &mut input, &mut vec![0; lane.state.len()], &mut lane.caller, emit);
        self.assembled = whole;
        decoded
    }
}
