//! Where records are missing, a rule stays silent and says so.

use super::{Found, checked};
use crate::support::{Case, Json, program};
use serde_json::Value;

#[track_caller]
fn reason<'a>(check: &'a Value, rule: &str) -> &'a Value {
    &check["skipped"].one("rule", rule)["reason"]
}

#[test]
fn a_killed_process_leaks_only_what_grew_and_keeps_its_other_faults() {
    let case = Case::on_pocl();
    let check = checked(&case.try_record(&[], program("mistakes"), &["killed"]));
    let leaks = Found::of(&check, "leak");
    assert_eq!(
        [leaks.0.len(), leaks.saying("buffer#1").len(), leaks.saying("event#1").len()],
        [2, 1, 1]
    );
    Found::of(&check, "uninitialized-read").one("buffer#102");
}

#[test]
fn launches_that_a_sample_passed_over_are_no_gaps() {
    let case = Case::on_pocl();
    let check =
        checked(&case.record(&["--sample", "50"], program("waste"), &["finishes", "fixed"]));
    assert_eq!(reason(&check, "idle-device"), "some device times are unknown");
    Found::of(&check, "idle-device").assert_none();
    assert!(check["critical_path"].is_null());
}

#[test]
fn a_recording_that_stopped_at_its_size_limit_leaks_nothing() {
    let case = Case::on_pocl();
    let check =
        checked(&case.record(&["--max-size", "1MB"], program("work"), &["launches", "200000"]));
    Found::of(&check, "leak").assert_none();
    assert_eq!(reason(&check, "leak"), "the recording stopped early");
}

#[test]
fn a_damaged_log_proves_no_race() {
    let case = Case::on_pocl();
    let recorded = case.record(&[], program("mistakes"), &["race_of_queues"]);
    let files = std::fs::read_dir(&recorded.trace).unwrap().map(|file| file.unwrap().path());
    let log = files.max_by_key(|file| file.extension().is_some_and(|kind| kind == "log")).unwrap();
    let bytes = std::fs::read(&log).unwrap();
    std::fs::write(&log, &bytes[..bytes.len() - 10]).unwrap();
    let check = checked(&recorded);
    Found::of(&check, "race").assert_none();
    assert_eq!(reason(&check, "race"), "records are lost");
    assert_eq!(check["problems"][0]["kind"], "damaged");
}

#[test]
fn a_filtered_wait_is_no_race_and_a_filtered_kernel_still_wrote() {
    let (case, mistakes) = (Case::on_pocl(), program("mistakes"));
    let check = checked(&case.record(
        &["--skip-function", "clFinish,clGetEventInfo"],
        &mistakes,
        &["sharing"],
    ));
    Found::of(&check, "race").assert_none();
    assert_eq!(reason(&check, "race"), "filters left calls out");
    let check =
        checked(&case.record(&["--skip-kernel", "copy"], &mistakes, &["unwritten", "fixed"]));
    Found::of(&check, "uninitialized-read").assert_none();
}

#[test]
fn time_is_judged_only_while_recording_is_on() {
    let case = Case::on_pocl();
    let recorded = case.record(&["--max-calls", "30"], program("waste"), &["own_code"]);
    let check = checked(&recorded);
    assert_eq!(reason(&check, "leak"), "recording was off for a time");
    let launches = recorded.report().kernel("spin")["count"].number();
    assert_eq!(Found::of(&check, "idle-device").one("own code")["count"], launches - 1);
    assert!(
        check["critical_path"]["end_ns"].number()
            < recorded.report()["processes"][0]["end_ns"].number()
    );
}
