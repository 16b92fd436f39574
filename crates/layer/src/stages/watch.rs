//! Under `sanitize`, notices when host memory that a command or a buffer was given changes or goes.
//!
//! It only notes what it sees. Whether the program was free to do that is decided from the trace,
//! which has the order of the commands.

use crate::base::call::Call;
use crate::base::features::WATCH;
use crate::base::host_bytes::HostBytes;
use crate::base::process::{PerProcess, Process};
use crate::base::settings::Settings;
use crate::base::{lock, memory, thread};
use clscope_api::{Class, Id, Param, Role, Work, cl};
use clscope_sys::clock::monotonic_ns;
use clscope_sys::memory::PAGE;
use clscope_trace::{HostChange, NoteKind};
use std::collections::VecDeque;
use std::sync::Mutex;
use xxhash_rust::xxh3::Xxh3;

/// Only the newest are watched.
const MAX_WATCHED: usize = 128;
/// Of larger memory, this many pages are compared: the first, the last and some between.
const PAGES: u64 = 16;
/// Watching may take this long, and a tenth of the time that the program has run.
const ALLOWED_NS: u64 = 1_000_000_000;

static STAGE: PerProcess<Mutex<Stage>> = PerProcess::new();

struct Stage {
    watched: VecDeque<Watched>,
    began_ns: u64,
    spent_ns: u64,
}

struct Watched {
    address: u64,
    bytes: u64,
    /// `None` for the destination of a read, which the device changes.
    hash: Option<u64>,
    /// The queue of a command, or a buffer.
    owner: u64,
    is_buffer: bool,
    /// The thread that gave it, and how deep its stack was then.
    thread: usize,
    stack_top: u64,
}

pub fn start() {
    if Settings::get().sanitize {
        WATCH.turn_on();
    }
    STAGE.set_new(Stage { watched: VecDeque::new(), began_ns: monotonic_ns(), spent_ns: 0 }.into());
}

/// Comes before the call is recorded, so that a change is known to precede all that the call learns.
#[inline(always)]
pub fn before(call: &Call) {
    if WATCH.is_on() && !matches!(call.function.class, Class::SetArgument) {
        let stack_top = call.given.as_ptr() as u64;
        call.inspect(move |call| with_stage(|stage| stage.before(call, stack_top)));
    }
}

#[inline(always)]
pub fn after(call: &Call) {
    if WATCH.is_on() && !matches!(call.function.class, Class::SetArgument) && call.succeeded() {
        let stack_top = call.given.as_ptr() as u64;
        call.inspect(move |call| {
            // This may ask the driver, so it is done without the lock.
            let new = Watched::of(call, stack_top);
            with_stage(|stage| stage.after(call, new))
        });
    }
}

fn with_stage(work: impl FnOnce(&mut Stage)) -> Option<()> {
    let (process, mut stage, began) = (Process::started()?, lock(STAGE.get()?), monotonic_ns());
    work(&mut stage);
    stage.spent_ns += monotonic_ns() - began;
    process.charge_since(began);
    Some(())
}

fn this_thread() -> usize {
    std::ptr::from_ref(thread::local()) as usize
}

/// `None` if the memory cannot be read.
fn hash(address: u64, bytes: u64) -> Option<u64> {
    let (mut hasher, pieces) = (Xxh3::new(), bytes.div_ceil(PAGE).min(PAGES));
    let (mut page, last) = (vec![0; bytes.min(PAGE) as usize], bytes.saturating_sub(PAGE));
    for piece in 0..pieces {
        let offset = u128::from(last) * u128::from(piece) / u128::from(pieces - 1).max(1);
        memory::read_into(address.wrapping_add(offset as u64), &mut page).then_some(())?;
        hasher.update(&page);
    }
    Some(hasher.digest())
}

fn blocks(call: &Call) -> bool {
    let position = call.function.params.iter().position(|param| param.role == Role::Blocking);
    position.is_some_and(|position| call.arg(position) != 0)
}

/// The host's end of a command that does not block.
fn lent_address(call: &Call) -> Option<u64> {
    let address = match call.function.class {
        Class::Command(Work::Read | Work::Write) => call.named(Param::ptr),
        Class::Command(Work::Memcpy) => call.named(Param::src_ptr),
        _ => return None,
    };
    (!blocks(call)).then_some(address)
}

impl Watched {
    fn of(call: &Call, stack_top: u64) -> Option<Self> {
        let is_buffer =
            matches!(call.function.acts_as, Id::clCreateBuffer | Id::clCreateBufferWithProperties);
        let (address, bytes) = if is_buffer {
            (call.named(Param::flags) & cl::CL_MEM_USE_HOST_PTR != 0).then_some(())?;
            (call.named(Param::host_ptr), call.named(Param::size))
        } else {
            // Of a rectangle, only the first row is watched, and only if it starts at the pointer.
            let address = lent_address(call)?;
            let source = || HostBytes::of(call).filter(|source| source.start == address);
            (address, source().map_or(0, |source| source.row_bytes).max(1))
        };
        let is_read = call.function.class == Class::Command(Work::Read);
        let hash = Some(hash(address, bytes)?).filter(|_| !is_read && bytes > 1);
        let owner = if is_buffer { call.result } else { call.given[0] };
        Some(Self { address, bytes, hash, owner, is_buffer, thread: this_thread(), stack_top })
    }

    fn change(&mut self, stack_top: u64) -> Option<HostChange> {
        let has_returned = self.thread == this_thread()
            && (self.stack_top..stack_top).contains(&self.address)
            && clscope_sys::thread::own_stack()
                .is_some_and(|stack| stack.contains(&self.stack_top) && stack.contains(&stack_top));
        if has_returned {
            return Some(HostChange::OutOfScope);
        }
        match hash(self.address, if self.hash.is_some() { self.bytes } else { 1 }) {
            None => Some(HostChange::Unmapped),
            Some(now) => self.hash.take_if(|before| *before != now).map(|_| HostChange::Changed),
        }
    }
}

impl Stage {
    fn before(&mut self, call: &Call, stack_top: u64) {
        let is_command = matches!(call.function.class, Class::Command(_));
        let may_learn = call.function.class == Class::Wait
            || blocks(call)
            || matches!(call.function.acts_as, Id::clReleaseCommandQueue | Id::clGetEventInfo);
        let lent = lent_address(call);
        if self.spent_ns < ALLOWED_NS + (monotonic_ns() - self.began_ns) / 10 {
            self.watched.retain_mut(|watched| {
                let is_due =
                    may_learn || lent == Some(watched.address) || is_command && watched.is_buffer;
                let Some(change) = is_due.then(|| watched.change(stack_top)).flatten() else {
                    return true;
                };
                thread::note(
                    NoteKind::HostChange,
                    &[change as u64, watched.address, watched.is_buffer.into()],
                    &[],
                );
                watched.is_buffer && change == HostChange::Changed
            });
        }
        self.watched.retain(|watched| watched.is_buffer || lent != Some(watched.address));
    }

    fn after(&mut self, call: &Call, new: Option<Watched>) {
        let has_ended = |watched: &Watched| match watched.is_buffer {
            true => new.as_ref().is_some_and(|new| {
                new.is_buffer && (new.owner == watched.owner || new.address == watched.address)
            }),
            false => {
                watched.owner == call.given[0]
                    && (call.function.acts_as == Id::clFinish || blocks(call))
            }
        };
        self.watched.retain(|watched| !has_ended(watched));
        self.watched.extend(new);
        self.watched.drain(..self.watched.len().saturating_sub(MAX_WATCHED));
    }
}
