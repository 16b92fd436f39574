//! Decides which kernels of different runs are the same.
//!
//! A kernel goes by its name, since its source and options are what people change. Kernels that
//! share a name are kept apart only as far as every run has the same ones.

use super::Profile;
use super::series::Series;
use clscope_model::{Kernel, Name};
use std::collections::{BTreeMap, BTreeSet};

pub struct Matched {
    pub name: String,
    /// Only where they tell it from another of the same name, and as in the last run.
    pub program: Option<Name>,
    pub options: Option<String>,
    /// By run.
    pub runs: Vec<Option<Series>>,
}

/// Build options, and the hash of the code.
type Key<'a> = (Option<&'a str>, Option<&'a str>);

/// From the finest to the coarsest, before the name alone.
const KEYS: [fn(&Kernel) -> Key; 2] = [
    |kernel| (kernel.options.as_deref(), kernel.code.as_ref().map(|code| code.blob.as_str())),
    |kernel| (kernel.options.as_deref(), None),
];

pub fn kernels(runs: &[&Profile]) -> Vec<Matched> {
    let mut by_name = BTreeMap::<&str, Vec<(usize, &Kernel, &Series)>>::new();
    for (run, profile) in runs.iter().enumerate() {
        for (kernel, series) in &profile.kernels {
            by_name.entry(&kernel.name).or_default().push((run, kernel, series));
        }
    }
    let mut all = Vec::new();
    for (name, mut same_name) in by_name {
        same_name.sort_by_key(|&(run, kernel, _)| (run, kernel.program));
        let key = KEYS.into_iter().find(|key| {
            let mut sets = vec![BTreeSet::new(); runs.len()];
            same_name.iter().for_each(|&(run, kernel, _)| _ = sets[run].insert(key(kernel)));
            sets[0].len() > 1 && sets.iter().all(|set| *set == sets[0])
        });
        let mut rows = BTreeMap::new();
        for (run, kernel, series) in same_name {
            let row = rows.entry(key.map(|key| key(kernel))).or_insert_with(|| Matched {
                name: name.into(),
                program: None,
                options: None,
                runs: vec![None; runs.len()],
            });
            if key.is_some() {
                (row.program, row.options) = (kernel.program, kernel.options.clone());
            }
            row.runs[run].get_or_insert_default().add(series);
        }
        all.extend(rows.into_values());
    }
    all
}
