//! The piece `host`: the samples, from which the viewer makes a flame graph of any span.

use super::{Site, to_json};
use clscope_analysis::host::{shown, state_words};
use clscope_model::host::{Inside, State};
use clscope_model::stacks::Frame;
use rustc_hash::FxHashMap;
use serde::Serialize;

/// Of more samples, some are left out and the others weigh more.
const MOST_SAMPLES: u64 = 100_000;

#[derive(Default, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub(crate) struct HostPiece {
    frames: Vec<Frame>,
    stacks: Vec<HostStack>,
    processes: Vec<HostSamples>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct HostStack {
    /// Positions in `frames`, the outermost first.
    frames: Vec<usize>,
    /// The OpenCL function that the thread was in, or else what it was waiting for.
    call: Option<String>,
    waits: Option<&'static str>,
}

/// A sample is an element of each list.
#[derive(Default, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct HostSamples {
    pid: u32,
    rank: Option<u32>,
    start_ns: u64,
    /// Counted from `start_ns`.
    times_us: Vec<u64>,
    weights_us: Vec<u64>,
    stacks: Vec<usize>,
    is_idle: Vec<bool>,
}

pub fn names(site: &Site) -> Vec<String> {
    Vec::from_iter(site.trace.sample_files().first().map(|_| "host".into()))
}

pub fn piece(site: &Site) -> Result<Option<Vec<u8>>, String> {
    let summary = site.summary()?;
    let Some(profile) = &summary.host_profile else { return Ok(None) };
    let step = profile.samples.div_ceil(MOST_SAMPLES).max(1);
    let (mut piece, mut frames) = (HostPiece::default(), FxHashMap::<Frame, usize>::default());
    for row in &summary.processes {
        let process = site.trace.process(&row.log).map_err(|error| error.to_string())?;
        let Some(samples) = site.trace.samples(&process) else { continue };
        let mut own = HostSamples {
            pid: row.pid,
            rank: row.rank,
            start_ns: row.start_ns,
            ..Default::default()
        };
        let mut stacks = FxHashMap::default();
        let all: Vec<_> =
            samples.within(row.window.as_ref()).filter(|it| it.inside != Inside::Tracer).collect();
        for sample in all.chunk_by(|a, b| a.ns == b.ns).step_by(step as usize).flatten() {
            let stack =
                stacks.entry((sample.stack, sample.inside, sample.state)).or_insert_with(|| {
                    let position = |frame: &Frame| {
                        *frames.entry(frame.clone()).or_insert_with(|| {
                            piece.frames.push(frame.clone());
                            piece.frames.len() - 1
                        })
                    };
                    let frames = shown(samples.file.stack(sample.stack).frames)
                        .into_iter()
                        .map(position)
                        .collect();
                    let call = match sample.inside {
                        Inside::Call(function) => {
                            Some(process.functions[function].signature.name.clone())
                        }
                        _ => None,
                    };
                    let waits = (call.is_none() && sample.state != State::Running)
                        .then(|| state_words(sample.state));
                    piece.stacks.push(HostStack { frames, call, waits });
                    piece.stacks.len() - 1
                });
            own.times_us.push(sample.ns.saturating_sub(row.start_ns) / 1000);
            own.weights_us.push(sample.weight_ns().saturating_mul(step) / 1000);
            own.stacks.push(*stack);
            own.is_idle.push(sample.is_idle);
        }
        piece.processes.push(own);
    }
    Ok(Some(to_json(&piece)))
}
