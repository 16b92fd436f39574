//! The pieces of a kernel's resources, by its rank in the summary and the position of its device:
//! `resources/RANK` has the plots and says what code there is, and `resources/RANK/DEVICE/VIEW` is
//! that code.

use super::{Site, to_json};
use clscope_analysis::model::Code;
use clscope_analysis::resources::{KernelOnDevice, LaunchGroup, words};
use clscope_analysis::summary::KernelSummary;
use clscope_hardware::code::{Format, ptx};
use clscope_hardware::tools::{Subject, disassemble};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(20);
/// A file has the code of this many kernels, since each may take a tool to make.
const LEADING: usize = 12;

/// What is kept between requests.
#[derive(Default)]
pub struct Cache {
    formats: Mutex<FxHashMap<Code, Option<Format>>>,
    views: Mutex<FxHashMap<String, Vec<u8>>>,
}

fn views(site: &Site, on: &KernelOnDevice) -> Vec<&'static str> {
    let built = &on.resources.built;
    let format = |code: &Code| {
        let mut formats = site.resources.formats.lock().unwrap_or_else(PoisonError::into_inner);
        let read = || code.read(&site.trace).map(|bytes| Format::of(&bytes));
        *formats.entry(code.clone()).or_insert_with(read)
    };
    // A program that was made from one source has that in the piece `source/BLOB`.
    let offered = [
        ("source", !built.is_from_source && !built.sources.is_empty()),
        ("log", built.log.is_some()),
        ("il", built.il.is_some()),
        ("ptx", built.binary.as_ref().and_then(format) == Some(Format::Ptx)),
        ("machine", built.binary.is_some()),
    ];
    offered.into_iter().filter(|view| view.1).map(|view| view.0).collect()
}

/// The pieces that a file should hold, the most wanted first.
pub fn names(site: &Site) -> Vec<String> {
    let kernels = site.summary().map_or(&[][..], |summary| &summary.kernels);
    let mut names: Vec<_> = (0..kernels.len()).map(|rank| format!("resources/{rank}")).collect();
    for (rank, kernel) in kernels.iter().enumerate() {
        for (device, on) in kernel.resources.iter().enumerate() {
            let views = views(site, on).into_iter();
            let cheap = views.filter(|view| rank < LEADING || !["il", "machine"].contains(view));
            names.extend(cheap.map(|view| format!("resources/{rank}/{device}/{view}")));
        }
    }
    names
}

fn plots(on: &KernelOnDevice, launch: &LaunchGroup) -> Option<Value> {
    let estimate = launch.estimate()?;
    Some(json!({
        "curves": on.resources.model?.curves(estimate.demand),
        "limits": words::limits(estimate),
        "changes": words::changes(estimate),
    }))
}

fn code(
    site: &Site,
    kernel: &KernelSummary,
    on: &KernelOnDevice,
    view: &str,
) -> Result<String, String> {
    let built = &on.resources.built;
    let read = |code: Option<&Code>| {
        code.and_then(|code| code.read(&site.trace)).ok_or("it is missing from the trace")
    };
    let text =
        |code| read(Some(code)).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    match view {
        "source" => {
            let mut sources: Vec<_> = built.sources.iter().filter_map(text).collect();
            sources.sort_by_key(|source| !source.contains(&kernel.name));
            Ok(sources.join("\n"))
        }
        "log" => Ok(built.log.clone().unwrap_or_default()),
        "ptx" => {
            let bytes = read(built.binary.as_ref())?;
            Ok(ptx::kernel(ptx::text(&bytes).unwrap_or_default(), &kernel.name).into())
        }
        _ => {
            let bytes =
                &read(if view == "il" { built.il.as_ref() } else { built.binary.as_ref() })?;
            let (architecture, options) = (on.resources.architecture, kernel.options.as_deref());
            let kernel = Some(kernel.name.as_str());
            disassemble(&Subject { bytes, architecture, options, kernel }, PATIENCE)
        }
    }
}

pub fn piece(site: &Site, rest: &str) -> Result<Option<Vec<u8>>, String> {
    let (kernels, mut parts) = (&site.summary()?.kernels, rest.splitn(3, '/'));
    let mut number = || parts.next().map(|part| part.parse().unwrap_or(usize::MAX));
    let Some(kernel) = number().and_then(|rank| kernels.get(rank)) else { return Ok(None) };
    let Some(device) = number() else {
        let device = |on: &KernelOnDevice| {
            let plots: Vec<_> = on.launches.iter().map(|launch| plots(on, launch)).collect();
            json!({ "plots": plots, "views": views(site, on) })
        };
        return Ok(Some(to_json(&kernel.resources.iter().map(device).collect::<Vec<_>>())));
    };
    let wanted = kernel.resources.get(device).zip(parts.next());
    let Some((on, view)) = wanted.filter(|(on, view)| views(site, on).contains(view)) else {
        return Ok(None);
    };
    let made = || site.resources.views.lock().unwrap_or_else(PoisonError::into_inner);
    let known = made().get(rest).cloned();
    Ok(Some(known.unwrap_or_else(|| {
        let json = to_json(&match code(site, kernel, on, view) {
            Ok(text) => json!({ "text": text }),
            Err(why) => json!({ "lacking": why }),
        });
        made().insert(rest.into(), json.clone());
        json
    })))
}
