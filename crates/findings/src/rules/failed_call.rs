//! Failures are the same if their line, status, and kernel or code are, or if their cause is.
//! One that follows from an earlier failure is told with that.

mod arguments;
mod explanation;
mod failure;
mod fixes;
mod launches;
mod memory;
mod objects;
mod origins;

use super::prelude::*;
use crate::memory::Argument;
use clscope_api::{Param, Returns, Scalar};
use clscope_model::{Outcome, Status};
use explanation::Explanation;
use failure::Failure;
use origins::Origins;
use std::collections::BTreeSet;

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
    argument: Option<u64>,
    /// The call succeeded, and its command failed.
    on_device: bool,
}

#[derive(Default)]
struct FailedCall {
    faults: Tallies<Key, Fault>,
    origins: Origins,
    /// The latest failure that left each thing missing.
    lacks: FxHashMap<Lack, Key>,
    /// When a kernel was last launched.
    launched_ns: u64,
}

struct Fault {
    explanation: Explanation,
    /// The functions that then failed because of it.
    consequences: BTreeSet<String>,
    /// A program may try this to learn whether the driver can do it. When it last did.
    tried_ns: Option<u64>,
}

#[derive(PartialEq, Eq, Hash)]
enum Lack {
    Object(Kind),
    Executable(ProgramId),
    Argument(KernelId, u64),
}

fn left_by(failure: &Failure) -> Option<Lack> {
    let call = failure.call;
    match (call.known.class, call.returns()) {
        (Class::Build, _) if failure.program.is_some() => failure.program.map(Lack::Executable),
        (Class::SetArgument, _) => {
            Some(Lack::Argument(failure.kernel?, call.word(Param::arg_index)?))
        }
        (_, Returns::Value(Scalar::Handle(kind))) => Some(Lack::Object(kind)),
        _ => None,
    }
}

fn felt_by(failure: &Failure) -> Option<Lack> {
    match failure.call.raw.status() {
        cl::CL_INVALID_PROGRAM_EXECUTABLE => failure.program.map(Lack::Executable),
        cl::CL_INVALID_KERNEL_ARGS => {
            let set = failure.arguments()?.iter().take_while(|it| !matches!(it, Argument::Unset));
            Some(Lack::Argument(failure.kernel?, set.count() as u64))
        }
        status => {
            objects::refused(status).filter(|&kind| failure.null(kind).is_some()).map(Lack::Object)
        }
    }
}

impl Rule for FailedCall {
    fn wants(&self, _: &Known) -> bool {
        true
    }

    fn call_outside(&mut self, process_view: &ProcessView, event: &Event) {
        if !event.call.failed() {
            self.call(process_view, event);
        }
    }

    fn call(&mut self, process_view: &ProcessView, event: &Event) {
        if !event.call.failed() {
            if event.enqueued.is_some_and(|it| it.op.command.work.computes()) {
                self.launched_ns = event.site.start_ns;
            }
            return self.origins.learn(process_view, event);
        }
        let (call, site, model) = (event.call, event.site, process_view.model);
        let kernel = model.listed_arg(call, Param::kernel);
        let program = model.program_of(call);
        let code = || Some(process_view.catalog().programs[program?].code.first()?.blob.clone());
        let subject = kernel.map(|kernel| process_view.kernel(kernel).into()).or_else(code);
        let mut object = program.map(|program| process_view.catalog().programs[program].id);
        call.each_given(|kind, handle| {
            if kind == Kind::Memory {
                object = object.or(model.objects.name(kind, handle, site.start_ns));
            }
        });
        let failure =
            Failure { process_view, call, origins: &self.origins, kernel, program, object };
        let root = felt_by(&failure).and_then(|lack| self.lacks.get(&lack)).cloned();
        let argument = call.word(Param::arg_index);
        let key = Key {
            caller: site.caller(),
            status: call.status(),
            subject,
            argument,
            on_device: false,
        };
        if let Some(root) = root.as_ref().and_then(|root| self.faults.more_mut(root)) {
            root.consequences.insert(call.name().into());
        } else {
            let (_, fault) = self.faults.count_with(key.clone(), || {
                let fault = Fault {
                    explanation: failure.explain(),
                    consequences: BTreeSet::new(),
                    tried_ns: None,
                };
                (Tally { object, kernel, ..Tally::at(site) }, fault)
            });
            let is_trial =
                call.known.class == Class::Build || call.raw.status() == cl::CL_INVALID_BINARY;
            fault.tried_ns = is_trial.then_some(site.start_ns);
        }
        self.lacks.extend(left_by(&failure).map(|lack| (lack, root.unwrap_or(key))));
    }

    fn schedule(&mut self, process_view: &Lookup, schedule: &Schedule) {
        for op in schedule.ops {
            let Some(Outcome::Failed(status)) = op.outcome else { continue };

            let subject = op.command.kernel.map(|kernel| process_view.kernel(kernel).into());
            let key = Key {
                caller: op.call.caller(),
                status: Some(status),
                subject,
                argument: None,
                on_device: true,
            };
            self.faults.count_with(key, || {
                let command = process_view.command(&op.call, op.command.kernel);
                let explanation = Explanation {
                    severity: Severity::Error,
                    message: format!("{command} was enqueued, and then failed with {status}"),
                    fix: "Look for an event in its wait list that failed, or a kernel that accesses memory out of bounds",
                    program: None,
                    cause: None,
                };
                (Tally::of(op), Fault { explanation, consequences: BTreeSet::new(), tried_ns: None })
            });
        }
    }

    fn finish(self: Box<Self>, process_view: &ProcessView) -> Vec<Draft> {
        let mut faults: Vec<_> = self.faults.into_entries().collect();
        faults.sort_by_key(|(_, tally, _)| tally.first.start_ns);
        let mut distinct = Vec::<(Key, Tally, Fault)>::new();
        for (key, tally, fault) in faults {
            let is_same = |known: &&mut (Key, Tally, Fault)| {
                let cause = &fault.explanation.cause;
                (
                    known.0.status,
                    &known.0.subject,
                    known.1.first.function,
                    &known.2.explanation.cause,
                ) == (key.status, &key.subject, tally.first.function, cause)
                    && cause.is_some()
            };
            match distinct.iter_mut().find(is_same) {
                Some(known) => known.1.count += tally.count,
                None => distinct.push((key, tally, fault)),
            }
        }
        let draft = |(_, tally, Fault { explanation, consequences, tried_ns }): (
            Key,
            Tally,
            Fault,
        )| {
            let Explanation { mut severity, mut message, mut fix, program, .. } = explanation;
            if consequences.is_empty() && tried_ns.is_some_and(|ns| ns < self.launched_ns) {
                (severity, fix) = (
                    Severity::Note,
                    "No change is needed if this only tests what the driver supports. The program continued without it",
                );
            }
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
            if !consequences.is_empty() {
                message += &format!(
                    ". Because of that, {} failed too",
                    Vec::from_iter(consequences).join(" and ")
                );
            }
            Draft { detail, ..tally.draft(severity, message, fix) }
        };
        distinct.into_iter().map(draft).collect()
    }
}
