use super::replay::target::{Target, explained, parse_group, tamed};
use crate::save::Destination;
use crate::{output, values};
use anyhow::anyhow;
use clscope_api::source::is_word_char;
use clscope_replay::Group;
use clscope_replay::tune::{Choices, Progress, Tune};
use clscope_report::explain::advice_for_tune;
use clscope_report::replay::tune::Report;
use clscope_report::units::counted;
use clscope_trace::folder;
use indicatif::{ProgressBar, ProgressStyle};
use std::path::PathBuf;
use std::time::Duration;

const STEPS: u64 = 1000;

#[derive(clap::Args)]
#[command(after_help = "This runs the code in the trace, so tune only traces that you trust.\n\n\
                        Examples:\n  clscope tune app.trace --kernel blur\n  \
                        clscope tune app.trace -D TILE=8,16,32 --option=-cl-mad-enable --tolerance 1e-5\n  \
                        clscope run --tuned app.trace -- ./app")]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// How long to search
    #[arg(long, value_name = "TIME", value_parser = values::time, default_value = "1m")]
    budget: u64,
    /// Try only these work-group sizes, such as 64,128 or 8x8,16x16,auto [default: all that fit]
    #[arg(long, value_name = "SIZE", value_delimiter = ',', value_parser = parse_group)]
    local: Vec<Group>,
    /// Try each of these values of a macro
    #[arg(long, short = 'D', value_name = "NAME=A,B…", value_parser = parse_define)]
    define: Vec<(String, Vec<String>)>,
    /// Try building with and without this option
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    option: Vec<String>,
    /// Tune a launch that changed no memory, though a wrong variant may then pass
    #[arg(long)]
    unchecked: bool,
    /// Write the best variant to this file, if it is faster [default: KERNEL.tuned in the trace]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

fn parse_define(text: &str) -> Result<(String, Vec<String>), &'static str> {
    let (name, values) = text.split_once('=').unwrap_or((text, "1"));
    let (name, values): (_, Vec<String>) =
        (name.trim(), values.split(',').map(|it| it.trim().into()).collect());
    let is_value = |value: &String| !value.is_empty() && !value.contains(char::is_whitespace);
    let is_sound =
        !name.is_empty() && name.chars().all(is_word_char) && values.iter().all(is_value);
    is_sound
        .then(|| (name.into(), values))
        .ok_or("expected a macro and its values, such as TILE=8,16,32")
}

pub fn main(args: Args) -> anyhow::Result<u8> {
    tune(args).map_err(tamed)
}

fn tune(args: Args) -> anyhow::Result<u8> {
    let mut replayer = args.target.replayer(!args.define.is_empty() || !args.option.is_empty())?;
    let plan = Choices {
        sizes: args.local,
        options: args.option,
        unchecked: args.unchecked,
        defines: args.define,
        budget: Duration::from_nanos(args.budget),
    };
    let name = replayer.capture.kernel().replace(|c| !is_word_char(c), "_");
    let in_trace = || args.target.trace.join(format!("{name:.200}.{}", folder::TUNED));
    let path = args.output.clone().unwrap_or_else(in_trace);
    // A search that cannot be saved is not begun.
    let destination = Destination::new(&path, &[])
        .map_err(|error| anyhow!("{error:#}; choose another file with -o"))?;

    let bar = ProgressBar::new(STEPS).with_message("timing the original");
    bar.set_style(ProgressStyle::with_template("{bar:30} {elapsed:>4}  {wide_msg}")?);
    bar.enable_steady_tick(Duration::from_millis(500));
    let tune = Tune::of(&mut replayer, &plan, &|Progress { done, tried, ratio, confirming }| {
        let tried = counted(tried as u64, "variant", "variants");
        let next = if confirming { "; confirming" } else { "" };
        bar.set_position((done * STEPS as f64) as u64);
        bar.set_message(format!("{tried} tried, the best at {ratio:.2}×{next}"));
    });
    bar.finish_and_clear();
    let tune = tune?;

    if let Some(tuning) = &tune.tuning {
        let text = serde_json::to_string_pretty(tuning)?;
        destination.stream(|out| writeln!(out, "{text}"))?;
    }
    let file = tune.tuning.as_ref().map(|_| path.to_string_lossy());
    let advice = (!tune.improved && tune.original.matches == Some(true)).then(|| {
        let kernel = explained(&replayer.capture, &tune.subject.device);
        advice_for_tune(kernel.as_ref(), &args.target.trace.to_string_lossy(), &tune.subject.kernel)
    });
    let report = Report { tune: &tune, file: file.as_deref(), advice };
    output::print_result(args.target.json, &report, &report)?;
    Ok((tune.original.matches == Some(false)).into())
}
