//! What each of the program's threads has for itself.

use super::calling::Calling;
use super::guard::guarded;
use super::lock;
use super::process::{self, PerProcess, Process};
use clscope_api::{Function, MAX_PARAMS};
use clscope_sys::memory::wiped_on_fork;
use clscope_sys::thread::{ExitHook, keeping_errno};
use clscope_trace::NoteKind;
use clscope_trace::write::{CallResult, Field, Lane};
use std::any::Any;
use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::{NonNull, null_mut};
use std::sync::{Mutex, Once, OnceLock};

/// The lanes of threads that have ended.
static IDLE: PerProcess<Mutex<Vec<IdleLane>>> = PerProcess::new();

struct IdleLane(NonNull<Thread>);

// SAFETY: no thread uses the lane while it is idle.
unsafe impl Send for IdleLane {}

/// For the start of a recording.
pub fn start() {
    /// For a child on a kernel that does not wipe memory at a fork.
    extern "C" fn forget_lane() {
        if let Some(thread) = NonNull::new(local().thread.get()) {
            // SAFETY: only this thread uses the memory. This is what the kernel would have done.
            unsafe { thread.write_bytes(0, 1) };
        }
    }
    static HANDLER: Once = Once::new();
    HANDLER.call_once(|| clscope_sys::process::in_forked_child(forget_lane));
    IDLE.set_new(Mutex::default());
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
    /// What a stage remembers of this lane.
    stage_state: Option<Box<dyn Any>>,
}

/// A thread's lane. It is handed on when the thread ends, so short threads cost no chunk each.
///
/// It cannot be sent to another thread. Its methods run no code of the caller's, so the lane is
/// never borrowed twice. They do nothing once the lane has stopped recording.
#[derive(Clone, Copy)]
pub struct ThreadLane(NonNull<Thread>);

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

    #[inline(always)]
    fn with<T>(self, work: impl FnOnce(&mut Lane) -> T) -> Option<T> {
        // SAFETY: a lane that is recording is initialised, and only this thread uses it.
        if self.is_recording() { Some(work(unsafe { &mut (*self.0.as_ptr()).lane })) } else { None }
    }

    /// Notices from the result of a write that the recording has stopped.
    #[inline(always)]
    fn check(self, written: Option<bool>) {
        if written == Some(false) {
            self.stop();
        }
    }

    #[cold]
    #[inline(never)]
    fn stop(self) {
        // SAFETY: only this thread uses the memory.
        unsafe { (*self.0.as_ptr()).state = State::Stopped };
        guarded(process::announce_stop);
    }

    #[inline(always)]
    pub fn id(self) -> Option<u32> {
        self.with(|lane| lane.id())
    }

    /// Reads the clock for the records that follow.
    #[inline(always)]
    pub fn now(self) -> Option<u64> {
        self.with(
            #[inline(always)]
            |lane| lane.now(),
        )
    }

    /// Reads the clock, writes a call's entry, and gives its time.
    #[inline(always)]
    pub fn enter(self, function: &Function, args: &[u64; MAX_PARAMS]) -> Option<u64> {
        let (tick, written) = self.with(
            #[inline(always)]
            |lane| (lane.now(), lane.enter(function, args)),
        )?;
        self.check(Some(written));
        Some(tick)
    }

    pub fn exit(self, function: &Function, outcome: CallResult, fields: &[Field; MAX_PARAMS]) {
        self.check(self.with(|lane| lane.exit(function, outcome, fields)));
    }

    /// False if the record is too long, and so is still to be written.
    #[inline(always)]
    pub fn exit_if_short(
        self,
        function: &Function,
        outcome: CallResult,
        fields: &[Field; MAX_PARAMS],
    ) -> bool {
        let written = self.with(
            #[inline(always)]
            |lane| lane.exit_if_short(function, outcome, fields),
        );
        self.check(written.flatten());
        written != Some(None)
    }

    /// # Safety
    /// The lane must be quick.
    #[inline(always)]
    pub unsafe fn enter_quickly(self, function: &Function, args: &[u64; 4]) {
        // SAFETY: a quick lane is recording, and only this thread uses it.
        unsafe { (*self.0.as_ptr()).lane.enter_quickly(function, args) }
    }

    /// # Safety
    /// The lane must be quick.
    #[inline(always)]
    pub unsafe fn exit_quickly(self, function: &Function, fields: &[Field; MAX_PARAMS]) {
        // SAFETY: a quick lane is recording, and only this thread uses it.
        unsafe { (*self.0.as_ptr()).lane.exit_quickly(function, fields) }
    }

    /// Writes a note at the time of the lane's last record.
    pub fn annotate(self, kind: NoteKind, words: &[u64], bytes: &[u8]) {
        self.check(self.with(|lane| lane.note(kind, words, bytes)));
    }

    /// Writes a note at the present time.
    pub fn note(self, kind: NoteKind, words: &[u64], bytes: &[u8]) {
        self.now();
        self.annotate(kind, words, bytes);
    }

    /// Runs `work` on what a stage remembers of this lane.
    pub fn with_state<S: Any + Default, T>(self, work: impl FnOnce(&mut S) -> T) -> T {
        // SAFETY: only this thread uses the memory, and zero is `None`.
        let taken = unsafe { (*self.0.as_ptr()).stage_state.take() };
        let mut state: Box<S> = taken.and_then(|state| state.downcast().ok()).unwrap_or_default();
        let value = work(&mut state);
        // SAFETY: as above.
        unsafe { (*self.0.as_ptr()).stage_state = Some(state) };
        value
    }
}

/// Writes a note on the calling thread's lane.
pub fn note(kind: NoteKind, words: &[u64], bytes: &[u8]) {
    if let Some(lane) = local().lane() {
        lane.note(kind, words, bytes);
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
        keeping_errno(|| {
            let process = Process::get()?;
            let idle = lock(IDLE.get()?).pop().map(|idle| ThreadLane(idle.0));
            let lane = idle.or_else(|| new_lane(process))?;
            self.thread.set(lane.0.as_ptr());
            static AT_EXIT: OnceLock<Option<ExitHook>> = OnceLock::new();
            AT_EXIT.get_or_init(|| ExitHook::new(hand_on)).as_ref()?.arm_for_this_thread();
            let (id, name) = clscope_sys::thread::current();
            lane.note(NoteKind::Thread, &[id.into()], &name);
            Some(lane).filter(|lane| lane.is_recording())
        })
    }
}

fn new_lane(process: &Process) -> Option<ThreadLane> {
    let (thread, lane) = (wiped_on_fork::<Thread>()?, Lane::for_calls(process.recorder));
    // SAFETY: the memory is new, and large enough.
    unsafe { thread.write(Thread { state: State::Recording, lane, stage_state: None }) };
    Some(ThreadLane(thread))
}

/// Gives up the lane of a thread that ends. If a later destructor calls OpenCL, this runs again.
extern "C" fn hand_on(_: *mut c_void) {
    let lane = NonNull::new(local().thread.replace(null_mut())).map(ThreadLane);
    if let Some(lane) = lane.filter(|lane| lane.state() != State::Forked) {
        guarded(|| {
            lane.note(NoteKind::Thread, &[0], &[]);
            IDLE.get().map(|idle| lock(idle).push(IdleLane(lane.0)))
        });
    }
}
