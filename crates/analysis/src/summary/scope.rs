//! The options that a trace was recorded with, and whether their patterns matched.

use clscope_trace::ProcessInfo;
use serde::Serialize;
use std::collections::BTreeSet;

const PATTERNS: [&str; 5] = ["function", "skip-function", "kernel", "skip-kernel", "range"];
const CHANGES: [&str; 6] =
    ["pose-as", "compute-units", "partition", "build-options", "replace-source", "tuned"];

#[derive(Debug, Serialize)]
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

/// `CLSCOPE_SKIP_KERNELS` is set by `--skip-kernel`.
fn option(setting: &str) -> String {
    let words = setting.trim_start_matches("CLSCOPE_").to_lowercase().replace('_', "-");
    words.strip_suffix('s').filter(|one| PATTERNS.contains(one)).unwrap_or(&words).into()
}

impl Settings {
    pub fn of(info: &ProcessInfo) -> Self {
        let mut given: Vec<(String, String)> = Vec::new();
        for (option, value) in info.settings.iter().map(|(name, value)| (option(name), value)) {
            match given.last_mut() {
                // A device is named by several items.
                Some((last, joined)) if *last == option && option == "device" => {
                    *joined += &format!(", {value}")
                }
                _ => given.push((option, value.clone())),
            }
        }
        Self { given, ..Self::default() }
    }

    pub fn matched(&mut self, note: &[u8]) {
        if let Some((setting, pattern)) = String::from_utf8_lossy(note).split_once('\0') {
            self.matched.insert((option(setting), pattern.into()));
        }
    }

    pub fn is_narrowed(&self) -> bool {
        self.paused || self.given.iter().any(|(option, _)| PATTERNS.contains(&option.as_str()))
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
            let (option, value) = given.clone();
            let is_pattern = PATTERNS.contains(&option.as_str())
                || matches!(option.as_str(), "replace-source" | "tuned");
            let changes_program = CHANGES.contains(&option.as_str());
            Setting {
                option,
                value,
                matched: is_pattern.then(|| self.matched.contains(given)),
                changes_program,
            }
        };
        Scope { narrowed: self.is_narrowed(), settings: self.given.iter().map(setting).collect() }
    }
}
