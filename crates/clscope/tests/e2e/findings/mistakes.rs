//! The rules about what is wrong.

use super::Trial;
use crate::support::source;
use serde_json::{Value, json};

fn trial(rule: &'static str) -> Trial {
    Trial::new("mistakes", rule)
}

fn gist(finding: &Value) -> Value {
    json!([finding["severity"], finding["count"], finding["object"], finding["kernel"]])
}

#[test]
fn failed_calls_are_explained() {
    let found = trial("failed-call").against_twin("failures");
    assert_eq!(found.0.len(), 7, "{found:#?}");
    let uneven = found.one("local size 24 does not divide global size 64");
    assert_eq!(gist(uneven), json!(["error", 1, null, "bump"]));
    assert_eq!(uneven["first"]["function"], "clEnqueueNDRangeKernel");
    found.one("has 1048576 work-items, above the device's limit of 4096");
    found.one("CL_INVALID_COMMAND_QUEUE: command_queue is NULL");
    found.one("is not the 8×1×1 that the kernel requires");
    assert_eq!(gist(found.one("argument 1 (to) is not set")), json!(["error", 3, null, "copy"]));
    found.one("4,096 bytes at offset 8 pass the end of buffer#1, which has 4,096");
    let build = found.one("undeclared identifier 'nowhere'");
    assert!(build["detail"].as_str().unwrap().contains("nowhere"));
}

#[test]
fn probing_is_a_note() {
    let found = trial("failed-call").run(&["probing"]);
    assert_eq!(found.one("CL_DEVICE_NOT_FOUND")["severity"], "note");
    assert_eq!(found.one("clGetDeviceInfo(CL_PLATFORM_NAME)")["severity"], "note");
}

#[test]
fn growth_ranks_above_what_lives_as_long_as_the_process() {
    let found = trial("leak").against_twin("leaks");
    let severities: Vec<_> = found.0.iter().map(|leak| &leak["severity"]).collect();
    assert_eq!(severities, ["warning", "warning", "note", "note"]);
    assert_eq!(
        gist(found.one("clCreateBuffer (100 KiB)")),
        json!(["warning", 100, "buffer#3", null])
    );
    assert_eq!(gist(found.one("clEnqueueFillBuffer")), json!(["warning", 100, "event#1", null]));
    found.one("buffer#2 (1.00 MiB) from clCreateBufferWithProperties");
    found.one("svm#1 (2.00 KiB) from clSVMAlloc");
    assert_eq!(trial("leak").run(&["long_lived"]).one("(80.0 KiB)")["severity"], "note");
}

#[test]
fn a_finding_has_its_source_line_under_stacks() {
    let found = Trial { options: &["--stacks"], ..trial("leak") }.run(&["leaks"]);
    let place = &found.one("(100 KiB)")["first"]["source"];
    let text = std::fs::read_to_string(source("faults.h")).unwrap();
    let line = text.lines().position(|line| line.contains("MAKE(clCreateBuffer")).unwrap() + 1;
    assert_eq!([&place["function"], &place["line"]], [&json!("buffer_of"), &json!(line)]);
}

#[test]
fn uses_after_the_last_release_and_releases_too_many() {
    let found = trial("use-after-release").against_twin("late_use");
    assert_eq!(gist(found.one("was launched with")), json!(["error", 1, "buffer#1", "bump"]));
    found.one("clEnqueueReadBuffer was given buffer#1 after its last release");
    found.one("released program#1 once more");
    trial("use-after-release").run(&["lent"]).assert_none();
}

#[test]
fn races_between_queues_and_within_one() {
    let race = trial("race");
    let found = race.against_twin("race_of_queues");
    let text = "clEnqueueReadBuffer on queue#2 reads buffer#1 and kernel bump on queue#1 writes it";
    assert_eq!(gist(found.one(text)), json!(["error", 1, "buffer#1", "bump"]));
    assert_eq!(race.against_twin("race_out_of_order").one("kernel spin")["severity"], "warning");
}

#[test]
fn races_of_sub_buffers_and_with_a_mapping() {
    let race = trial("race");
    assert_eq!(
        race.against_twin("race_of_parts").one("the overlapping buffer#2")["severity"],
        "error"
    );
    assert_eq!(race.against_twin("race_with_map").one("mapped for writing")["severity"], "error");
}

#[test]
fn shared_reading_and_every_kind_of_order_are_no_race() {
    trial("race").run(&["sharing"]).assert_none();
}

#[test]
fn a_buffer_that_a_kernel_only_read_is_unwritten() {
    let found = trial("uninitialized-read").against_twin("unwritten");
    assert_eq!(gist(found.one("4.00 KiB")), json!(["warning", 1, "buffer#2", null]));
}

#[test]
fn deprecation_goes_by_the_platforms_version() {
    let rule = trial("deprecated-call");
    let found = rule.run(&["deprecated"]);
    assert_eq!(found.one("clEnqueueBarrier is deprecated since OpenCL 1.2")["count"], 2);
    assert!(rule.run(&["deprecated", "fixed"]).saying("clEnqueueBarrier").is_empty());
    rule.disguised().run(&["deprecated"]).assert_none();
}
