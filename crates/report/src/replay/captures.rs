//! What `run --capture` has to say once the program has ended.

use crate::units::{counted, plain};
use clscope_analysis::summary::Summary;
use clscope_replay::Catalog;
use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::path::Path;

const MAX_NAMES: usize = 12;

/// What the user asked for.
pub struct Expected<'a> {
    pub patterns: &'a [String],
    pub launches: &'a [u64],
    pub matches: fn(pattern: &str, name: &str) -> bool,
}

fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut names: Vec<_> = names.into_iter().map(|name| plain(name, 80)).collect();
    if names.len() > MAX_NAMES {
        let more = names.split_off(MAX_NAMES).len();
        names.push(format!("and {more} more"));
    }
    names.join(", ")
}

/// `summary` is asked for only if a launch is missing.
pub fn notes(
    catalog: &Catalog,
    expected: &Expected,
    trace: &Path,
    summary: impl FnOnce() -> Option<Summary>,
) -> Vec<String> {
    let mut notes: Vec<_> = catalog
        .problems()
        .iter()
        .map(|(kernel, problem)| {
            format!("{} could not be captured: {}", plain(kernel, 80), plain(problem, 400))
        })
        .collect();
    let launched = LazyCell::new(|| {
        let mut counts = BTreeMap::<String, u64>::new();
        for kernel in summary().into_iter().flat_map(|summary| summary.kernels) {
            *counts.entry(kernel.name).or_default() += kernel.count;
        }
        counts
    });
    for pattern in expected.patterns {
        let is_wanted = |name: &str| (expected.matches)(pattern, name);
        let is_missing = |&&number: &&u64| !catalog.has_attempt(is_wanted, number);
        let Some(number) = expected.launches.iter().find(is_missing) else { continue };
        let ran = launched.iter().filter(|(name, _)| is_wanted(name));
        let pattern = plain(pattern, 80);
        notes.push(match ran.map(|(_, &count)| count).max() {
            Some(most) => {
                let times = counted(most, "time", "times");
                format!(
                    "launch {number} of {pattern} was not captured: it was launched {times} in all"
                )
            }
            None if launched.is_empty() => format!("{pattern} was not captured: no kernel ran"),
            None => {
                let others = listed(launched.keys().map(String::as_str));
                format!("{pattern} was not captured: it never ran; these did: {others}")
            }
        });
    }
    let whole = catalog.kernels();
    if let Some(first) = whole.first() {
        let (trace, first) = (plain(&trace.to_string_lossy(), usize::MAX), plain(first, 80));
        let names = listed(whole.iter().copied());
        notes.push(format!("captured {names}; see `clscope replay {trace} --kernel {first}`"));
    }
    notes
}
