//! The worker's side: samples its own threads while the kernel runs.

use crate::request::CpuPlan;
use clscope_replay::Error;
use clscope_replay::worker::Worker;
use clscope_symbols::code;
use clscope_sys::sampling::Sampler;
use clscope_sys::{jit, perf, processes};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::time::{Duration, Instant};

const LEAST_PERIOD_NS: u64 = 50_000;
/// What a thread's buffer holds with room to spare.
const SAMPLES_PER_LAUNCH: u64 = 8_000;
/// Sampling ends with this many samples, or after this long.
const ENOUGH_SAMPLES: u64 = 10_000;
const SAMPLING: Duration = Duration::from_secs(1);

/// A file of code that has samples.
#[derive(Serialize, Deserialize)]
pub struct Module {
    pub file: PathBuf,
    /// An address in the file's listing is this much above the same one in its line tables.
    pub table_bias: u64,
    /// By address in the listing.
    pub samples: BTreeMap<u64, u64>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Samples {
    pub modules: Vec<Module>,
    /// Those in no module.
    pub stray: u64,
    /// The time of all threads that the samples stand for, and that of the launches.
    pub running_ns: u64,
    pub launches_ns: u64,
}

/// Takes the samples at `addresses` out of `all`.
fn take(all: &mut BTreeMap<u64, u64>, addresses: &Range<u64>, bias: u64) -> BTreeMap<u64, u64> {
    let own: BTreeMap<_, _> =
        all.range(addresses.clone()).map(|(at, &count)| (at.wrapping_sub(bias), count)).collect();
    all.retain(|address, _| !addresses.contains(address));
    own
}

fn modules(mut all: BTreeMap<u64, u64>, plan: &CpuPlan) -> std::io::Result<(Vec<Module>, u64)> {
    let mut modules = Vec::new();
    let mappings = processes::mappings("self")?.into_iter().filter(|mapping| mapping.is_code);
    let biased =
        mappings.map(|it| (code::load_bias(&it.file, &it.addresses, it.offset).unwrap_or(0), it));
    let mappings: Vec<_> = biased.collect();
    for (bias, mapping) in &mappings {
        modules.push(Module {
            file: mapping.file.clone(),
            table_bias: 0,
            samples: take(&mut all, &mapping.addresses, *bias),
        });
    }
    for (bias, mapping) in &mappings {
        let descriptor =
            (!all.is_empty()).then(|| code::address_of(&mapping.file, jit::DESCRIPTOR)).flatten();
        for object in
            descriptor.into_iter().flat_map(|address| jit::objects(address.wrapping_add(*bias)))
        {
            let file = plan.folder.join(format!("compiled-{}.o", modules.len()));
            std::fs::write(&file, object)?;
            for section in code::code_sections(&file) {
                modules.push(Module {
                    file: file.clone(),
                    table_bias: section.start,
                    samples: take(&mut all, &section, 0),
                });
            }
        }
    }
    modules.retain(|module| !module.samples.is_empty());
    Ok((modules, all.values().sum()))
}

/// The inner error says why this machine does not allow sampling.
pub fn sample(worker: &mut Worker, plan: &CpuPlan) -> Result<Result<Samples, String>, Error> {
    let period_ns = (plan.launch_ns / SAMPLES_PER_LAUNCH).max(LEAST_PERIOD_NS);
    let mut sampler = match Sampler::new(period_ns) {
        Ok(sampler) => sampler,
        Err(error) => return Ok(Err(perf::remedy(&error))),
    };
    let (mut counts, mut launches_ns, mut status, began) =
        (BTreeMap::new(), 0, Ok(()), Instant::now());
    while status.is_ok()
        && counts.values().sum::<u64>() < ENOUGH_SAMPLES
        && began.elapsed() < SAMPLING
    {
        let mut watch = |starts| {
            if status.is_ok() {
                status = if starts { sampler.start() } else { sampler.stop(&mut counts) };
            }
        };
        launches_ns += worker.launch_watched(&plan.variant, &mut watch)?.host_ns;
    }
    let running_ns = counts.values().sum::<u64>() * period_ns;
    let found = status
        .and_then(|()| modules(counts, plan))
        .map_err(|error| format!("sampling failed: {error}"));
    Ok(found.map(|(modules, stray)| Samples { modules, stray, running_ns, launches_ns }))
}
