//! Takes one call through the stages to the driver, and back.
//!
//! The stages run before and after the real call, never around it. So it runs exactly once
//! whatever they do, and a cancelled thread or a C++ exception can unwind through it. They are
//! called by name and not through a trait object, because inlining is what makes a call cheap.

pub mod quick;
mod row;

pub use row::Row;

use crate::base::binding::Binding;
use crate::base::call::{Call, Scratch, Slots};
use crate::base::calling::{Args, arity, invoke};
use crate::base::guard::guarded;
use crate::base::process::{Hooks, Process};
use crate::base::{exit, thread};
use crate::stages::{capture, extension, overrides, record, scope, select, stacks, timing, watch};
use clscope_trace::write::Recorder;
use std::io;

pub const HOOKS: Hooks = Hooks { start, finish };

fn start(recorder: &'static Recorder) -> io::Result<()> {
    timing::start(recorder)?;
    exit::register_handler();
    thread::start();
    stacks::start();
    record::start();
    scope::start();
    capture::start();
    watch::start();
    Ok(())
}

fn finish(process: &Process) -> bool {
    capture::finish(process.recorder);
    timing::finish()
}

/// # Safety
/// `given` must be what the program passed to the function that `binding` leads to.
#[inline(always)]
pub unsafe fn handle<R: Row>(row: R, binding: &Binding, given: &Args) -> u64 {
    let local = thread::local();
    let outer = local.calling.get();
    let calling = binding.calling;
    // SAFETY: the caller's contract; the stages put only valid arguments in place.
    let real = |args: Args| unsafe { invoke(binding.real, arity(row.function()), &args) };
    if outer.is_forwarded_as(calling) {
        return real(*given);
    }
    let resized = capture::tuning::resize(row.function(), given);
    let given = resized.as_ref().unwrap_or(given);
    let (slots, scratch) = (&Slots::new(given), &mut Scratch::uninit());
    let before = guarded(move || {
        // SAFETY: the caller's contract.
        let mut call = unsafe { Call::new(row.function(), binding, given, slots, scratch) };
        call.redirect_outputs();
        let (lane, in_scope) = record::admit(local, &call);
        let intent = timing::before(&mut call, in_scope);
        watch::before(&call);
        let capturing = capture::before(&mut call);
        let recording = record::enter(lane, &call);
        select::before(&mut call);
        overrides::before(&mut call);
        capture::before_build(&mut call);
        (call, recording, intent, capturing)
    });
    let Some((mut call, recording, intent, capturing)) = before else { return real(*given) };
    if !call.is_answered() {
        local.calling.set(calling);
        call.result = real(call.driver_args());
        local.calling.set(outer);
    }
    let after = guarded(move || {
        let mut call = call;
        call.function = row.function();
        let recording = recording.and_then(record::returned);
        call.learn_status();
        let timing = timing::after(&mut call, intent);
        overrides::after(&call);
        select::after(&mut call);
        extension::wrap_result(&mut call, R::BIND);
        if let Some(recording) = recording {
            record::exit(recording, &call, timing);
        }
        scope::after(&call);
        watch::after(&call);
        capture::after(&call, capturing);
        capture::after_query(&call);
        timing::hand_over(&call, intent, timing, recording);
        call.result
    });
    call.function = row.function();
    call.return_outputs();
    after.unwrap_or(call.result)
}
