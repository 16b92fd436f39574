//! Why an object that a call was given was refused.

use super::failure::{Cause, Failure, cause};
use crate::rules::prelude::*;
use clscope_api::cl::*;
use clscope_api::{Param, Role, Scalar};

/// The kind of object that a status calls invalid.
pub fn refused(status: i32) -> Option<Kind> {
    Some(match status {
        CL_INVALID_DEVICE => Kind::Device,
        CL_INVALID_CONTEXT => Kind::Context,
        CL_INVALID_COMMAND_QUEUE => Kind::Queue,
        CL_INVALID_MEM_OBJECT => Kind::Memory,
        CL_INVALID_SAMPLER => Kind::Sampler,
        CL_INVALID_PROGRAM => Kind::Program,
        CL_INVALID_KERNEL => Kind::Kernel,
        CL_INVALID_EVENT => Kind::Event,
        _ => return None,
    })
}

impl Failure<'_> {
    pub fn object_cause(&self, status: i32) -> Option<Cause> {
        let call = self.call;
        if let Some(kind) = refused(status) {
            let null = self.null(kind).map(|name| format!("{name} is NULL").into());
            return null.or_else(|| self.other_context()).or_else(|| self.other_device());
        }
        match status {
            CL_INVALID_KERNEL_NAME => {
                Some(format!("the program has no kernel {}", call.text(Param::kernel_name)?).into())
            }
            CL_INVALID_BUILD_OPTIONS | CL_INVALID_COMPILER_OPTIONS | CL_INVALID_LINKER_OPTIONS => {
                Some(format!("the options are `{}`", call.text(Param::options)?).into())
            }
            CL_INVALID_PROGRAM_EXECUTABLE => {
                let program = &self.process_view.catalog().programs[self.program?];
                let is_unbuilt = program.builds.is_empty() && self.process_view.sees_every_call;
                is_unbuilt.then(|| format!("{} was never built", program.id).into())
            }
            CL_INVALID_EVENT_WAIT_LIST => {
                match (call.word(Param::num_events_in_wait_list)?, call.wait_list()) {
                    (0, _) => cause(
                        "the wait list is not NULL, and its count is 0",
                        "Pass NULL for an empty wait list",
                    ),
                    (number, []) => {
                        Some(format!("the wait list is NULL, and its count is {number}").into())
                    }
                    (_, list) => Some(
                        format!(
                            "event {} of the wait list is NULL",
                            list.iter().position(|&it| it == 0)?
                        )
                        .into(),
                    ),
                }
            }
            CL_PROFILING_INFO_NOT_AVAILABLE => self.no_times(),
            _ => None,
        }
    }

    /// A parameter that should have been an object of this kind.
    pub fn null(&self, kind: Kind) -> Option<&'static str> {
        let mut objects = self
            .call
            .known
            .params()
            .iter()
            .filter(|it| it.role == Role::Value(Scalar::Handle(kind)));
        objects.find(|it| self.call.word(it.name) == Some(0)).map(|it| it.name.as_str())
    }

    fn other_context(&self) -> Option<Cause> {
        let (catalog, mut owned) = (self.process_view.catalog(), Vec::new());
        self.call.each_given(|kind, handle| {
            let queue = self.origins.queue(handle).flatten().filter(|_| kind == Kind::Event);
            let context = match queue {
                Some(queue) => catalog.queues[queue].context,
                None => self.origins.context(kind, handle).map(|it| catalog.contexts[it].id),
            };
            owned.extend(self.process_view.model.objects.name(kind, handle, NOW).zip(context));
        });
        let (first, context) = owned.first()?;
        let (other, its) = owned.iter().find(|it| it.1 != *context)?;
        cause(
            format!("{other} belongs to {its}, and {first} to {context}"),
            "Create both in the same context",
        )
    }

    fn other_device(&self) -> Option<Cause> {
        let (model, catalog) = (self.process_view.model, self.process_view.catalog());
        let context: ContextId = model.listed_arg(self.call, Param::context)?;
        let device: DeviceId = model.listed_arg(self.call, Param::device)?;
        let (name, context) = (catalog.devices[device].id?, &catalog.contexts[context]);
        let is_other = !context.devices.is_empty() && !context.devices.contains(&name);
        cause(
            format!("{name} is not a device of {}", context.id),
            "Use a device that the context was created for",
        )
        .filter(|_| is_other)
    }

    fn no_times(&self) -> Option<Cause> {
        match self
            .origins
            .queue(self.call.word(Param::event)?)?
            .map(|it| &self.process_view.catalog().queues[it])
        {
            None => cause("a user event has no times", "Query the event of a command instead"),
            Some(queue) if queue.profiling => {
                cause("the event's command was not complete", "Wait for the event first")
            }
            Some(queue) => cause(
                format!("{} was created without CL_QUEUE_PROFILING_ENABLE", queue.id),
                "Create the queue with that flag",
            ),
        }
    }
}
