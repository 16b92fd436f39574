//! The CPU's counters, through `perf_event_open`.

use super::{counters, figure};
use crate::support::{Case, Json, program};

#[test]
fn page_faults_and_cpu_time_go_to_the_kernels_that_caused_them() {
    let case = Case::on_pocl().with("POCL_MAX_PTHREAD_COUNT", "1");
    let recorded =
        case.record(&["--counters", "--counter-interval", "200us"], program("bounds"), &["cpu"]);
    recorded.ran.assert_said("Compute units running").assert_said("from perf every 200 µs");
    let counters = counters(&recorded);
    let faults = |kernel| figure(&counters, kernel, "page_faults", "per_second");
    assert!(faults("copy") > 20.0 * faults("madd"), "{counters:#}");
    // One thread cannot take more than a core, and on a busy machine it gets less.
    let cores = figure(&counters, "madd", "cpu_time", "per_second") / 1e9;
    assert!((0.01..1.3).contains(&cores), "{cores}");
    assert!(counters.kernel("madd")["verdict"].is_null(), "CPU time alone gives no verdict");

    recorded.read("counters", &[]).assert_status(0).assert_printed("Page faults");
    let samples = recorded.read("counters", &["--samples"]);
    let cpu_ns = samples.stdout.lines().filter(|line| line.contains(",\"cpu_time\","));
    let cpu_ns: f64 =
        cpu_ns.map(|line| line.rsplit(',').next().unwrap().parse::<f64>().unwrap()).sum();
    assert!(cpu_ns >= 3.0 * 0.9 * figure(&counters, "madd", "cpu_time", "value"));
}

#[test]
fn a_set_chooses_counters_and_one_that_the_device_lacks_is_named() {
    let case = Case::on_pocl();
    let recorded = case.record(&["--counters", " power, page_faults"], program("bounds"), &["cpu"]);
    recorded.ran.assert_said("a CPU has no power");
    let counters = counters(&recorded);
    let names =
        counters.kernel("madd")["counters"].items().iter().map(|it| it["name"].as_str().unwrap());
    assert_eq!(names.collect::<Vec<_>>(), ["cpu_time", "page_faults"]);
}

#[test]
fn mistakes_are_refused_before_the_program_starts() {
    let case = Case::on_pocl();
    for (options, said) in [
        (&["--counters", "memroy"][..], "no counter or set called \"memroy\""),
        (&["--counters", ","], "name at least one counter"),
        (&["--counters", "--counter-interval", "1ns"], "from 50us to 1s"),
        (&["--counter-interval", "1ms"], "--counters"),
    ] {
        let recorded = case.try_record(options, "true", &[]);
        recorded.ran.assert_status(125).assert_said(said);
        assert!(!recorded.trace.exists());
    }
    case.clscope(&["env", "--counters"]).assert_status(2).assert_said("needs `clscope run`");
    let missing = case.try_record(&["--counters"], "./missing", &[]);
    assert!(missing.ran.status == 127 && !missing.trace.exists());
}

#[test]
fn a_trace_without_counters_says_how_to_get_them() {
    let case = Case::on_pocl();
    let recorded = case.record(&[], program("bounds"), &["cpu"]);
    assert!(counters(&recorded).is_null());
    recorded.read("counters", &[]).assert_status(2).assert_said("run --counters");
}

#[test]
fn the_listing_says_what_this_machine_can_count() {
    let ran = Case::on_pocl().clscope(&["counters", "--json"]);
    let listing: serde_json::Value = serde_json::from_str(&ran.assert_status(0).stdout).unwrap();
    assert_eq!(listing["counters"].one("name", "page_faults")["available"], true);
    assert_eq!(listing["counters"].one("name", "dram_read")["set"], "memory");
}
