//! A launch under test: its capture, what the trace knows of it, and the names in its source.

use clscope_analysis::body::Body;
use clscope_analysis::explain::Source;
use clscope_analysis::parameters;
use clscope_analysis::sanitize::{Fault, FaultKind, Harm, Place};
use clscope_api::cl::{CL_MEM_READ_ONLY, CL_MEM_READ_WRITE, CL_MEM_WRITE_ONLY};
use clscope_api::source::Lexer;
use clscope_findings::{ArgumentFacts, LaunchFacts};
use clscope_replay::{Capture, Error, Layout, Variant};
use clscope_trace::capture::{Argument, Launch};
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

pub struct Subject {
    /// With sources in place of binaries, where they are known.
    pub capture: Capture,
    pub facts: LaunchFacts,
    pub sources: Vec<Option<String>>,
    pub files: BTreeMap<String, String>,
    /// Of the parameters, as far as they are known.
    pub names: Vec<String>,
}

impl Subject {
    pub fn open(path: &Path, facts: LaunchFacts) -> Result<Self, Error> {
        let capture = Self::recalled(path)?;
        let sources = Variant::default().sources(&capture)?;
        let listed =
            sources.iter().flatten().find_map(|text| parameters::of(text, capture.kernel()));
        let listed = listed.filter(|all| all.len() == capture.launch.arguments.len());
        let names =
            listed.map_or(facts.names.clone(), |all| all.into_iter().map(|it| it.name).collect());
        let files = Source::of(&sources, None).files();
        Ok(Self { capture, facts, sources, files, names })
    }

    pub fn recalled(path: &Path) -> Result<Capture, Error> {
        let mut capture = Capture::open(path)?;
        capture.recall_source();
        Ok(capture)
    }

    pub fn launch(&self) -> &Launch {
        &self.capture.launch
    }

    /// The kernel's own text, and the unit that has it.
    pub fn body(&self) -> Option<(usize, Body<'_>)> {
        self.sources.iter().enumerate().find_map(|(unit, text)| {
            Some((unit, Body::of(text.as_deref()?, self.capture.kernel())?))
        })
    }

    /// Whether a test of the kernel's source holds, or the source is unknown.
    pub fn may(&self, test: fn(&str, &str) -> bool) -> bool {
        let holds = |text: &str| test(text, self.capture.kernel());
        self.sources.iter().any(|text| text.as_deref().is_none_or(holds))
    }

    pub fn facts_of(&self, index: usize) -> Option<&ArgumentFacts> {
        self.facts.arguments.get(index)?.as_ref()
    }

    pub fn arguments_in(&self, region: usize) -> impl Iterator<Item = usize> + Clone {
        (0..self.launch().arguments.len())
            .filter(move |&index| self.launch().arguments[index].region() == Some(region))
    }

    /// The bytes of its region that an argument leads to.
    pub fn span(&self, index: usize) -> Option<Range<u64>> {
        match self.launch().arguments[index] {
            Argument::Buffer { offset, size, .. } => Some(offset..offset + size),
            Argument::Pointer { region, offset } => {
                Some(offset..self.launch().regions[region].size)
            }
            Argument::Local { size } => Some(0..size),
            _ => None,
        }
    }

    /// `` `in` (buffer#1) ``.
    pub fn title(&self, index: usize) -> String {
        let name = self
            .names
            .get(index)
            .map_or_else(|| format!("argument {index}"), |name| format!("`{name}`"));
        name + &self
            .facts_of(index)
            .map_or_else(String::new, |facts| format!(" ({})", facts.object))
    }

    /// How kernels may use a region, if all its arguments agree.
    pub fn access(&self, region: usize) -> u64 {
        let flags =
            self.arguments_in(region).map(|index| self.facts_of(index).map_or(0, |it| it.flags));
        let shared =
            flags.reduce(|a, b| a & b).unwrap_or(0) & (CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY);
        if shared == 0 { CL_MEM_READ_WRITE } else { shared }
    }

    /// The bytes of a region that nothing had written. They may overlap.
    pub fn unwritten(&self, region: usize) -> Vec<Range<u64>> {
        let of_argument = |index: usize| {
            let Argument::Buffer { offset, size, image: None, .. } = self.launch().arguments[index]
            else {
                return None;
            };
            let pieces =
                self.facts_of(index)?.unwritten.iter().filter(move |piece| piece.end <= size);
            Some(pieces.map(move |piece| offset + piece.start..offset + piece.end))
        };
        self.arguments_in(region).filter_map(of_argument).flatten().collect()
    }

    pub fn layout(&self) -> Layout {
        let regions = 0..self.launch().regions.len();
        Layout {
            access: regions.clone().map(|_| CL_MEM_READ_WRITE).collect(),
            unwritten: regions.map(|region| self.unwritten(region)).collect(),
            ..Layout::default()
        }
    }

    pub fn text(&self, place: &Place) -> Option<&str> {
        self.files.get(&place.file)?.lines().nth((place.line as usize).checked_sub(1)?)
    }

    /// Which of `names` an access on this line is most likely to.
    pub fn named_at<'a>(
        &self,
        names: &[&'a str],
        place: Option<&Place>,
        column: Option<usize>,
        writes: bool,
    ) -> Option<&'a str> {
        let tokens: Vec<_> = Lexer::new(self.text(place?)?).collect();
        // A load's column is that of its operand, and a store's is that of its operator.
        // With no column, a load is taken to be on the right of the line's assignment.
        let assignment = || tokens.iter().position(|it| it.text == "=").filter(|_| !writes);
        let at = column.map(|column| tokens.partition_point(|token| token.at + 1 < column));
        let at = at.or_else(assignment).unwrap_or(0);
        let start = if writes {
            tokens[..at]
                .iter()
                .rposition(|it| matches!(it.text, ";" | "{" | "}" | ")"))
                .unwrap_or(0)
        } else {
            at
        };
        let name = |token: &clscope_api::source::Token| {
            names.iter().copied().find(|&name| name == token.text)
        };
        tokens[start..]
            .iter()
            .find_map(name)
            .or_else(|| tokens[..start].iter().rev().find_map(name))
    }

    pub fn fault(
        &self,
        kind: FaultKind,
        harm: Harm,
        index: Option<usize>,
        action: String,
        fix: impl Into<String>,
    ) -> Fault {
        Fault {
            kind,
            harm,
            action,
            fix: fix.into(),
            places: Vec::new(),
            work_item: None,
            argument: index.map(|index| {
                self.names.get(index).cloned().unwrap_or_else(|| format!("argument {index}"))
            }),
            object: index.and_then(|index| Some(self.facts_of(index)?.object.clone())),
        }
    }
}
