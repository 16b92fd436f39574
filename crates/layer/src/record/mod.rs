//! The recording stage. It writes a call as the program made it and saw it end.

mod facts;
mod pointees;

pub use facts::Described;

use crate::call::Call;
use crate::thread::{self, Local, ThreadLane};
use clscope_api::{MAX_PARAMS, Returns};
use clscope_trace::write::{Field, Outcome};
use clscope_trace::{NoteKind, Timing, for_each_param};

/// A call whose entry has been written.
#[derive(Clone, Copy)]
pub struct Recording {
    pub lane: ThreadLane,
    pub start: u64,
    /// Set by [`returned`].
    pub end: u64,
}

/// The lane to record a call on, if it is to be recorded.
#[inline(always)]
pub fn admit(local: &Local) -> Option<ThreadLane> {
    local.lane()
}

/// Writes the entry before the real call, so that a crash or a hang in it can be named.
#[inline(always)]
pub fn enter(lane: ThreadLane, call: &Call) -> Recording {
    let start = lane.with(|lane| lane.now());
    lane.write(
        #[inline(always)]
        |lane| lane.enter(call.function, call.given),
    );
    Recording { lane, start, end: start }
}

/// Takes the time of the return.
#[inline(always)]
pub fn returned(recording: Recording) -> Option<Recording> {
    let lane = recording.lane;
    lane.is_recording().then(|| Recording { end: lane.with(|lane| lane.now()), ..recording })
}

#[inline(always)]
pub fn exit(recording: Recording, call: &Call, timing: Timing) {
    let result = if matches!(call.function.returns, Returns::Value(_)) { call.result } else { 0 };
    let outcome = Outcome { status: call.status, result, timing };
    let lane = recording.lane;
    if call.succeeded() && pointees::are_direct(call.function) {
        let (mut fields, event) = ([Field::Null; MAX_PARAMS], pointees::event_bytes(call));
        for_each_param!(call.function, |position, role| {
            // SAFETY: the call has succeeded.
            fields[position] = unsafe { pointees::direct(call, position, role, &event) };
        });
        lane.write(
            #[inline(always)]
            |lane| lane.exit(call.function, outcome, &fields),
        );
    } else {
        call.inspect(|call| {
            pointees::with_copies(call, |fields| {
                lane.write(|lane| lane.exit(call.function, outcome, fields))
            });
        });
    }
    if facts::are_wanted(call.function) {
        call.inspect(|call| facts::describe(lane, call));
    }
}

/// Writes a note on the calling thread's lane.
pub fn note(kind: NoteKind, words: &[u64], bytes: &[u8]) {
    if let Some(lane) = thread::local().lane() {
        lane.note(kind, words, bytes);
    }
}
