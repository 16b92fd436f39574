//! A thread's native frames, from its registers and the unwind tables.
//!
//! The tables are not enough where they need a frame pointer that is not known, or where code has
//! none. The stack is then searched for a return address from which they lead to the thread's start.

use super::memory::Memory;
use super::modules::Modules;
use super::output::Output;
use clscope_sys::remote::{Call, Registers, call_before};
use framehop::x86_64::{CacheX86_64, UnwindRegsX86_64};
use framehop::{FrameAddress, Unwinder};

const MAX_FRAMES: usize = 512;
/// How many words a search looks at, and how many return addresses one sample may try.
const MAX_SEARCHED: u64 = 4096;
const MAX_TRIES: u32 = 24;
/// No stack is this low, so a step that uses it fails.
const UNKNOWN_FP: u64 = 8;

#[derive(Clone, Copy)]
pub struct Frame {
    /// In the instruction that it is executing.
    pub address: u64,
    pub sp: u64,
}

pub struct Walk<'a, 'm> {
    pub modules: &'a mut Modules,
    pub cache: &'a mut CacheX86_64,
    pub memory: &'a mut Memory<'m>,
    pub output: &'a mut Output,
    pub tries: u32,
}

impl Walk<'_, '_> {
    /// The innermost first, and whether they reach the start of the thread.
    pub fn frames(mut self, Registers { pc, sp, fp }: Registers) -> (Vec<Frame>, bool) {
        let mut frames = Vec::new();
        let registers = UnwindRegsX86_64::new(pc, sp, fp.unwrap_or(UNKNOWN_FP));
        let is_whole =
            self.follow(FrameAddress::from_instruction_pointer(pc), registers, &mut frames);
        (frames, is_whole)
    }

    fn follow(
        &mut self,
        mut at: FrameAddress,
        mut registers: UnwindRegsX86_64,
        frames: &mut Vec<Frame>,
    ) -> bool {
        while frames.len() < MAX_FRAMES {
            let frame = Frame { address: at.address_for_lookup(), sp: registers.sp() };
            frames.push(frame);
            if self.modules.holding(frame.address, self.memory, self.output).is_none() {
                return self.search(frame, frames);
            }
            // With a null frame pointer, code without tables would pass for the thread's start.
            registers.set_bp(registers.bp().max(UNKNOWN_FP));
            let read = &mut |address| self.memory.word(address).ok_or(());
            let caller =
                match self.modules.unwinder.unwind_frame(at, &mut registers, self.cache, read) {
                    Ok(None) => return true,
                    Ok(Some(address)) if self.modules.has_code_at(address) => {
                        FrameAddress::from_return_address(address)
                    }
                    _ => None,
                };
            let Some(caller) = caller else { return self.search(frame, frames) };
            at = caller;
        }
        false
    }

    /// Whether `address` follows a call that can have led to the function that starts at `callee`.
    /// Earlier calls have left return addresses behind too.
    fn can_return_to(&mut self, address: u64, callee: Option<u64>) -> Option<bool> {
        Some(match call_before(address, self.memory.get(address.checked_sub(8)?)?)? {
            Call::Direct { target } if callee.is_some_and(|start| start != target) => {
                // A call of another library goes to a stub, which is inside a larger entry.
                let module = self.modules.holding(target, self.memory, self.output)?;
                module.function_start(target) != Some(target)
            }
            _ => true,
        })
    }

    fn search(&mut self, frame: Frame, frames: &mut Vec<Frame>) -> bool {
        let module = self.modules.holding(frame.address, self.memory, self.output);
        let (callee, found) =
            (module.and_then(|it| it.function_start(frame.address)), frames.len());
        for slot in (0..MAX_SEARCHED).map(|word| frame.sp.wrapping_add(8 * word)) {
            let Some(address) = self.memory.word(slot).filter(|_| self.tries < MAX_TRIES) else {
                break;
            };
            if self.modules.has_code_at(address)
                && self.can_return_to(address, callee) == Some(true)
                && let Some(caller) = FrameAddress::from_return_address(address)
            {
                self.tries += 1;
                // A function that has a frame pointer keeps its caller's below the return address.
                let fp = callee
                    .and_then(|_| self.memory.word(slot.wrapping_sub(8)))
                    .unwrap_or(UNKNOWN_FP);
                if self.follow(
                    caller,
                    UnwindRegsX86_64::new(address, slot.wrapping_add(8), fp),
                    frames,
                ) {
                    return true;
                }
                frames.truncate(found);
            }
        }
        false
    }
}
