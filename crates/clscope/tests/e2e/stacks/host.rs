//! `--host-profile`. The times are long enough that each state gets samples on any machine.

use super::{assert_at, line_of, site};
use crate::support::{Case, Json, Recorded, program, program_with, source, tests_folder};
use serde_json::Value;

const OPTIONS: [&str; 2] = ["--host-rate", "250"];

/// The function and the state of each activity.
fn activities(list: &Value) -> Vec<(&str, &str)> {
    list.items()
        .iter()
        .map(|it| (it["site"]["function"].as_str().unwrap_or(""), it["state"].as_str().unwrap()))
        .collect()
}

fn steps(case: &Case) -> Recorded {
    let flags = ["-O2", "-fomit-frame-pointer", "-lOpenCL"];
    case.record(&OPTIONS, program_with("host", &flags), &["steps"])
}

#[test]
fn the_report_and_the_check_name_what_ran_while_the_device_was_idle() {
    let case = Case::on_pocl();
    let recorded = steps(&case);
    let report = recorded.report();
    let profile = &report["host_profile"];
    assert_eq!(profile["lacks"], serde_json::json!([]));
    let functions = &profile["functions"];
    assert_at(&functions[0], "crunch", "host.c", "crunching");
    assert!(
        functions.one("function", "prepare")["total_ns"].number()
            > functions.one("function", "prepare")["self_ns"].number()
    );
    // The compiler ran inside a call.
    assert!(
        !functions.to_string().contains("clang") && profile["driver_ns"].number() > 0,
        "{profile}"
    );
    recorded.ran.assert_said("Own code, device idle").assert_said("The steady state is");

    let check: Value = serde_json::from_str(&recorded.read("check", &["--json"]).stdout).unwrap();
    for list in [&profile["idle"], &check["critical_path"]["host"]] {
        for expected in
            [("crunch", "running"), ("rest", "sleeping"), ("listen_to", "io"), ("queue_up", "lock")]
        {
            assert!(activities(list).contains(&expected), "{expected:?} {list:#}");
        }
    }
    let is_own = |it: &&Value| it["message"].as_str().unwrap().contains("own code");
    let idle = check["findings"].items().iter().find(is_own).unwrap();
    assert!(idle["message"].as_str().unwrap().contains("running in crunch (host.c:"), "{idle}");
    assert!(idle["detail"].as_str().unwrap().contains("sleeping in rest"), "{idle}");
    // Overlapping the host with the device cannot save more than the device's time.
    assert!(idle["saving_ns"].as_u64() <= report.kernel("spin")["total_ns"].as_u64(), "{idle}");

    let [from, to] = ["from_ns", "to_ns"].map(|key| format!("{}ns", report["steady_state"][key]));
    let steady: Value = serde_json::from_str(
        &recorded.read("report", &["--json", "--from", &from, "--to", &to]).stdout,
    )
    .unwrap();
    assert_eq!(steady["host_time"], report["steady_state"]["host_time"]);
    let has = |report: &Value, name: &str| {
        report["host_profile"]["functions"].items().iter().any(|it| it["function"] == name)
    };
    assert_eq!(
        [has(&report, "start_up"), has(&steady, "start_up"), has(&steady, "prepare")],
        [true, false, true]
    );
}

#[test]
fn the_program_gets_no_signal_and_no_interrupted_call() {
    let case = Case::on_pocl();
    let recorded = case.record(&["--host-rate", "2000"], program("host"), &["undisturbed"]);
    assert_eq!(
        recorded.report()["host_profile"]["functions"].one("function", "crunch")["file"],
        source("host.c").to_str().unwrap()
    );
}

#[test]
fn there_is_no_profile_unless_it_is_asked_for() {
    assert_eq!(
        Case::on_pocl().record(&[], program("host"), &["undisturbed"]).report()["host_profile"],
        Value::Null
    );
}

#[test]
fn python_has_its_functions_and_a_site_past_generated_code() {
    for python in super::python::interpreters() {
        let case = Case::on_pocl();
        let recorded = case.record(
            &["--host-profile", "--stacks"],
            &python,
            &[source("host.py").to_str().unwrap()],
        );
        let profile = &recorded.report()["host_profile"];
        for expected in [("tally", "running"), ("nap", "sleeping")] {
            assert!(activities(&profile["idle"]).contains(&expected), "{python:?} {profile:#}");
        }
        assert_eq!(
            profile["functions"].one("function", "nap")["line"],
            line_of("host.py", "napping")
        );
        let call = &recorded.calls(&["--failed"])[0];
        assert_at(site(call), "ask", "host.py", "asking");
        assert!(call["stack"].items().iter().any(|frame| frame["file"] == "<string>"));
    }
}

#[test]
fn a_thread_that_works_is_named_and_not_the_one_that_waits_for_it() {
    let case = Case::on_pocl();
    case.bare(
        "rustc",
        &["--edition=2024", "-g", "-O", source("host.rs").to_str().unwrap(), "-o", "app"],
    )
    .assert_status(0);
    let report = case.record(&OPTIONS, "./app", &[]).report();
    assert_eq!(activities(&report["host_profile"]["idle"])[0], ("host::stir", "running"));
}

#[test]
fn the_viewer_has_the_samples_and_their_flame_graph() {
    let case = Case::on_pocl();
    crate::page::play_file(&case, &steps(&case), "hostSamples", &[]);
}

#[test]
fn stored_samples_open_and_damage_costs_only_the_rest() {
    let case = Case::on_pocl();
    let fixture = tests_folder().join("fixtures/host-1.trace");
    case.bare("cp", &["-r", fixture.to_str().unwrap(), "copy"]).assert_status(0);
    let profile = || crate::support::report(&case.path("copy"))["host_profile"].take();
    let whole = profile();
    assert_eq!(activities(&whole["idle"])[0], ("crunch", "running"));

    let files = std::fs::read_dir(case.path("copy")).unwrap().map(|it| it.unwrap().path());
    let path = files.into_iter().find(|it| it.extension().is_some_and(|it| it == "host")).unwrap();
    let mut bytes = std::fs::read(&path).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] = 0;
    std::fs::write(path, bytes).unwrap();
    let part = profile();
    assert!((1..whole["samples"].number()).contains(&part["samples"].number()));
    assert!(part["lacks"][0].as_str().unwrap().contains("cannot be read"), "{part}");
}
