use super::replay::counters;
use super::replay::target::{setup, tamed};
use crate::progress::Bar;
use crate::recording::counters::CounterOptions;
use crate::recording::{self, Recording};
use crate::{output, reading, values};
use anyhow::bail;
use clscope_analysis::summary::Summary;
use clscope_explain::{Options, Outcome, Progress, explain};
use clscope_model::Trace;
use clscope_replay::{Catalog, Replayer, Tolerance, Variant};
use clscope_report::explain::Text;
use clscope_report::summary::HostPart;
use clscope_report::table::DIM;
use clscope_report::units::plain;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;
use wildmatch::WildMatch;

/// A launch may take this long, or the whole budget if that is longer.
const TIMEOUT: Duration = Duration::from_secs(120);

#[derive(clap::Args, Default)]
#[command(
    override_usage = "clscope explain [OPTIONS] -- PROGRAM...\n       clscope explain [OPTIONS] TRACE"
)]
#[command(
    after_help = "This runs the code in the trace, so explain only traces that you trust.\n\n\
                        Examples:\n  clscope explain -- ./app --size 4096\n  \
                        clscope explain app.trace --kernel blur"
)]
#[command(mut_arg("kernel", |it| it.help("Explain only these kernels; * is a wildcard")))]
pub struct Args {
    /// A trace with captures. Its stored results are shown, and what is missing is measured
    #[arg(required_unless_present = "command", conflicts_with_all = ["command", "disk_budget"])]
    trace: Option<PathBuf>,
    /// The program and its arguments
    #[arg(last = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
    /// Start no new measurement after this time
    #[arg(long, value_name = "TIME", value_parser = values::time, default_value = "45s")]
    time_budget: u64,
    /// Store at most this much of the kernels' memory
    #[arg(long, value_name = "SIZE", value_parser = values::size, default_value = "2GiB")]
    disk_budget: u64,
    /// Measure the kernels again, even if results are stored
    #[arg(long)]
    again: bool,
    /// Show every measured kernel and line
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

pub fn main(mut args: Args) -> anyhow::Result<u8> {
    let kernels = args.recording.scope.take_kernels()?;
    let Some(trace) = args.trace.clone() else { return record(args, &kernels) };
    let device = args.recording.device.device.take();
    args.recording.refuse_for("explain", &trace)?;
    let trace = reading::open(&trace, Default::default())?;
    let outcome = args.explain(&trace, &kernels, device).map_err(tamed)?;
    let text = Text { explanation: &outcome.explanation, all: args.all };
    if !args.quiet {
        let host = if args.json || !kernels.is_empty() { String::new() } else { host(&trace) };
        output::print_result(args.json, &outcome.explanation, format_args!("{host}{text}"))?;
    }
    Ok(0)
}

/// Fails only before the program starts. After that, the status is the program's.
fn record(mut args: Args, kernels: &[String]) -> anyhow::Result<u8> {
    args.recording.capture.choose_automatically(kernels, args.disk_budget);
    args.recording.host_profile = true;
    let mut launch = args.recording.prepare(&args.command)?;
    let path = launch.trace().to_owned();
    let status = args.recording.run(&mut launch)?;
    drop(launch);
    if recording::is_last(&path)
        && let Err(error) = args.explain_recorded(&path, kernels).map_err(tamed)
    {
        output::tell(format_args!("{error:#}"));
    }
    Ok(status)
}

/// The kernels of the demo's trace, as text.
pub fn of_demo(trace: &Trace) -> anyhow::Result<String> {
    let args =
        Args { time_budget: 20_000_000_000, command: vec!["demo".into()], ..Args::default() };
    let Outcome { explanation, .. } = &args.explain(trace, &[], None).map_err(tamed)?;
    Ok(Text { explanation, all: false }.to_string())
}

/// Nothing, for a trace without samples.
fn host(trace: &Trace) -> String {
    let summary = trace.sample_files().first().and_then(|_| Summary::of(trace).ok());
    summary.map(|it| HostPart(&it.with_steady_state(trace)).to_string()).unwrap_or_default()
}

/// For a kernel that cannot be launched through CUDA.
fn device_counters(
    replayer: &mut Replayer,
    variant: &Variant,
    launch_ns: u64,
) -> Option<BTreeMap<String, f64>> {
    let counters = counters::measure(&CounterOptions::all(), replayer, variant, launch_ns).ok()?;
    let of_kernel = counters.kernels.into_iter().next()?.counters;
    Some(of_kernel.into_iter().map(|it| (it.counter.name.to_string(), it.value)).collect())
}

impl Args {
    fn explain_recorded(&self, path: &Path, kernels: &[String]) -> anyhow::Result<()> {
        let trace = reading::open(path, Default::default())?;
        let Outcome { explanation, .. } = &self.explain(&trace, kernels, None)?;
        if self.json {
            output::print_json(explanation)?;
        } else if !self.quiet {
            let path = plain(&path.to_string_lossy(), usize::MAX);
            output::print_aside(format_args!(
                "\n{}{}{DIM}The trace is {path}. `clscope view` shows each line with its machine code, and\n\
                 `clscope check` what is wrong outside the kernels.{DIM:#}\n",
                host(&trace),
                Text { explanation, all: self.all }
            ));
        }
        Ok(())
    }

    fn explain(
        &self,
        trace: &Trace,
        kernels: &[String],
        device: Option<String>,
    ) -> anyhow::Result<Outcome> {
        clscope_record::sources::recall(trace);
        let time_budget = Duration::from_nanos(self.time_budget);
        let (setup, device) = setup(device, Tolerance::default(), TIMEOUT.max(time_budget))?;
        let patterns: Vec<_> = kernels.iter().map(|it| WildMatch::new(it)).collect();
        let is_named = |name: &str| patterns.iter().any(|it| it.matches(name));
        let bar = Bar::new("building the kernels", self.quiet)?;
        let progress = |Progress { done, all, kernel }: Progress| {
            bar.show(
                done,
                all,
                format!("measuring {}, kernel {} of {all}", plain(kernel, 60), done + 1),
            );
        };
        let options = Options {
            setup,
            device: device.as_deref(),
            is_named: (!patterns.is_empty()).then_some(&is_named),
            again: self.again,
            time_budget,
            device_counters: &device_counters,
            progress: &progress,
        };
        let catalog = Catalog::of(trace);
        let outcome = explain(trace, &catalog, &options);
        bar.clear();
        outcome.warnings.iter().for_each(|it| output::tell(plain(it, 400)));
        let (explanation, path) = (&outcome.explanation, trace.path().display());
        match (explanation.kernels.is_empty(), explanation.unexplained.is_empty()) {
            (true, true) if !kernels.is_empty() => {
                bail!("{path} has no launch of {}", plain(&kernels.join(" or "), 200))
            }
            (true, true) => match Summary::of(trace)?.empty {
                Some(empty) => bail!("{}", plain(&empty.message, 400)),
                None => bail!("{path} has no kernel launch to explain"),
            },
            (true, _) if catalog.manifests().next().is_none() && self.command.is_empty() => {
                bail!("{path} has no captured launch; record one with `clscope explain -- PROGRAM`")
            }
            _ => Ok(outcome),
        }
    }
}
