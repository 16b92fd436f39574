//! Splits a process's wall time by what its threads were doing.
//!
//! Each moment counts once. With several threads it goes to the first of: compiling, a blocked
//! call, any other call, and only if no thread is in OpenCL, the program's own code.

use super::sweep::{Blocked, Sweep};
use crate::ending::Failure;
use clscope_api::{Class, Id};
use serde::Serialize;
use std::ops::Range;

/// A call that only submits work, yet takes longer than this, may be waiting for the device.
const SUBMISSION_NS: u64 = 50_000;

#[derive(Clone, Copy, Debug, Default, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct HostTime {
    pub compiling_ns: u64,
    pub waiting_for_kernels_ns: u64,
    pub transferring_ns: u64,
    /// Waiting for a mix of kernels and transfers whose times are unknown.
    pub waiting_unknown_ns: u64,
    pub other_calls_ns: u64,
    pub own_code_ns: u64,
    /// While recording was off.
    pub not_recorded_ns: u64,
}

impl HostTime {
    fn parts(&mut self) -> [&mut u64; 7] {
        [
            &mut self.compiling_ns,
            &mut self.waiting_for_kernels_ns,
            &mut self.transferring_ns,
            &mut self.waiting_unknown_ns,
            &mut self.other_calls_ns,
            &mut self.own_code_ns,
            &mut self.not_recorded_ns,
        ]
    }

    pub fn total_ns(mut self) -> u64 {
        self.parts().into_iter().fold(0, |total, part| total.saturating_add(*part))
    }

    /// A transfer that is stuck behind something else has not been transferring.
    pub(super) fn charge(&mut self, failure: &Failure) {
        let Some([_, end_ns]) = failure.stalled_ns else { return };
        let stuck_ns = (end_ns - failure.call.start_ns.min(end_ns)).min(self.transferring_ns);
        if failure.call.function.starts_with("clEnqueue") && failure.call.end_ns == end_ns {
            self.transferring_ns -= stuck_ns;
            *if failure.kernel.is_some() {
                &mut self.waiting_for_kernels_ns
            } else {
                &mut self.waiting_unknown_ns
            } += stuck_ns;
        }
    }

    pub(super) fn add(&mut self, other: &Self) {
        let mut other = *other;
        self.parts()
            .into_iter()
            .zip(other.parts())
            .for_each(|(part, more)| *part = part.saturating_add(*more));
    }
}

/// What a call is doing, in the order of precedence.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    Compiling,
    Transferring,
    Waiting,
    Submitting,
    Other,
}

impl Activity {
    pub fn of(known: &clscope_model::call::Known) -> Self {
        match (known.class, known.id()) {
            (Class::Build, _) => Self::Compiling,
            (Class::Wait, _) | (_, Some(Id::clMemBlockingFreeINTEL)) => Self::Waiting,
            (Class::Command(work), _) if work.moves_data() => Self::Transferring,
            (Class::Command(_), _) | (_, Some(Id::clFlush | Id::clReleaseCommandQueue)) => {
                Self::Submitting
            }
            _ => Self::Other,
        }
    }
}

/// The split between a process's first record and its last.
#[derive(Default)]
pub struct HostSplit {
    pub time: HostTime,
    /// How many calls of each activity are in progress.
    calls: [u32; 5],
    pub first_ns: Option<u64>,
    pub now_ns: u64,
    paused: bool,
    began_paused: bool,
}

impl HostSplit {
    #[inline(always)]
    pub fn enter(&mut self, activity: Activity, now_ns: u64, sweep: &mut Sweep) {
        self.advance(now_ns, sweep);
        self.calls[activity as usize] += 1;
    }

    #[inline(always)]
    pub fn leave(&mut self, activity: Activity, now_ns: u64, sweep: &mut Sweep) {
        self.advance(now_ns, sweep);
        self.calls[activity as usize] -= 1;
    }

    pub fn set_paused(&mut self, paused: bool, now_ns: u64, sweep: &mut Sweep) {
        self.began_paused |= paused && self.first_ns.is_none();
        self.advance(now_ns, sweep);
        self.paused = paused;
    }

    #[inline(always)]
    pub fn advance(&mut self, now_ns: u64, sweep: &mut Sweep) {
        let now_ns = now_ns.max(self.now_ns);
        let from_ns = std::mem::replace(&mut self.now_ns, now_ns);
        if self.first_ns.is_none() {
            self.first_ns = Some(now_ns);
            return;
        }
        let (span, elapsed) = (from_ns..now_ns, now_ns - from_ns);
        match self.calls {
            [0, 0, 0, 0, 0] if self.paused => self.time.not_recorded_ns += elapsed,
            [0, 0, 0, 0, 0] => self.time.own_code_ns += elapsed,
            [0, 0, 0, (1..), _] if elapsed > SUBMISSION_NS => {
                sweep.block(span, Blocked::Submitting)
            }
            [0, 0, 0, ..] => self.time.other_calls_ns += elapsed,
            [0, 0, ..] => sweep.block(span, Blocked::Waiting),
            [0, ..] => sweep.block(span, Blocked::Transferring),
            _ => self.time.compiling_ns += elapsed,
        }
    }

    /// The split of the process's whole life.
    pub fn over(&self, life: Range<u64>) -> HostTime {
        let mut time = self.time;
        let first_ns = self.first_ns.unwrap_or(life.end);
        let before = (first_ns.saturating_sub(life.start), self.began_paused);
        let after = (life.end.saturating_sub(self.now_ns.max(first_ns)), self.paused);
        for (ns, paused) in [before, after] {
            *if paused { &mut time.not_recorded_ns } else { &mut time.own_code_ns } += ns;
        }
        time
    }
}
