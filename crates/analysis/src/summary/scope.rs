//! The options that a trace was recorded with, and whether their patterns matched.

use clscope_trace::ProcessInfo;
use clscope_trace::setting::{self, CHANGES, FILTERS, RANGES, REPLACE_SOURCE, TUNED};
use serde::Serialize;
use std::collections::BTreeSet;

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Setting {
    /// The option of `run`, without its dashes.
    pub option: String,
    pub value: String,
    /// For a pattern, whether anything in any process matched it.
    pub matched: Option<bool>,
    #[serde(skip)]
    pub changes_program: bool,
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Scope {
    /// Calls were left out, by a filter or while recording was off.
    pub narrowed: bool,
    pub settings: Vec<Setting>,
}

#[derive(Default)]
pub struct Settings {
    given: Vec<(String, String)>,
    matched: BTreeSet<(String, String)>,
    pub paused: bool,
}

fn chooses_calls(name: &str) -> bool {
    FILTERS.contains(&name) || name == RANGES
}

/// `CLSCOPE_SKIP_KERNELS` is set by `--skip-kernel`.
fn option(name: &str) -> String {
    let words = name.strip_suffix('S').filter(|_| chooses_calls(name)).unwrap_or(name);
    words.trim_start_matches(setting::PREFIX).to_lowercase().replace('_', "-")
}

impl Settings {
    pub fn of(info: &ProcessInfo) -> Self {
        let mut given: Vec<(String, String)> = Vec::new();
        for (name, value) in &info.settings {
            match given.last_mut() {
                // A device is named by several items.
                Some((last, joined)) if last == name && name == setting::DEVICE => {
                    *joined += &format!(", {value}")
                }
                _ => given.push((name.clone(), value.clone())),
            }
        }
        Self { given, ..Self::default() }
    }

    pub fn matched(&mut self, note: &[u8]) {
        if let Some((name, pattern)) = String::from_utf8_lossy(note).split_once('\0') {
            self.matched.insert((name.into(), pattern.into()));
        }
    }

    pub fn is_narrowed(&self) -> bool {
        self.paused || self.given.iter().any(|(name, _)| chooses_calls(name))
    }

    pub fn merge(&mut self, other: Self) {
        if self.given != other.given {
            let known: BTreeSet<_> = self.given.iter().cloned().collect();
            self.given.extend(other.given.into_iter().filter(|setting| !known.contains(setting)));
        }
        self.matched.extend(other.matched);
        self.paused |= other.paused;
    }

    pub fn summary(&self) -> Scope {
        let setting = |given: &(String, String)| {
            let (name, value) = (given.0.as_str(), given.1.clone());
            let is_pattern = chooses_calls(name) || matches!(name, REPLACE_SOURCE | TUNED);
            let changes_program = CHANGES.contains(&name);
            Setting {
                option: option(name),
                value,
                matched: is_pattern.then(|| self.matched.contains(given)),
                changes_program,
            }
        };
        Scope { narrowed: self.is_narrowed(), settings: self.given.iter().map(setting).collect() }
    }
}
