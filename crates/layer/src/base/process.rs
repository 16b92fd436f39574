//! The recording of this process. It starts with the first call, and anew in a forked child.

use super::message::tell;
use super::settings::{self, Settings};
use clscope_sys::clock::{monotonic_ns, realtime_error_ns, realtime_ns};
use clscope_sys::fs::FileId;
use clscope_sys::memory::wiped_on_fork;
use clscope_sys::process::{self as system, stderr_id};
use clscope_sys::thread::keeping_errno;
use clscope_trace::write::{Cost, Lane, Options, Recorder};
use clscope_trace::{ProcessInfo, StopReason, folder};
use std::io;
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64, Ordering::*};

pub struct Process {
    pub recorder: &'static Recorder,
    stderr: Option<FileId>,
    announced: AtomicBool,
}

/// What the levels above do when a recording starts and ends.
pub struct Hooks {
    /// Sets every [`PerProcess`].
    pub start: fn(&'static Recorder) -> io::Result<()>,
    /// Runs at the program's exit, perhaps several times. Returns true the first time.
    pub finish: fn(&Process) -> bool,
}

/// It is set before any call arrives.
pub static HOOKS: OnceLock<Hooks> = OnceLock::new();

/// State that belongs to one recording. A forked child never sees its parent's.
pub struct PerProcess<T>(AtomicPtr<T>);

impl<T: Sync> PerProcess<T> {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(null_mut()))
    }

    /// For [`Hooks::start`].
    pub fn set(&self, value: &'static T) {
        self.0.store(std::ptr::from_ref(value).cast_mut(), Release);
    }

    pub fn set_new(&self, value: T)
    where
        T: 'static,
    {
        self.set(Box::leak(Box::new(value)));
    }

    /// `None` until this process's recording has started.
    #[inline]
    pub fn get(&self) -> Option<&'static T> {
        Process::started()?;
        // SAFETY: the pointer is null, or was made from a reference that lasts for good.
        unsafe { self.0.load(Acquire).as_ref() }
    }
}

type Cell = OnceLock<Option<Process>>;

/// The last process whose recording started in this memory, and when the memory was first copied
/// from it by a fork.
static RECORDED_PID: AtomicU32 = AtomicU32::new(0);
static FORK_NS: AtomicU64 = AtomicU64::new(0);

/// Points to this process's cell. A child finds null, so it never waits on its parent's locks.
fn root() -> Option<&'static AtomicPtr<Cell>> {
    extern "C" fn in_child() {
        root().inspect(|root| root.store(null_mut(), Relaxed));
        let _ = FORK_NS.compare_exchange(0, monotonic_ns(), Relaxed, Relaxed);
    }
    static ROOT: OnceLock<Option<&AtomicPtr<Cell>>> = OnceLock::new();
    *ROOT.get_or_init(|| {
        // This serves kernels that cannot wipe memory at a fork.
        system::in_forked_child(in_child);
        // SAFETY: zero is a null pointer, and the memory is never freed.
        wiped_on_fork().map(|root| unsafe { root.as_ref() })
    })
}

impl Process {
    /// The recording, which this starts if need be. `None` if it cannot be.
    pub fn get() -> Option<&'static Self> {
        let root = root()?;
        if root.load(Acquire).is_null() {
            let _ =
                root.compare_exchange(null_mut(), Box::into_raw(Box::default()), AcqRel, Acquire);
        }
        // SAFETY: cells are leaked.
        unsafe { &*root.load(Acquire) }.get_or_init(Self::start).as_ref()
    }

    /// The recording, if it has started.
    #[inline]
    pub fn started() -> Option<&'static Self> {
        // SAFETY: cells are leaked.
        unsafe { root()?.load(Acquire).as_ref() }?.get()?.as_ref()
    }

    fn start() -> Option<Self> {
        let (began, settings) = (monotonic_ns(), Settings::get());
        settings.complaints.iter().for_each(|complaint| tell(complaint));
        let Some(trace) = &settings.trace else {
            tell(&format!(
                "nothing is recorded: {} is not set; see `clscope env`",
                settings::TRACE
            ));
            return None;
        };
        let options =
            Options { folder: trace.clone(), max_size: settings.max_size, process: describe() };
        let start = HOOKS.get()?.start;
        let recorder = Recorder::start(options)
            .and_then(|recorder| start(recorder).map(|()| recorder))
            .inspect_err(|error| {
                tell(&format!("nothing is recorded: cannot write {}: {error}", trace.display()))
            })
            .ok()?;
        recorder.set_call_cost(Lane::measure_cost(recorder));
        let process = Self { recorder, stderr: stderr_id(), announced: false.into() };
        process.charge_since(began);
        Some(process)
    }

    /// Counts the time since `began_ns` as spent by us on one of the program's threads.
    pub fn charge_since(&self, began_ns: u64) {
        self.recorder.charge(Cost::Setup, monotonic_ns() - began_ns);
    }
}

pub fn stop_after_panic() {
    if let Some(process) = Process::started() {
        process.recorder.stop(StopReason::Panic);
        announce_stop();
    }
}

/// Says that the recording has stopped, if it has: once, however many processes share the trace.
pub fn announce_stop() {
    keeping_errno(|| {
        let process = Process::started()?;
        let cause = process.recorder.stop_cause()?;
        if process.announced.swap(true, Relaxed) || stderr_id() != process.stderr {
            return None;
        }
        let marker = Settings::get().trace.as_ref()?.join(folder::ANNOUNCED);
        let claimed = folder::private_file().create_new(true).open(marker);
        let said = claimed.is_err_and(|error| error.kind() == std::io::ErrorKind::AlreadyExists);
        (!said).then(|| tell(&format!("recording stopped because {cause}; the program continues")))
    });
}

fn describe() -> ProcessInfo {
    let now = monotonic_ns();
    let setting =
        |name: &'static str| settings::list(name).into_iter().map(|value| (name.into(), value));
    let rank = settings::rank();
    let (ancestor, fork_ns) =
        (RECORDED_PID.swap(std::process::id(), Relaxed), FORK_NS.swap(0, Relaxed));
    ProcessInfo {
        host: clscope_sys::machine::host_name(),
        pid: std::process::id(),
        parent: system::parent_id(),
        forked_from: (ancestor != 0)
            .then_some((ancestor, if fork_ns == 0 { now } else { fork_ns })),
        rank,
        command: system::arguments(),
        started_ns: system::started_ns().unwrap_or(now),
        epoch_offset_ns: realtime_ns().wrapping_sub(now),
        // Only a job needs it, and a service's sandbox may kill a process for asking.
        clock_error_ns: rank.and_then(|_| realtime_error_ns()),
        settings: settings::recorded().flat_map(setting).collect(),
    }
}
