//! What `replay` and `tune` share.

use crate::commands::replay_worker;
use crate::recording::DeviceOptions;
use crate::{output, values};
use anyhow::ensure;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clscope_analysis::explain::profile::Profile;
use clscope_analysis::explain::{Kernel, Stored};
use clscope_replay::{Capture, Catalog, Element, Group, Job, Replayer, Setup, Tolerance};
use clscope_report::replay::message;
use clscope_report::units::plain;
use clscope_trace::read::Trace;
use std::path::PathBuf;
use std::time::Duration;

/// Which capture to run, where, and what counts as right.
#[derive(clap::Args)]
pub struct Target {
    /// A trace recorded with --capture
    pub trace: PathBuf,
    /// The kernel, if several were captured
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// Which of its captured launches [default: the one that `explain` measured, or the first]
    #[arg(long, value_name = "N")]
    launch: Option<u64>,
    /// The process, if several processes captured the kernel
    #[arg(long)]
    pid: Option<u32>,
    /// An index from `devices`, a type, or part of a name [default: as captured]
    #[arg(long, value_name = "SELECTOR")]
    device: Option<String>,
    /// Allow this relative error in floating-point output, such as 1e-5
    #[arg(long, value_name = "RELATIVE", value_parser = parse_tolerance, default_value = "0")]
    tolerance: f64,
    /// Also allow this absolute error, for values near zero
    #[arg(long, value_name = "ABSOLUTE", value_parser = parse_tolerance, default_value = "0")]
    abs_tolerance: f64,
    /// The element type of memory whose type the kernel does not show, as with a typedef or a struct
    #[arg(long = "as", value_name = "TYPE")]
    #[arg(value_parser = PossibleValuesParser::new(Element::NAMED.map(|(name, _)| name)).try_map(|name| Element::of_type(&name).ok_or("unknown")))]
    element: Option<Element>,
    /// Stop a launch that takes longer than this
    #[arg(long, value_name = "TIME", value_parser = values::time, default_value = "2m")]
    timeout: u64,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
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
    values::sides(text).map(Group::Of).ok_or("expected a size such as 64 or 16x16, or auto")
}

/// An error's text has a driver's and a program's words in it.
pub fn tamed(error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref::<clscope_replay::Error>() {
        Some(error) => anyhow::Error::msg(message(error)),
        None => error,
    }
}

impl Target {
    /// With `needs_source`, a binary is replaced by the source that built it, if that is known.
    pub fn capture(&self, needs_source: bool) -> anyhow::Result<Capture> {
        let trace = Trace::open(&self.trace)?;
        let catalog = Catalog::of(&trace);
        let files = catalog.choose(self.kernel.as_deref(), self.launch, self.pid)?;
        let measured = files.iter().find(|file| Stored::has_capture(&trace, file));
        let needs_source = needs_source || self.device.is_some();
        if needs_source {
            clscope_record::sources::recall(&trace);
        }
        let mut capture = Capture::open(measured.unwrap_or(&files[0]))?;
        if needs_source {
            capture.recall_source();
        }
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

    pub fn setup(&self) -> anyhow::Result<Setup> {
        ensure!(self.timeout > 0, "--timeout must be above 0");
        let tolerance = Tolerance {
            relative: self.tolerance,
            absolute: self.abs_tolerance,
            element: self.element,
        };
        Ok(setup(self.device.clone(), tolerance, Duration::from_nanos(self.timeout))?.0)
    }

    pub fn replayer(&self, needs_source: bool) -> anyhow::Result<Replayer> {
        Ok(Replayer::new(self.capture(needs_source)?, self.setup()?))
    }
}

/// Also the name of the device that `selector` chooses.
pub fn setup(
    selector: Option<String>,
    tolerance: Tolerance,
    timeout: Duration,
) -> anyhow::Result<(Setup, Option<String>)> {
    let mut options = DeviceOptions::default();
    options.device = selector;
    let device = options.device.is_some().then(|| options.choose(false)).transpose()?;
    let (device, name) = device.map(|(device, _)| (device.index, device.name)).unzip();
    let job = Job { device, tolerance, ..Job::default() };
    Ok((Setup { worker: replay_worker::program()?, job, environment: Vec::new(), timeout }, name))
}

/// What `explain` has stored of this capture on this device.
pub fn explained(capture: &Capture, device: &str) -> Option<Kernel> {
    Profile::read(&Profile::path(&capture.path, device)).ok().map(|profile| Kernel::of(&profile))
}
