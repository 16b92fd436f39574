//! The pieces `explain`, which lists the kernels that `clscope explain` has measured, and `explain/N`.

use super::{Site, to_json};
use crate::explain::words;
use clscope_analysis::explain::{Code, Kernel, Stored};
use serde::Serialize;

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub(crate) struct ExplainList<'a> {
    kernels: Vec<ExplainEntry>,
    /// Why some results cannot be read.
    damage: &'a [String],
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct ExplainEntry {
    name: String,
    device: String,
    launches: u64,
    total_ns: Option<u64>,
    share: Option<f64>,
    bound: &'static str,
    /// The largest first.
    problems: Vec<EntryProblem>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct EntryProblem {
    title: &'static str,
    file: String,
    line: u32,
    place: String,
    message: String,
    fix: &'static str,
    gain: String,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub(crate) struct ExplainPiece {
    kernel: Kernel,
    code: Code,
    /// Sentences about the measurement.
    facts: Vec<String>,
    caveats: Vec<String>,
}

fn stored(site: &Site) -> &Stored {
    site.profiles.get_or_init(|| Stored::of(&site.trace))
}

fn entry(kernel: Kernel) -> ExplainEntry {
    let problems = kernel.problems().into_iter().map(|(line, problem)| EntryProblem {
        title: problem.kind.title(),
        file: line.file.clone(),
        line: line.line,
        place: line.place(),
        message: problem.message.clone(),
        fix: problem.fix,
        gain: words::gain(&kernel, problem.max_gain),
    });
    let (problems, Kernel { name, device, usage, verdict, .. }) = (problems.collect(), kernel);
    let (launches, total_ns, share) = (usage.launches, usage.total_ns, usage.share);
    ExplainEntry { name, device, launches, total_ns, share, bound: words::bound(verdict), problems }
}

/// The pieces that a file should hold, the most wanted first.
pub fn names(site: &Site) -> Vec<String> {
    let kernels = (0..stored(site).profiles.len()).map(|it| format!("explain/{it}"));
    Stored::is_in(&site.trace).then(|| "explain".into()).into_iter().chain(kernels).collect()
}

pub fn piece(site: &Site, rest: &str) -> Option<Vec<u8>> {
    let Stored { profiles, damage } = stored(site);
    if rest.is_empty() {
        let kernels = profiles.iter().map(|it| entry(Kernel::of(&it.1))).collect();
        return Some(to_json(&ExplainList { kernels, damage }));
    }
    let (kernel, code) = Kernel::with_code(&profiles.get(rest.parse::<usize>().ok()?)?.1);
    let facts = [
        words::vectorization(&kernel),
        words::occupancy(&kernel),
        Some(words::measurement(&kernel)),
    ];
    let (facts, caveats) = (facts.into_iter().flatten().collect(), words::caveats(&kernel));
    Some(to_json(&ExplainPiece { kernel, code, facts, caveats }))
}
