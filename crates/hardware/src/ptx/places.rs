//! The source line of each instruction.

use super::syntax::{Function, Instruction, Module, Statement};
use std::collections::BTreeMap;

/// An instruction, and where the compiler says that it came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place<'a> {
    /// The instruction on one line.
    pub text: String,
    pub opcode: &'a str,
    /// A file and a line in it. In an inlined function, they are that function's own.
    pub source: Option<(&'a str, u32)>,
}

type Located<'a> = (&'a Instruction, Option<(u32, u32)>);

/// The compiler gives line 0 to code that it has moved or made up. Such an instruction gets the line
/// of the next one that uses its result, or else of the one before it.
fn locate(function: &Function) -> Vec<Located<'_>> {
    let (mut located, mut current) = (Vec::new(), None);
    for statement in function.body.iter().flatten() {
        match *statement {
            Statement::Location(file, line) => current = (line > 0).then_some((file, line)),
            Statement::Instruction(ref instruction) => located.push((instruction, current)),
            _ => {}
        }
    }
    let mut next_use = BTreeMap::new();
    for (instruction, location) in located.iter_mut().rev() {
        let of_user = || instruction.results().iter().find_map(|it| next_use.get(it).copied());
        *location = location.or_else(of_user);
        next_use.extend(instruction.inputs().filter_map(|input| Some((input, (*location)?))));
    }
    let mut previous = None;
    for (_, location) in &mut located {
        *location = location.or(previous);
        previous = *location;
    }
    located
}

impl Module {
    /// By the line of the instruction in the text that was parsed.
    pub fn places(&self) -> BTreeMap<u32, Place<'_>> {
        let all = self.functions().flat_map(locate);
        all.map(|(instruction, location)| {
            let source = location.and_then(|(file, line)| Some((&**self.files.get(&file)?, line)));
            (
                instruction.line,
                Place { text: instruction.to_string(), opcode: &instruction.opcode, source },
            )
        })
        .collect()
    }

    /// Replaces all line information. `locate` takes the line of an instruction in the text that was
    /// parsed, and gives a file and a line.
    pub fn relocate(&mut self, locate: impl Fn(u32) -> Option<(String, u32)>) {
        let mut numbers = BTreeMap::new();
        for body in self.functions_mut().filter_map(|function| function.body.as_mut()) {
            for statement in std::mem::take(body) {
                if let Statement::Instruction(instruction) = &statement
                    && let Some((file, line)) = locate(instruction.line)
                {
                    let next = numbers.len() as u32 + 1;
                    body.push(Statement::Location(*numbers.entry(file).or_insert(next), line));
                }
                body.extend((!matches!(statement, Statement::Location(..))).then_some(statement));
            }
        }
        let quotable =
            |name: String| name.replace(|c| !matches!(c, ' '..='~') || "\"\\".contains(c), "_");
        self.files = numbers.into_iter().map(|(name, number)| (number, quotable(name))).collect();
    }
}
