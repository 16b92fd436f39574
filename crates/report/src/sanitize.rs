//! What `sanitize` prints: the findings, and how much was checked.

use crate::findings::Text;
use crate::table::{Table, warnings};
use crate::units::{count, counted, kernel_names, percent, plain};
use clscope_analysis::sanitize::{Engine, KernelCoverage, LaunchCoverage, Pass};
use clscope_findings::Findings;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display, Formatter};

const ROWS: usize = 12;

/// The shape of `sanitize --json`.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Sanitized {
    /// As for `check`, with only the rules about bugs.
    #[serde(flatten)]
    pub check: Findings,
    pub kernels: Vec<KernelCoverage>,
    /// How to get each engine that would have helped.
    pub missing_engines: Vec<String>,
    /// Show every finding, kernel and reason.
    #[serde(skip)]
    pub all: bool,
}

fn passes(kernel: &KernelCoverage, engine: Engine) -> impl Iterator<Item = &Pass> {
    kernel.checked.iter().flat_map(|it| &it.passes).filter(move |pass| pass.engine == engine)
}

/// `3 whole, 2 in part (5.0% of the groups)`.
fn extent(kernel: &KernelCoverage, engine: Engine) -> String {
    let shares = passes(kernel, engine).map(|pass| pass.share).filter(|&share| share > 0.0);
    let (whole, partial): (Vec<_>, Vec<_>) = shares.partition(|&share| share >= 1.0);
    let mean = partial.iter().sum::<f64>() / partial.len().max(1) as f64;
    let parts = [
        (!whole.is_empty()).then(|| format!("{} whole", whole.len())),
        (!partial.is_empty()).then(|| {
            format!("{} in part ({} of work-groups)", partial.len(), percent(mean.max(1e-6)))
        }),
    ];
    Some(Vec::from_iter(parts.into_iter().flatten()).join(", "))
        .filter(|it| !it.is_empty())
        .unwrap_or("none".into())
}

impl Sanitized {
    fn limit(&self, most: usize) -> usize {
        if self.all { usize::MAX } else { most }
    }

    fn coverage(&self, f: &mut Formatter) -> fmt::Result {
        if self.kernels.is_empty() {
            return writeln!(f, "No kernel was launched, so only the host's calls were checked.");
        }
        let names = kernel_names(self.kernels.iter().map(|it| &it.name), self.limit(32));
        let is_used =
            |engine: &Engine| self.kernels.iter().any(|it| passes(it, *engine).next().is_some());
        let engines: Vec<_> = Engine::ALL.into_iter().filter(is_used).collect();
        let head = Vec::from_iter(
            ["Launches checked", ">of"].into_iter().chain(engines.iter().map(|it| it.title())),
        );
        let row = |kernel: &KernelCoverage| {
            let extents = engines.iter().map(|&engine| extent(kernel, engine));
            [names[&*kernel.name].to_string(), count(kernel.launches)]
                .into_iter()
                .chain(extents)
                .collect()
        };
        Table::new(&head, self.kernels.iter().map(row), self.limit(ROWS)).fmt(f)?;

        let mut reasons = BTreeMap::<_, BTreeSet<_>>::new();
        for kernel in &self.kernels {
            let passes = kernel.checked.iter().flat_map(|it| &it.passes);
            let limits = passes.flat_map(|pass| {
                pass.limits.iter().map(|limit| format!("{}: {limit}", pass.engine.title()))
            });
            // The table has the counts, so the reasons matter only where nothing was checked.
            let unchecked = kernel
                .unchecked
                .keys()
                .filter(|_| kernel.checked.is_empty())
                .map(|why| format!("Not checked: {why}"));
            limits
                .chain(unchecked)
                .for_each(|why| _ = reasons.entry(why).or_default().insert(&*names[&*kernel.name]));
        }
        let mut reasons = Vec::from_iter(reasons);
        reasons.sort_by_key(|(why, kernels)| {
            (!why.starts_with("Not"), std::cmp::Reverse(kernels.len()))
        });
        let sentences = reasons.into_iter().map(|(why, kernels)| {
            let more = kernels.len().saturating_sub(self.limit(3));
            let more = if more > 0 { format!(" and {more} more") } else { String::new() };
            format!(
                "{} ({}{more})",
                plain(&why, self.limit(200)),
                Vec::from_iter(kernels.into_iter().take(self.limit(3))).join(", ")
            )
        });
        warnings(f, self.missing_engines.iter().cloned().chain(sentences), self.limit(8))?;
        let has_run = |it: &&LaunchCoverage| it.passes.iter().any(|pass| pass.share > 0.0);
        let done = self.kernels.iter().map(|it| it.checked.iter().filter(has_run).count() as u64);
        let (kernels, launches) =
            (done.clone().filter(|&count| count > 0).count(), done.sum::<u64>());
        let all = self.kernels.iter().map(|it| it.launches).sum();
        writeln!(
            f,
            "Checked {} of {}, in {kernels} of {}.",
            count(launches),
            counted(all, "launch", "launches"),
            counted(self.kernels.len() as u64, "kernel", "kernels")
        )
    }
}

impl Display for Sanitized {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let text = Text { findings: &self.check, all: self.all };
        let left_out = text.list(f)?;
        self.coverage(f)?;
        text.ending(f, left_out)
    }
}
