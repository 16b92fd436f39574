use super::replay::target::setup;
use crate::progress::Bar;
use crate::recording::{self, Recording};
use crate::{output, reading, values};
use anyhow::{bail, ensure};
use clscope_analysis::summary::Summary;
use clscope_findings::{Findings, Severity};
use clscope_model::Trace;
use clscope_replay::{Catalog, Tolerance};
use clscope_report::sanitize::Sanitized;
use clscope_report::table::DIM;
use clscope_report::units::plain;
use clscope_sanitize::{Options, Outcome, Progress, sanitize};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;
use wildmatch::WildMatch;

#[derive(clap::Args)]
#[command(
    override_usage = "clscope sanitize [OPTIONS] -- PROGRAM...\n       clscope sanitize [OPTIONS] TRACE"
)]
#[command(
    after_help = "It exits with 1 if it finds an error, and otherwise with the program's status. This runs \
                  the code in the trace, so check only traces that you trust.\n\n\
                  Examples:\n  clscope sanitize -- ./app --size 4096\n  clscope sanitize app.trace --kernel blur"
)]
#[command(mut_arg("kernel", |it| it.help("Check only these kernels; * is a wildcard")))]
pub struct Args {
    /// A trace with captures. Its stored results are shown, and what is missing is checked
    #[arg(required_unless_present = "command", conflicts_with_all = ["command", "disk_budget"])]
    trace: Option<PathBuf>,
    /// The program and its arguments
    #[arg(last = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
    /// Check kernels for at most this long
    #[arg(long, value_name = "TIME", value_parser = values::time, default_value = "60s")]
    time_budget: u64,
    /// Store at most this much of the kernels' memory
    #[arg(long, value_name = "SIZE", value_parser = values::size, default_value = "2GiB")]
    disk_budget: u64,
    /// Check the launches again, even if results are stored
    #[arg(long)]
    again: bool,
    /// Show every finding, kernel and reason
    #[arg(long)]
    all: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Print nothing; the results are stored in the trace
    #[arg(long, short, conflicts_with_all = ["json", "all"])]
    quiet: bool,
    #[command(flatten)]
    recording: Recording,
}

fn has_error(result: &Sanitized) -> bool {
    result.check.findings.iter().any(|finding| finding.severity == Severity::Error)
}

pub fn main(mut args: Args) -> anyhow::Result<u8> {
    let kernels = args.recording.scope.take_kernels()?;
    ensure!(args.time_budget > 0, "--time-budget must be above 0");
    let Some(path) = args.trace.clone() else { return record(args, &kernels) };
    let device = args.recording.device.device.take();
    args.recording.refuse_for("sanitize", &path)?;
    let trace = reading::open(&path, Default::default())?;
    let result = args.sanitize(&trace, &kernels, device)?;
    let is_unchecked =
        !result.kernels.is_empty() && Catalog::of(&trace).manifests().next().is_none();
    if is_unchecked && !has_error(&result) {
        bail!(
            "{} has no captured launch; record one with `clscope sanitize -- PROGRAM`",
            path.display()
        );
    }
    if !args.quiet {
        output::ignore_closed_pipe(output::print_result(args.json, &result, &result))?;
    }
    Ok(has_error(&result).into())
}

fn record(mut args: Args, kernels: &[String]) -> anyhow::Result<u8> {
    args.recording.capture.choose_automatically(kernels, args.disk_budget);
    (args.recording.stacks, args.recording.sanitize) = (true, true);
    let mut launch = args.recording.prepare(&args.command)?;
    let path = launch.trace().to_owned();
    let status = args.recording.run(&mut launch)?;
    drop(launch);
    let has_error = match recording::is_last(&path).then(|| args.sanitize_recorded(&path, kernels))
    {
        // A gate must not pass what it could not check.
        Some(Err(error)) if status == 0 => return Err(error),
        Some(Err(error)) => {
            output::tell(format_args!("{error:#}"));
            false
        }
        Some(Ok(has_error)) => has_error,
        None => false,
    };
    Ok(if has_error { 1 } else { status })
}

impl Args {
    /// Returns whether there is an error.
    fn sanitize_recorded(&self, path: &Path, kernels: &[String]) -> anyhow::Result<bool> {
        let result = self.sanitize(&reading::open(path, Default::default())?, kernels, None)?;
        if self.json {
            output::ignore_closed_pipe(output::print_json(&result))?;
        } else if !self.quiet {
            let path = plain(&path.to_string_lossy(), usize::MAX);
            output::print_aside(format_args!(
                "\n{result}{DIM}The trace is {path}. `clscope view` shows each finding in its source.{DIM:#}\n"
            ));
        }
        Ok(has_error(&result))
    }

    fn sanitize(
        &self,
        trace: &Trace,
        names: &[String],
        device: Option<String>,
    ) -> anyhow::Result<Sanitized> {
        clscope_record::sources::recall(trace);
        let time_budget = Duration::from_nanos(self.time_budget);
        let patterns: Vec<_> = names.iter().map(|it| WildMatch::new(it)).collect();
        let is_named = |name: &str| patterns.iter().any(|it| it.matches(name));
        let bar = Bar::new("reading the trace", self.quiet)?;
        let progress = |Progress { done, all, kernel }: Progress| {
            bar.show(
                done,
                all,
                format!("checking {}, launch {} of {all}", plain(kernel, 60), done + 1),
            );
        };
        let options = Options {
            setup: setup(device, Tolerance::default(), time_budget)?.0,
            is_named: (!patterns.is_empty()).then_some(&is_named),
            again: self.again,
            time_budget,
            progress: &progress,
        };
        let Outcome { launches, kernels, missing_engines, warnings } =
            sanitize(trace, &Catalog::of(trace), &options);
        bar.clear();
        warnings.iter().for_each(|it| output::tell(plain(it, 400)));
        let rules = clscope_findings::Options {
            disabled: clscope_findings::rules_of_advice(),
            max_calls: None,
        };
        let check =
            Findings { critical_path: None, ..Findings::with_launches(trace, &rules, &launches)? };
        if let Some(empty) =
            (check.calls == 0).then(|| Summary::of(trace)).transpose()?.and_then(|it| it.empty)
        {
            bail!("there is nothing to check: {}", plain(&empty.message, 400));
        }
        ensure!(
            names.is_empty() || !kernels.is_empty(),
            "{} has no launch of {}",
            trace.path().display(),
            plain(&names.join(" or "), 200)
        );
        Ok(Sanitized { check, kernels, missing_engines, all: self.all })
    }
}
