//! Chooses the kernels that matter, and the capture that is most typical of each.

use clscope_analysis::explain::identity::{Identity, Usage};
use clscope_analysis::explain::profile::Compiled;
use clscope_analysis::explain::ranking::{Ranked, Ranking};
use clscope_model::Trace;
use clscope_replay::Catalog;
use clscope_trace::capture::{Content, Launch, Manifest};
use std::cmp::Reverse;
use std::path::{Path, PathBuf};

/// A launch within this factor of the mean is as typical as any.
const TYPICAL: f64 = 1.25;

pub struct Candidate {
    pub kernel: Identity,
    pub usage: Usage,
    /// Or why there is none.
    pub capture: Result<Chosen, String>,
}

pub struct Chosen {
    pub path: PathBuf,
    pub bytes: u64,
    /// How long that launch took in the program.
    pub duration_ns: Option<u64>,
    pub compiled: Option<Compiled>,
}

fn launch_of(manifest: &Manifest) -> Option<&Launch> {
    if let Content::Launch(launch) = &manifest.outcome { Some(launch) } else { None }
}

fn identity(manifest: &Manifest) -> Identity {
    let program = launch_of(manifest).map(|launch| &launch.program);
    let unit = program.filter(|it| it.link_options.is_none()).and_then(|it| it.units.first());
    Identity {
        name: manifest.kernel.clone(),
        code: unit.map(|unit| unit.code.file_name()),
        options: unit
            .map(|unit| unit.options.clone())
            .or(program.and_then(|it| it.link_options.clone())),
    }
}

/// The best has the sizes that took the most time, and about their mean time. One that changed no
/// memory cannot show that an edit is right, and a later one is more likely to be in a steady state.
fn best<'a>(
    captures: &[(&'a Path, &'a Manifest)],
    ranked: Option<&Ranked>,
    ranking: &Ranking,
) -> Option<Chosen> {
    let whole = captures.iter().filter_map(|&(path, manifest)| {
        let launch = launch_of(manifest)?;
        let duration_ns = ranking
            .durations_ns
            .get(&(manifest.pid, manifest.kernel.clone(), manifest.number))
            .copied();
        let (sizes_ns, mean_ns) =
            ranked.and_then(|it| it.time_of(&launch.global, launch.local.as_deref())).unzip();
        let ratio = duration_ns
            .zip(mean_ns)
            .map_or(1.0, |(own, mean)| own.max(1) as f64 / mean.max(1) as f64);
        let distance = ratio.log(TYPICAL).abs() as u32;
        let changes = launch.finished && launch.regions.iter().any(|it| it.before != it.after);
        let bytes = launch.regions.iter().fold(0u64, |sum, region| sum.saturating_add(region.size));
        let merit = (sizes_ns, Reverse(distance), changes, manifest.number);
        let compiled = ranked.and_then(|it| it.compiled(&launch.global, launch.local.as_deref()));
        Some((merit, Chosen { path: path.into(), bytes, duration_ns, compiled }))
    });
    whole.max_by_key(|(merit, _)| *merit).map(|(_, chosen)| chosen)
}

/// Every kernel that ran or was captured, the one with the most time first.
pub fn candidates(trace: &Trace, catalog: &Catalog) -> Vec<Candidate> {
    let launches = catalog.manifests().map(|(_, it)| (it.pid, it.kernel.clone(), it.number));
    let ranking = Ranking::of(trace, &launches.collect());
    let mut kernels: Vec<_> =
        ranking.kernels.iter().map(|it| (it.identity.clone(), Some(it), Vec::new())).collect();
    for (path, manifest) in catalog.manifests().filter(|(_, it)| it.problem().is_none()) {
        let own = identity(manifest);
        let position = ranking.find(&own).or_else(|| kernels.iter().position(|it| it.0 == own));
        match position {
            Some(position) => kernels[position].2.push((path, manifest)),
            None => kernels.push((own, None, vec![(path, manifest)])),
        }
    }
    let problems = catalog.problems();
    let candidate = |(kernel, ranked, captures): (Identity, Option<&Ranked>, Vec<_>)| {
        let why_not = || {
            match problems.iter().find(|(name, _)| *name == kernel.name) {
            Some((_, problem)) => format!("it could not be captured: {problem}"),
            None => "it was not captured; `clscope explain -- PROGRAM` captures the kernels that it needs".into(),
        }
        };
        let capture = best(&captures, ranked, &ranking).ok_or_else(why_not);
        Candidate { kernel, usage: ranked.map(|it| it.usage).unwrap_or_default(), capture }
    };
    kernels.into_iter().map(candidate).collect()
}
