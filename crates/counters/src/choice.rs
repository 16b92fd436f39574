//! Which counters the user asks for: by set, by our name, or by NVIDIA's.

use clscope_trace::samples::{Counter, Kind, Side, Unit};
use serde::{Deserialize, Serialize};

const ALL: &str = "all";
pub(crate) const MEMORY: &str = "memory";
pub(crate) const COMPUTE: &str = "compute";
pub(crate) const POWER: &str = "power";
const SETS: [&str; 4] = [ALL, MEMORY, COMPUTE, POWER];
const MAX_WORDS: usize = 100;

/// A counter of ours, and how its source is asked for it.
pub(crate) struct Definition<How> {
    pub name: &'static str,
    pub title: &'static str,
    pub set: &'static str,
    pub kind: Kind,
    pub unit: Unit,
    pub side: Option<Side>,
    pub how: How,
}

impl<How> Definition<How> {
    pub const fn new(
        set: &'static str,
        name: &'static str,
        title: &'static str,
        (kind, unit): (Kind, Unit),
        how: How,
    ) -> Self {
        Self { name, title, set, kind, unit, side: None, how }
    }

    pub fn counter(&self, origin: impl Into<String>) -> Counter {
        let Self { name, title, kind, unit, side, .. } = *self;
        Counter { name: name.into(), title: title.into(), kind, unit, side, origin: origin.into() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice(Vec<String>);

/// Every name of NVIDIA's has two underscores after its hardware unit.
fn is_nvidias(word: &str) -> bool {
    word.contains("__") && word.chars().all(|c| c.is_ascii_alphanumeric() || "._".contains(c))
}

impl Choice {
    /// `names` are those of all our counters.
    pub(crate) fn parse(
        list: &str,
        names: impl Iterator<Item = &'static str>,
    ) -> Result<Self, String> {
        let mut words = Vec::<String>::new();
        let known: Vec<_> = SETS.into_iter().chain(names).collect();
        for word in list.split(',').map(str::trim).filter(|word| !word.is_empty()) {
            if !known.contains(&word) && !is_nvidias(word) {
                return Err(format!(
                    "there is no counter or set called {word:?}. The sets are {}, and \
                     `clscope counters` lists the rest; if that is the program, put -- before it",
                    SETS.join(", ")
                ));
            }
            if words.len() == MAX_WORDS {
                return Err(format!("at most {MAX_WORDS} counters can be named"));
            }
            words.extend((!words.iter().any(|known| known == word)).then(|| word.into()));
        }
        if words.is_empty() { Err("name at least one counter".into()) } else { Ok(Self(words)) }
    }

    pub(crate) fn everything() -> Self {
        Self(vec![ALL.into()])
    }

    pub(crate) fn wants<How>(&self, counter: &Definition<How>) -> bool {
        self.0.iter().any(|word| [ALL, counter.set, counter.name].contains(&&word[..]))
    }

    /// The words that name nothing among `counters`.
    pub(crate) fn beyond<How>(&self, counters: &[Definition<How>]) -> Vec<&str> {
        let is_known =
            |word| word == ALL || counters.iter().any(|it| [it.set, it.name].contains(&word));
        self.0.iter().map(String::as_str).filter(|word| !is_known(word)).collect()
    }

    pub(crate) fn nvidias(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str).filter(|word| is_nvidias(word))
    }
}
