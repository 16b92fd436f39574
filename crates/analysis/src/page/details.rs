//! The arguments of chosen blocks of calls. They are too large to keep, so they are read again.

use super::threads::Threads;
use super::track::{BLOCK, Place};
use crate::argument::Decoder;
use crate::call::{Call, number};
use crate::command::{Command, CommandId};
use crate::stacks::{Frame, StackId};
use crate::walk::{self, Observer, World};
use crate::{Argument, Fate, Status};
use clscope_api::{Class, Id, Kind};
use clscope_trace::read::{Process, Value};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// Far above any driver's limit, and keeps a damaged index from allocating.
const MOST_KERNEL_ARGUMENTS: usize = 1024;

#[derive(PartialEq, Eq, Hash, serde::Serialize)]
pub struct Stack {
    /// Innermost first.
    frames: Vec<Frame>,
    /// The position of the user's own frame.
    site: Option<usize>,
}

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
enum Given {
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
    kernels: FxHashMap<u64, Vec<Given>>,
    stacks: FxHashMap<StackId, Rc<Stack>>,
    emit: Emit<'a>,
    going: bool,
}

/// `wanted` gives tracks, blocks and the number of calls in each.
pub(super) fn read(process: &Process, wanted: impl Iterator<Item = (u32, u32, u32)>, emit: Emit) {
    let open = |(track, block, missing)| ((track, block), Open { calls: Vec::new(), missing });
    let (threads, waiting, kernels, stacks) = Default::default();
    let open = wanted.map(open).collect();
    let mut reader = Reader { threads, open, waiting, kernels, stacks, emit, going: true };
    walk::walk(process, &walk::functions(process), &mut reader);
}

impl Reader<'_> {
    fn set_argument(&mut self, call: &Call) {
        // Every such function starts with the kernel and the index, and ends with the value.
        let Some(row) = call.known.row.filter(|row| row.params.len() >= 3) else { return };
        let (Value::Word(kernel), Value::Word(index)) = (call.raw.value(0), call.raw.value(1))
        else {
            return;
        };
        let (given, index) = (self.kernels.entry(kernel).or_default(), index as usize);
        if index >= MOST_KERNEL_ARGUMENTS || row.params[1].name != "arg_index" {
            return;
        }
        if given.len() <= index {
            given.resize(index + 1, Given::Unknown);
        }
        given[index] = match (call.raw.value(row.params.len() - 1), &mut given[index]) {
            (Value::Bytes(new), Given::Bytes(bytes, set_ns)) => {
                *set_ns = call.raw.start_ns();
                return new.clone_into(bytes);
            }
            (Value::Bytes(bytes), _) => Given::Bytes(bytes.into(), call.raw.start_ns()),
            (Value::Word(address), _) => Given::Pointer(address),
            // With the size of a handle, it may as well be a null buffer.
            (Value::Null, _) => {
                call.word("arg_size").filter(|&size| size != 8).map_or(Given::Null, Given::Local)
            }
            _ => Given::Unknown,
        };
    }

    fn kernel_arguments(&self, world: &World, call: &Call) -> Vec<Argument> {
        let model = &world.model;
        let object = |bytes: &[u8], set_ns| {
            let handle = number(bytes).filter(|_| bytes.len() == 8)?;
            let objects = [Kind::Memory, Kind::Sampler, Kind::Queue]
                .map(|kind| model.objects.get(kind, handle, set_ns));
            objects.into_iter().flatten().max_by_key(|object| object.references > 0)
        };
        let decode = |given: &Given| match given {
            Given::Unknown => Argument::Unknown,
            Given::Null => Argument::Null,
            Given::Local(size) => Argument::Symbol(format!("{size} bytes of local memory")),
            &Given::Pointer(address) => (model.memory.region(address))
                .map_or(Argument::Address(address), |(region, at)| {
                    Argument::Inside(region.name, at)
                }),
            Given::Bytes(bytes, set_ns) => object(bytes, *set_ns)
                .map_or_else(|| Argument::Bytes(bytes.clone()), |o| Argument::Object(o.name, None)),
        };
        let given = call.word("kernel").and_then(|kernel| self.kernels.get(&kernel));
        given.into_iter().flatten().map(decode).collect()
    }

    #[inline(never)]
    fn describe(&mut self, world: &World, call: &Call, command: Option<&Command>, at: Place) {
        let decoder = Decoder { call, model: &world.model };
        let names = call.known.signature.params.iter().map(|param| param.0.clone());
        let stack = call.stack().map(|id| {
            let stack = self.stacks.entry(id).or_insert_with(|| {
                let frames = world.stacks.frames(id).cloned().collect();
                Rc::new(Stack { frames, site: world.stacks.site_position(id) })
            });
            stack.clone()
        });
        let detail = CallDetail {
            start_ns: call.raw.start_ns(),
            status: call.status(),
            result: decoder.result(),
            arguments: names.zip(decoder.arguments()).collect(),
            kernel_arguments: match command.and_then(|command| command.kernel) {
                Some(_) => self.kernel_arguments(world, call),
                None => Vec::new(),
            },
            bytes: command.and_then(|command| command.bytes),
            fate: None,
            stack,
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
            // A new kernel may have the handle of an old one.
            Class::Create => match call.known.row.map(|row| row.id) {
                Some(Id::clCreateKernel) => _ = self.kernels.remove(&call.raw.result()),
                Some(Id::clCreateKernelsInProgram) => {
                    call.words("kernels").iter().for_each(|kernel| _ = self.kernels.remove(kernel))
                }
                Some(Id::clCloneKernel) => {
                    let source = call.word("source_kernel").and_then(|id| self.kernels.get(&id));
                    self.kernels.insert(call.raw.result(), source.cloned().unwrap_or_default());
                }
                _ => {}
            },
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
