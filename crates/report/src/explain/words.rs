//! The sentences about a kernel that the text and the viewer share.

use crate::units::{bytes, count, counted, duration, percent, sizes};
use clscope_analysis::explain::profile::{LineLimit, Method, Vectorization};
use clscope_analysis::explain::{Bound, Kernel};
use clscope_analysis::resources::words::limit;

pub fn bound(bound: Bound) -> &'static str {
    match bound {
        Bound::Memory => "memory",
        Bound::Compute => "compute",
        Bound::Latency => "latency",
        Bound::Launch => "the launch",
        Bound::Cpu => "the CPU",
        Bound::Unknown => "?",
    }
}

pub fn gain(kernel: &Kernel, max_gain: f64) -> String {
    let usage = kernel.usage;
    let saving = usage.total_ns.map(|ns| {
        format!(" ({} in this run)", duration(kernel.saving_ns(max_gain, usage.launches, ns)))
    });
    match max_gain < 0.01 {
        true => {
            "Fixing only this gains little, because another unit of the GPU is at its limit".into()
        }
        false => format!(
            "This saves at most {} of the kernel's time{}",
            percent(max_gain),
            saving.unwrap_or_default()
        ),
    }
}

pub fn usage(kernel: &Kernel) -> String {
    let launches = counted(kernel.usage.launches, "launch", "launches");
    match kernel.usage.share.zip(kernel.usage.total_ns) {
        Some((share, ns)) => {
            format!("{} of the kernel time, {} in {launches}", percent(share), duration(ns))
        }
        None => launches,
    }
}

/// What was measured, and how long it took.
pub fn measurement(kernel: &Kernel) -> String {
    let local = kernel.local.as_deref().map_or("left to the driver".into(), sizes);
    let mut text = format!(
        "Launch {} was replayed on {}: global size {}, work-group size {local}",
        kernel.launch,
        kernel.device,
        sizes(&kernel.global)
    );
    match (kernel.opencl_ns.map(duration), kernel.cuda_ns.map(duration)) {
        (Some(opencl), Some(cuda)) => {
            text += &format!(". It takes {opencl} through OpenCL and {cuda} through CUDA")
        }
        (Some(opencl), None) => text += &format!(". It takes {opencl}"),
        (None, _) => {}
    }
    if kernel.method == Method::Cuda && kernel.verified == Some(true) {
        text += ", with the same output";
    }
    text
}

pub fn occupancy(kernel: &Kernel) -> Option<String> {
    let occupancy = &kernel.occupancy;
    let figures = [(occupancy.achieved, "achieved"), (occupancy.theoretical, "in theory")];
    let known: Vec<_> = figures
        .iter()
        .filter_map(|(figure, kind)| Some(format!("{} {kind}", percent((*figure)?))))
        .collect();
    let mut text = known.first().map(|_| format!("Occupancy is {}", known.join(" and ")));
    if occupancy.theoretical.is_some_and(|it| it < 1.0) && !occupancy.limited_by.is_empty() {
        let limits = Vec::from_iter(occupancy.limited_by.iter().map(|&it| limit(it)));
        text = text.map(|text| format!("{text}, limited by {}", limits.join(" and ")));
    }
    let size = |size: Option<u64>| size.filter(|&it| it > 0).map(bytes);
    let uses = [
        kernel.registers.map(|it| format!("{} registers", count(it.into()))),
        kernel.wave_size.map(|it| format!("waves of {it} work-items")),
        size(kernel.local_bytes).map(|it| format!("{it} of local memory")),
        size(kernel.spill_bytes).map(|it| format!("{it} of spills")),
    ];
    let uses = Vec::from_iter(uses.into_iter().flatten());
    let uses = uses.first().map(|_| format!("It uses {}", uses.join(", ")));
    text.into_iter().chain(uses).reduce(|text, uses| format!("{text}. {uses}"))
}

pub fn vectorization(kernel: &Kernel) -> Option<String> {
    Some(match kernel.vectorization? {
        Vectorization { width: ..=1, is_of_whole_kernel: true } => {
            "The driver did not vectorize the kernel".into()
        }
        Vectorization { width: ..=1, .. } => "The driver vectorized none of its loops".into(),
        Vectorization { width, is_of_whole_kernel: true } => {
            format!("The driver vectorized it, {width} work-items wide")
        }
        Vectorization { width, .. } => {
            format!("The driver vectorized at least one of its loops, {width} wide")
        }
    })
}

pub fn unverified(kernel: &Kernel) -> Option<&'static str> {
    match kernel.verified {
        Some(false) => Some(
            "Unverified: the replay's output differs from the program's own, so it may have run differently",
        ),
        None if kernel.method == Method::Cuda => Some(
            "Unverified: its output varies between OpenCL runs, so the launch through CUDA could not be checked",
        ),
        _ => None,
    }
}

/// What the reader must know before trusting the figures.
pub fn caveats(kernel: &Kernel) -> Vec<String> {
    const FEW_SAMPLES: u64 = 500;
    const MOST_SLOWDOWN: f64 = 0.1;
    let has_lines = !kernel.lines.is_empty();
    let sourceless = match kernel.line_limit.filter(|_| has_lines) {
        Some(LineLimit::KernelOnly) => Some(
            "The functions that it calls have no lines of their own, because the driver's compiler fails when \
             asked for them",
        ),
        Some(LineLimit::PtxOnly) => {
            Some("These are lines of PTX, because the driver's compiler fails when asked for lines of source")
        }
        None => (has_lines && !kernel.has_source).then_some(
            "These are lines of PTX, because the program loaded a binary whose source clscope has not seen. \
             Run `clscope explain` once with the program's kernel cache empty",
        ),
    };
    let few = (has_lines && kernel.samples < FEW_SAMPLES).then(|| {
        format!(
            "The shares are rough: there are only {}",
            counted(kernel.samples, "sample", "samples")
        )
    });
    let slowdown = kernel
        .cuda_ns
        .zip(kernel.opencl_ns)
        .map(|(cuda, opencl)| cuda as f64 / opencl.max(1) as f64 - 1.0);
    let slower = slowdown.filter(|&it| it > MOST_SLOWDOWN).map(|it| {
        format!(
            "It takes {} longer through CUDA, so the measured machine code is not quite OpenCL's",
            percent(it)
        )
    });
    let obstacle = kernel.obstacle.as_ref().map(|reason| format!("No lines: {reason}"));
    obstacle
        .into_iter()
        .chain([unverified(kernel), sourceless].into_iter().flatten().map(String::from))
        .chain(few)
        .chain(slower)
        .collect()
}
