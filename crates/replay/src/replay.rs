//! The result of `replay`: a capture as it was, or an edit of it beside that.

use crate::check::Difference;
use crate::{Error, Measurement, Replayer, Rounds, Speedup, Spread, Tolerance, Variant};
use clscope_trace::capture::Form;
use serde::Serialize;

/// Of the JSON of `replay` and `tune`.
pub const SCHEMA: u32 = 1;

/// What was replayed, and where.
#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Subject {
    pub kernel: String,
    pub launch: u64,
    pub pid: u32,
    pub form: Form,
    pub global: Vec<u64>,
    pub memory_bytes: u64,
    pub captured_on: String,
    pub device: String,
    pub tolerance: Tolerance,
    /// What limits the worth of a match, or may explain a difference.
    pub caveats: Vec<String>,
}

impl Subject {
    pub(crate) fn of(replayer: &mut Replayer) -> Result<Self, Error> {
        let device = replayer.device()?.name;
        let (capture, launch) = (&replayer.capture, &replayer.capture.launch);
        let blind = match (launch.finished, capture.changes_memory()) {
            (false, _) => {
                Some("The captured launch never finished, so there is no output to compare with")
            }
            (true, false) => Some(
                "The captured launch changed no memory, so a kernel that does nothing would match; \
                 --capture-launch chooses another",
            ),
            (true, true) => None,
        };
        Ok(Self {
            kernel: capture.kernel().into(),
            launch: capture.number,
            pid: capture.pid,
            form: capture.unit().form,
            global: launch.global.clone(),
            memory_bytes: capture.bytes(),
            captured_on: launch.device.name.clone(),
            device,
            tolerance: replayer.setup.job.tolerance,
            caveats: blind.map(String::from).into_iter().chain(launch.caveats.clone()).collect(),
        })
    }
}

/// One variant's times and output.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Measured {
    /// `None` if the capture has no output.
    pub matches: Option<bool>,
    /// Why there are no times.
    pub failure: Option<String>,
    pub median_ns: Option<u64>,
    pub spread: Option<Spread>,
    pub host_timed: bool,
    pub local: Option<Vec<u64>>,
    pub varies: bool,
    pub differences: Vec<Difference>,
}

impl From<Measurement> for Measured {
    fn from(outcome: Measurement) -> Self {
        let (spread, matches) =
            (Spread::of(&outcome.times_ns), outcome.check.as_ref().map(|it| it.matches()));
        let check = outcome.check.unwrap_or_default();
        Self {
            matches,
            failure: None,
            median_ns: Some(spread.median_ns),
            spread: Some(spread),
            host_timed: outcome.host_timed,
            local: outcome.local,
            varies: check.varies,
            differences: check.differences,
        }
    }
}

impl From<Error> for Measured {
    fn from(error: Error) -> Self {
        let matches = error.is_the_kernels().then_some(false);
        Self { matches, failure: Some(error.to_string()), ..Self::default() }
    }
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Replay {
    pub schema: u32,
    #[serde(flatten)]
    pub subject: Subject,
    /// Of the edit, if there is one.
    #[serde(flatten)]
    pub measured: Measured,
    /// Beside an edit.
    pub original: Option<Measured>,
    pub speedup: Option<Speedup>,
}

impl Replay {
    /// A crash or a hang is a result. `edit` is the default variant if nothing is edited.
    pub fn of(replayer: &mut Replayer, edit: &Variant, rounds: Rounds) -> Result<Self, Error> {
        let (subject, unedited) = (Subject::of(replayer)?, Variant::default());
        replayer.limits(edit)?;
        let (mut original, mut speedup) = (None, None);
        let mut variants = vec![edit.clone()];
        if edit.is_edited() {
            // The edit may be what mends a kernel that crashes, or that this device does not take.
            match replayer.run_one(&unedited, Rounds::exactly(1)) {
                Ok(outcome) => {
                    original = Some(outcome.into());
                    variants.push(unedited);
                }
                Err(error) => original = Some(error.into()),
            }
        }
        let measured = match replayer.run(&variants, rounds) {
            Ok(mut outcomes) => {
                let edited = outcomes.remove(0);
                if let Some(beside) = outcomes.pop() {
                    speedup = Some(Speedup::of(&beside.times_ns, &edited.times_ns));
                    original = Some(beside.into());
                }
                edited.into()
            }
            Err(error) if error.is_the_kernels() => error.into(),
            Err(error) => return Err(error),
        };
        Ok(Self { schema: SCHEMA, subject, measured, original, speedup })
    }
}
