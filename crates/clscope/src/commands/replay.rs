pub mod counters;
mod inside;
pub mod target;

use crate::recording::counters::CounterOptions;
use crate::{output, typed};
use anyhow::{Context, ensure};
use clscope_analysis::counters::Counters;
use clscope_analysis::explain::{Change, CudaReplay, Kernel};
use clscope_replay::{Capture, Group, Replay, Replayer, Rounds, Variant};
use clscope_report::counters::{Details, Watched};
use clscope_report::explain::{ChangeText, CudaText};
use clscope_report::replay::{Text, message};
use std::fmt::{self, Display, Formatter};
use std::path::{Path, PathBuf};
use std::time::Duration;
use target::{Target, explained, parse_group, tamed};

const MAX_SOURCE_BYTES: u64 = 64 << 20;
const ROUNDS: Rounds = Rounds { least: 9, most: 100, time: Duration::from_secs(1) };

#[derive(clap::Args)]
#[command(
    after_help = "This runs the code in the trace, so replay only traces that you trust.\n\n\
                        Examples:\n  clscope replay app.trace --kernel blur\n  \
                        clscope replay app.trace --device gpu --tolerance 1e-5\n  \
                        clscope replay app.trace --source blur-tiled.cl --local 16x16"
)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// How many launches to time [default: 9 to 100, as many as fit in a second]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    runs: Option<u32>,
    /// Try this file instead of the captured source, and compare its time with the original's
    #[arg(long, value_name = "FILE")]
    source: Option<PathBuf>,
    /// Try these build options after the captured ones
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    build_options: Option<String>,
    /// Try this work-group size, such as 64 or 16x16; auto lets the driver choose
    #[arg(long, value_name = "SIZE", value_parser = parse_group)]
    local: Option<Group>,
    /// Record when and on which compute unit each work-group ran, and show the imbalance and the tail
    #[arg(long, conflicts_with = "counters")]
    inside: bool,
    /// Also launch it through CUDA, where ncu and compute-sanitizer can see it
    #[arg(long, conflicts_with_all = ["counters", "inside", "print_source"])]
    cuda: bool,
    /// Print the captured source with its headers, to edit, and run nothing
    #[arg(long, conflicts_with_all = ["json", "source"])]
    print_source: bool,
    #[command(flatten)]
    counters: CounterOptions,
}

/// The shape of `replay --json`.
#[derive(serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "ReplayOutput"))]
pub struct Output {
    #[serde(flatten)]
    replay: Replay,
    counters: Option<Counters>,
    cuda: Option<CudaReplay>,
    /// What an edit did to the problems that `explain` found. Null if it has not measured the kernel.
    problems: Option<Change>,
}

fn edited_source(capture: &Capture, path: &Path) -> anyhow::Result<String> {
    let text = typed::read(path, MAX_SOURCE_BYTES)
        .with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(!text.trim().is_empty(), "{} is empty", path.display());
    Ok(capture.edited_source(&text, path)?)
}

impl Args {
    fn edit(&self, capture: &Capture) -> anyhow::Result<Variant> {
        let source = self.source.as_ref().map(|path| edited_source(capture, path)).transpose()?;
        let group = self.local.clone().unwrap_or_default();
        Ok(Variant::edit(capture, source, self.build_options.as_deref(), group)?)
    }

    fn changed_problems(
        &self,
        replayer: &mut Replayer,
        replay: &Replay,
        edit: &Variant,
    ) -> anyhow::Result<Option<Change>> {
        let has_run = edit.is_edited() && replay.measured.median_ns.is_some() && !self.cuda;
        let original =
            has_run.then(|| explained(&replayer.capture, &replay.subject.device)).flatten();
        let Some(original) = original.filter(|it| !it.lines.is_empty()) else { return Ok(None) };
        replayer.restart();
        let profile = clscope_explain::profile_edit(
            Capture::open(&replayer.capture.path)?,
            &self.target.setup()?,
            edit,
        );
        let why = match profile.map(|profile| Kernel::of(&profile)) {
            Ok(Kernel { obstacle: Some(why), .. }) => why,
            Ok(edit) => return Ok(Some(Change::between(&original, &edit))),
            Err(error) => error.to_string(),
        };
        output::tell(format_args!("the edit's lines could not be measured: {}", message(&why)));
        Ok(None)
    }
}

pub fn main(args: Args) -> anyhow::Result<u8> {
    replay(args).map_err(tamed)
}

fn replay(args: Args) -> anyhow::Result<u8> {
    if args.print_source && !args.inside {
        let source = args.target.capture(true)?.source()?;
        output::print(source.context(
            "the program was given to the driver compiled, so the capture has no source",
        )?)?;
        return Ok(0);
    }
    let needs_source =
        args.source.is_some() || args.build_options.is_some() || args.inside || args.cuda;
    let mut replayer = args.target.replayer(needs_source)?;
    let edit = args.edit(&replayer.capture)?;
    let rounds = args.runs.map_or(ROUNDS, |runs| Rounds::exactly(runs as usize));
    if args.inside {
        return match args.print_source {
            true => inside::print_source(&mut replayer, &edit),
            false => inside::run(&mut replayer, &edit, rounds, args.target.json),
        };
    }
    let replay = Replay::of(&mut replayer, &edit, rounds)?;
    // A kernel that has crashed or hung would do so again, and this time with no time limit.
    let launch_ns = replay.measured.median_ns.filter(|_| args.counters.counters.is_some());
    let measure = |ns| counters::measure(&args.counters, &mut replayer, &edit, ns);
    let counters = launch_ns.map(measure).transpose()?;
    // A tool in front of the replay looks at every launch, so there is only one by default.
    let (runs_in_opencl, runs) =
        (replay.measured.failure.is_none(), args.runs.unwrap_or(1) as usize);
    let cuda = args
        .cuda
        .then(|| clscope_explain::replay_through_cuda(&mut replayer, &edit, runs_in_opencl, runs));
    let (cuda, problems) =
        (cuda.transpose()?, args.changed_problems(&mut replayer, &replay, &edit)?);
    let all = Output { replay, counters, cuda, problems };
    output::print_result(args.target.json, &all, &all)?;
    Ok([all.replay.measured.matches, all.cuda.and_then(|it| it.matches)]
        .contains(&Some(false))
        .into())
}

impl Display for Output {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        Text(&self.replay).fmt(f)?;
        self.cuda.iter().try_for_each(|cuda| CudaText(cuda).fmt(f))?;
        self.problems.iter().try_for_each(|change| ChangeText(change).fmt(f))?;
        self.counters.iter().try_for_each(|it| write!(f, "\n{}", Details(it, Watched::Replay)))
    }
}
