//! The bytes of each record. Everything here inlines, so that for a function known at compile
//! time the walk over its parameters folds into straight code.

use crate::record::{REMEMBERED_ELEMENTS, field, tag};
use crate::signature::{STATE_OFFSETS, has_result, is_command};
use crate::varint::{MAX_LEN, zigzag};
use crate::{Completion, NoteKind, Timing, Wire};
use clscope_api::{FUNCTIONS, Function, MAX_PARAMS, Role, for_each_param};

/// The words that a lane remembers between the records of a chunk.
pub type State = [u64; STATE_OFFSETS[FUNCTIONS.len()] as usize];

/// It is built on the heap, as the calling thread's stack may be smaller than it.
pub fn new_state() -> Box<State> {
    let words = vec![0; size_of::<State>() / 8].into_boxed_slice();
    words.try_into().unwrap_or_else(|_| unreachable!("the length is that of the array"))
}

/// The most that is kept of the data behind one pointer.
pub const MAX_FIELD: usize = 4 << 20;

/// What a pointer parameter pointed to when its call returned.
#[derive(Clone, Copy, Debug)]
pub enum Field<'a> {
    Null,
    /// It could not be read, or the call did not write it.
    Unknown,
    /// Bytes, or an array's elements as they lie in memory.
    Data(&'a [u8]),
}

/// How a call ended.
#[derive(Clone, Copy, Debug)]
pub struct CallResult {
    pub status: i32,
    pub result: u64,
    pub timing: Timing,
}

/// Has the compiler keep the branch that calls this out of the straight path.
#[cold]
#[inline(always)]
fn unlikely() {}

/// Space for a record. Its user has reserved [`Encode::bound`] bytes behind the pointer.
pub struct Output(*mut u8);

impl Output {
    /// Writes `record` at `start`, and returns its end.
    ///
    /// # Safety
    /// `record.bound()` bytes from `start` must be writable.
    #[inline(always)]
    pub unsafe fn write(
        start: *mut u8,
        record: &impl Encode,
        ticks: u64,
        state: &mut State,
    ) -> *mut u8 {
        let mut out = Self(start);
        out.number(record.tag());
        out.number(ticks);
        record.body(&mut out, state);
        debug_assert!(out.0 as usize - start as usize <= record.bound());
        out.0
    }

    #[inline(always)]
    fn number(&mut self, mut value: u64) {
        // SAFETY: every bound allows `MAX_LEN` bytes for each number.
        unsafe {
            while value >= 0x80 {
                unlikely();
                self.0.write(value as u8 | 0x80);
                self.0 = self.0.add(1);
                value >>= 7;
            }
            self.0.write(value as u8);
            self.0 = self.0.add(1);
        }
    }

    #[inline(always)]
    fn signed(&mut self, value: u64) {
        self.number(zigzag(value));
    }

    #[inline(always)]
    fn delta(&mut self, value: u64, previous: &mut u64) {
        self.signed(value.wrapping_sub(*previous));
        *previous = value;
    }

    #[inline(always)]
    fn raw(&mut self, bytes: &[u8]) {
        // SAFETY: every bound allows for the bytes that its record copies.
        unsafe {
            self.0.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            self.0 = self.0.add(bytes.len());
        }
    }

    /// Most kernel arguments and answers are numbers of one of two sizes.
    #[inline(always)]
    fn bytes(&mut self, bytes: &[u8], remembered: &mut [u64]) {
        self.number(field::LENGTH + bytes.len() as u64);
        if let Ok(value) = bytes.try_into() {
            self.delta(u32::from_le_bytes(value).into(), &mut remembered[0]);
        } else if let Ok(value) = bytes.try_into() {
            self.delta(u64::from_le_bytes(value), &mut remembered[1]);
        } else {
            self.raw(bytes);
        }
    }

    #[inline(always)]
    fn words(&mut self, bytes: &[u8], width: usize, remembered: &mut [u64]) {
        self.number(field::LENGTH + (bytes.len() / width) as u64);
        let mut previous = 0;
        let mut element = |(index, value): (usize, u64)| {
            self.delta(value, remembered.get_mut(index).unwrap_or(&mut previous));
            previous = value;
        };
        if width == 4 {
            let values = bytes.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word).into());
            values.enumerate().for_each(&mut element);
        } else {
            bytes
                .as_chunks()
                .0
                .iter()
                .map(|&word| u64::from_ne_bytes(word))
                .enumerate()
                .for_each(element);
        }
    }
}

/// # Safety
/// `body` writes without checking for room, so `bound` must cover all that it writes.
pub unsafe trait Encode {
    fn tag(&self) -> u64;
    /// No fewer bytes than the record takes, with its tag and time.
    fn bound(&self) -> usize;
    fn body(&self, out: &mut Output, state: &mut State);
}

#[inline(always)]
fn first_tag(function: &Function) -> u64 {
    tag::FIRST_CALL + tag::PER_FUNCTION * function.id as u64
}

pub struct Entry<'a> {
    pub function: &'a Function,
    pub args: &'a [u64],
}

// SAFETY: `bound` allows for the longest form of each number and array that `body` writes.
unsafe impl Encode for Entry<'_> {
    #[inline(always)]
    fn tag(&self) -> u64 {
        first_tag(self.function) + tag::ENTRY
    }

    #[inline(always)]
    fn bound(&self) -> usize {
        (3 + MAX_PARAMS) * MAX_LEN
    }

    #[inline(always)]
    fn body(&self, out: &mut Output, state: &mut State) {
        let first = STATE_OFFSETS[self.function.id as usize] as usize + 1;
        let word =
            |position: usize, role: Role| Some(role.by_value()?.defined_bits(self.args[position]));
        // With few parameters the mask is one byte, and so can be filled in afterwards.
        let (mask, is_short) = (out.0, self.function.params.len() < 8);
        let (mut changed, mut slot) = (0, first);
        for_each_param!(self.function, |position, role| {
            if !is_short && word(position, role).is_some_and(|word| word != state[slot]) {
                changed |= 1 << position;
            }
            slot += Wire::of(role).remembered();
        });
        out.number(changed);
        slot = first;
        for_each_param!(self.function, |position, role| {
            if let Some(word) = word(position, role).filter(|&word| word != state[slot]) {
                unlikely();
                out.delta(word, &mut state[slot]);
                if is_short {
                    // SAFETY: this is the byte that was written for the mask above.
                    unsafe { *mask |= 1 << position };
                }
            }
            slot += Wire::of(role).remembered();
        });
    }
}

pub struct Exit<'a> {
    pub function: &'a Function,
    pub outcome: CallResult,
    pub fields: &'a [Field<'a>],
}

#[inline(always)]
fn kept(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.len().min(MAX_FIELD)]
}

// SAFETY: `bound` allows for the longest form of each number and array that `body` writes.
unsafe impl Encode for Exit<'_> {
    #[inline(always)]
    fn tag(&self) -> u64 {
        first_tag(self.function)
            + if self.outcome.status == 0 { tag::SUCCESS } else { tag::FAILURE }
    }

    #[inline(always)]
    fn bound(&self) -> usize {
        let mut bound = (5 + 2 * MAX_PARAMS) * MAX_LEN;
        for_each_param!(self.function, |position, role| {
            match (Wire::of(role), self.fields[position]) {
                (Wire::Bytes, Field::Data(bytes)) => bound += kept(bytes).len(),
                // Five bytes hold the difference of two 4-byte elements, and ten that of two words.
                (Wire::Words, Field::Data(bytes)) => bound += kept(bytes).len() / 4 * 5,
                _ => {}
            }
        });
        bound
    }

    #[inline(always)]
    fn body(&self, out: &mut Output, state: &mut State) {
        let mut slot = STATE_OFFSETS[self.function.id as usize] as usize;
        if self.outcome.status != 0 {
            out.signed(i64::from(self.outcome.status) as u64);
        }
        if has_result(self.function) {
            out.delta(self.outcome.result, &mut state[slot]);
        }
        slot += 1;
        if is_command(self.function) {
            out.number(self.outcome.timing as u64);
        }
        for_each_param!(self.function, |position, role| {
            let wire = Wire::of(role);
            match (wire, self.fields[position]) {
                (Wire::Omitted | Wire::Word, _) => {}
                (_, Field::Null) => out.number(field::NULL),
                (_, Field::Unknown) => out.number(field::UNKNOWN),
                (Wire::Bytes, Field::Data(bytes)) => {
                    out.bytes(kept(bytes), &mut state[slot..slot + wire.remembered()]);
                }
                (Wire::Words, Field::Data(bytes)) => {
                    let width = match role {
                        Role::In(scalar, _) | Role::Out(scalar, _) => scalar.width(),
                        _ => 8,
                    };
                    out.words(kept(bytes), width, &mut state[slot..slot + REMEMBERED_ELEMENTS]);
                }
            }
            slot += wire.remembered();
        });
    }
}

// SAFETY: `bound` allows for the longest form of each number and array that `body` writes.
unsafe impl Encode for Completion {
    fn tag(&self) -> u64 {
        tag::COMPLETION
    }

    fn bound(&self) -> usize {
        11 * MAX_LEN
    }

    fn body(&self, out: &mut Output, state: &mut State) {
        out.number(self.lane.into());
        out.delta(self.device, &mut state[0]);
        out.signed(i64::from(self.status) as u64);
        out.delta(self.call_start, &mut state[1]);
        out.number(self.call_end.wrapping_sub(self.call_start));
        out.delta(self.stamps[0], &mut state[2]);
        for pair in self.stamps.windows(2) {
            out.signed(pair[1].wrapping_sub(pair[0]));
        }
    }
}

pub struct Note<'a> {
    pub kind: NoteKind,
    pub words: &'a [u64],
    pub bytes: &'a [u8],
}

// SAFETY: `bound` allows for the longest form of each number and array that `body` writes.
unsafe impl Encode for Note<'_> {
    fn tag(&self) -> u64 {
        tag::NOTE
    }

    fn bound(&self) -> usize {
        (5 + self.words.len()) * MAX_LEN + kept(self.bytes).len()
    }

    fn body(&self, out: &mut Output, _: &mut State) {
        out.number(self.kind as u64);
        out.number(self.words.len() as u64);
        self.words.iter().for_each(|&word| out.number(word));
        out.number(kept(self.bytes).len() as u64);
        out.raw(kept(self.bytes));
    }
}

pub struct Fragment<'a> {
    /// How many bytes of the record come before this piece, and how many after.
    pub before: usize,
    pub after: usize,
    pub bytes: &'a [u8],
}

// SAFETY: `bound` allows for the longest form of each number and array that `body` writes.
unsafe impl Encode for Fragment<'_> {
    fn tag(&self) -> u64 {
        tag::FRAGMENT
    }

    fn bound(&self) -> usize {
        5 * MAX_LEN + self.bytes.len()
    }

    fn body(&self, out: &mut Output, _: &mut State) {
        for number in [self.before, self.after, self.bytes.len()] {
            out.number(number as u64);
        }
        out.raw(self.bytes);
    }
}
