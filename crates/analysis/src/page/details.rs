//! The arguments of chosen blocks of calls. They are too large to keep, so they are read again.

use super::threads::Threads;
use super::track::{BLOCK, Place};
use crate::argument::Decoder;
use crate::call::{Call, Given, HANDLE_BYTES, SetArgument};
use crate::command::{Command, CommandId};
use crate::stacks::Stack;
use crate::walk::{self, Observer, World};
use crate::{Argument, Fate, Status};
use clscope_api::{Class, Kind};
use clscope_trace::read::Process;
use rustc_hash::FxHashMap;
use std::rc::Rc;

pub struct CallDetail {
    pub start_ns: u64,
    pub status: Option<Status>,
    pub result: Option<Argument>,
    pub arguments: Vec<(String, Argument)>,
    /// For a launch, what each argument of its kernel was last set to.
    pub kernel_arguments: Vec<Argument>,
    pub bytes: Option<u64>,
    pub fate: Option<Fate>,
    pub stack: Option<Rc<Stack>>,
}

/// Takes a track, a block's number and its calls, and says whether to go on.
pub type Emit<'a> = &'a mut dyn FnMut(u32, u32, Vec<CallDetail>) -> bool;

/// A kernel argument as it was given. It is decoded only for a launch that is wanted.
#[derive(Clone, Default)]
enum Kept {
    #[default]
    Unknown,
    Null,
    Local(u64),
    Pointer(u64),
    /// Bytes, and when they were set.
    Bytes(Vec<u8>, u64),
}

struct Open {
    calls: Vec<CallDetail>,
    /// Calls and fates that are still to come.
    missing: u32,
}

struct Reader<'a> {
    threads: Threads,
    /// By track and block.
    open: FxHashMap<(u32, u32), Open>,
    waiting: FxHashMap<CommandId, Place>,
    /// By handle.
    kernels: FxHashMap<u64, Vec<Kept>>,
    emit: Emit<'a>,
    going: bool,
}

/// `wanted` gives tracks, blocks and the number of calls in each.
pub(super) fn read(process: &Process, wanted: impl Iterator<Item = (u32, u32, u32)>, emit: Emit) {
    let open = |(track, block, missing)| ((track, block), Open { calls: Vec::new(), missing });
    let (threads, waiting, kernels) = Default::default();
    let open = wanted.map(open).collect();
    let mut reader = Reader { threads, open, waiting, kernels, emit, going: true };
    walk::walk(process, &walk::functions(process), &mut reader);
}

impl Reader<'_> {
    fn set_argument(&mut self, call: &Call) {
        let Some(SetArgument { kernel, index, value }) = call.kernel_argument() else { return };
        let kept = self.kernels.entry(kernel).or_default();
        if kept.len() <= index {
            kept.resize(index + 1, Kept::Unknown);
        }
        kept[index] = match (value, &mut kept[index]) {
            (Given::Bytes(new), Kept::Bytes(bytes, set_ns)) => {
                *set_ns = call.raw.start_ns();
                return new.clone_into(bytes);
            }
            (Given::Bytes(bytes), _) => Kept::Bytes(bytes.into(), call.raw.start_ns()),
            (Given::Pointer(address), _) => Kept::Pointer(address),
            (Given::Null { size: HANDLE_BYTES }, _) => Kept::Null,
            (Given::Null { size }, _) => Kept::Local(size),
            (Given::Unknown, _) => Kept::Unknown,
        };
    }

    /// A new kernel may have the handle of an old one.
    fn create(&mut self, call: &Call) {
        call.each_made(|kind, handle| {
            if kind == Kind::Kernel {
                let source = call.word("source_kernel").and_then(|id| self.kernels.get(&id));
                self.kernels.insert(handle, source.cloned().unwrap_or_default());
            }
        });
    }

    fn kernel_arguments(&self, world: &World, call: &Call) -> Vec<Argument> {
        let decode = |kept: &Kept| match kept {
            Kept::Unknown => Argument::Unknown,
            Kept::Null => Argument::Null,
            Kept::Local(size) => Argument::Symbol(format!("{size} bytes of local memory")),
            Kept::Pointer(address) => Argument::of_address(&world.model, *address),
            Kept::Bytes(bytes, set_ns) => Argument::of_bytes(&world.model, bytes, *set_ns),
        };
        let kept = call.word("kernel").and_then(|kernel| self.kernels.get(&kernel));
        kept.into_iter().flatten().map(decode).collect()
    }

    #[inline(never)]
    fn describe(&mut self, world: &World, call: &Call, command: Option<&Command>, at: Place) {
        let decoder = Decoder { call, model: &world.model };
        let detail = CallDetail {
            start_ns: call.raw.start_ns(),
            status: call.status(),
            result: decoder.result(),
            arguments: decoder.named().map(|(name, argument)| (name.into(), argument)).collect(),
            kernel_arguments: match command.and_then(|command| command.kernel) {
                Some(_) => self.kernel_arguments(world, call),
                None => Vec::new(),
            },
            bytes: command.and_then(|command| command.bytes),
            fate: None,
            stack: call.stack().map(|id| world.stacks.get(id)),
        };
        let key = (at.track, at.index / BLOCK);
        self.open.entry(key).and_modify(|open| open.calls.push(detail));
        if command.is_none_or(|command| self.waiting.insert(command.id, at).is_some()) {
            self.count_off(key);
        }
    }

    fn count_off(&mut self, key: (u32, u32)) {
        self.open.entry(key).and_modify(|open| open.missing -= 1);
        if self.open.get(&key).is_some_and(|open| open.missing == 0)
            && let Some(open) = self.open.remove(&key)
        {
            self.going = self.going && (self.emit)(key.0, key.1, open.calls);
        }
    }
}

impl Observer for Reader<'_> {
    #[inline(always)]
    fn enter(&mut self, _: &World, call: &Call) {
        self.threads.enter(call);
    }

    #[inline(always)]
    fn leave(&mut self, world: &World, call: &Call, command: Option<&Command>) {
        let at = self.threads.leave(call);
        match call.known.class {
            _ if call.end_ns.is_none() || call.failed() => {}
            Class::SetArgument => self.set_argument(call),
            Class::Create => self.create(call),
            _ => {}
        }
        if self.open.contains_key(&(at.track, at.index / BLOCK)) {
            self.describe(world, call, command, at);
        }
    }

    fn settled(&mut self, _: &World, command: &Command, fate: Fate) {
        let Some(at) = self.waiting.remove(&command.id) else { return };
        let key = (at.track, at.index / BLOCK);
        let open = self.open.get_mut(&key);
        if let Some(call) = open.and_then(|open| open.calls.get_mut((at.index % BLOCK) as usize)) {
            call.fate = Some(fate);
        }
        self.count_off(key);
    }

    fn is_satisfied(&self) -> bool {
        !self.going || self.open.is_empty()
    }
}
