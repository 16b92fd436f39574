//! What a check finds. These types are also the shape of `check --json`.

use clscope_analysis::summary::Problem;
use clscope_model::stacks::Frame;
use serde::Serialize;

#[derive(Debug, Default, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Findings {
    pub schema: u32,
    /// The part of the run that was checked. Absent for the whole run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window: Option<clscope_model::Window>,
    /// The gravest first, and then the dearest.
    pub findings: Vec<Finding>,
    /// Why the trace is not complete.
    pub problems: Vec<Problem>,
    /// Rules that stayed silent, wholly or from some point on, for want of records.
    pub skipped: Vec<Skipped>,
    /// That of the process which ran longest. `None` if calls or device times are missing.
    pub critical_path: Option<CriticalPath>,
    /// `Options::max_calls` was reached.
    #[serde(skip)]
    pub is_abridged: bool,
    /// How many calls were checked.
    #[serde(skip)]
    pub calls: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Note,
    Warning,
    Error,
}

impl Severity {
    pub const ALL: [Self; 3] = [Self::Error, Self::Warning, Self::Note];

    pub fn word(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

/// One fault, however often it happened. Its texts may hold a program's own.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Finding {
    pub rule: &'static str,
    pub severity: Severity,
    pub message: String,
    pub fix: String,
    /// Lines that back the message, such as a build's log.
    pub detail: Option<String>,
    pub count: u64,
    /// How many processes had it. `count` is their sum; all else is of the worst.
    pub processes: u32,
    /// The wall time that the fix would save, where that can be estimated.
    pub saving_ns: Option<u64>,
    /// The time that the calls or commands in question took.
    pub cost_ns: Option<u64>,
    pub object: Option<String>,
    pub kernel: Option<String>,
    /// Null where no line of a kernel is known.
    pub kernel_source: Option<KernelSource>,
    /// The other line of a race in a kernel.
    pub other_kernel_source: Option<KernelSource>,
    /// The global id of a work-item that had the fault.
    pub work_item: Option<Vec<u64>>,
    /// The kernel's parameter or variable.
    pub argument: Option<String>,
    /// The text of the file that `kernel_source` is in, for a fault that `sanitize` found.
    #[serde(skip)]
    pub source_text: Option<String>,
    pub first: Example,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct KernelSource {
    pub file: String,
    /// Counts from 1.
    pub line: u32,
}

/// The call that a finding cites.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Example {
    pub function: String,
    pub pid: u32,
    pub rank: Option<u32>,
    pub tid: u32,
    pub start_ns: u64,
    pub end_ns: u64,
    /// `start_ns`, counted from the start of the run as `clscope calls` does.
    pub offset_ns: u64,
    /// Known under `--stacks`.
    pub source: Option<Frame>,
    #[serde(skip)]
    pub cited_as: Cited,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cited {
    /// The first call that had the fault.
    First,
    /// The times are those of the longest gap, and the call is the one that ended it.
    LongestGap,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Skipped {
    pub rule: &'static str,
    pub reason: &'static str,
}

/// The chain of calls and commands that set a process's wall time.
#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct CriticalPath {
    pub pid: u32,
    pub rank: Option<u32>,
    pub start_ns: u64,
    pub end_ns: u64,
    /// The whole path by what it was spent on, the largest first.
    pub parts: Vec<Part>,
    /// The path in the order of time. Of a long one, only the longest steps.
    pub steps: Vec<Step>,
    pub steps_left_out: u64,
    /// Under `--host-profile`, what the `host` part went to, the largest first.
    pub host: Vec<clscope_analysis::host::Activity>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum StepKind {
    /// The program's own code, and the brief calls within it.
    Host,
    Call,
    Kernel,
    /// Any other command.
    Command,
    /// A command was free to run, and had not started.
    Latency,
    /// The driver compiled a kernel at its launch.
    Compile,
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Part {
    pub kind: StepKind,
    /// A kernel's or a function's; empty for `host`.
    pub name: String,
    pub count: u64,
    pub total_ns: u64,
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Step {
    pub kind: StepKind,
    pub name: String,
    pub start_ns: u64,
    pub end_ns: u64,
}
