//! The pieces of a kernel's resources, by its rank in the summary and the position of its device:
//! `resources/RANK` has the plots and says what code there is, and `resources/RANK/DEVICE/VIEW` is
//! that code.

use super::{Site, to_json};
use clscope_analysis::Disassembly;
use clscope_analysis::resources::{KernelOnDevice, LaunchGroup, words};
use clscope_analysis::summary::KernelSummary;
use clscope_hardware::Curve;
use clscope_hardware::code::{Format, ptx};
use clscope_model::Code;
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::sync::{Mutex, PoisonError};

/// A file has the code of this many kernels, since each may take a tool to make.
const LEADING: usize = 12;

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct Plots {
    curves: Vec<Curve>,
    limits: Option<String>,
    changes: Option<String>,
}

/// A form of a kernel's code.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
enum View {
    Source,
    Log,
    Il,
    Ptx,
    Machine,
}

impl View {
    fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// `resources/RANK` has one for each device.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub(crate) struct DeviceResources {
    /// By launch.
    plots: Vec<Option<Plots>>,
    views: Vec<View>,
}

/// `resources/RANK/DEVICE/VIEW`.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub(crate) enum CodePiece {
    Text(String),
    /// Why there is no text.
    Lacking(String),
}

/// What is kept between requests.
#[derive(Default)]
pub struct Cache {
    formats: Mutex<FxHashMap<Code, Option<Format>>>,
    views: Mutex<FxHashMap<String, Vec<u8>>>,
}

fn views(site: &Site, on: &KernelOnDevice) -> Vec<View> {
    let built = &on.resources.built;
    let format = |code: &Code| {
        let mut formats = site.resources.formats.lock().unwrap_or_else(PoisonError::into_inner);
        let read = || code.read(&site.trace).map(|bytes| Format::of(&bytes));
        *formats.entry(code.clone()).or_insert_with(read)
    };
    // A program that was made from one source has that in the piece `source/BLOB`.
    let offered = [
        (View::Source, !built.is_from_source && !built.sources.is_empty()),
        (View::Log, built.log.is_some()),
        (View::Il, built.il.is_some()),
        (View::Ptx, built.binary.as_ref().and_then(format) == Some(Format::Ptx)),
        (View::Machine, built.binary.is_some()),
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
            let cheap =
                views.filter(|view| rank < LEADING || ![View::Il, View::Machine].contains(view));
            names.extend(cheap.map(|view| format!("resources/{rank}/{device}/{}", view.name())));
        }
    }
    names
}

fn plots(on: &KernelOnDevice, launch: &LaunchGroup) -> Option<Plots> {
    let estimate = launch.estimate()?;
    Some(Plots {
        curves: on.resources.model?.curves(estimate.demand),
        limits: words::limits(estimate),
        changes: words::changes(estimate),
    })
}

fn code(
    site: &Site,
    kernel: &KernelSummary,
    on: &KernelOnDevice,
    view: View,
) -> Result<String, String> {
    let built = &on.resources.built;
    let read = |code: Option<&Code>| {
        code.and_then(|code| code.read(&site.trace)).ok_or("it is missing from the trace")
    };
    let text =
        |code| read(Some(code)).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    match view {
        View::Source => {
            let mut sources: Vec<_> = built.sources.iter().filter_map(text).collect();
            sources.sort_by_key(|source| !source.contains(&kernel.name));
            Ok(sources.join("\n"))
        }
        View::Log => Ok(built.log.clone().unwrap_or_default()),
        View::Ptx => {
            let bytes = read(built.binary.as_ref())?;
            Ok(ptx::kernel(ptx::text(&bytes).unwrap_or_default(), &kernel.name).into())
        }
        _ => {
            let bytes =
                &read(if view == View::Il { built.il.as_ref() } else { built.binary.as_ref() })?;
            let (architecture, options) = (on.resources.architecture, kernel.options.as_deref());
            let kernel = Some(kernel.name.as_str());
            site.finalizer
                .disassemble(&site.trace, &Disassembly { bytes, architecture, options, kernel })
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
            DeviceResources { plots, views: views(site, on) }
        };
        return Ok(Some(to_json(&kernel.resources.iter().map(device).collect::<Vec<_>>())));
    };
    let Some((on, name)) = kernel.resources.get(device).zip(parts.next()) else { return Ok(None) };
    let Some(view) = views(site, on).into_iter().find(|view| view.name() == name) else {
        return Ok(None);
    };
    let made = || site.resources.views.lock().unwrap_or_else(PoisonError::into_inner);
    let known = made().get(rest).cloned();
    Ok(Some(known.unwrap_or_else(|| {
        let json =
            to_json(&code(site, kernel, on, view).map_or_else(CodePiece::Lacking, CodePiece::Text));
        made().insert(rest.into(), json.clone());
        json
    })))
}
