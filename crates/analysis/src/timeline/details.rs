//! The arguments of chosen blocks of calls. They are too large to keep, so they are read again.

use super::track::{BLOCK, Block};
use clscope_model::argument::Decoder;
use clscope_model::call::Call;
use clscope_model::command::{Command, CommandId};
use clscope_model::index::History;
use clscope_model::kernel_arguments::KernelArguments;
use clscope_model::stacks::Stack;
use clscope_model::threads::{Place, Threads};
use clscope_model::walk::{Observer, Reach, World};
use clscope_model::{Argument, Outcome, Process, Status};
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
    pub outcome: Option<Outcome>,
    pub stack: Option<Rc<Stack>>,
}

/// Takes a track, a block's number and its calls, and says whether to go on.
pub type Emit<'a> = &'a mut dyn FnMut(u32, u32, Vec<CallDetail>) -> bool;

struct Open {
    calls: Vec<CallDetail>,
    /// Calls and outcomes that are still to come.
    missing: u32,
}

struct Reader<'a> {
    threads: Threads,
    /// By track and block.
    open: FxHashMap<(u32, u32), Open>,
    waiting: FxHashMap<CommandId, Place>,
    kernels: KernelArguments,
    emit: Emit<'a>,
    going: bool,
}

/// Reads `blocks`, each with its track and number, from the nearest checkpoint before each group of them.
pub(super) fn read(process: &Process, mut blocks: Vec<((u32, u32), &Block)>, emit: Emit) {
    let open = |blocks: &[(_, &Block)]| {
        let open =
            |&(key, block): &(_, &Block)| (key, Open { calls: Vec::new(), missing: block.count });
        blocks.iter().map(open).collect()
    };
    // The places in a window count from its start, which no checkpoint knows.
    if process.window.is_some() {
        let (threads, waiting, kernels) = Default::default();
        process.walk(&mut Reader {
            threads,
            open: open(&blocks),
            waiting,
            kernels,
            emit,
            going: true,
        });
        return;
    }
    blocks.sort_by_key(|(_, block)| block.start_ns);
    let checkpoint_ns =
        |block: &Block| process.known_index().map_or(0, |index| index.start_for(block.start_ns));
    let mut rest = &blocks[..];
    while let Some((_, first)) = rest.first() {
        let mut end_ns = first.start_ns;
        let is_apart = |(_, block): &(_, &Block)| {
            let before_ns = end_ns;
            end_ns = end_ns.max(block.end_ns);
            checkpoint_ns(block) > before_ns
        };
        let group;
        (group, rest) = rest.split_at(rest.iter().position(is_apart).unwrap_or(rest.len()));
        let (mut walk, History { threads, kernel_arguments: kernels, .. }) =
            process.seek(first.start_ns);
        let mut reader = Reader {
            threads,
            open: open(group),
            waiting: FxHashMap::default(),
            kernels,
            emit,
            going: true,
        };
        walk.finish(&mut reader);
        if !reader.going {
            break;
        }
    }
}

impl Reader<'_> {
    #[inline(never)]
    fn describe(&mut self, world: &World, call: &Call, command: Option<&Command>, at: Place) {
        let decoder = Decoder { call, model: &world.model };
        let detail = CallDetail {
            start_ns: call.raw.start_ns(),
            status: call.status(),
            result: decoder.result(),
            arguments: decoder.named().map(|(name, argument)| (name.into(), argument)).collect(),
            kernel_arguments: match command.and_then(|command| command.kernel) {
                Some(_) => self.kernels.of(&world.model, call),
                None => Vec::new(),
            },
            bytes: command.and_then(|command| command.bytes),
            outcome: None,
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
        self.kernels.apply(call);
        if self.open.contains_key(&(at.track, at.index / BLOCK)) {
            self.describe(world, call, command, at);
        }
    }

    fn completed(&mut self, _: &World, command: &Command, outcome: Outcome) {
        let Some(at) = self.waiting.remove(&command.id) else { return };
        let key = (at.track, at.index / BLOCK);
        let open = self.open.get_mut(&key);
        if let Some(call) = open.and_then(|open| open.calls.get_mut((at.index % BLOCK) as usize)) {
            call.outcome = Some(outcome);
        }
        self.count_off(key);
    }

    fn leave_outside(&mut self, _: &World, call: &Call, _: Option<&Command>) {
        self.kernels.apply(call);
    }

    fn reach(&self) -> Reach {
        Reach::History
    }

    fn is_satisfied(&self) -> bool {
        !self.going || self.open.is_empty()
    }
}
