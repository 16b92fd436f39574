//! The recording of this process. It starts with the first call, and anew in a forked child.

use crate::capture;
use crate::guard::{guarded, keeping_errno, lock, tell};
use crate::record::Described;
use crate::scope::Scope;
use crate::settings::{self, Settings};
use crate::thread::{self, ThreadLane};
use crate::timing::Collector;
use clscope_trace::clock::{boottime_ns, monotonic_ns, realtime_ns};
use clscope_trace::write::{Cost, Lane, Options, Recorder};
use clscope_trace::{ProcessInfo, StopReason, folder};
use std::path::Path;
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::*};
use std::sync::{Mutex, MutexGuard, OnceLock};

pub struct Process {
    pub recorder: &'static Recorder,
    pub collector: &'static Collector,
    pub described: Described,
    pub scope: Scope,
    pub capture: capture::Stage,
    idle_lanes: Mutex<Vec<ThreadLane>>,
    /// The device and inode of stderr, which the program may close and reuse for a file.
    stderr: Option<(u64, u64)>,
    announced: AtomicBool,
}

/// Zeroed memory for a `T`, which a forked child finds zeroed again.
pub fn wiped_on_fork<T>() -> Option<NonNull<T>> {
    let (protection, flags) =
        (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: a new mapping disturbs nothing, and the advice covers just that mapping.
    unsafe {
        let start = libc::mmap(null_mut(), size_of::<T>(), protection, flags, -1, 0);
        if start == libc::MAP_FAILED {
            return None;
        }
        libc::madvise(start, size_of::<T>(), libc::MADV_WIPEONFORK);
        NonNull::new(start.cast())
    }
}

type Cell = OnceLock<Option<Process>>;

/// Points to this process's cell. A child finds null, so it never waits on its parent's locks.
fn root() -> Option<&'static AtomicPtr<Cell>> {
    extern "C" fn in_child() {
        root().inspect(|root| root.store(null_mut(), Relaxed));
        thread::local().forget_lane();
    }
    static ROOT: OnceLock<Option<&AtomicPtr<Cell>>> = OnceLock::new();
    // SAFETY: zero is a null pointer, and the layer is never unloaded. The handler serves
    // kernels without `MADV_WIPEONFORK`.
    *ROOT.get_or_init(|| unsafe {
        libc::pthread_atfork(None, None, Some(in_child));
        wiped_on_fork().map(|root| root.as_ref())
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
        let started = Recorder::start(options)
            .and_then(|recorder| Ok((recorder, Collector::start(recorder)?)));
        let (recorder, collector) = started
            .inspect_err(|error| {
                tell(&format!("nothing is recorded: cannot write {}: {error}", trace.display()))
            })
            .ok()?;
        recorder.set_call_cost(Lane::measure_cost(recorder));
        register_exit_handler();
        settings.stacks.then(crate::stacks::turn_on);
        settings.hash_transfers.then(crate::record::hashes::turn_on);
        let process = Self {
            recorder,
            collector,
            described: Described::default(),
            scope: Scope::new(settings),
            capture: capture::Stage::new(settings),
            idle_lanes: Mutex::default(),
            stderr: stderr_identity(),
            announced: false.into(),
        };
        process.charge_since(began);
        Some(process)
    }

    pub fn idle_lanes(&self) -> MutexGuard<'_, Vec<ThreadLane>> {
        lock(&self.idle_lanes)
    }

    /// Counts the time since `began_ns` as spent by us on one of the program's threads.
    pub fn charge_since(&self, began_ns: u64) {
        self.recorder.charge(Cost::Setup, monotonic_ns() - began_ns);
    }
}

/// Exit handlers run last first, and ours must precede the driver's. So this is called again
/// after the steps at which drivers add theirs.
pub fn register_exit_handler() {
    extern "C" fn at_exit() {
        let finish = |process: &Process| {
            let began = monotonic_ns();
            process.capture.land(process.recorder);
            if process.collector.finish() {
                process.charge_since(began);
                process.recorder.mark_exit();
                announce_stop();
            }
        };
        guarded(|| keeping_errno(|| Process::started().map(finish)));
    }
    // SAFETY: the layer is never unloaded.
    unsafe { libc::atexit(at_exit) };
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
        if process.announced.swap(true, Relaxed) || stderr_identity() != process.stderr {
            return None;
        }
        let marker = Settings::get().trace.as_ref()?.join(folder::ANNOUNCED);
        let claimed = folder::private_file().create_new(true).open(marker);
        let said = claimed.is_err_and(|error| error.kind() == std::io::ErrorKind::AlreadyExists);
        (!said).then(|| tell(&format!("recording stopped because {cause}; the program goes on")))
    });
}

fn stderr_identity() -> Option<(u64, u64)> {
    let mut status = std::mem::MaybeUninit::uninit();
    // SAFETY: on success `fstat` fills `status`.
    let status =
        unsafe { (libc::fstat(2, status.as_mut_ptr()) == 0).then(|| status.assume_init()) }?;
    Some((status.st_dev, status.st_ino))
}

fn describe() -> ProcessInfo {
    let read = |path: &str| {
        String::from_utf8_lossy(&std::fs::read(Path::new(path)).unwrap_or_default()).into_owned()
    };
    let now = monotonic_ns();
    let setting =
        |name: &'static str| settings::list(name).into_iter().map(|value| (name.into(), value));
    let rank = settings::rank();
    ProcessInfo {
        host: clscope_trace::folder::host_name(),
        pid: std::process::id(),
        parent: std::os::unix::process::parent_id(),
        rank,
        command: read("/proc/self/cmdline").split_terminator('\0').map(String::from).collect(),
        started_ns: started_ns(&read("/proc/self/stat")).unwrap_or(now),
        epoch_offset_ns: realtime_ns().wrapping_sub(now),
        // Only a job needs it, and a service's sandbox may kill a process for asking.
        clock_error_ns: rank.and_then(|_| clscope_trace::clock::realtime_error_ns()),
        settings: settings::recorded().flat_map(setting).collect(),
    }
}

/// When the process started, from its `stat` line. Readers order by this, so it must be the very
/// same number after an `exec`: the difference of the two clocks is rounded to whole jiffies too.
fn started_ns(stat: &str) -> Option<u64> {
    const NS_PER_JIFFY: i64 = 10_000_000;
    let jiffies: i64 = stat.rsplit_once(") ")?.1.split(' ').nth(19)?.parse().ok()?;
    // An interrupted reading is too high.
    let reading = |_| monotonic_ns().wrapping_neg().wrapping_add(boottime_ns()) as i64;
    let asleep = ((0..3).map(reading).min()? + NS_PER_JIFFY / 2).div_euclid(NS_PER_JIFFY);
    (jiffies - asleep).checked_mul(NS_PER_JIFFY)?.try_into().ok()
}
