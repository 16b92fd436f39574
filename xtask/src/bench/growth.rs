//! Checks that recording and reading cost time and memory in proportion to a program's size.

use super::rig::{Rig, Sample, Under};
use anyhow::{Context, Result, ensure};
use std::ffi::OsString;
use std::process::Command;
use std::slice;

const SMALL: u64 = 8_000;
const LARGE: u64 = 4 * SMALL;
/// Between the two sizes, a cost in proportion grows 4 times, and a quadratic one 16 times.
const MAX_GROWTH: f64 = 8.0;
/// Smaller costs count as these, as they are mostly noise.
const LEAST_CPU_NS: f64 = 50e6;
const LEAST_BYTES: f64 = 16e6;

/// Each reader's words before the trace's path. `OUT` stands for a path to write to.
const READERS: [&[&str]; 7] = [
    &["report", "--json"],
    &["check", "--json"],
    &["calls"],
    &["report", "--html", "OUT"],
    &["export", "-f", "perfetto", "-o", "OUT"],
    &["export", "-f", "parquet", "-o", "OUT"],
    &["diff", "TRACE"],
];

/// Processor time in nanoseconds, and peak memory in bytes.
type Cost = [f64; 2];

fn measure(rig: &Rig, words: impl IntoIterator<Item = OsString>) -> Result<Cost> {
    let words: Vec<_> =
        [rig.path("growth").into(), "measure".into()].into_iter().chain(words).collect();
    let Sample { operation_ns, peak_bytes, .. } =
        rig.run(Under::Bare, &words)?.context("it did not run")?;
    Ok([operation_ns, peak_bytes])
}

/// What recording adds to the program, and then what each reader takes.
fn costs(rig: &Rig, scene: &str, size: u64) -> Result<Vec<Cost>> {
    let (trace, clscope) = (rig.path("trace").into_os_string(), OsString::from(&rig.clscope));
    let program = [rig.path("growth").into(), scene.into(), size.to_string().into()];
    let run = ["run", "--quiet", "--force", "--hash-transfers", "-o"].map(OsString::from);
    let recorded = [slice::from_ref(&clscope), &run, slice::from_ref(&trace), &program].concat();
    let (bare, recorded) = (measure(rig, program)?, measure(rig, recorded)?);
    // Where the driver itself is slow, the difference is no more exact than the driver's time is.
    let mut costs = vec![[0, 1].map(|part| (recorded[part] - bare[part]).max(bare[part] / 2.0))];
    for (index, reader) in READERS.iter().enumerate() {
        let words = reader.iter().map(|&word| match word {
            "OUT" => rig.path(&format!("output-{index}")).into(),
            "TRACE" => trace.clone(),
            _ => word.into(),
        });
        costs
            .push(measure(rig, [clscope.clone()].into_iter().chain(words).chain([trace.clone()]))?);
    }
    Ok(costs)
}

pub fn run(rig: &Rig) -> Result<()> {
    rig.compile(
        "growth",
        include_str!("../../workloads/growth.c"),
        &["-pthread", "-lOpenCL", "-ldl"],
    )?;
    let listed = Command::new(rig.path("growth")).arg("list").output()?.stdout;
    // This fills the driver's cache.
    costs(rig, "launches", 1)?;
    println!("growth from size {SMALL} to {LARGE}, the worst of recording and the readers:");
    let mut too_fast = Vec::new();
    for scene in String::from_utf8(listed)?.lines() {
        let (small, large) = (costs(rig, scene, SMALL)?, costs(rig, scene, LARGE)?);
        print!("  {scene:20}");
        for (part, what, least) in [(0, "time", LEAST_CPU_NS), (1, "memory", LEAST_BYTES)] {
            let growth = |step: usize| large[step][part].max(least) / small[step][part].max(least);
            let worst =
                (0..small.len()).max_by(|&a, &b| growth(a).total_cmp(&growth(b))).unwrap_or(0);
            let step =
                worst.checked_sub(1).map_or("recording".into(), |reader| READERS[reader].join(" "));
            print!(" {what} {:4.1}x ({step})", growth(worst));
            too_fast
                .extend((growth(worst) > MAX_GROWTH).then(|| format!("{scene}: {what} of {step}")));
        }
        println!();
    }
    ensure!(too_fast.is_empty(), "these grow faster than the program: {}", too_fast.join("; "));
    Ok(())
}
