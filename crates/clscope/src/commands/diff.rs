use crate::output;
use crate::reading::WindowOptions;
use anyhow::{Context, bail, ensure};
use clscope_analysis::compare::{Comparison, DEFAULT_NOISE, Profile, Settings};
use clscope_model::{Error, Trace};
use clscope_report::diff::Text;
use clscope_report::units::plain;
use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(
    override_usage = "clscope diff [OPTIONS] BEFORE AFTER\n       clscope diff [OPTIONS] --before TRACE... --after TRACE...",
    after_help = "Examples:\n  clscope diff old.trace new.trace\n  clscope diff --before old-*.trace --after new-*.trace --fail-above 5"
)]
pub struct Args {
    /// A trace, or a folder of traces of the same work
    #[arg(value_name = "BEFORE", required_unless_present = "before", requires = "second")]
    first: Option<PathBuf>,
    /// A trace, or a folder of traces, from after the change
    #[arg(value_name = "AFTER")]
    second: Option<PathBuf>,
    /// Traces from before the change, instead of BEFORE
    #[arg(long, value_name = "TRACE", num_args = 1.., requires = "after", conflicts_with = "first")]
    before: Vec<PathBuf>,
    /// Traces from after the change, instead of AFTER
    #[arg(long, value_name = "TRACE", num_args = 1.., requires = "before", conflicts_with = "first")]
    after: Vec<PathBuf>,
    /// Exit with 1 if something is significantly slower, by more than this percentage
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    fail_above: Option<f64>,
    /// How much a kernel's time is assumed to differ between runs, where there are too few traces to measure that
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent, default_value_t = DEFAULT_NOISE)]
    noise: f64,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Show every row
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    window: WindowOptions,
}

fn parse_percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().trim_end_matches('%').trim_end().parse().ok();
    number.filter(|number| (0.0..=1e9).contains(number)).ok_or("expected a percentage such as 5")
}

pub fn main(args: Args) -> anyhow::Result<u8> {
    let before = side(args.first.iter().chain(&args.before), &args.window)?;
    let after = side(args.second.iter().chain(&args.after), &args.window)?;
    for profile in before.iter().chain(&after).filter(|_| args.fail_above.is_some()) {
        if let Some(why) = profile.unfitness() {
            bail!("--fail-above cannot judge {}: {}", profile.path, plain(why, usize::MAX));
        }
    }
    let settings = Settings { noise_percent: args.noise, fail_above_percent: args.fail_above };
    let comparison = Comparison::of(&before, &after, &settings);
    let text = Text { comparison: &comparison, all: args.all };
    output::ignore_closed_pipe(output::print_result(args.json, &comparison, text))?;
    Ok(comparison.failed.into())
}

fn side<'a>(
    paths: impl Iterator<Item = &'a PathBuf>,
    window: &WindowOptions,
) -> anyhow::Result<Vec<Profile>> {
    let (mut seen, mut profiles) = (HashSet::new(), Vec::new());
    for path in paths {
        for trace in traces_in(path)? {
            // A run that agrees with itself would pass for a machine without noise.
            let is_new = seen.insert(fs::canonicalize(trace.path())?);
            ensure!(is_new, "{} is given twice on one side", trace.path().display());
            profiles.push(Profile::of(&window.apply(trace, Default::default())?)?);
        }
    }
    Ok(profiles)
}

/// The trace at `path`, or those directly inside it.
fn traces_in(path: &Path) -> anyhow::Result<Vec<Trace>> {
    match Trace::open(path) {
        Err(Error::NotATrace(_)) if path.is_dir() => {}
        opened => return Ok(vec![opened?]),
    }
    let entries = fs::read_dir(path).with_context(|| format!("cannot read {}", path.display()))?;
    let mut inside: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    inside.sort();
    let opened = inside.iter().map(|path| Trace::open(path));
    let traces = opened.filter(|opened| !matches!(opened, Err(Error::NotATrace(_))));
    let traces = traces.collect::<Result<Vec<_>, _>>()?;
    ensure!(!traces.is_empty(), "{} is not a trace, and holds none", path.display());
    Ok(traces)
}
