//! The sentences about a kernel that the text and the viewer share.

use crate::units::{count, counted, duration, percent, sizes};
use clscope_analysis::explain::profile::{Method, Vectorization};
use clscope_analysis::explain::{Bound, Kernel, Problem};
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

pub fn gain(kernel: &Kernel, problem: &Problem) -> String {
    let usage = kernel.usage;
    let saving = usage.total_ns.map(|ns| {
        format!(
            " ({} in this run)",
            duration(kernel.saving_ns(problem.max_gain, usage.launches, ns))
        )
    });
    match problem.max_gain < 0.01 {
        true => {
            "Fixing only this gains little, because another unit of the GPU is at its limit".into()
        }
        false => format!(
            "This saves at most {} of the kernel's time{}",
            percent(problem.max_gain),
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
    let local = kernel.local.as_deref().map_or("the driver's choice".into(), sizes);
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
    let mut text = known.first().map(|_| format!("Occupancy is {}", known.join(" and ")))?;
    if occupancy.theoretical.is_some_and(|it| it < 1.0) && !occupancy.limited_by.is_empty() {
        text += &format!(
            ", limited by {}",
            occupancy.limited_by.iter().map(|&it| limit(it)).collect::<Vec<_>>().join(" and ")
        );
    }
    Some(
        text + &kernel
            .registers
            .map(|it| format!(". It uses {} registers", count(it.into())))
            .unwrap_or_default(),
    )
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

/// What the reader must know before trusting the figures.
pub fn caveats(kernel: &Kernel) -> Vec<String> {
    const FEW_SAMPLES: u64 = 500;
    let has_lines = !kernel.lines.is_empty();
    let unverified = match kernel.verified {
        Some(false) => Some(
            "Unverified: the replay's output differs from the program's own, so it may have run differently",
        ),
        None if kernel.method == Method::Cuda => Some(
            "Unverified: its output varies between OpenCL runs, so the launch through CUDA could not be checked",
        ),
        _ => None,
    };
    let sourceless = (has_lines && !kernel.has_source).then_some(
        "These are lines of PTX, because the program loaded a binary whose source clscope has not seen. \
         Run `clscope explain` once with the program's kernel cache empty",
    );
    let few = (has_lines && kernel.samples < FEW_SAMPLES).then(|| {
        format!(
            "The shares are rough: there are only {}",
            counted(kernel.samples, "sample", "samples")
        )
    });
    let obstacle = kernel.obstacle.as_ref().map(|reason| format!("No lines: {reason}"));
    obstacle
        .into_iter()
        .chain([unverified, sourceless].into_iter().flatten().map(String::from))
        .chain(few)
        .collect()
}
