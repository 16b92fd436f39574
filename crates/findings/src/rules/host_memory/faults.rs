//! The faults that the rule's parts have found.

use crate::rules::prelude::*;
use clscope_trace::HostChange;

/// By the call and the fix.
#[derive(Default)]
pub struct Faults(Tallies<(Caller, &'static str), (Severity, String)>);

impl Faults {
    pub fn count(
        &mut self,
        tally: Tally,
        severity: Severity,
        fix: &'static str,
        message: impl FnOnce() -> String,
    ) {
        self.0.count_with((tally.first.caller(), fix), || (tally, (severity, message())));
    }

    pub fn drafts(self) -> Vec<Draft> {
        self.0.drafts(|(_, fix), tally, (severity, message)| {
            Some(tally.draft(severity, message, fix))
        })
    }
}

pub fn verb(change: HostChange) -> &'static str {
    match change {
        HostChange::Changed => "was changed or freed",
        HostChange::Unmapped => "was freed",
        HostChange::OutOfScope => "went out of scope",
    }
}
