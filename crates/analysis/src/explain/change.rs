//! Which problems an edit of a kernel has removed.

use super::kernel::{Kernel, Line};
use super::problems::Problem;
use serde::Serialize;

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct PlacedProblem {
    pub file: String,
    pub line: u32,
    pub text: String,
    #[serde(flatten)]
    pub problem: Problem,
}

#[derive(Debug, Default, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "ProblemChange"))]
pub struct Change {
    /// With their lines in the original.
    pub gone: Vec<PlacedProblem>,
    /// These two have their lines in the edit.
    pub remaining: Vec<PlacedProblem>,
    pub new: Vec<PlacedProblem>,
    /// The edit's verdict as a sentence.
    pub summary: String,
}

fn placed((line, problem): (&Line, &Problem)) -> PlacedProblem {
    let (file, text) = (line.file.clone(), line.text.clone());
    PlacedProblem { file, line: line.line, text, problem: problem.clone() }
}

impl Change {
    /// An edit moves lines, so a problem is the same if its kind and its line's text are. Of the
    /// rest, one on a line that was edited is taken to be one of its kind that was on such a line.
    pub fn between(original: &Kernel, edit: &Kernel) -> Self {
        let (mut before, mut after) = (original.problems(), edit.problems());
        let has = |kernel: &Kernel, line: &Line| {
            kernel.lines.iter().any(|it| it.text.trim() == line.text.trim())
        };
        let is_unchanged = |old: &Line, new: &Line| old.text.trim() == new.text.trim();
        let is_edited = |old: &Line, new: &Line| !has(edit, old) && !has(original, new);
        let mut remaining = Vec::new();
        for is_same_line in [&is_unchanged as &dyn Fn(&Line, &Line) -> bool, &is_edited] {
            after.retain(|&(line, problem)| {
                let same = before
                    .iter()
                    .position(|old| old.1.kind == problem.kind && is_same_line(old.0, line));
                remaining.extend(
                    same.map(|position| before.remove(position)).map(|_| placed((line, problem))),
                );
                same.is_none()
            });
        }
        let [gone, new] = [before, after].map(|all| all.into_iter().map(placed).collect());
        Self { gone, remaining, new, summary: edit.summary.clone() }
    }
}
