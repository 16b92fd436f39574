//! Finds the labels of one process's calls and commands. Each is looked up in the shared table once.

use super::labels::{Kind, Label, Labels, Trouble};
use crate::summary::other_kind;
use clscope_model::call::{Call, Known, StackId};
use clscope_model::command::Command;
use clscope_model::walk::World;
use clscope_model::{KernelId, Status};
use rustc_hash::FxHashMap;

type CallKey = (usize, Option<StackId>, Option<KernelId>, Option<(Trouble, Option<Status>)>);

pub struct Naming<'a> {
    pub labels: &'a Labels,
    functions: &'a [Known],
    /// By function, for a call that succeeded and has no stack.
    plain_calls: Vec<Option<u32>>,
    other_calls: FxHashMap<CallKey, u32>,
    kernels: Vec<Option<u32>>,
    /// Of other commands, by kind and function.
    commands: FxHashMap<(Kind, usize), u32>,
}

impl<'a> Naming<'a> {
    pub fn new(labels: &'a Labels, functions: &'a [Known]) -> Self {
        let (other_calls, kernels, commands) = Default::default();
        let plain_calls = vec![None; functions.len()];
        Self { labels, functions, plain_calls, other_calls, kernels, commands }
    }

    #[inline(always)]
    pub fn call(&mut self, world: &World, call: &Call, command: Option<&Command>) -> u32 {
        let trouble = match call.end_ns {
            None => Some((Trouble::Unfinished, None)),
            Some(_) => call.failed().then(|| (Trouble::Failed, call.status())),
        };
        let function = call.raw.function();
        match self.plain_calls[function] {
            Some(label) if trouble.is_none() && call.stack().is_none() => label,
            _ => self.new_call(
                world,
                (function, call.stack(), command.and_then(|it| it.kernel), trouble),
            ),
        }
    }

    /// The call that enqueued `command`, once that has failed.
    pub fn call_of_failed(&mut self, world: &World, command: &Command, status: Status) -> u32 {
        let trouble = Some((Trouble::CommandFailed, Some(status)));
        self.new_call(world, (command.function, command.stack, command.kernel, trouble))
    }

    #[inline(never)]
    fn new_call(
        &mut self,
        world: &World,
        key @ (function, stack, kernel, trouble): CallKey,
    ) -> u32 {
        let number = *self.other_calls.entry(key).or_insert_with(|| {
            let known = &self.functions[function];
            let mut label = Label::new(&known.signature.name, Kind::of_function(known));
            // The summary's call sites count only calls that returned.
            let stack = stack.filter(|_| !matches!(trouble, Some((Trouble::Unfinished, _))));
            label.site = stack.and_then(|stack| world.stacks.site(stack)).cloned();
            label.kernel = stack.and(kernel).map(|it| world.model.catalog.kernels[it].clone());
            self.labels.number(match trouble {
                Some((trouble, status)) => label.with_trouble(trouble, status),
                None => label,
            })
        });
        if stack.is_none() && trouble.is_none() {
            self.plain_calls[function] = Some(number);
        }
        number
    }

    pub fn command(&mut self, world: &World, command: &Command) -> u32 {
        if let Some(id) = command.kernel {
            if self.kernels.len() <= id.0 {
                self.kernels.resize(id.0 + 1, None);
            }
            return *self.kernels[id.0].get_or_insert_with(|| {
                let kernel = &world.model.catalog.kernels[id];
                let mut label = Label::new(&kernel.name, Kind::Kernel);
                label.kernel = Some(kernel.clone());
                self.labels.number(label)
            });
        }
        let kind = Kind::of_command(command);
        *self.commands.entry((kind, command.function)).or_insert_with(|| {
            let name = &self.functions[command.function].signature.name;
            let mut label = Label::new(name.strip_prefix("clEnqueue").unwrap_or(name), kind);
            label.other = (kind == Kind::Command).then(|| other_kind(command.work).into());
            self.labels.number(label)
        })
    }
}
