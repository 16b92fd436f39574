//! Launches a kernel through CUDA under NVIDIA's Compute Sanitizer, once for each of its tools.

pub mod log;

use crate::subject::Subject;
use crate::verdict::Judge;
use crate::work::Work;
use clscope_analysis::parameters::cooperates;
use clscope_analysis::sanitize::{Engine, Fault, Harm, Pass, Place};
use clscope_replay::{Error, Tool};
use clscope_trace::folder;
use std::ffi::OsString;
use std::path::Path;

/// The tool is stopped at this size, which is some thousands of reports. Its `--print-limit` is off,
/// because that hides later reports and lets the tool run on.
const FULL_LOG_BYTES: u64 = 1 << 20;
/// The most that is read. The log can grow a little more before the tool has stopped.
const MAX_LOG_BYTES: u64 = 16 << 20;
const COMMON: [&str; 6] =
    ["--show-backtrace", "no", "--report-api-errors", "no", "--print-limit", "0"];

/// Each tool's options, and whether it needs a kernel whose work-items work together. Without padding,
/// an access just past one buffer can lie in the next.
const TOOLS: [(&[&str], bool); 3] = [
    (&["--tool", "memcheck", "--padding", "4096"], false),
    (&["--tool", "racecheck", "--racecheck-report", "hazard"], true),
    (&["--tool", "synccheck"], true),
];

pub fn check(work: &Work, program: &Path, subject: &Subject) -> (Pass, Vec<Fault>) {
    let (mut pass, mut faults) =
        (Pass { engine: Engine::ComputeSanitizer, share: 0.0, limits: Vec::new() }, Vec::new());
    for (options, _) in
        TOOLS.into_iter().filter(|&(_, is_for_groups)| !is_for_groups || subject.may(cooperates))
    {
        if let Err(error) = run(work, program, options, subject, &mut faults) {
            pass.limits.push(format!("{}: {error}", options[1]));
            break;
        }
        pass.share = 1.0;
        // The next tool would only crash on the same fault.
        if faults.iter().any(|it: &Fault| it.harm == Harm::Error) {
            break;
        }
    }
    (pass, faults)
}

/// Adds what the tool reported to `faults`, even if it did not get to the end.
fn run(
    work: &Work,
    program: &Path,
    options: &[&str],
    subject: &Subject,
    faults: &mut Vec<Fault>,
) -> Result<(), Error> {
    let scratch = work.scratch()?;
    let path = scratch.path().join("log");
    let mut replayer = work.replayer(Subject::recalled(&subject.capture.path)?, work.setup.clone());
    let words = options.iter().chain(&COMMON).chain(&["--log-file"]).map(OsString::from);
    let command = [program.into()].into_iter().chain(words).chain([path.clone().into()]).collect();
    replayer.tool = Some(Tool { command, log: path.clone(), max_log_bytes: FULL_LOG_BYTES });
    let watched = clscope_explain::launch_through_cuda(&mut replayer);
    // The log is whole once the tool has ended.
    drop(replayer);
    let text =
        String::from_utf8_lossy(&folder::read_start(&path, MAX_LOG_BYTES).unwrap_or_default())
            .into_owned();
    if let Some(refusal) = log::refusal(&text) {
        return Err(Error::Refused(refusal.into()));
    }
    let watched = watched?;
    let locate =
        |_: &str, line| watched.places.get(&line).cloned().map(|(file, line)| Place { file, line });
    let local = [0, 1, 2].map(|at| watched.local.get(at).copied().unwrap_or(1));
    let found = Judge { subject, local, locate: &locate }.faults(&log::parse(&text));
    // A fault explains a crash.
    let failure = watched.failure.filter(|it| found.is_empty() || !matches!(it, Error::Crashed(_)));
    faults.extend(found);
    failure.map_or(Ok(()), Err)
}
