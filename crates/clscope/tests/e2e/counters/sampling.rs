//! The sampler of NVIDIA's GPUs, on NVIDIA's real CUPTI with a stand-in for the GPU.

use super::counters;
use crate::support::{Case, Json, Ran, Recorded, library, program, python};
use serde_json::Value;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

/// Where pip put NVIDIA's wheel.
fn wheel() -> PathBuf {
    let script = "import nvidia; print(nvidia.__path__[0])";
    let ran = Ran::of(std::process::Command::new(python()).args(["-c", script]));
    Path::new(ran.assert_status(0).stdout.trim()).join("cu13")
}

fn json(ran: &Ran) -> Value {
    serde_json::from_str(&ran.assert_status(0).stdout).unwrap()
}

/// The stand-in takes the name of PoCL's device, whose kernels its samples are then laid over.
fn with_gpu(trouble: &str, libraries: &[&str]) -> Case {
    let (case, wheel) = (Case::on_pocl(), wheel().display().to_string());
    // CUPTI's headers include two that only its other functions need.
    let empty = crate::support::scratch().join("empty-headers");
    std::fs::create_dir_all(&empty).unwrap();
    ["cuda.h", "string"].iter().for_each(|name| std::fs::write(empty.join(name), "").unwrap());
    let flags = [
        format!("-isystem{wheel}/include"),
        format!("-I{}", empty.display()),
        format!("-Wl,--no-as-needed,{wheel}/lib/libcupti.so.13,-rpath,{wheel}/lib"),
    ];
    let fake = library("fake_nvidia", &flags.each_ref().map(String::as_str));
    libraries.iter().for_each(|name| symlink(&fake, case.path(name)).unwrap());
    let name = json(&case.clscope(&["devices", "--json"]))["devices"][0]["name"].take();
    let folder = case.path("");
    case.with("LD_LIBRARY_PATH", folder)
        .with("FAKE_GPU", name.as_str().unwrap())
        .with("FAKE_TROUBLE", trouble)
}

const BOTH: [&str; 2] = ["libcuda.so.1", "libcupti.so.12"];

fn record(case: &Case, options: &[&str]) -> Recorded {
    let script = format!("{} cpu && sleep 0.5", program("bounds").display());
    let recorded = case.record(options, "sh", &["-c", &script]);
    assert_eq!(recorded.report().kernel("madd")["timed"], 3, "the rest of the profile works");
    recorded
}

#[test]
fn the_wheel_is_found_and_hopper_samples_every_counter_in_one_pass() {
    let case = Case::on_pocl().with("PATH", python().parent().unwrap());
    let listing = json(&case.clscope(&["counters", "--chip", "gh100", "--all", "--json"]));
    for counter in listing["counters"].items() {
        assert_eq!(counter["available"], counter["source"] == "cupti", "{counter}");
    }
    assert_eq!(listing["chips"][0]["metrics"].one("name", "dram__bytes_read")["unit"], "byte");
    case.clscope(&["counters", "--chip", "H100"]).assert_status(2).assert_said("GH100");

    let case = with_gpu("", &BOTH);
    let recorded = record(&case, &["--counters"]);
    assert!(!recorded.ran.stderr.contains("did not fit"), "{}", recorded.ran.stderr);
    let counters = counters(&recorded);
    let gpu = counters["devices"].one("source", "cupti");
    assert!(gpu["lost_ns"] == 0 && gpu["sampled_ns"].number() > 450_000_000, "{gpu}");
}

#[test]
fn counters_go_by_nvidias_names_too_and_those_that_do_not_fit_are_named() {
    let (case, named) = (
        with_gpu("", &BOTH),
        "sm__pipe_fma_cycles_active.avg.pct_of_peak_sustained_elapsed,dram__sectors,all",
    );
    let recorded = record(&case, &["--counters", named]);
    recorded.ran.assert_said("did not fit beside the other counters; `replay --counters`");
    let samples = recorded.read("counters", &["--samples"]).stdout;
    let value = |name: &str| {
        let line = samples.lines().find(|line| line.contains(&format!(",\"{name}\","))).unwrap();
        line.rsplit(',').next().unwrap().to_owned()
    };
    assert_eq!([value(named.split(',').next().unwrap()), value("dram__sectors")], ["0.6", "17"]);

    for (name, said) in [
        ("dram__nothing", "GH100 has no dram__nothing"),
        ("dram__bytes.total", "end it in .sum"),
        ("lts__throughput", "more than the one pass"),
    ] {
        let refused = case.try_record(&["--counters", name], "true", &[]);
        refused.ran.assert_status(125).assert_said(said);
        assert!(!refused.trace.exists());
    }
}

#[test]
fn what_keeps_counters_away_names_its_remedy() {
    record(&with_gpu("permission", &BOTH), &["--counters"])
        .ran
        .assert_said("NVreg_RestrictProfilingToAdminUsers=0")
        .assert_said("libnvidia-ml.so.1");
    let without = with_gpu("", &BOTH[..1]);
    record(&without, &["--counters"]).ran.assert_said("pip install nvidia-cuda-cupti-cu12");
    without.clscope(&["counters"]).assert_status(0).assert_printed("pip install");
    record(&with_gpu("crash", &BOTH), &["--counters"]).ran.assert_said("was cut off");
}

#[test]
fn an_overflow_is_reported_with_the_time_that_it_cost() {
    let case = with_gpu("overflow", &BOTH);
    let recorded = record(&case, &["--counters"]);
    recorded.ran.assert_said("overflowed");
    assert!(
        counters(&recorded)["devices"].one("source", "cupti")["lost_ns"].number() >= 150_000_000
    );
}

#[test]
fn a_replay_takes_as_many_passes_as_the_counters_need() {
    let case = with_gpu("", &BOTH);
    let recorded = case.record(&["--capture", "madd"], program("bounds"), &["cpu"]);
    let (trace, apart) = (recorded.trace.to_str().unwrap(), "smsp__pipe_fma_cycles_active");
    let ran = case.clscope(&[
        "replay",
        trace,
        "--json",
        "--runs",
        "1",
        "--counters",
        &format!("{apart},all"),
    ]);
    let counters = json(&ran)["counters"].take();
    let passes = counters["devices"].items().iter().filter(|device| device["source"] == "cupti");
    assert_eq!(passes.count(), 2, "{counters:#}");
    for counter in [apart, "dram_read", "fma_use", "cpu_time"] {
        assert!(super::figure(&counters, "madd", counter, "value") > 0.0);
    }
}

#[test]
fn a_long_interval_still_gives_samples() {
    let case = with_gpu("", &BOTH);
    let counters = counters(&record(&case, &["--counters", "--counter-interval", "250ms"]));
    let gpu = counters["devices"].one("source", "cupti");
    assert!(gpu["sampled_ns"].number() >= 750_000_000, "{gpu}");
}
