mod inside;

use super::{parse_time, replay_counters, replay_worker};
use crate::launch::DeviceOptions;
use crate::launch::counters::CounterOptions;
use crate::{output, typed};
use anyhow::{Context, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clscope_replay::check::Element;
use clscope_replay::{
    Capture, Catalog, Group, Job, Replay, Replayer, Rounds, Setup, Tolerance, Variant,
};
use clscope_report::counters::Details;
use clscope_report::replay::{Text, message};
use clscope_report::units::plain;
use clscope_trace::capture::options;
use clscope_trace::read::Trace;
use std::path::{Path, PathBuf};
use std::time::Duration;

const MAX_SOURCE_BYTES: u64 = 64 << 20;
const ROUNDS: Rounds = Rounds { least: 9, most: 100, time: Duration::from_secs(1) };

/// Which capture to run, where, and what counts as right. `tune` has these too.
#[derive(clap::Args)]
pub struct Target {
    /// A trace recorded with --capture
    pub trace: PathBuf,
    /// The kernel, if several were captured
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// Which of its captured launches [default: the first]
    #[arg(long, value_name = "N")]
    launch: Option<u64>,
    /// Which process's, if several captured it
    #[arg(long)]
    pid: Option<u32>,
    /// An index from `devices`, a type, or part of a name [default: as captured]
    #[arg(long, value_name = "SELECTOR")]
    device: Option<String>,
    /// Let real numbers be off by this share of their value, such as 1e-5
    #[arg(long, value_name = "RELATIVE", value_parser = parse_tolerance, default_value = "0")]
    tolerance: f64,
    /// Let real numbers be off by this much more, for those near zero
    #[arg(long, value_name = "ABSOLUTE", value_parser = parse_tolerance, default_value = "0")]
    abs_tolerance: f64,
    /// What memory holds where the kernel does not say, as with a typedef or a struct
    #[arg(long = "as", value_name = "TYPE")]
    #[arg(value_parser = PossibleValuesParser::new(Element::NAMED.map(|(name, _)| name)).try_map(|name| Element::of_type(&name).ok_or("unknown")))]
    element: Option<Element>,
    /// Stop a launch that takes longer than this
    #[arg(long, value_name = "TIME", value_parser = parse_time, default_value = "2m")]
    timeout: u64,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
}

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
    /// How many launches to time [default: 9 to 100, as fit in a second]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    runs: Option<u32>,
    /// Try this file in place of the captured source, and time it beside the original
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
    /// Print the captured source with its headers, to edit, and run nothing
    #[arg(long, conflicts_with_all = ["json", "source"])]
    print_source: bool,
    #[command(flatten)]
    counters: CounterOptions,
}

fn parse_tolerance(text: &str) -> Result<f64, &'static str> {
    let number =
        text.trim().parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0);
    number.ok_or("expected a number from 0, such as 1e-5")
}

pub fn parse_group(text: &str) -> Result<Group, &'static str> {
    if text.trim().eq_ignore_ascii_case("auto") {
        return Ok(Group::DriversChoice);
    }
    let side = |side: &str| side.trim().parse::<u32>().ok().filter(|&side| side > 0).map(u64::from);
    let sides: Option<Vec<_>> = text.split(['x', 'X', '×']).map(side).collect();
    sides.map(Group::Of).ok_or("expected a size such as 64 or 16x16, or auto")
}

/// The sides of a group that the user has given. `None` leaves them to the driver.
pub fn sides(capture: &Capture, group: &Group) -> anyhow::Result<Option<Vec<u64>>> {
    let (Group::Of(sides), dimensions) = (group, capture.launch.global.len()) else {
        return Ok(None);
    };
    let example = ["64", "16x16", "8x8x4"][dimensions - 1];
    ensure!(
        sides.len() == dimensions,
        "--local must have as many dimensions as the launch, such as {example}"
    );
    Ok(Some(sides.clone()))
}

fn edited_source(capture: &Capture, path: &Path) -> anyhow::Result<String> {
    let text = typed::read(path, MAX_SOURCE_BYTES)
        .with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(!text.trim().is_empty(), "{} is empty", path.display());
    Ok(capture.edited_source(&text, path)?)
}

/// An error's text has a driver's and a program's words in it.
pub fn tamed(error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref::<clscope_replay::Error>() {
        Some(error) => anyhow::Error::msg(message(error)),
        None => error,
    }
}

impl Target {
    fn capture(&self) -> anyhow::Result<Capture> {
        let catalog = Catalog::of(&Trace::open(&self.trace)?);
        let files = catalog.choose(self.kernel.as_deref(), self.launch, self.pid)?;
        let capture = Capture::open(files[0])?;
        if files.len() > 1 {
            output::tell(format_args!(
                "{} has {} captures; this is launch {} in process {}, and --launch or --pid chooses another",
                plain(capture.kernel(), usize::MAX),
                files.len(),
                capture.number,
                capture.pid
            ));
        }
        Ok(capture)
    }

    pub fn replayer(&self) -> anyhow::Result<Replayer> {
        ensure!(self.timeout > 0, "--timeout must be above 0");
        let capture = self.capture()?;
        let mut options = DeviceOptions::default();
        options.device = self.device.clone();
        let device = options.device.is_some().then(|| options.choose(false)).transpose()?;
        let tolerance = Tolerance {
            relative: self.tolerance,
            absolute: self.abs_tolerance,
            element: self.element,
        };
        let job = Job { device: device.map(|(device, _)| device.index), tolerance };
        let timeout = Duration::from_nanos(self.timeout);
        Ok(Replayer::new(capture, Setup { worker: replay_worker::program()?, job, timeout }))
    }
}

impl Args {
    fn edit(&self, capture: &Capture) -> anyhow::Result<Variant> {
        let group = self.local.as_ref().map(|group| sides(capture, group).map(Group::from));
        ensure!(
            self.build_options.is_none()
                || self.source.is_some()
                || capture.unit().form != clscope_replay::Form::Binary,
            "the program was built from a binary, which options do not change; give its source with --source"
        );
        Ok(Variant {
            source: self.source.as_ref().map(|path| edited_source(capture, path)).transpose()?,
            options: self
                .build_options
                .as_ref()
                .map(|extra| options::extend(capture.options(), extra)),
            group: group.transpose()?.unwrap_or_default(),
            ..Variant::default()
        })
    }
}

pub fn main(args: Args) -> anyhow::Result<u8> {
    replay(args).map_err(tamed)
}

fn replay(args: Args) -> anyhow::Result<u8> {
    if args.print_source && !args.inside {
        let source = args.target.capture()?.source()?;
        output::print(source.context(
            "the program was given to the driver compiled, so the capture has no source",
        )?)?;
        return Ok(0);
    }
    let mut replayer = args.target.replayer()?;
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
    let measure = |ns| replay_counters::measure(&args.counters, &mut replayer, &edit, ns);
    let counters = launch_ns.map(measure).transpose()?;
    if args.target.json {
        output::print_json(&output::WithCounters { rest: &replay, counters })?;
    } else {
        output::print(Text(&replay))?;
        if let Some(counters) = &counters {
            output::print(format_args!("\n{}", Details(counters)))?;
        }
    }
    Ok((replay.measured.matches == Some(false)).into())
}
