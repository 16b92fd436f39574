//! How a launch may differ from the captured one.

use crate::{Capture, Error, includes};
use clscope_driver::Limits;
use clscope_trace::capture::{Form, Unit, options};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Group {
    /// Or the size that the variant's kernel requires, if that is another.
    #[default]
    AsCaptured,
    DriversChoice,
    Of(Vec<u64>),
}

impl From<Option<Vec<u64>>> for Group {
    fn from(local: Option<Vec<u64>>) -> Self {
        local.map_or(Self::DriversChoice, Self::Of)
    }
}

impl Group {
    /// Refuses a size that the user gave in another number of dimensions than the launch has.
    pub(crate) fn check(&self, capture: &Capture) -> Result<(), Error> {
        match self {
            Self::Of(sides) if sides.len() != capture.dimensions() => Err(Error::Refused(format!(
                "--local must have as many dimensions as the launch, such as {}",
                ["64", "16x16", "8x8x4"][capture.dimensions() - 1]
            ))),
            _ => Ok(()),
        }
    }

    /// The size that a kernel with `limits` is launched with. `None` leaves it to the driver.
    pub(crate) fn local(&self, capture: &Capture, limits: &Limits) -> Option<Vec<u64>> {
        match self {
            Self::AsCaptured => (limits.required_size_in(capture.dimensions()))
                .or_else(|| capture.launch.local.clone()),
            Self::DriversChoice => None,
            Self::Of(sides) => Some(sides.clone()),
        }
    }
}

/// Which functions get line tables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Lines {
    #[default]
    All,
    KernelAndHelpers,
    Kernel,
}

/// How every source of a program is changed for another compiler. Of the options, only macros stay.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Rewrite {
    /// It comes before the source, and moves no line.
    pub prelude: String,
    /// In place of the captured `-cl-std` option.
    pub standard: Option<String>,
}

impl Rewrite {
    pub(crate) fn options(&self, captured: &str) -> String {
        let is_kept = |text: &&str| {
            text.starts_with("-D") || text.starts_with("-cl-std=") && self.standard.is_none()
        };
        let kept = options::split(captured).map(|option| option.text).filter(is_kept);
        Vec::from_iter(kept.chain(self.standard.as_deref())).join(" ")
    }
}

/// The default is the captured launch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Variant {
    /// In place of the unit that defines the kernel.
    pub(crate) source: Option<String>,
    /// In place of all of that unit's options.
    pub(crate) options: Option<String>,
    /// The name of another kernel of the program.
    pub(crate) kernel: Option<String>,
    /// The build option for line tables. With it, every source is built as `for_line_tables` has it.
    pub(crate) line_tables: Option<String>,
    pub(crate) lines: Lines,
    /// In place of the whole program.
    pub(crate) ptx: Option<String>,
    pub(crate) group: Group,
    /// The size of a buffer that follows the captured arguments, and is zeroed before each launch.
    pub(crate) extra_bytes: Option<u64>,
    pub(crate) rewrite: Option<Rewrite>,
    /// It is built with no option of ours, so that the driver finds it in its cache.
    pub(crate) is_undescribed: bool,
}

impl Variant {
    /// What the user has asked to be tried. `more_options` follow the captured ones.
    pub fn edit(
        capture: &Capture,
        source: Option<String>,
        more_options: Option<&str>,
        group: Group,
    ) -> Result<Self, Error> {
        group.check(capture)?;
        if more_options.is_some() && source.is_none() && capture.unit().form == Form::Binary {
            return Err(Error::Refused(
                "the program was built from a binary, which options do not change; give its source \
                 with --source"
                    .into(),
            ));
        }
        let options = more_options.map(|more| options::extend(capture.options(), more));
        Ok(Self { source, options, group, ..Self::default() })
    }

    pub fn with_line_tables(&self, option: &str, lines: Lines) -> Self {
        Self { line_tables: Some(option.into()), lines, ..self.clone() }
    }

    pub fn undescribed() -> Self {
        Self { is_undescribed: true, ..Self::default() }
    }

    /// `option` is as for [`Self::with_line_tables`].
    pub fn rewritten(rewrite: Rewrite, option: &str, group: Group) -> Self {
        Self {
            rewrite: Some(rewrite),
            group,
            ..Self::default().with_line_tables(option, Lines::All)
        }
    }

    /// The same launch of other code, whose kernel takes one more buffer.
    pub fn with_ptx(&self, ptx: String, extra_bytes: u64) -> Self {
        Self {
            ptx: Some(ptx),
            extra_bytes: Some(extra_bytes),
            group: self.group.clone(),
            ..Self::default()
        }
    }

    /// Those of the unit that defines the kernel.
    pub fn options<'a>(&'a self, capture: &'a Capture) -> &'a str {
        self.options.as_deref().unwrap_or(capture.options())
    }

    /// The text of `unit`, with its headers pasted in. `None` for a binary or IL.
    pub fn source(&self, capture: &Capture, unit: &Unit) -> Result<Option<String>, Error> {
        match &self.source {
            Some(source) if std::ptr::eq(unit, capture.unit()) => Ok(Some(source.clone())),
            _ => (unit.form == Form::Source).then(|| includes::captured(capture, unit)).transpose(),
        }
    }

    /// The source of each of the program's units.
    pub fn sources(&self, capture: &Capture) -> Result<Vec<Option<String>>, Error> {
        capture.launch.program.units.iter().map(|unit| self.source(capture, unit)).collect()
    }

    /// The work-group size that it is launched with. `None` leaves it to the driver.
    pub fn local(&self, capture: &Capture, limits: &Limits) -> Option<Vec<u64>> {
        self.group.local(capture, limits)
    }

    pub fn is_edited(&self) -> bool {
        *self != Self::default()
    }
}
