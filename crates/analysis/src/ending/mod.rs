//! Why a process hung or crashed.
//!
//! Following every unfinished command takes time, and few runs need it. So other observers only keep
//! a [`Suspicion`], and the process is walked again if that has grounds.

mod chain;
mod crash;
mod hang;
mod outstanding;
mod scene;

use crate::CitedCall;
use clscope_model::call::Call;
use clscope_model::command::Command;
use clscope_model::{Ending, Outcome, Process, Trace, life};
use outstanding::Outstanding;
use scene::Scene;
use serde::Serialize;

/// A process that has waited for less than this is not called hung.
const STALL_NS: u64 = 1_000_000_000;
/// SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE and SIGSEGV.
const FAULT_SIGNALS: [i32; 6] = [4, 5, 6, 7, 8, 11];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    Hang,
    Crash,
    /// The GPU's context was lost, and the process lived on.
    LostContext,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "RunFailure"))]
pub struct Failure {
    pub kind: FailureKind,
    pub pid: u32,
    pub message: String,
    /// For a hang, the chain from the blocked call to its root. Otherwise what was running.
    pub detail: Vec<String>,
    pub fix: String,
    pub kernel: Option<String>,
    pub object: Option<String>,
    /// The blocked call, or the launch.
    pub call: CitedCall,
    /// False if the wait may yet have ended.
    pub is_certain: bool,
    /// For a hang, since when nothing had moved, and until when that is known.
    pub stalled_ns: Option<[u64; 2]>,
}

pub fn signal_name(signal: i32) -> String {
    const NAMES: [&str; 15] = [
        "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2",
        "PIPE", "ALRM", "TERM",
    ];
    match NAMES.get((signal as usize).wrapping_sub(1)) {
        Some(name) => format!("SIG{name}"),
        None => format!("signal {signal}"),
    }
}

/// The signal of the fault that ended the process, if one did.
fn fault_signal(trace: &Trace, process: &Process) -> Option<i32> {
    let info = &process.info;
    let is_last = life::is_last_image(trace, process);
    // A shell gives the signal of its child as its own status.
    let of_parent =
        || trace.runs.iter().find(|run| run.pid == info.parent && run.host == info.host);
    let signal = match (
        life::run_of(trace, info).and_then(|run| run.ending),
        of_parent().and_then(|run| run.ending),
    ) {
        (Some(Ending::Signalled(signal)), _) => signal,
        (None, Some(Ending::Exited(status))) if process.status_block.exit_ns().is_none() => {
            status - 128
        }
        _ => return None,
    };
    (is_last && !process.alive && FAULT_SIGNALS.contains(&signal)).then_some(signal)
}

/// What an observer has seen that may be a hang or a crash.
#[derive(Default)]
pub struct Suspicion {
    /// The start of the oldest call or command that never ended.
    open_ns: Option<u64>,
    has_lost_context: bool,
}

impl Suspicion {
    fn open(&mut self, ns: u64) {
        self.open_ns = Some(self.open_ns.map_or(ns, |known| known.min(ns)));
    }

    /// For a call that has failed or never returned.
    #[cold]
    pub fn call(&mut self, call: &Call) {
        match call.end_ns {
            None => self.open(call.raw.start_ns()),
            Some(_) => self.has_lost_context |= outstanding::tells_of_loss(call),
        }
    }

    #[inline(always)]
    pub fn completed(&mut self, command: &Command, outcome: Outcome) {
        if matches!(outcome, Outcome::Unfinished) {
            self.open(command.id.start_ns);
        }
    }

    pub fn failures(&self, trace: &Trace, process: &Process) -> Vec<Failure> {
        let (status, signal) = (&process.status_block, fault_signal(trace, process));
        let end_ns = life::last_alive_ns(trace, process);
        let may_hang = status.exit_ns().is_none()
            && signal.is_none()
            && self.open_ns.is_some_and(|ns| end_ns.saturating_sub(ns) >= STALL_NS);
        if status.has_stopped() || !(may_hang || signal.is_some() || self.has_lost_context) {
            return Vec::new();
        }
        let (mut walk, mut state) = (process.seek(0).0, Outstanding::default());
        walk.finish(&mut state);
        let scene = Scene { trace, process, world: &walk.world, state: &state, end_ns };
        let mut failures = Vec::from_iter(crash::lost_context(&scene));
        failures.extend(
            signal
                .filter(|_| !state.threads.is_empty())
                .map(|signal| crash::by_signal(&scene, signal)),
        );
        failures.extend(may_hang.then(|| hang::all(&scene)).into_iter().flatten());
        let is_inside = |it: &Failure| {
            let last_ns = if it.kind == FailureKind::LostContext { it.call.end_ns } else { end_ns };
            process.window.as_ref().is_none_or(|window| window.meets(it.call.start_ns..last_ns + 1))
        };
        failures.retain(is_inside);
        failures
    }
}
