//! Extension functions that we cannot record. The trace is told when the program first calls one,
//! because only then is a call missing. Many programs look up functions that they never use.

use crate::base::guard::guarded;
use crate::base::thread;
use clscope_sys::thread::keeping_errno;
use clscope_trace::NoteKind;
use seq_macro::seq;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

const SLOTS: usize = 64;
/// The first release noted only the lookup.
const CALLS_ARE_NOTED: u64 = 1;

struct Watched {
    real: usize,
    name: Vec<u8>,
    is_noted: AtomicBool,
}

static WATCHED: [OnceLock<Watched>; SLOTS] = [const { OnceLock::new() }; _];

// The signature is unknown, so this passes on every register that can hold an argument, and as
// many words of the stack as any OpenCL function has: `clEnqueueRecordingSVMQCOM` has 17 parameters.
seq!(N in 0..20 {
    type Unknown = unsafe extern "C-unwind" fn(#(u64,)* f64, f64, f64, f64, f64, f64, f64, f64) -> u64;
});

/// Gives the address to hand to the program in place of `real`.
pub fn watch(real: usize, name: Vec<u8>) -> usize {
    thread::note(NoteKind::Untraced, &[CALLS_ARE_NOTED], &name);
    let forwarders: [Unknown; SLOTS] = seq!(SLOT in 0..64 { [#(forward::<SLOT>,)*] });
    let claim = |slot: &OnceLock<Watched>| {
        let watched =
            slot.get_or_init(|| Watched { real, name: name.clone(), is_noted: false.into() });
        watched.real == real && watched.name == name
    };
    WATCHED.iter().position(claim).map_or_else(
        || {
            // We will not see its calls, so we must assume that there are some.
            thread::note(NoteKind::UntracedCall, &[], &name);
            real
        },
        |slot| forwarders[slot] as usize,
    )
}

/// Notes the call, and gives the real function.
#[inline(never)]
fn enter(slot: usize) -> Unknown {
    let watched = WATCHED[slot].wait();
    if !watched.is_noted.swap(true, Relaxed) {
        guarded(|| keeping_errno(|| thread::note(NoteKind::UntracedCall, &[], &watched.name)));
    }
    // SAFETY: the driver gave this address for a function.
    unsafe { std::mem::transmute::<usize, Unknown>(watched.real) }
}

seq!(N in 0..20 {
    #[allow(clippy::too_many_arguments)]
    unsafe extern "C-unwind" fn forward<const SLOT: usize>(
        #(a~N: u64,)* f0: f64, f1: f64, f2: f64, f3: f64, f4: f64, f5: f64, f6: f64, f7: f64,
    ) -> u64 {
        // SAFETY: the arguments are the program's, and surplus ones are harmless.
        unsafe { enter(SLOT)(#(a~N,)* f0, f1, f2, f3, f4, f5, f6, f7) }
    }
});
