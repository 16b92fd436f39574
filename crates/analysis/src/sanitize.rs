//! What `sanitize` found in each launch, and how much of it was checked. A [`Checked`] is a `*.checked`
//! file, which `docs/sanitize.md` specifies.

use crate::CitedCall;
use clscope_trace::folder;
use clscope_trace::read::Trace;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::io;
use std::path::Path;

pub const SCHEMA: u32 = 1;
const MAX_FILE_BYTES: u64 = 128 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FaultKind {
    OutOfBounds,
    KernelRace,
    BarrierDivergence,
    UninitializedValue,
    AccessFlags,
    ImageFormat,
    #[serde(other)]
    KernelError,
}

impl FaultKind {
    pub const fn rule(self) -> &'static str {
        match self {
            Self::OutOfBounds => "out-of-bounds",
            Self::KernelRace => "kernel-race",
            Self::BarrierDivergence => "barrier-divergence",
            Self::UninitializedValue => "uninitialized-value",
            Self::AccessFlags => "access-flags",
            Self::ImageFormat => "image-format",
            Self::KernelError => "kernel-error",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Harm {
    Note,
    Warning,
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Engine {
    GuardZones,
    Oclgrind,
    ComputeSanitizer,
}

impl Engine {
    pub const ALL: [Self; 3] = [Self::GuardZones, Self::Oclgrind, Self::ComputeSanitizer];

    pub fn title(self) -> &'static str {
        match self {
            Self::GuardZones => "Guard zones",
            Self::Oclgrind => "Oclgrind",
            Self::ComputeSanitizer => "Compute Sanitizer",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Place {
    pub file: String,
    /// Counts from 1.
    pub line: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fault {
    pub kind: FaultKind,
    pub harm: Harm,
    /// What the kernel does, as the rest of a sentence that starts with its name.
    pub action: String,
    pub fix: String,
    /// A race has two.
    pub places: Vec<Place>,
    /// Its global id.
    pub work_item: Option<Vec<u64>>,
    /// The parameter or variable.
    pub argument: Option<String>,
    pub object: Option<String>,
}

impl Fault {
    pub fn is_stray_store(&self) -> bool {
        self.kind == FaultKind::OutOfBounds && self.action.starts_with("writes")
    }
}

/// One engine's work on one launch.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Pass {
    pub engine: Engine,
    /// The share of the work-groups that ran to their end, from 0 to 1.
    pub share: f64,
    /// What it left out, and why.
    pub limits: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Checked {
    pub schema: u32,
    pub kernel: String,
    pub pid: u32,
    /// As in its capture.
    pub number: u64,
    /// The name of its process's log, without the extension.
    pub log: String,
    pub call: Option<CitedCall>,
    pub passes: Vec<Pass>,
    pub faults: Vec<Fault>,
    /// The text of each file that a fault is in.
    pub files: BTreeMap<String, String>,
}

impl Checked {
    /// Stores it beside its capture.
    pub fn write(&self, capture: &Path) -> io::Result<()> {
        folder::write_whole(&capture.with_extension(folder::CHECKED), &serde_json::to_vec(self)?)
    }

    pub fn read(path: &Path) -> Result<Self, String> {
        let checked = folder::read_json::<Self>(path, MAX_FILE_BYTES);
        match checked.map_err(|error| format!("{} is damaged: {error}", path.display()))? {
            checked if checked.schema > SCHEMA => {
                Err(format!("{} is from a newer clscope", path.display()))
            }
            checked => Ok(checked),
        }
    }

    /// Those that can be read, and why the others cannot.
    pub fn all_in(trace: &Trace) -> (Vec<Self>, Vec<String>) {
        let (mut all, mut damage) = (Vec::new(), Vec::new());
        for result in trace.files(folder::CHECKED).map(Self::read) {
            result.map_or_else(|why| damage.push(why), |checked| all.push(checked));
        }
        (all, damage)
    }

    pub fn text_of(&self, place: &Place) -> Option<&str> {
        self.files.get(&place.file)?.lines().nth((place.line as usize).checked_sub(1)?)
    }
}

/// The launches of the kernels with one name.
#[derive(Debug, Default, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct KernelCoverage {
    pub name: String,
    pub launches: u64,
    pub checked: Vec<LaunchCoverage>,
    /// How many launches were left out for each reason.
    pub unchecked: BTreeMap<String, u64>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct LaunchCoverage {
    pub pid: u32,
    /// Counts the process's launches of kernels with this name, from 1.
    pub launch: u64,
    pub passes: Vec<Pass>,
}
