//! The inverse of `write::encode` for calls, driven by the log's own signatures.

use super::Annotations;
use crate::record::{COMPLETION_STATE, REMEMBERED_ELEMENTS, field};
use crate::varint::Input;
use crate::{Completion, Signature, Timing, Wire};
use borsh::{BorshDeserialize, BorshSerialize};
use clscope_api::MAX_PARAMS;

/// An argument as it was recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value<'a> {
    Null,
    /// Not recorded: unreadable, not written by the driver, or the call has not returned.
    Unknown,
    Word(u64),
    Words(&'a [u64]),
    Bytes(&'a [u8]),
}

#[derive(Clone, Copy, Default, BorshSerialize, BorshDeserialize)]
enum Slot {
    Null,
    #[default]
    Unknown,
    Word(u64),
    Words(u32, u32),
    Bytes(u32, u32),
}

/// A call that has been entered.
#[derive(Clone, Copy, Default, BorshSerialize, BorshDeserialize)]
pub struct Pending {
    pub function: usize,
    pub start_ns: u64,
    pub in_scope: bool,
    pub annotations: Annotations,
    slots: [Slot; MAX_PARAMS],
}

impl Pending {
    /// Undoes an exit that could not be decoded to its end.
    pub fn forget_fields(&mut self) {
        for slot in self.slots.iter_mut().filter(|slot| !matches!(slot, Slot::Word(_))) {
            *slot = Slot::Unknown;
        }
    }
}

/// What an exit record adds to its call.
pub struct Returned {
    status: i32,
    result: u64,
    timing: Timing,
    pub words: Vec<u64>,
    pub bytes: Vec<u8>,
}

impl Default for Returned {
    fn default() -> Self {
        Self { status: 0, result: 0, timing: Timing::Off, words: Vec::new(), bytes: Vec::new() }
    }
}

/// A call, as far as it has got.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub lane: u32,
    pub tid: u32,
    pub(super) pending: &'a Pending,
    pub(super) returned: &'a Returned,
}

impl<'a> Call<'a> {
    /// The position among the process's signatures.
    #[inline]
    pub fn function(&self) -> usize {
        self.pending.function
    }

    #[inline]
    pub fn start_ns(&self) -> u64 {
        self.pending.start_ns
    }

    /// False for a call that was recorded only to name objects.
    #[inline]
    pub fn in_scope(&self) -> bool {
        self.pending.in_scope
    }

    /// Empty at the call's entry, since the notes follow that.
    #[inline]
    pub fn annotations(&self) -> &'a Annotations {
        &self.pending.annotations
    }

    /// This and the next two mean something only once the call has returned.
    #[inline]
    pub fn status(&self) -> i32 {
        self.returned.status
    }

    #[inline]
    pub fn result(&self) -> u64 {
        self.returned.result
    }

    #[inline]
    pub fn timing(&self) -> Timing {
        self.returned.timing
    }

    /// `position` must be that of a parameter of the call's signature.
    #[inline]
    pub fn value(&self, position: usize) -> Value<'a> {
        match self.pending.slots[position] {
            Slot::Null => Value::Null,
            Slot::Unknown => Value::Unknown,
            Slot::Word(word) => Value::Word(word),
            Slot::Words(from, to) => Value::Words(&self.returned.words[from as usize..to as usize]),
            Slot::Bytes(from, to) => Value::Bytes(&self.returned.bytes[from as usize..to as usize]),
        }
    }
}

/// Where a parameter goes in a call, and where its remembered words are.
#[derive(Clone, Copy)]
struct Step {
    position: usize,
    state: usize,
    wire: Wire,
}

/// A signature, arranged for decoding.
pub struct Layout {
    result: Option<usize>,
    is_command: bool,
    params: usize,
    entry: Vec<Step>,
    exit: Vec<Step>,
}

impl Layout {
    /// The layouts of `signatures`, and the length of a lane's state.
    pub fn all(signatures: &[Signature]) -> (Vec<Self>, usize) {
        let mut state = COMPLETION_STATE;
        let layout = |signature: &Signature| {
            let mut layout = Self {
                result: signature.has_result.then_some(state),
                is_command: signature.is_command,
                params: signature.params.len(),
                entry: Vec::new(),
                exit: Vec::new(),
            };
            state += 1;
            for (position, &(_, wire)) in signature.params.iter().enumerate() {
                let step = Step { position, state, wire };
                match wire {
                    Wire::Omitted => {}
                    Wire::Word => layout.entry.push(step),
                    Wire::Words | Wire::Bytes => layout.exit.push(step),
                }
                state += wire.remembered();
            }
            layout
        };
        (signatures.iter().map(layout).collect(), state)
    }

    #[inline(always)]
    pub fn entry(&self, input: &mut Input, state: &mut [u64], call: &mut Pending) -> Option<()> {
        call.slots[..self.params].fill(Slot::Unknown);
        call.annotations = Annotations::default();
        let changed = input.number()?;
        for step in &self.entry {
            if changed >> step.position & 1 == 1 {
                input.delta(&mut state[step.state])?;
            }
            call.slots[step.position] = Slot::Word(state[step.state]);
        }
        Some(())
    }

    #[inline(always)]
    pub fn exit(
        &self,
        input: &mut Input,
        state: &mut [u64],
        call: &mut Pending,
        out: &mut Returned,
        failed: bool,
    ) -> Option<()> {
        out.words.clear();
        out.bytes.clear();
        out.status = if failed { input.signed()? as i32 } else { 0 };
        out.result = match self.result {
            Some(slot) => input.delta(&mut state[slot])?,
            None => 0,
        };
        let timing = if self.is_command { input.number()? } else { 0 };
        out.timing = Timing::from_code(timing).unwrap_or(Timing::Off);
        for step in &self.exit {
            call.slots[step.position] = match (input.number()?, step.wire) {
                (field::NULL, _) => Slot::Null,
                (field::UNKNOWN, _) => Slot::Unknown,
                (len, Wire::Bytes) => {
                    let from = out.bytes.len();
                    match len - field::LENGTH {
                        4 => out.bytes.extend_from_slice(
                            &(input.delta(&mut state[step.state])? as u32).to_le_bytes(),
                        ),
                        8 => out.bytes.extend_from_slice(
                            &input.delta(&mut state[step.state + 1])?.to_le_bytes(),
                        ),
                        len => out.bytes.extend_from_slice(input.take(len)?),
                    }
                    Slot::Bytes(from as u32, out.bytes.len() as u32)
                }
                (len, _) => {
                    let from = out.words.len();
                    let remembered = &mut state[step.state..step.state + REMEMBERED_ELEMENTS];
                    let mut previous = 0;
                    for index in 0..(len - field::LENGTH) as usize {
                        previous =
                            input.delta(remembered.get_mut(index).unwrap_or(&mut previous))?;
                        out.words.push(previous);
                    }
                    Slot::Words(from as u32, out.words.len() as u32)
                }
            };
        }
        Some(())
    }
}

#[inline(always)]
pub fn completion(input: &mut Input, state: &mut [u64]) -> Option<Completion> {
    let lane = input.number()? as u32;
    let device = input.delta(&mut state[0])?;
    let status = input.signed()? as i32;
    let call_start = input.delta(&mut state[1])?;
    let call_end = call_start.wrapping_add(input.number()?);
    let mut stamp = input.delta(&mut state[2])?;
    let stamps =
        [stamp, input.delta(&mut stamp)?, input.delta(&mut stamp)?, input.delta(&mut stamp)?];
    Some(Completion { lane, call_start, call_end, device, status, stamps })
}
