//! `--hash-transfers`: a hash of the bytes that a write or a new buffer takes from the host.

use crate::base::call::Call;
use crate::base::features;
use crate::base::host_bytes::HostBytes;
use crate::base::process::Process;
use crate::base::thread::ThreadLane;
use clscope_api::{Class, Function, Id, Work};
use clscope_sys::clock::monotonic_ns;
use clscope_trace::NoteKind;

#[inline(always)]
pub fn are_wanted(function: &Function) -> bool {
    use Id::*;
    let makes_buffer = matches!(function.acts_as, clCreateBuffer | clCreateBufferWithProperties);
    (makes_buffer || matches!(function.class, Class::Command(Work::Write | Work::Memcpy)))
        && features::HASH_TRANSFERS.is_on()
}

/// Notes the hash for a call whose exit is still to be written.
pub fn note(lane: ThreadLane, call: &Call) {
    let began = monotonic_ns();
    if let Some(hash) = call.succeeded().then(|| HostBytes::of(call)?.hash()).flatten() {
        lane.annotate(NoteKind::TransferHash, &[hash], &[]);
    }
    Process::started().inspect(|process| process.charge_since(began));
}
