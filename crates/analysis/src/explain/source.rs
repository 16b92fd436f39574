//! The line of source that each instruction is from.

use super::profile::{Measured, Profile};
use clscope_api::lines::{self, MAIN_FILE};
use clscope_hardware::listing::sass::{Decoded, is_local_label};
use clscope_hardware::ptx;
use std::collections::BTreeMap;

/// The file of a kernel whose source is not known. Its lines are those of the PTX.
pub const PTX_FILE: &str = "<ptx>";
/// Functions that call each other deeper than this are not followed.
const MAX_DEPTH: usize = 16;

/// A file and a line.
pub type Place = (String, u32);

pub struct Source<'a> {
    units: Vec<Vec<Option<lines::Line<'a>>>>,
    pub ptx: BTreeMap<u32, ptx::Place<'a>>,
}

impl<'a> Source<'a> {
    pub fn of(sources: &'a [Option<String>], module: Option<&'a ptx::Module>) -> Self {
        let units =
            sources.iter().map(|text| text.as_deref().map(lines::numbered).unwrap_or_default());
        Self { units: units.collect(), ptx: module.map(ptx::Module::places).unwrap_or_default() }
    }

    pub fn has_text(&self) -> bool {
        self.units.iter().any(|unit| !unit.is_empty())
    }

    fn name(&self, unit: usize, line: &lines::Line) -> Place {
        match line.file == MAIN_FILE && self.units.len() > 1 {
            true => (format!("<source {}>", unit + 1), line.number),
            false => (line.file.into(), line.number),
        }
    }

    fn in_unit(&self, unit: usize, position: u32) -> Option<Place> {
        let line = self.units.get(unit)?.get((position as usize).checked_sub(1)?)?;
        Some(self.name(unit, line.as_ref()?))
    }

    /// That of a line in the tables of a build with [`lines::for_line_tables`].
    pub fn of_position(&self, file: &str, position: u32) -> Option<Place> {
        self.in_unit(lines::unit_of(file)?, position)
    }

    /// That of the instruction on this line of the PTX.
    pub fn of_ptx(&self, line: u32) -> Option<Place> {
        let instruction = self.ptx.get(&line)?;
        if !self.has_text() {
            return Some((PTX_FILE.into(), line));
        }
        let (file, position) = instruction.source?;
        self.of_position(file, position)
    }

    pub fn of_instruction(&self, measured: &Measured) -> Option<Place> {
        let line = measured.instruction.line?;
        measured.unit.map_or_else(|| self.of_ptx(line), |unit| self.in_unit(unit, line))
    }

    /// The text of every line.
    pub fn texts(&self) -> BTreeMap<Place, &str> {
        if !self.has_text() {
            return self
                .ptx
                .iter()
                .map(|(&line, it)| ((PTX_FILE.into(), line), &*it.text))
                .collect();
        }
        let units = self.units.iter().enumerate();
        let lines =
            units.flat_map(|(unit, lines)| lines.iter().flatten().map(move |line| (unit, line)));
        lines.map(|(unit, line)| (self.name(unit, line), line.text)).collect()
    }

    /// The text of each file, with every line at its number.
    pub fn files(&self) -> BTreeMap<String, String> {
        /// A `#line` directive can name any line.
        const MAX_LINES: u32 = 1 << 20;
        let mut files = BTreeMap::<_, Vec<_>>::new();
        for ((file, number), text) in
            self.texts().into_iter().filter(|((_, number), _)| (1..MAX_LINES).contains(number))
        {
            let lines = files.entry(file).or_default();
            lines.resize(number as usize - 1, "");
            lines.push(text);
        }
        files.into_iter().map(|(file, lines)| (file, lines.join("\n") + "\n")).collect()
    }

    /// For each instruction, its lines and the part of it that each has. A function without lines,
    /// such as one of the math library, belongs to the lines that call it, by how often they do.
    pub fn owners(&self, profile: &Profile) -> Vec<Vec<(Place, f64)>> {
        let (mut functions, mut function) = (Vec::new(), "");
        let mut callers = BTreeMap::<_, Vec<_>>::new();
        for (at, Measured { instruction, counts, .. }) in profile.code.iter().enumerate() {
            let label = instruction.labels.iter().rfind(|label| !is_local_label(label));
            function = label.map_or(function, String::as_str);
            functions.push(function);
            if let Some((callee, counts)) = Decoded::of(instruction).callee().zip(*counts) {
                callers.entry(callee).or_default().push((at, counts.instructions as f64));
            }
        }
        let places: Vec<_> = profile.code.iter().map(|it| self.of_instruction(it)).collect();
        let mut inherited = BTreeMap::<&str, BTreeMap<Place, f64>>::new();
        for _ in 0..MAX_DEPTH {
            for (&callee, calls) in &callers {
                let all: f64 = calls.iter().map(|(_, count)| count).sum();
                let mut parts = BTreeMap::new();
                for &(at, count) in calls.iter().filter(|(_, count)| *count > 0.0) {
                    for (place, part) in owners_of(&places[at], inherited.get(functions[at])) {
                        *parts.entry(place).or_default() += part * count / all;
                    }
                }
                inherited.insert(callee, parts);
            }
        }
        places
            .iter()
            .zip(functions)
            .map(|(place, function)| owners_of(place, inherited.get(function)))
            .collect()
    }
}

fn owners_of(own: &Option<Place>, of_function: Option<&BTreeMap<Place, f64>>) -> Vec<(Place, f64)> {
    match own {
        Some(place) => vec![(place.clone(), 1.0)],
        None => {
            of_function.into_iter().flatten().map(|(place, &part)| (place.clone(), part)).collect()
        }
    }
}
