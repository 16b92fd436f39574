//! `--stacks`: where in the program a call came from.
//!
//! A lane defines each stack once, as addresses within modules and as Python lines, and after that
//! a call carries only the stack's number. Names and lines of native code are found outside.

mod modules;
mod python;
mod unwind;

use crate::base::call::Call;
use crate::base::features::STACKS;
use crate::base::process::Process;
use crate::base::settings::Settings;
use crate::base::thread::ThreadLane;
use clscope_api::{Class, Function};
use clscope_sys::clock::monotonic_ns;
use clscope_sys::thread::keeping_errno;
use clscope_trace::write::Cost;
use clscope_trace::{NoteKind, PYTHON_MODULE};
use modules::Modules;
use rustc_hash::FxHashMap;
use std::num::NonZeroU32;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

/// A lane that has defined this many stacks forgets them, so recursion cannot fill the memory.
const MAX_KNOWN: usize = 1 << 16;

pub fn start() {
    if Settings::get().stacks {
        python::look_in(None);
        // A forked child starts its recording anew, but has its parent's handlers.
        if !STACKS.is_on() {
            clscope_sys::modules::guard_against_forks();
        }
        STACKS.turn_on();
    }
}

/// Whether calls of the function get a stack even if they succeed. For a function that is known
/// at compile time this folds away, with all that depends on it.
#[inline(always)]
fn is_wanted(function: &Function) -> bool {
    use Class::*;
    matches!(function.class, Command(_) | Record | Create | Allocate | Free | Build | Wait)
}

/// Takes the stack before the call's clock starts.
#[inline(always)]
pub fn before(lane: ThreadLane, function: &Function) -> Option<NonZeroU32> {
    if is_wanted(function) && STACKS.is_on() { capture(lane) } else { None }
}

/// Gives `stack` to the call that the lane has entered last.
#[inline(always)]
pub fn attach(lane: ThreadLane, stack: Option<NonZeroU32>) {
    #[cold]
    #[inline(never)]
    fn write(lane: ThreadLane, stack: NonZeroU32) {
        lane.annotate(NoteKind::CallStack, &[stack.get().into()], &[]);
    }
    if let Some(stack) = stack {
        write(lane, stack);
    }
}

/// Gives a call that has failed its stack, if it has none. Its exit is still to be written.
pub fn after_failure(lane: ThreadLane, call: &Call) {
    if STACKS.is_on() && !call.succeeded() && !is_wanted(call.function) {
        attach(lane, capture(lane));
    }
}

#[cold]
#[inline(never)]
fn capture(lane: ThreadLane) -> Option<NonZeroU32> {
    keeping_errno(|| {
        let began = monotonic_ns();
        lane.with_state(|stacks: &mut Stacks| {
            let id = stacks.current(lane);
            stacks.uncharged_ns += monotonic_ns() - began;
            stacks.charge();
            id
        })
    })
}

/// A lane's memory of stacks, and its buffers.
#[derive(Default)]
struct Stacks {
    modules: Modules,
    /// By the hash of the frames.
    known: FxHashMap<u64, NonZeroU32>,
    native: Vec<unwind::Frame>,
    python: Vec<python::Frame>,
    key: Vec<u8>,
    uncharged_ns: u64,
}

enum Either<'a> {
    Native(&'a unwind::Frame),
    Python(&'a python::Frame),
}

/// The frames to keep, innermost first: Python's stand where their interpreter's would.
fn interleave<'a>(
    native: &'a [unwind::Frame],
    python: &'a [python::Frame],
    mut visit: impl FnMut(Either<'a>),
) {
    let mut rest = python.iter().peekable();
    for frame in native {
        let is_inside = |python: &&python::Frame| match python.anchor {
            Some(anchor) => anchor < frame.sp,
            None => frame.place.is_interpreter,
        };
        while let Some(python) = rest.next_if(is_inside) {
            visit(Either::Python(python));
        }
        if frame.place.module != 0 && (python.is_empty() || !frame.place.is_interpreter) {
            visit(Either::Native(frame));
        }
    }
    rest.for_each(|python| visit(Either::Python(python)));
}

impl Stacks {
    /// The number of the calling thread's stack, which this defines if it is new.
    fn current(&mut self, lane: ThreadLane) -> Option<NonZeroU32> {
        self.modules.refresh();
        unwind::frames(&mut self.modules, lane, &mut self.native);
        python::frames(&mut self.python);
        self.key.clear();
        interleave(&self.native, &self.python, |frame| {
            let (module, word) = match frame {
                Either::Native(frame) => (frame.place.module.into(), frame.place.address),
                Either::Python(frame) => (PYTHON_MODULE, frame.fingerprint()),
            };
            self.key.extend((u128::from(module) << 64 | u128::from(word)).to_ne_bytes());
        });
        let hash = xxhash_rust::xxh3::xxh3_64(&self.key);
        self.known.get(&hash).copied().or_else(|| self.define(lane, hash))
    }

    #[cold]
    fn define(&mut self, lane: ThreadLane, hash: u64) -> Option<NonZeroU32> {
        static DEFINED: AtomicU32 = AtomicU32::new(0);
        let last = DEFINED.fetch_update(Relaxed, Relaxed, |last| last.checked_add(1)).ok()?;
        let id = NonZeroU32::new(last + 1)?;
        let (mut words, mut names) = (vec![id.get().into()], String::new());
        interleave(&self.native, &self.python, |frame| match frame {
            Either::Native(frame) => words.extend([frame.place.module.into(), frame.place.address]),
            Either::Python(frame) => {
                words.extend([PYTHON_MODULE, frame.line()]);
                names.extend([&frame.function(), "\0", &frame.file(), "\0"]);
            }
        });
        lane.annotate(NoteKind::Stack, &words, names.as_bytes());
        if self.known.len() >= MAX_KNOWN {
            self.known.clear();
        }
        self.known.insert(hash, id);
        Some(id)
    }

    /// Adds to the overhead that the summary reports; in batches, as all threads share the sum.
    fn charge(&mut self) {
        const BATCH_NS: u64 = 20_000;
        if self.uncharged_ns >= BATCH_NS
            && let Some(process) = Process::started()
        {
            process.recorder.charge(Cost::Setup, std::mem::take(&mut self.uncharged_ns));
        }
    }
}
