//! What a recording lacks, and so which rules must stay silent rather than guess.

use clscope_api::{Class, Id};
use clscope_model::Process;
use clscope_model::call::{Known, text};
use clscope_trace::NoteKind;
use clscope_trace::read::{Damage, Note};
use clscope_trace::setting::FILTERS;

/// The records without which a rule could raise a false alarm.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Needs {
    /// Each call speaks for itself.
    Nothing,
    /// Every call for as long as recording is on.
    Stretches,
    /// Every call from the start of the process up to the fault.
    Beginning,
    /// Every call up to the end of the process, or up to now.
    Everything,
}

/// An extension function with one of these in its name may make, order or touch objects.
const WEIGHTY_WORDS: [&str; 7] =
    ["Create", "Enqueue", "Import", "Retain", "Release", "Alloc", "Command"];

/// These order commands, or give one memory a second name, in ways that the rules do not follow.
fn is_not_followed(id: Id) -> bool {
    use Id::*;
    matches!(
        id,
        clConvertImageAMD
            | clCreateBufferFromImageAMD
            | clGetPlaneFromImageAMD
            | clEnqueueWaitSignalAMD
            | clEnqueueMakeBuffersResidentAMD
            | clEnqueueBindThreadTraceBufferAMD
            | clNewRecordingQCOM
    )
}

#[derive(Default)]
pub struct Coverage {
    /// Why calls may be missing anywhere.
    holes: Option<&'static str>,
    /// Why calls are missing from the end.
    cut_short: Option<&'static str>,
    /// Objects may have been made or used unseen since some moment.
    interrupted: Option<&'static str>,
    /// Since when recording has been off.
    pub paused_ns: Option<u64>,
    stopped: bool,
    /// Nothing is missing from the end but what the process has not done.
    is_current: bool,
    thread: Option<u32>,
    pub lacks_times: bool,
}

impl Coverage {
    pub fn of(process: &Process) -> Self {
        let filtered = process.info.settings.iter().any(|(name, _)| FILTERS.contains(&&**name));
        let stopped = process.status_block.has_stopped();
        let cut_short = match process.status_block.exit_ns() {
            _ if stopped => Some("the recording stopped early"),
            _ if process.alive => Some("the process is still running"),
            None => Some("the process did not exit normally"),
            _ => None,
        };
        let holes = filtered.then_some("filters left calls out");
        Self { holes, cut_short, stopped, is_current: !stopped, ..Self::default() }
    }

    #[inline]
    pub fn call(&mut self, function: &Known, tid: u32) {
        if function.class == Class::Opaque {
            self.interrupt("the arguments of an extension's calls are unknown");
        }
        if function.id().is_some_and(is_not_followed) {
            self.interrupt(
                "the program shares memory or records commands through a vendor's extension",
            );
        }
        // Each thread's last records are lost from another moment on.
        if self.stopped && *self.thread.get_or_insert(tid) != tid {
            self.holes.get_or_insert("the recording of several threads stopped early");
        }
    }

    /// Returns whether recording resumes here.
    pub fn note(&mut self, note: &Note, now_ns: u64) -> bool {
        match note.kind {
            NoteKind::Recording if note.words == [0] => {
                self.paused_ns.get_or_insert(now_ns);
                self.interrupt("recording was off for a time");
            }
            NoteKind::Recording => return self.paused_ns.take().is_some(),
            NoteKind::OutOfScope => self.interrupt("some calls are outside the recorded scope"),
            // A lookup without words does not promise that a call would be noted.
            NoteKind::Untraced | NoteKind::UntracedCall if note.words.is_empty() => {
                let name = text(note.bytes);
                if WEIGHTY_WORDS.iter().any(|word| name.contains(word)) {
                    self.interrupt("the program has extension functions that are not recorded");
                }
            }
            _ => {}
        }
        false
    }

    fn interrupt(&mut self, reason: &'static str) {
        self.interrupted.get_or_insert(reason);
    }

    pub fn cut(&mut self, reason: &'static str) {
        (self.cut_short, self.is_current) = (Some(reason), false);
    }

    pub fn damaged(&mut self, damage: Damage) {
        if !damage.is_none() {
            self.holes = Some("records are lost");
        }
    }

    /// Whether a rule may be shown what comes next.
    #[inline]
    pub fn feeds(&self, needs: Needs) -> bool {
        needs < Needs::Beginning || self.interrupted.is_none()
    }

    /// Why none of a rule's findings can be trusted.
    pub fn voids(&self, needs: Needs) -> Option<&'static str> {
        match needs {
            Needs::Nothing => None,
            Needs::Stretches | Needs::Beginning => self.holes,
            Needs::Everything => {
                self.holes.or(self.interrupted).or(self.cut_short.filter(|_| !self.is_current))
            }
        }
    }

    /// Why a rule saw less than all that was recorded.
    pub fn limits(&self, needs: Needs, uses_times: bool) -> Option<&'static str> {
        let times = (uses_times && self.lacks_times).then_some("some device times are unknown");
        let end = self.cut_short.filter(|_| needs == Needs::Everything);
        self.voids(needs).or(self.interrupted.filter(|_| !self.feeds(needs))).or(end).or(times)
    }

    /// Whether the time after the last record is unaccounted for.
    pub fn ends_early(&self) -> bool {
        self.cut_short.is_some()
    }

    #[inline]
    pub fn is_whole_so_far(&self) -> bool {
        self.holes.is_none() && self.interrupted.is_none()
    }

    pub fn has_holes(&self) -> bool {
        self.holes.is_some()
    }
}
