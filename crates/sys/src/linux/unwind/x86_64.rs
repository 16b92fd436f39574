//! Unwinding on x86-64 by rules that are worked out once for each address.
//!
//! The system's unwinder searches and interprets a module's tables for every frame, every time.
//! Nearly every frame follows one of the few rules here, and a step is then two loads.

use crate::linux::memory::read_into;
use crate::linux::modules::Loaded;
use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameHdr, LittleEndian, Reader, Register, RegisterRule,
    UnwindContext, UnwindContextStorage, UnwindExpression, UnwindSection, UnwindTableRow, X86_64,
};
use std::cell::Cell;
use std::ops::Range;

/// Where the caller's stack pointer is. The return address is the word below it.
#[derive(Clone, Copy)]
pub enum CallerSp {
    FromSp(i32),
    FromBp(i32),
    /// In a function that realigns its stack.
    StoredAtBp(i32),
}

#[derive(Clone, Copy)]
pub enum CallerBp {
    Same,
    StoredAtCallerSp(i32),
    StoredAtBp(i32),
}

#[derive(Clone, Copy, Default)]
pub enum Rule {
    /// The outermost frame, or one without tables.
    #[default]
    End,
    Step(CallerSp, CallerBp),
    /// Only the system's unwinder can tell, as for a signal's frame.
    Unusual,
}

/// The library's default has room for every register of any processor, and takes more of the stack
/// than a small thread has. A function with more rules than fit here is left to the system.
struct Storage;

impl UnwindContextStorage<usize> for Storage {
    type Rules = [(Register, RegisterRule<usize>); 8];
    type Stack = [UnwindTableRow<usize, Self>; 3];
}

impl Rule {
    pub fn at(module: Loaded, address: u64) -> Self {
        Self::read(module, address).unwrap_or(Self::End)
    }

    fn read(module: Loaded, address: u64) -> Option<Self> {
        let index = module.parts(libc::PT_GNU_EH_FRAME).next()?;
        let bases = BaseAddresses::default().set_eh_frame_hdr(index.as_ptr() as u64);
        let index = EhFrameHdr::new(index, LittleEndian).parse(&bases, 8).ok()?;
        let start = index.eh_frame_ptr().direct().ok()?;
        let tables = EhFrame::new(module.bytes_from(start)?, LittleEndian);
        let (bases, mut context) =
            (bases.set_eh_frame(start), UnwindContext::<_, Storage>::new_in());
        let Some(index) = index.table() else { return Some(Self::Unusual) };
        let entry =
            index.fde_for_address(&tables, &bases, address, EhFrame::cie_from_offset).ok()?;
        let Ok(row) = entry.unwind_info_for_address(&tables, &bases, &mut context, address) else {
            return Some(Self::Unusual);
        };
        // The offset in an expression that is `rbp + offset` and then `rest`.
        let from_bp = |expression: &UnwindExpression<usize>, rest: &[u8]| {
            let mut code = expression.get(&tables).ok()?.0;
            let (operation, offset) = (code.read_u8().ok()?, code.read_sleb128().ok()?);
            (operation == gimli::DW_OP_breg6.0 && code.slice() == rest)
                .then(|| offset.try_into().ok())?
        };
        let sp = match *row.cfa() {
            CfaRule::RegisterAndOffset { register, offset } => match register {
                X86_64::RSP => offset.try_into().ok().map(CallerSp::FromSp),
                X86_64::RBP => offset.try_into().ok().map(CallerSp::FromBp),
                _ => None,
            },
            CfaRule::Expression(expression) => {
                from_bp(&expression, &[gimli::DW_OP_deref.0]).map(CallerSp::StoredAtBp)
            }
        };
        let bp = match row.register(X86_64::RBP) {
            None | Some(RegisterRule::SameValue) => Some(CallerBp::Same),
            Some(RegisterRule::Offset(offset)) => {
                offset.try_into().ok().map(CallerBp::StoredAtCallerSp)
            }
            Some(RegisterRule::Expression(expression)) => {
                from_bp(&expression, &[]).map(CallerBp::StoredAtBp)
            }
            Some(_) => None,
        };
        Some(match (row.register(X86_64::RA), sp, bp) {
            (None | Some(RegisterRule::Undefined), ..) => Self::End,
            (Some(RegisterRule::Offset(-8)), Some(sp), Some(bp)) => Self::Step(sp, bp),
            _ => Self::Unusual,
        })
    }
}

/// The calling thread's own stack, which a coroutine is not on.
fn thread_stack() -> Range<u64> {
    thread_local!(static BOUNDS: Cell<Option<(u64, u64)>> = const { Cell::new(None) });
    let ask = || {
        let (mut attributes, mut low, mut len) =
            (std::mem::MaybeUninit::uninit(), std::ptr::null_mut(), 0);
        // SAFETY: the attributes are used only once they are filled.
        unsafe {
            if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
                libc::pthread_attr_getstack(attributes.as_ptr(), &mut low, &mut len);
                libc::pthread_attr_destroy(attributes.as_mut_ptr());
            }
        }
        (low as u64, low as u64 + len as u64)
    };
    let (low, high) = BOUNDS.get().unwrap_or_else(ask);
    BOUNDS.set(Some((low, high)));
    low..high
}

/// Gives `frame` the address and stack pointer of each of the calling thread's frames, innermost
/// first. It returns the rule for that address. The result is false if a frame is unusual.
#[inline(never)]
pub fn by_rules(max_frames: usize, mut frame: impl FnMut(u64, u64) -> Rule) -> bool {
    let stack = thread_stack();
    let (mut pc, mut sp, mut bp): (u64, u64, u64);
    // SAFETY: this only reads registers. The outputs are named so that none of them is `rbp`.
    unsafe {
        std::arch::asm!(
            "lea rax, [rip]", "mov rcx, rsp", "mov rdx, rbp",
            out("rax") pc, out("rcx") sp, out("rdx") bp,
            options(nomem, preserves_flags),
        );
    }
    let live = if stack.contains(&sp) { sp..stack.end - 7 } else { 0..0 };
    // Tables can be wrong, so a word that is not in the live stack is read through the kernel.
    let load = |base: u64, offset: i32| match base.wrapping_add_signed(offset.into()) {
        address if live.contains(&address) => {
            // SAFETY: the stack is mapped from its pointer up.
            Some(unsafe { (address as *const u64).read_unaligned() })
        }
        address => {
            let mut word = [0; 8];
            read_into(address, &mut word).then(|| u64::from_ne_bytes(word))
        }
    };
    for _ in 0..max_frames {
        // A return address may be the first of another function; the byte before it is the call's.
        let (caller_sp, caller_bp) = match frame(pc - 1, sp) {
            Rule::End => break,
            Rule::Unusual => return false,
            Rule::Step(sp, bp) => (sp, bp),
        };
        let step = || {
            let next_sp = match caller_sp {
                CallerSp::FromSp(offset) => sp.wrapping_add_signed(offset.into()),
                CallerSp::FromBp(offset) => bp.wrapping_add_signed(offset.into()),
                CallerSp::StoredAtBp(offset) => load(bp, offset)?,
            };
            let next_bp = match caller_bp {
                CallerBp::Same => bp,
                CallerBp::StoredAtCallerSp(offset) => load(next_sp, offset)?,
                CallerBp::StoredAtBp(offset) => load(bp, offset)?,
            };
            Some((load(next_sp, -8)?, next_sp, next_bp)).filter(|next| next.0 != 0 && next.1 != sp)
        };
        let Some(next) = step() else { break };
        (pc, sp, bp) = next;
    }
    true
}
