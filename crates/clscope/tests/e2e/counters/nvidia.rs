//! Counters on an NVIDIA GPU, and on what one recorded.

use super::{counters, figure};
use crate::support::{Case, Json, Ran, Recorded, program, tests_folder};
use clscope_analysis::counters::Launches;
use clscope_model::Trace;
use serde_json::Value;

/// Of the scene `gpu` of `bounds.c`.
fn assert_each_kernel_is_explained(counters: &Value) {
    let verdicts = ["copy", "madd", "chase", "tiny"].map(|name| &counters.kernel(name)["verdict"]);
    assert_eq!(verdicts, ["memory", "compute", "latency", "launch"], "{counters:#}");
    for counter in ["dram_read", "dram_write"] {
        let ratio = figure(counters, "copy", counter, "value") / f64::from(1 << 30);
        assert!((0.97..1.03).contains(&ratio), "{counter} is {ratio} of what was copied");
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn each_kernel_gets_its_verdict() {
    let case = Case::portable();
    let recorded = case.record(&["--counters"], program("bounds"), &["gpu"]);
    assert_each_kernel_is_explained(&counters(&recorded));
}

fn on_h100(scene: &str) -> Recorded {
    let trace = tests_folder().join(format!("fixtures/counters-{scene}.trace"));
    Recorded { ran: Ran { status: 0, stdout: String::new(), stderr: String::new() }, trace }
}

#[test]
fn the_samples_of_an_h100_give_each_kernel_its_verdict() {
    let recorded = on_h100("gpu");
    let counters = counters(&recorded);
    assert_each_kernel_is_explained(&counters);
    assert_eq!(counters["notes"].items(), [] as [Value; 0]);
    // 5,120 bits at 2,619 MHz, twice a cycle.
    let peak = counters["devices"].one("source", "cupti")["peak_dram_bytes_per_second"].as_f64();
    assert!((peak.unwrap() / 3.352e12 - 1.0).abs() < 0.001, "{peak:?}");
    // 8 FMAs a round for each work-item, in warps of 32, and a little for the loop.
    let ratio =
        figure(&counters, "madd", "instructions", "value") / f64::from(4096 * (1 << 16)) / 8.0;
    assert!((1.0..1.05).contains(&ratio), "{ratio}");
    // The recording has a partial sample, in which this is 2,264%.
    assert!((0.93..0.95).contains(&figure(&counters, "madd", "fma_use", "value")));
    let text = recorded.read("report", &[]);
    text.assert_printed("90% DRAM bandwidth")
        .assert_printed("chase: Only 0.8% of the SMs had work");
}

#[test]
fn a_launch_that_had_a_sample_to_itself_has_counters_of_its_own() {
    let recorded = on_h100("gpu");
    let launches = Launches::of(&Trace::open(&recorded.trace).unwrap());
    let column = launches.counters.iter().position(|it| it.name == "dram_read").unwrap();
    let read = |call: &Value| {
        launches.get(call["pid"].number() as u32, call["start_ns"].number())?[column]
    };
    let mut calls = recorded.calls(&[]);
    calls.retain(|call| call["name"] == "clEnqueueNDRangeKernel");
    assert_eq!(read(&calls[1000]), None, "a launch of `tiny` is among others");
    let copies = calls[3..44].iter();
    let ratios: Vec<_> = copies.filter_map(read).map(|bytes| bytes / f64::from(1 << 30)).collect();
    assert!(ratios.len() > 10 && ratios.iter().all(|it| (0.95..1.05).contains(it)), "{ratios:?}");
}

#[test]
fn kernels_that_overlap_or_take_turns_quickly_get_no_figures() {
    let recorded = on_h100("crowded");
    let counters = counters(&recorded);
    for (name, obstacle) in [("madd", "overlap"), ("tiny", "too_short"), ("bump", "too_short")] {
        let kernel = counters.kernel(name);
        assert!(
            kernel["obstacle"] == obstacle && kernel["counters"].items().is_empty(),
            "{kernel}"
        );
    }
    assert!(figure(&counters, "chase", "issue_use", "value") < 0.001, "none of madd's work");
    let text = recorded.read("report", &[]);
    text.assert_printed("madd ran at the same time as other commands")
        .assert_printed("tiny, bump ran for less than the sampling interval");
}

#[test]
fn the_page_has_the_verdicts_the_roofline_and_the_samples() {
    crate::page::play_file(&Case::on_pocl(), &on_h100("gpu"), "counters", &[]);
}

#[test]
fn damaged_samples_cost_only_themselves() {
    let (case, whole) = (Case::on_pocl(), on_h100("gpu"));
    let copy = case.path("copy.trace");
    case.bare("cp", &["-r", whole.trace.to_str().unwrap(), "copy.trace"]).assert_status(0);
    let mut files = std::fs::read_dir(&copy).unwrap().map(|entry| entry.unwrap().path());
    let file = files.find(|file| file.to_str().unwrap().ends_with("cupti-0.counters")).unwrap();
    let mut bytes = std::fs::read(&file).unwrap();
    let (recorded, len) = (Recorded { trace: copy, ..whole }, bytes.len());
    bytes[len / 2] ^= 1;
    for (kept, said) in
        [(len, "are damaged"), (len / 4, "was cut off"), (100, "file of counters is damaged")]
    {
        std::fs::write(&file, &bytes[..kept]).unwrap();
        recorded.read("report", &[]).assert_status(0).assert_printed(said).assert_printed("madd");
    }
}
