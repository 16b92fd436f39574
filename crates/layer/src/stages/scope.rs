//! Decides which calls are recorded, when the user has narrowed that.

use crate::base::call::Call;
use crate::base::features;
use crate::base::handle_map::HandleMap;
use crate::base::process::PerProcess;
use crate::base::settings::{self, Settings};
use crate::base::thread::{self, ThreadLane};
use clscope_api::{Class, FUNCTIONS, Id, Kind, Param, cl};
use clscope_sys::clock::monotonic_ns;
use clscope_trace::NoteKind;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64};
use wildmatch::WildMatch;

pub static SCOPE: PerProcess<Scope> = PerProcess::new();
/// The program has stopped the recording itself.
static STOPPED: AtomicBool = AtomicBool::new(false);
/// How many ranges that switch recording on are open, on any thread.
static TRIGGERS: AtomicI64 = AtomicI64::new(0);
static EXCLUDED_KERNELS: HandleMap<AtomicBool> = HandleMap::new();

/// The patterns of one setting. The trace is told when each first matches.
pub struct Patterns {
    setting: &'static str,
    patterns: Vec<(WildMatch, String, AtomicBool)>,
}

impl Patterns {
    pub fn new(setting: &'static str) -> Self {
        let pattern = |text: String| (WildMatch::new(&text), text, false.into());
        Self { setting, patterns: settings::list(setting).into_iter().map(pattern).collect() }
    }

    fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    pub fn matches(&self, name: &str) -> bool {
        let mut any = false;
        for (_, text, noted) in self.patterns.iter().filter(|(pattern, ..)| pattern.matches(name)) {
            any = true;
            if !noted.swap(true, Relaxed) {
                note_match(self.setting, text);
            }
        }
        any
    }
}

pub fn note_match(setting: &str, pattern: &str) {
    thread::note(NoteKind::Matched, &[], format!("{setting}\0{pattern}").as_bytes());
}

struct Filter {
    include: Patterns,
    exclude: Patterns,
}

impl Filter {
    fn new(include: &'static str, exclude: &'static str) -> Self {
        Self { include: Patterns::new(include), exclude: Patterns::new(exclude) }
    }

    fn is_empty(&self) -> bool {
        self.include.is_empty() && self.exclude.is_empty()
    }

    fn admits(&self, name: &str) -> bool {
        (self.include.matches(name) || self.include.is_empty()) & !self.exclude.matches(name)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Record,
    /// Out of scope, but needed to name an object.
    Name,
    Skip,
}

/// A process's scope.
pub struct Scope {
    functions: Filter,
    /// Whether each function is admitted, once it has been called.
    admitted: Vec<std::sync::OnceLock<bool>>,
    kernels: Filter,
    pub ranges: Patterns,
    window_ns: Range<u64>,
    calls_left: Option<AtomicU64>,
    was_open: AtomicBool,
}

impl Scope {
    /// `--delay` counts from now, which is the process's first call or marker.
    fn new(settings: &Settings) -> Self {
        let from_ns = settings.delay_ns.map_or(0, |delay| monotonic_ns().saturating_add(delay));
        let until_ns = settings
            .duration_ns
            .map_or(u64::MAX, |ns| from_ns.max(monotonic_ns()).saturating_add(ns));
        if settings::scope().any(|name| settings::variable(name).is_some()) {
            features::SCOPE.turn_on();
        }
        static FIRST: std::sync::Once = std::sync::Once::new();
        FIRST.call_once(|| STOPPED.store(settings.start_paused, Relaxed));
        Self {
            functions: Filter::new(settings::FUNCTIONS, settings::SKIP_FUNCTIONS),
            admitted: FUNCTIONS.iter().map(|_| Default::default()).collect(),
            kernels: Filter::new(settings::KERNELS, settings::SKIP_KERNELS),
            ranges: Patterns::new(settings::RANGES),
            window_ns: from_ns..until_ns,
            calls_left: settings.max_calls.map(AtomicU64::new),
            was_open: true.into(),
        }
    }

    /// Whether recording is on. The trace is told of a change.
    pub fn refresh(&self, lane: ThreadLane) -> bool {
        let open = !STOPPED.load(Relaxed)
            && (self.ranges.is_empty() || TRIGGERS.load(Relaxed) > 0)
            && self.calls_left.as_ref().is_none_or(|left| left.load(Relaxed) > 0)
            && (self.window_ns == (0..u64::MAX) || self.window_ns.contains(&monotonic_ns()));
        if self.was_open.load(Relaxed) != open && self.was_open.swap(open, Relaxed) != open {
            lane.note(NoteKind::Recording, &[open.into()], &[]);
        }
        open
    }

    fn wants(&self, call: &Call) -> bool {
        let function = call.function;
        let is_for_kernel = matches!(function.class, Class::SetArgument | Class::Command(_))
            && !self.kernels.is_empty();
        let kernel =
            is_for_kernel.then(|| EXCLUDED_KERNELS.get(call.named(Param::kernel))).flatten();
        *self.admitted[function.id as usize].get_or_init(|| self.functions.admits(function.name))
            && !kernel.is_some_and(|excluded| excluded.load(Relaxed))
    }

    fn take_call(&self) -> bool {
        self.calls_left.as_ref().is_none_or(|left| {
            left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok()
        })
    }
}

pub fn start() {
    SCOPE.set_new(Scope::new(Settings::get()));
}

pub fn judge(call: &Call, lane: ThreadLane) -> Verdict {
    let Some(scope) = SCOPE.get() else { return Verdict::Skip };
    if scope.refresh(lane) & scope.wants(call) && scope.take_call() {
        return Verdict::Record;
    }
    let names_objects = match (call.function.class, call.function.acts_as) {
        (_, Id::clGetPlatformIDs | Id::clGetDeviceIDs) => true,
        (_, Id::clRetainEvent | Id::clReleaseEvent) => false,
        (Class::Command(_), _) => call.named(Param::event) != 0,
        (class, _) => {
            use Class::*;
            matches!(class, Create | Retain | Release | Allocate | Free | Build | Record)
        }
    };
    if !names_objects {
        return Verdict::Skip;
    }
    lane.note(NoteKind::OutOfScope, &[], &[]);
    Verdict::Name
}

/// Learns whether new kernels are in scope.
#[inline(always)]
pub fn after(call: &Call) {
    if call.function.yields == Some(Kind::Kernel) && call.succeeded() && features::SCOPE.is_on() {
        call.inspect(move |call| {
            let filter = &SCOPE.get()?.kernels;
            for kernel in call.yielded().chunks(1).filter(|_| !filter.is_empty()) {
                // SAFETY: the driver has just returned the kernel.
                let name = unsafe { call.loader().query(Id::clGetKernelInfo, kernel) }
                    .text(cl::CL_KERNEL_FUNCTION_NAME)?;
                EXCLUDED_KERNELS.entry(kernel[0]).store(!filter.admits(&name), Relaxed);
            }
            Some(())
        });
    }
}

/// Stops or resumes the recording at the program's wish. False if it already was so.
pub fn set_stopped(stopped: bool) -> bool {
    features::SCOPE.turn_on();
    STOPPED.swap(stopped, Relaxed) != stopped
}

/// Counts the opening (1) or closing (-1) of a range that switches recording on.
pub fn count_trigger(change: i64) {
    TRIGGERS.fetch_add(change, Relaxed);
}
