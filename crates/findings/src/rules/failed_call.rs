//! Failures are the same if their line, status, and kernel or code are.

mod explanation;

use super::prelude::*;
use clscope_api::Param;
use clscope_model::{Outcome, Status};
use explanation::{Explanation, Failure};

pub const SPEC: Spec = Spec {
    name: "failed-call",
    finds: "A call or command that failed, and why",
    needs: Needs::Nothing,
    uses_times: false,
    new: on_calls::<FailedCall>,
};

/// The most of a build's log that a finding holds.
const MAX_LOG_CHARS: usize = 16_000;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    caller: Caller,
    status: Option<Status>,
    /// The kernel's name, or the hash of the program's code.
    subject: Option<String>,
    /// The call succeeded, and its command failed.
    on_device: bool,
}

#[derive(Default)]
struct FailedCall(Tallies<Key, Explanation>);

impl Rule for FailedCall {
    fn wants(&self, _: &Known) -> bool {
        true
    }

    fn call(&mut self, process_view: &ProcessView, event: &Event) {
        if !event.call.failed() {
            return;
        }
        let (call, site, model) = (event.call, event.site, process_view.model);
        let kernel = model.listed_arg(call, Param::kernel);
        let program = model.program_of(call);
        let code = || Some(process_view.catalog().programs[program?].code.first()?.blob.clone());
        let subject = kernel.map(|kernel| process_view.kernel(kernel).into()).or_else(code);
        let key = Key { caller: site.caller(), status: call.status(), subject, on_device: false };
        self.0.count_with(key, || {
            let mut object = program.map(|program| process_view.catalog().programs[program].id);
            event.call.each_given(|kind, handle| {
                if kind == Kind::Memory {
                    object = object.or(model.objects.name(kind, handle, site.start_ns));
                }
            });
            let failure = Failure { process_view, call, kernel, program, object };
            (Tally { object, kernel, ..Tally::at(site) }, failure.explain())
        });
    }

    fn schedule(&mut self, process_view: &Lookup, schedule: &Schedule) {
        for op in schedule.ops {
            let Some(Outcome::Failed(status)) = op.outcome else { continue };

            let subject = op.command.kernel.map(|kernel| process_view.kernel(kernel).into());
            let key =
                Key { caller: op.call.caller(), status: Some(status), subject, on_device: true };
            self.0.count_with(key, || {
                let command = process_view.command(&op.call, op.command.kernel);
                let explanation = Explanation {
                    severity: Severity::Error,
                    message: format!("{command} was enqueued, and then failed with {status}"),
                    fix: "Look for an event in its wait list that failed, or a kernel that reaches outside its memory",
                    program: None,
                };
                (Tally::of(op), explanation)
            });
        }
    }

    fn finish(self: Box<Self>, process_view: &ProcessView) -> Vec<Draft> {
        self.0.drafts(|_, tally, Explanation { severity, mut message, fix, program }| {
            // A log follows its call, so it is fetched now: that of the first build that failed.
            let builds =
                program.map_or(&[][..], |program| &process_view.catalog().programs[program].builds);
            let failed = builds.iter().find(|build| build.status.0 != 0).or(builds.last());
            let log = failed.and_then(|build| Some(build.logs.first()?.text.trim()));
            let lines = || log.iter().flat_map(|log| log.lines());
            if let Some(line) = lines().find(|line| line.contains("error")).or(lines().next()) {
                message = format!("{message}: {}", line.trim());
            }
            let detail = log.map(|log| log.chars().take(MAX_LOG_CHARS).collect());
            Some(Draft { detail, ..tally.draft(severity, message, fix) })
        })
    }
}
