//! The summary that `run` and `report` print.

use clscope_analysis::counters::Counters;
use clscope_analysis::summary::Summary;
use clscope_findings::{Findings, Options};
use clscope_model::Trace;
use clscope_report::summary::{Brief, NextSteps, Report};

/// The summary's findings are of this many calls at most, so that a long run still ends promptly.
const MAX_CHECKED_CALLS: u64 = 500_000;
/// A longer command line is not repeated in the advice.
const MAX_PROGRAM_CHARS: usize = 48;

pub fn whole(trace: &Trace) -> anyhow::Result<String> {
    let (summary, counters) = (Summary::of(trace)?.with_steady_state(trace), Counters::of(trace));
    Ok(Report { summary: &summary, counters: counters.as_ref() }.to_string())
}

/// The form for one screen. `meanwhile` runs on the thread that looks for findings, which ends first.
pub fn brief(
    trace: &Trace,
    suggests_next: bool,
    meanwhile: impl FnOnce() + Send,
) -> anyhow::Result<String> {
    let options = Options { max_calls: Some(MAX_CHECKED_CALLS), ..Options::default() };
    let (summary, findings) = std::thread::scope(|scope| {
        let findings = scope.spawn(|| {
            // The rules would have to read all that comes before a window.
            let findings = trace.window().is_none().then(|| Findings::of(trace, &options));
            meanwhile();
            findings
        });
        (Summary::of(trace).map(|it| it.with_steady_state(trace)), findings.join())
    });
    // A fault in a rule has been reported by its panic, and must not cost the summary.
    let (summary, findings) = (summary?, findings.ok().flatten().transpose()?);
    let program = shlex::try_join(summary.command.iter().map(String::as_str)).ok();
    let program = program.filter(|it| it.chars().count() <= MAX_PROGRAM_CHARS);
    let path = trace.path().to_string_lossy();
    let path = shlex::try_quote(&path)?;
    let next = NextSteps { trace: &path, program: program.as_deref().unwrap_or("PROGRAM") };
    let brief = Brief {
        summary: &summary,
        counters: Counters::of(trace).as_ref(),
        findings: findings.as_ref(),
        next: suggests_next.then_some(next),
    }
    .to_string();
    Ok(brief)
}
