//! The recording stage. It writes a call as the program made it and saw it end.

mod code;
mod facts;
pub mod hashes;
mod pointees;

pub use facts::{Described, yielded};
pub use pointees::source;

use crate::call::Call;
use crate::scope::{self, NARROWED, Verdict};
use crate::stacks;
use crate::thread::{self, Local, ThreadLane};
use clscope_api::{MAX_PARAMS, Returns, for_each_param};
use clscope_trace::write::{Field, Outcome};
use clscope_trace::{NoteKind, Timing};
use std::sync::atomic::Ordering::Relaxed;

/// A call whose entry has been written.
#[derive(Clone, Copy)]
pub struct Recording {
    pub lane: ThreadLane,
    pub start: u64,
    /// Set by [`returned`].
    pub end: u64,
}

/// The lane to record a call on, if it is to be recorded, and whether it is in scope.
#[inline(always)]
pub fn admit(local: &Local, call: &Call) -> (Option<ThreadLane>, bool) {
    let Some(lane) = local.lane() else { return (None, false) };
    if !NARROWED.load(Relaxed) {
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
    let start = lane.with(|lane| lane.now());
    lane.write(
        #[inline(always)]
        |lane| lane.enter(call.function, call.given),
    );
    stacks::attach(lane, stack);
    Some(Recording { lane, start, end: start })
}

/// Takes the time of the return.
#[inline(always)]
pub fn returned(recording: Recording) -> Option<Recording> {
    let lane = recording.lane;
    lane.is_recording().then(|| Recording { end: lane.with(|lane| lane.now()), ..recording })
}

#[inline(always)]
fn outcome(call: &Call, timing: Timing) -> Outcome {
    let result = if matches!(call.function.returns, Returns::Value(_)) { call.result } else { 0 };
    Outcome { status: call.status, result, timing }
}

/// Writes the exit straight from the program's memory, if that is safe and the record is short.
#[inline(always)]
pub fn exit_in_place(recording: Recording, call: &Call, timing: Timing) -> bool {
    if !call.succeeded() || !pointees::are_direct(call.function) {
        return false;
    }
    let (mut fields, event) = ([Field::Null; MAX_PARAMS], pointees::event_bytes(call));
    for_each_param!(call.function, |position, role| {
        // SAFETY: the call has succeeded.
        fields[position] = unsafe { pointees::direct(call, position, role, &event) };
    });
    let outcome = outcome(call, timing);
    let written = recording.lane.with(
        #[inline(always)]
        |lane| lane.exit_if_short(call.function, outcome, &fields),
    );
    if written == Some(false) {
        recording.lane.stop();
    }
    written.is_some()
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
            pointees::with_copies(call, |fields| {
                lane.write(|lane| lane.exit(call.function, outcome, fields))
            });
        });
    }
    if facts::are_wanted(call.function) {
        call.inspect(move |call| facts::describe(lane, call));
    }
}

/// Writes a note on the calling thread's lane.
pub fn note(kind: NoteKind, words: &[u64], bytes: &[u8]) {
    if let Some(lane) = thread::local().lane() {
        lane.note(kind, words, bytes);
    }
}
