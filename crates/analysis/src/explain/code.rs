//! A kernel's source, PTX and machine code side by side, for the viewer.

use super::profile::Profile;
use super::source::{Place, Source};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

/// So many lines are kept around each that has code. A generated program can be huge.
const CONTEXT: u32 = 12;

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "KernelCode"))]
pub struct Code {
    /// By file and line.
    pub source: Vec<SourceRow>,
    pub ptx: Vec<CodeRow>,
    pub machine: Vec<CodeRow>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct SourceRow {
    pub file: String,
    pub line: u32,
    pub text: String,
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct CodeRow {
    /// A line of the PTX, or an address.
    pub number: u64,
    pub text: String,
    /// The position of its source row.
    pub row: Option<usize>,
    /// Of the kernel's time.
    pub share: f64,
}

impl Code {
    pub(super) fn of(profile: &Profile, source: &Source, shares: &[f64]) -> Self {
        let places: Vec<_> = profile.code.iter().map(|it| source.of_instruction(it)).collect();
        let with_code: BTreeSet<_> = places.iter().flatten().cloned().collect();
        let is_near = |(file, line): &Place| {
            let around = (file.clone(), line.saturating_sub(CONTEXT))
                ..=(file.clone(), line.saturating_add(CONTEXT));
            with_code.range(around).next().is_some()
        };
        let texts: Vec<_> =
            source.texts().into_iter().filter(|(place, _)| is_near(place)).collect();
        let row = |place: Option<Place>| texts.binary_search_by_key(&&place?, |it| &it.0).ok();
        let (mut machine, mut of_ptx) = (Vec::new(), BTreeMap::<u32, f64>::new());
        for ((measured, place), &share) in profile.code.iter().zip(places).zip(shares) {
            let instruction = &measured.instruction;
            if let Some(line) = instruction.line.filter(|_| measured.unit.is_none()) {
                *of_ptx.entry(line).or_default() += share;
            }
            if !instruction.text.is_empty() {
                let labels: String =
                    instruction.labels.iter().map(|label| format!("{label}: ")).collect();
                let text = labels + &instruction.text;
                machine.push(CodeRow { number: instruction.address, text, row: row(place), share });
            }
        }
        let ptx = source.ptx.iter().filter(|_| source.has_text());
        let ptx = ptx.map(|(&line, it)| CodeRow {
            number: line.into(),
            text: it.text.clone(),
            row: row(source.of_ptx(line)),
            share: of_ptx.get(&line).copied().unwrap_or(0.0),
        });
        let ptx = ptx.collect();
        let source = texts.into_iter().map(|((file, line), text)| SourceRow {
            file,
            line,
            text: text.into(),
        });
        Self { source: source.collect(), ptx, machine }
    }
}
