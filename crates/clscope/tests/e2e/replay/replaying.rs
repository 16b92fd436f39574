//! Edits, tolerances, failures and damage.

use super::{assert_replays, capture, json, manifest, on};
use crate::support::{Case, Json, Recorded, binary, program};
use serde_json::{Value, json};
use std::fs;

fn shaded(case: &Case) -> Recorded {
    case.record(&["--capture", "shade"], program("tunable"), &["run", "shade", "1024", "1", "1"])
}

fn shade(case: &Case, body: &str) -> [&'static str; 4] {
    let head = "kernel void shade(global const float *in, global float *out) {\r\n int i = get_global_id(0);";
    case.write("edit.cl", format!("\u{feff}{head}\r\n{body}\r\n}}"));
    ["--source", "edit.cl", "--runs", "8"]
}

#[test]
fn an_edit_is_checked_exactly_or_within_a_tolerance() {
    let case = Case::on_pocl();
    let trace = shaded(&case).trace;
    case.write("half.h", "#define HALF(x) ((x) / 2)");
    let same = json(
        &case,
        "replay",
        &trace,
        &shade(&case, "#include \"half.h\"\nout[i] = 3 + HALF(in[i]);"),
        0,
    );
    assert!(same["matches"] == true && same["speedup"]["low"].is_f64(), "{same:#}");
    assert_eq!([&same["spread"]["runs"], &same["original"]["spread"]["runs"]], [8; 2]);

    let near = shade(&case, "out[i] = in[i] * 0.5f + (i == 10 ? 3.0009765625f : 3);");
    let differing = json(&case, "replay", &trace, &near, 1);
    let difference = differing["differences"].one("name", "out");
    assert_eq!(
        difference["examples"],
        json!([{"place": "out[10]", "captured": "8.0", "found": "8.000977"}])
    );
    assert_eq!([&difference["wrong"], &difference["elements"]], [1, 1024]);
    let within =
        |option, value| on(&case, "replay", &trace, &[&near[..], &[option, value]].concat());
    within("--tolerance", "1e-4").assert_status(1).assert_printed("by more than 1e-4 relative");
    within("--tolerance", "2e-4").assert_status(0).assert_printed("within 2e-4 relative");
    within("--abs-tolerance", "0.002").assert_status(0);

    // A write to an input is wrong too, and is undone before the original runs.
    let stray = shade(&case, "out[i] = in[i] * 0.5f + 3; ((global float *)in)[i] = -1;");
    let stray = json(&case, "replay", &trace, &stray, 1);
    assert_eq!(stray["differences"].one("name", "in")["wrong"], 1024);
    assert_eq!(stray["original"]["matches"], true);
}

#[test]
fn an_edit_from_a_pipe_has_its_counters() {
    let case = Case::on_pocl();
    let trace = shaded(&case).trace;
    shade(&case, "out[i] = in[i] * 0.5f + 3;");
    let script = r#"cat edit.cl | "$0" replay "$1" --source /dev/stdin --runs 1 --json --counters"#;
    let ran = case.bare("sh", &["-c", script, binary().to_str().unwrap(), trace.to_str().unwrap()]);
    let replay: Value = serde_json::from_str(&ran.assert_status(0).stdout).unwrap();
    assert!(replay["counters"].is_object(), "{replay:#}");
}

#[test]
fn a_replay_too_brief_to_count_is_not_told_to_replay() {
    let case = Case::on_pocl();
    let options = ["--runs", "1", "--counters", "--counter-interval", "50ms"];
    on(&case, "replay", &shaded(&case).trace, &options)
        .assert_status(0)
        .assert_printed("less than the sampling interval needs; capture a longer launch");
}

#[test]
fn an_edit_that_hangs_or_does_not_fit_is_explained() {
    let case = Case::on_pocl();
    let trace = shaded(&case).trace;
    let replay = |options: &[&str]| on(&case, "replay", &trace, options);
    let endless = shade(&case, "while (((volatile global const float *)in)[i] >= 0) out[i]++;");
    replay(&[&endless[..], &["--timeout", "1s"]].concat())
        .assert_status(1)
        .assert_printed("had not finished after 1s");
    replay(&shade(&case, "out[i] = missing; // \x1b[2J"))
        .assert_status(2)
        .assert_said("edit.cl:3:")
        .assert_said("missing");
    case.write("other.cl", "kernel void shade(global float *out) {}");
    replay(&["--source", "other.cl"]).assert_status(2).assert_said("the capture has 2");
    replay(&["--source", "none.cl"]).assert_status(2).assert_said("cannot read none.cl");
    replay(&["--local", "8x8"]).assert_status(2).assert_said("as many dimensions");
    replay(&["--local", "1000"]).assert_status(2).assert_said("CL_INVALID_WORK_GROUP_SIZE");
    replay(&["--tolerance", "nan"]).assert_status(2).assert_said("such as 1e-5");
}

#[test]
fn a_launch_that_changes_nothing_is_called_weak_evidence() {
    let case = Case::on_pocl();
    let options = ["--capture", "shade", "--capture-launch", "2"];
    let recorded = case.record(&options, program("tunable"), &["run", "shade", "1024", "1", "2"]);
    on(&case, "replay", &recorded.trace, &["--runs", "1"])
        .assert_status(0)
        .assert_printed("changed no memory");
    let tune = |options: &[&str]| on(&case, "tune", &recorded.trace, options);
    tune(&[]).assert_status(2).assert_said("continue with --unchecked");
    tune(&["--unchecked", "--local", "1"]).assert_status(0).assert_printed("changed no memory");
}

#[test]
fn the_device_is_the_captures_own_unless_another_is_chosen() {
    let two = Case::on_pocl().with("POCL_DEVICES", "basic pthread");
    let options = ["--device", "pthread", "--capture", "scaled"];
    let recorded = two.record(&options, program("captured"), &["from_binary"]);
    let replay = assert_replays(&two, &recorded, &[]);
    assert_eq!(replay["device"], replay["captured_on"]);
    let bumped = capture(&two, "bump", &["series"]);
    let moved = assert_replays(&two, &bumped, &["--device", "pthread"]);
    assert_ne!(moved["device"], moved["captured_on"]);

    let other = Case::on(&["/usr/lib/oclgrind/liboclgrind-rt-icd.so"]);
    on(&other, "replay", &recorded.trace, &[])
        .assert_status(2)
        .assert_said("give its source with --source");
    other.write(
        "scaled.cl",
        "kernel void scaled(global int *data, int by) { data[get_global_id(0)] = 6; }",
    );
    assert_replays(&other, &recorded, &["--source", "scaled.cl"]);
}

#[test]
fn a_damaged_capture_is_an_error() {
    let case = Case::on_pocl();
    let trace = capture(&case, "bump", &["series"]).trace;
    let (file, replay) = (manifest(&trace), || on(&case, "replay", &trace, &["--runs", "1"]));
    let whole: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    let edits = [
        ("/launch/global", json!([]), "dimensions"),
        ("/launch/local", json!([1, 1]), "differ in length"),
        ("/launch/arguments/0/region", json!(7), "outside its memory"),
        ("/launch/arguments/0/offset", json!(u64::MAX), "outside its memory"),
        ("/launch/regions/0/size", json!(u64::MAX), "cannot hold"),
        ("/launch/regions/0/size", json!(8192), "cannot be unpacked"),
        ("/launch/regions/0/after", json!("0:99999999999999"), "missing or altered"),
        ("/launch/program/units", json!([]), "program is missing"),
        ("/launch/program/units/0/includes", json!({"x": 3}), "program is missing"),
        ("/launch", json!(3), "damaged"),
    ];
    for (place, value, said) in edits {
        let mut damaged = whole.clone();
        *damaged.pointer_mut(place).unwrap() = value;
        fs::write(&file, damaged.to_string()).unwrap();
        replay().assert_status(2).assert_said(said);
    }
}
