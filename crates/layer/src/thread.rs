//! What each of the program's threads has for itself.

use crate::loader::Loader;
use crate::process::{self, Process};
use crate::stacks::Stacks;
use clscope_api::Id;
use clscope_trace::NoteKind;
use clscope_trace::write::Lane;
use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::{NonNull, null_mut};
use std::sync::OnceLock;

/// The function that a thread is calling on the next table, and for which loader.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Calling(u32);

impl Calling {
    pub const NOTHING: Self = Self(u32::MAX);
    /// Marks a call that we make ourselves.
    const OWN: u32 = 1 << 31;

    #[inline(always)]
    pub fn new(id: Id, loader: &Loader) -> Self {
        Self(u32::from(loader.index) << 16 | id as u32)
    }

    #[inline(always)]
    pub fn own(id: Id, loader: &Loader) -> Self {
        Self(Self::new(id, loader).0 | Self::OWN)
    }

    pub fn loader_index(self) -> Option<u16> {
        (self != Self::NOTHING).then_some(((self.0 & !Self::OWN) >> 16) as u16)
    }

    /// Whether `inner` is this same call, passed on by a library that wraps another loader.
    #[inline(always)]
    pub fn is_forwarded_as(self, inner: Self) -> bool {
        self.0 as u16 == inner.0 as u16 && self != inner
    }
}

/// Nothing here has a destructor: programs call OpenCL from exit handlers, when a thread-local
/// that has one is gone.
pub struct Local {
    thread: Cell<*mut Thread>,
    pub calling: Cell<Calling>,
    /// The thread is collecting device times, and a callback must not start that again.
    pub collecting: Cell<bool>,
    pub random: Cell<u64>,
}

#[inline(always)]
pub fn local() -> &'static Local {
    thread_local! {
        static LOCAL: Local = const {
            Local {
                thread: Cell::new(null_mut()),
                calling: Cell::new(Calling::NOTHING),
                collecting: Cell::new(false),
                random: Cell::new(0),
            }
        };
    }
    // SAFETY: the value lives as long as its thread, and `Cell` keeps the reference on it.
    LOCAL.with(|local| unsafe { &*std::ptr::from_ref(local) })
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
enum State {
    /// What a child reads: the kernel has zeroed the memory.
    Forked = 0,
    Recording,
    Stopped,
}

#[repr(C)]
struct Thread {
    state: State,
    lane: Lane,
    stacks: Option<Box<Stacks>>,
}

/// A thread's lane. It is handed on when the thread ends, so short threads cost no chunk each.
#[derive(Clone, Copy)]
pub struct ThreadLane(NonNull<Thread>);

// SAFETY: a lane is used by one thread at a time, and moves only through the idle list.
unsafe impl Send for ThreadLane {}

impl ThreadLane {
    #[inline(always)]
    fn state(self) -> State {
        // SAFETY: the memory is mapped for good, and zero is a state.
        unsafe { (&raw const (*self.0.as_ptr()).state).read() }
    }

    /// False in the child of a fork, and once the recording has stopped.
    #[inline(always)]
    pub fn is_recording(self) -> bool {
        self.state() == State::Recording
    }

    /// Implies [`Self::is_recording`]: otherwise the lane has no chunk.
    #[inline(always)]
    pub fn is_quick(self) -> bool {
        // SAFETY: only this thread uses the memory. After a fork it is zero, which reads as no chunk.
        unsafe { Lane::is_quick(&raw const (*self.0.as_ptr()).lane) }
    }

    /// Runs `work`, which must not call the driver, on a lane that is recording.
    #[inline(always)]
    pub fn with<T>(self, work: impl FnOnce(&mut Lane) -> T) -> T {
        // SAFETY: only this thread uses the lane, and no callback can come in between.
        work(unsafe { &mut (*self.0.as_ptr()).lane })
    }

    /// Runs a write, and notices if the recording has stopped.
    #[inline(always)]
    pub fn write(self, write: impl FnOnce(&mut Lane) -> bool) {
        if !self.with(write) {
            self.stop();
        }
    }

    #[cold]
    #[inline(never)]
    pub fn stop(self) {
        // SAFETY: only this thread uses the memory.
        unsafe { (*self.0.as_ptr()).state = State::Stopped };
        crate::guard::guarded(process::announce_stop);
    }

    pub fn take_stacks(self) -> Option<Box<Stacks>> {
        // SAFETY: only this thread uses the memory.
        unsafe { (*self.0.as_ptr()).stacks.take() }
    }

    pub fn keep_stacks(self, stacks: Box<Stacks>) {
        // SAFETY: only this thread uses the memory.
        unsafe { (*self.0.as_ptr()).stacks = Some(stacks) };
    }

    pub fn note(self, kind: NoteKind, words: &[u64], bytes: &[u8]) {
        if self.is_recording() {
            self.write(|lane| {
                lane.now();
                lane.note(kind, words, bytes)
            });
        }
    }
}

impl Local {
    /// The thread's lane, if it can take a quick record and the thread is in no other call.
    #[inline(always)]
    pub fn quick_lane(&self) -> Option<ThreadLane> {
        let lane = ThreadLane(NonNull::new(self.thread.get())?);
        (lane.is_quick() && self.calling.get() == Calling::NOTHING).then_some(lane)
    }

    /// The thread's lane, unless nothing is being recorded.
    #[inline(always)]
    pub fn lane(&self) -> Option<ThreadLane> {
        match NonNull::new(self.thread.get()).map(ThreadLane) {
            Some(lane) if lane.is_recording() => Some(lane),
            Some(lane) if lane.state() == State::Stopped => None,
            _ => self.take_lane(),
        }
    }

    #[cold]
    #[inline(never)]
    fn take_lane(&self) -> Option<ThreadLane> {
        crate::guard::keeping_errno(|| {
            let process = Process::get()?;
            let idle = process.idle_lanes().pop();
            let lane = idle.or_else(|| new_lane(process))?;
            self.thread.set(lane.0.as_ptr());
            let mut name = [0u8; 16];
            // SAFETY: `name` has the size that `prctl` needs, and the key is live.
            let tid = unsafe {
                libc::pthread_setspecific(exit_key()?, lane.0.as_ptr().cast());
                libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr());
                libc::syscall(libc::SYS_gettid)
            };
            lane.note(NoteKind::Thread, &[tid as u64], name.split(|&byte| byte == 0).next()?);
            Some(lane).filter(|lane| lane.is_recording())
        })
    }

    /// For a child on a kernel that does not wipe memory on fork.
    pub fn forget_lane(&self) {
        if let Some(thread) = NonNull::new(self.thread.get()) {
            // SAFETY: only this thread uses the memory. This is what the kernel would have done.
            unsafe { thread.write_bytes(0, 1) };
        }
    }
}

fn new_lane(process: &Process) -> Option<ThreadLane> {
    let thread = process::wiped_on_fork::<Thread>()?;
    // SAFETY: the memory is new, and large enough.
    unsafe {
        thread.write(Thread {
            state: State::Recording,
            lane: Lane::for_calls(process.recorder),
            stacks: None,
        })
    };
    Some(ThreadLane(thread))
}

/// A key whose destructor hands on the lane. If a later destructor calls OpenCL, it runs again.
fn exit_key() -> Option<libc::pthread_key_t> {
    extern "C" fn hand_on(_: *mut c_void) {
        let lane = NonNull::new(local().thread.replace(null_mut())).map(ThreadLane);
        if let Some(lane) = lane.filter(|lane| lane.state() != State::Forked) {
            crate::guard::guarded(|| {
                lane.note(NoteKind::Thread, &[0], &[]);
                Process::started().map(|process| process.idle_lanes().push(lane))
            });
        }
    }
    static KEY: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();
    *KEY.get_or_init(|| {
        let mut key = 0;
        // SAFETY: `key` is valid for the write, and the layer is never unloaded.
        (unsafe { libc::pthread_key_create(&mut key, Some(hand_on)) } == 0).then_some(key)
    })
}
