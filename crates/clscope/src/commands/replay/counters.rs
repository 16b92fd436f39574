//! `replay --counters`: records the kernel's replay once for each pass that the counters need.

use crate::recording::Recording;
use crate::recording::counters::{CounterOptions, FINE_INTERVAL_NS};
use anyhow::{Context, ensure};
use clscope_analysis::counters::{Counters, Source};
use clscope_counters::nvidia;
use clscope_model::Trace;
use clscope_replay::{Batch, Replayer, Rounds, Variant};
use std::process::Stdio;
use std::time::Duration;

/// A pass's time includes the pauses, and restoring the memory.
const PASS: Rounds = Rounds { least: 2, most: 200, time: Duration::from_millis(300) };

/// A launch of `edit` takes `launch_ns`.
pub fn measure(
    options: &CounterOptions,
    replayer: &mut Replayer,
    edit: &Variant,
    launch_ns: u64,
) -> anyhow::Result<Counters> {
    // A kernel must fill a CPU's sample. An idle GPU counts nothing, so there it need not, and a
    // finer interval would only risk overflowing the ring.
    let is_gpu = replayer.device()?.r#type == "gpu";
    let finest_ns = if is_gpu { nvidia::INTERVAL_NS } else { FINE_INTERVAL_NS };
    let interval_ns =
        options.counter_interval.unwrap_or((launch_ns / 8).clamp(finest_ns, 1_000_000));
    // Restoring the memory then never shares a sample with a launch.
    let pause_ns = 3 * interval_ns;
    let batch =
        Batch { variant: edit.clone(), rounds: PASS, pause: Duration::from_nanos(pause_ns) };
    let scratch = clscope_record::scratch_folder()?;
    let command =
        replayer.batch_command(&batch, scratch.path()).context("cannot write a temporary file")?;
    // Its worker has the capture's memory on the device.
    replayer.restart();
    let (mut traces, mut passes) = (Vec::new(), 1);
    while traces.len() < passes {
        let mut recording = Recording::default();
        let (pass, counter_interval) = (Some(traces.len()), Some(interval_ns));
        recording.counters = CounterOptions { pass, counter_interval, ..options.clone() };
        let trace = recording.output.insert(scratch.path().join(format!("{}.trace", traces.len())));
        let trace = trace.clone();
        let mut launch = recording.prepare(&command)?;
        passes = launch.passes();
        launch.command.stdin(Stdio::null()).stdout(Stdio::null());
        let status = recording.run(&mut launch)?;
        ensure!(status == 0, "the replay with counters ended with status {status}");
        traces.push(Trace::open(&trace)?);
    }
    let mut counters = Counters::of_passes(&traces).context("no counters could be stored")?;
    // The energy would be mostly that of the pauses.
    counters.devices.retain(|device| device.source != Source::Nvml);
    Ok(counters)
}
