//! The recording stage. It writes a call as the program made it and saw it end.

mod awaited;
mod code;
mod facts;
mod hashes;
mod pointees;
mod writer;

pub use pointees::source;

use crate::base::call::Call;
use crate::base::features;
use crate::base::settings::Settings;
use crate::base::thread::{Local, ThreadLane};
use crate::stages::scope::{self, Verdict};
use crate::stages::stacks;
use clscope_api::{MAX_PARAMS, Returns, for_each_param};
use clscope_trace::Timing;
use clscope_trace::write::{CallResult, Field};

/// A call whose entry has been written.
#[derive(Clone, Copy)]
pub struct Recording {
    pub lane: ThreadLane,
    pub start: u64,
    /// Set by [`returned`].
    pub end: u64,
}

pub fn start() {
    writer::DESCRIBED.set_new(Default::default());
    if Settings::get().hash_transfers {
        features::HASH_TRANSFERS.turn_on();
    }
}

/// The lane to record a call on, if it is to be recorded, and whether it is in scope.
#[inline(always)]
pub fn admit(local: &Local, call: &Call) -> (Option<ThreadLane>, bool) {
    let Some(lane) = local.lane() else { return (None, false) };
    if !features::SCOPE.is_on() {
        return (Some(lane), true);
    }
    let verdict = call.inspect(move |call| scope::judge(call, lane));
    (
        Some(lane).filter(|lane| verdict != Verdict::Skip && lane.is_recording()),
        verdict == Verdict::Record,
    )
}

/// Writes the entry before the real call, so that a crash or a hang in it can be named.
#[inline(always)]
pub fn enter(lane: Option<ThreadLane>, call: &Call) -> Option<Recording> {
    let lane = lane?;
    let stack = stacks::before(lane, call.function);
    let start = lane.enter(call.function, call.given)?;
    stacks::attach(lane, stack);
    awaited::note(lane, call);
    Some(Recording { lane, start, end: start })
}

/// Takes the time of the return.
#[inline(always)]
pub fn returned(recording: Recording) -> Option<Recording> {
    Some(Recording { end: recording.lane.now()?, ..recording })
}

#[inline(always)]
fn outcome(call: &Call, timing: Timing) -> CallResult {
    let result = if matches!(call.function.returns, Returns::Value(_)) { call.result } else { 0 };
    CallResult { status: call.status, result, timing }
}

/// Writes the exit straight from the program's memory, if that is safe and the record is short.
#[inline(always)]
fn exit_in_place(recording: Recording, call: &Call, timing: Timing) -> bool {
    if !call.succeeded() || !pointees::are_direct(call.function) {
        return false;
    }
    let (mut fields, event) = ([Field::Null; MAX_PARAMS], pointees::event_bytes(call));
    for_each_param!(call.function, |position, role| {
        // SAFETY: the call has succeeded.
        fields[position] = unsafe { pointees::direct(call, position, role, &event) };
    });
    recording.lane.exit_if_short(call.function, outcome(call, timing), &fields)
}

#[inline(always)]
pub fn exit(recording: Recording, call: &Call, timing: Timing) {
    let lane = recording.lane;
    if hashes::are_wanted(call.function) {
        call.inspect(move |call| hashes::note(lane, call));
    }
    if !exit_in_place(recording, call, timing) {
        call.inspect(move |call| {
            stacks::after_failure(lane, call);
            let outcome = outcome(call, timing);
            pointees::with_copies(call, |fields| lane.exit(call.function, outcome, fields));
        });
    }
    if facts::are_wanted(call.function) {
        call.inspect(move |call| facts::describe(lane, call));
    }
}
