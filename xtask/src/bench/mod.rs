//! What recording costs, beside the bare program, the floors and Intel's Intercept Layer.

mod growth;
mod rig;

use anyhow::{Result, ensure};
use rig::{Rig, Under};
use std::ffi::OsString;
use std::path::PathBuf;

const QUIET: Under = Under::Clscope(&["--quiet"]);
const PEER_TRACE: Under = Under::Peer(&["-cdt", "-ccl"]);
const PEER_SUMMARY: Under = Under::Peer(&["-d"]);

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    Setarg,
    Launch,
    /// Memory, and the speed of `report`, at 100 million calls
    Volume,
    Startup,
    /// Fails if a cost grows faster than the program that is recorded
    Growth,
}

#[derive(clap::Args)]
pub struct Args {
    /// The Intercept Layer's `cliloader`
    #[arg(long)]
    peer: Option<PathBuf>,
    /// Another build of clscope, to measure side by side
    #[arg(long)]
    baseline: Option<PathBuf>,
    /// The binary to measure [default: build it]
    #[arg(long)]
    clscope: Option<PathBuf>,
    #[arg(long, value_delimiter = ',', default_value = "setarg,launch,volume,startup,growth")]
    parts: Vec<Part>,
    /// The numbers of threads for `setarg`
    #[arg(long, value_delimiter = ',', default_value = "1,2")]
    threads: Vec<u32>,
    #[arg(long, default_value_t = 7)]
    rounds: usize,
    /// Measure this program's wall time instead
    #[arg(last = true)]
    program: Vec<OsString>,
}

pub fn run(args: Args) -> Result<()> {
    let clscope = args.clscope.map_or_else(rig::release_binary, Ok)?;
    let (baseline, peer, rounds) = (args.baseline, args.peer, args.rounds);
    let rig = Rig { clscope, baseline, peer, rounds, scratch: tempfile::tempdir()? };
    if !args.program.is_empty() {
        return program(&rig, &args.program);
    }
    rig.compile("calls", include_str!("../../workloads/calls.c"), &["-pthread", "-lOpenCL"])?;
    for part in args.parts {
        match part {
            Part::Setarg => {
                rig.compile(
                    "floor",
                    include_str!("../../workloads/floor_layer.c"),
                    &["-shared", "-fPIC"],
                )?;
                args.threads.iter().try_for_each(|&threads| setarg(&rig, threads))?;
            }
            Part::Launch => launch(&rig)?,
            Part::Volume => volume(&rig)?,
            Part::Startup => startup(&rig)?,
            Part::Growth => growth::run(&rig)?,
        }
    }
    Ok(())
}

fn recorded(report: &serde_json::Value, function: &str) -> u64 {
    let calls = report["calls"].as_array().into_iter().flatten();
    calls
        .filter(|calls| calls["name"] == function)
        .filter_map(|calls| calls["count"].as_u64())
        .sum()
}

fn setarg(rig: &Rig, threads: u32) -> Result<()> {
    const CALLS: u64 = 5_000_000;
    const PEER_CALLS: u64 = 100_000;
    let (long, short) =
        (rig.yardstick("setarg", CALLS, threads), rig.yardstick("setarg", PEER_CALLS, threads));
    let samples = rig.compare([
        (Under::Bare, &long),
        (Under::Floor, &long),
        (PEER_TRACE, &short),
        (Under::Baseline, &long),
        (QUIET, &long),
    ])?;
    let total = u64::from(threads) * CALLS;
    ensure!(
        recorded(&rig.report()?.0, "clSetKernelArg") == total + 2 * u64::from(threads),
        "calls were lost"
    );
    let [_, floor, peer, baseline, ours] =
        samples.map(|sample| sample.operation_ns - samples[0].operation_ns);
    println!("setarg, {threads} thread(s): {:.1} ns bare", samples[0].operation_ns);
    println!("  floor    +{floor:.1} ns (0 under a loader that ignores layers)");
    println!(
        "  clscope  +{ours:.1} ns, {:.2}x the floor, {:.1} B a call",
        ours / floor,
        samples[4].trace_bytes / total as f64
    );
    if rig.baseline.is_some() {
        println!("  baseline +{baseline:.1} ns, {:.2}x the floor", baseline / floor);
    }
    if rig.peer.is_some() {
        println!(
            "  peer     +{peer:.0} ns, {:.0}x clscope, {:.0} B a call",
            peer / ours,
            samples[2].trace_bytes / (u64::from(threads) * PEER_CALLS) as f64
        );
    }
    Ok(())
}

fn launch(rig: &Rig) -> Result<()> {
    const LAUNCHES: u64 = 50_000;
    let (plain, timed) =
        (rig.yardstick("launch", LAUNCHES, 1), rig.yardstick("timed", LAUNCHES, 1));
    let sampled = Under::Clscope(&["--quiet", "--sample", "100"]);
    let contenders =
        [Under::Bare, Under::Bare, PEER_TRACE, PEER_SUMMARY, Under::Baseline, sampled, QUIET];
    let samples: [_; 7] = rig.compare(std::array::from_fn(|index| {
        (contenders[index], if index == 1 { &timed[..] } else { &plain })
    }))?;
    let kernel = &rig.report()?.0["kernels"][0];
    ensure!(
        kernel["count"] == LAUNCHES + 100 && kernel["timed"] == kernel["count"],
        "launches were lost or not timed"
    );
    let [bare, floor, peer, peer_summary, baseline, sampled, ours] =
        samples.map(|sample| sample.operation_ns / 1e3);
    let [.., peer_bytes, _, _, _, our_bytes] =
        samples.map(|sample| sample.trace_bytes / LAUNCHES as f64);
    println!("launch: {bare:.2} µs bare");
    println!("  floor    {floor:.2} µs");
    println!("  clscope  {ours:.2} µs, {:.2}x the floor, {our_bytes:.1} B a launch", ours / floor);
    if rig.baseline.is_some() {
        println!("  baseline {baseline:.2} µs, {:.2}x the floor", baseline / floor);
    }
    println!("  sampled  {sampled:.2} µs, {:.2}x bare, with --sample 100", sampled / bare);
    if rig.peer.is_some() {
        println!(
            "  peer     {peer:.2} µs, {peer_bytes:.0} B a launch; {peer_summary:.2} µs for a summary alone"
        );
    }
    Ok(())
}

fn volume(rig: &Rig) -> Result<()> {
    for (mode, count) in
        [("setarg", 1), ("setarg", 1_000_000), ("setarg", 100_000_000), ("launch", 1_000_000)]
    {
        let words = rig.yardstick(mode, count, 1);
        let [bare, ours] = [Under::Bare, QUIET].map(|under| rig.once(under, &words));
        let added = ours?.unwrap_or_default().peak_bytes - bare?.unwrap_or_default().peak_bytes;
        let (_, seconds, peak) = rig.report()?;
        println!("{count} × {mode}: {:.1} MB added to the program", added / 1e6);
        if count > 1 {
            println!(
                "  report   {seconds:.2} s, {:.1} million a second, in {:.0} MB",
                count as f64 / seconds / 1e6,
                peak / 1e6
            );
        }
    }
    Ok(())
}

fn startup(rig: &Rig) -> Result<()> {
    let words = rig.yardstick("setarg", 1, 1);
    let [bare, ours] = rig
        .compare([(Under::Bare, &words), (Under::Clscope(&[]), &words)])?
        .map(|sample| sample.wall_ns / 1e6);
    println!("start and finish, with the summary: +{:.1} ms on {bare:.0} ms", ours - bare);
    Ok(())
}

fn program(rig: &Rig, words: &[OsString]) -> Result<()> {
    // The first run fills the driver's cache.
    rig.once(Under::Bare, words)?;
    let [bare, peer, ours] =
        rig.compare([(Under::Bare, words), (PEER_TRACE, words), (QUIET, words)])?;
    let commands = &rig.report()?.0["commands"];
    println!(
        "{:.3} s bare; {} commands, {} timed",
        bare.wall_ns / 1e9,
        commands["count"],
        commands["timed"]
    );
    for (name, sample) in [("clscope", ours), ("peer", peer)] {
        println!(
            "  {name:8} {:.3}x, a trace of {:.0} kB",
            sample.wall_ns / bare.wall_ns,
            sample.trace_bytes / 1e3
        );
    }
    Ok(())
}
