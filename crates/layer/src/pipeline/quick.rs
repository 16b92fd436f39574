//! The short path for setting a kernel's argument, which only the recording stage acts on.
//!
//! It takes no lock, makes no system call and calls nothing but the driver. Each check that fails
//! leaves it for good, so the usual call stays in registers from end to end.

use super::row::Row;
use crate::base::binding::Binding;
use crate::base::call::{Call, Scratch, Slots};
use crate::base::calling::{Args, Calling, invoke};
use crate::base::features::{CAPTURE, Features, SANITIZER, SCOPE};
use crate::base::guard::guarded;
use crate::base::thread::{self, ThreadLane};
use crate::stages::record::{self, Recording};
use clscope_api::{Function, MAX_PARAMS};
use clscope_trace::Timing;
use clscope_trace::write::Field;

/// Under any of these, another stage must see the call, or our work must be hidden.
const NEED_THE_PIPELINE: Features = SCOPE.or(CAPTURE).or(SANITIZER);

fn all_args(given: [u64; 4]) -> Args {
    std::array::from_fn(|position| given.get(position).copied().unwrap_or(0))
}

#[cold]
#[inline(never)]
unsafe fn generally<R: Row>(a0: u64, a1: u64, a2: u64, a3: u64, binding: &Binding, row: R) -> u64 {
    // SAFETY: the caller's contract.
    unsafe { row.interpret(binding, &all_args([a0, a1, a2, a3])) }
}

/// Writes the exit of a call that failed, or has a value of another size, or filled its chunk.
#[cold]
#[inline(never)]
fn exit_generally(
    size: u64,
    value: u64,
    result: u64,
    lane: ThreadLane,
    binding: &Binding,
    id: clscope_api::Id,
) -> u64 {
    let function: &'static Function = id.function();
    // An exit has only what pointers lead to, so the kernel and the index are not needed.
    let given = all_args([0, 0, size, value]);
    let (slots, mut scratch) = (Slots::new(&given), Scratch::uninit());
    guarded(|| {
        let recording = record::returned(Recording { lane, start: 0, end: 0 })?;
        // SAFETY: the size and the value are the program's, and the function writes through neither.
        let mut call = unsafe { Call::new(function, binding, &given, &slots, &mut scratch) };
        (call.result, call.status) = (result, result as i32);
        record::exit(recording, &call, Timing::Off);
        Some(())
    });
    result
}

/// The function takes a kernel and an index, and then either a pointer or a size and a value.
///
/// # Safety
/// `given` must be what the program passed to the function that `binding` leads to.
#[inline(always)]
pub unsafe fn set_argument<R: Row>(row: R, binding: &Binding, given: [u64; 4]) -> u64 {
    let (function, local, [kernel, index, size, value]) = (row.function(), thread::local(), given);
    let Some(lane) = local.quick_lane().filter(|_| !NEED_THE_PIPELINE.is_on()) else {
        // SAFETY: the caller's contract.
        return unsafe { generally(kernel, index, size, value, binding, row) };
    };
    // SAFETY: the lane is quick.
    unsafe { lane.enter_quickly(function, &given) };
    local.calling.set(binding.calling);
    // SAFETY: the caller's contract.
    let result = unsafe { invoke(binding.real, 4, &all_args(given)) };
    local.calling.set(Calling::NOTHING);
    let has_value = function.params.len() == 4;
    if result as i32 != 0 || !lane.is_quick() || has_value && value == 0 {
        return exit_generally(size, value, result, lane, binding, function.id);
    }
    // SAFETY: the lane is quick, and the driver has just read the value.
    unsafe {
        match size {
            _ if !has_value => exit::<0>(lane, function, 1),
            4 => exit::<4>(lane, function, value),
            8 => exit::<8>(lane, function, value),
            _ => return exit_generally(size, value, result, lane, binding, function.id),
        }
    }
    0
}

/// # Safety
/// The lane must be quick, and `value` point to `SIZE` bytes.
#[inline(always)]
unsafe fn exit<const SIZE: usize>(lane: ThreadLane, function: &Function, value: u64) {
    // SAFETY: the caller's contract.
    let bytes = unsafe { (value as *const [u8; SIZE]).read() };
    let fields = [Field::Data(&bytes); MAX_PARAMS];
    // SAFETY: the caller's contract.
    unsafe { lane.exit_quickly(function, &fields) };
}
