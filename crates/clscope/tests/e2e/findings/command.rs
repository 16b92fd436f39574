//! The gate, the switches and the text.

use super::{Found, checked};
use crate::support::{Case, Json, Ran, program};
use serde_json::Value;

fn rules(ran: &Ran) -> Vec<String> {
    let check: Value = serde_json::from_str(&ran.assert_status(0).stdout).unwrap();
    let mut rules: Vec<String> = check["findings"]
        .items()
        .iter()
        .map(|found| found["rule"].as_str().unwrap().into())
        .collect();
    rules.dedup();
    rules
}

#[test]
fn the_gate_fails_from_its_severity_up() {
    let case = Case::on_pocl();
    let recorded = case.record(&[], program("mistakes"), &["unwritten"]);
    for (severity, status) in [("error", 0), ("warning", 1), ("Note", 1)] {
        let ran = recorded.read("check", &["--fail-on", severity, "--disable", "idle-device"]);
        ran.assert_status(status)
            .assert_printed("read 4.00 KiB of buffer#2 that nothing had written");
    }
    recorded
        .read("check", &[])
        .assert_status(0)
        .assert_printed("Fix: ")
        .assert_printed("Critical path");
    recorded
        .read("check", &["--fail-on", "warning", "--disable", "uninitialized-read"])
        .assert_status(0);
    recorded
        .read("check", &["--fail-on", "fatal"])
        .assert_status(2)
        .assert_said("error, warning or note");
    case.clscope(&["check", "nowhere"]).assert_status(2).assert_said("nowhere");
}

#[test]
fn rules_are_switched_off_by_flag_and_by_file() {
    let case = Case::on_pocl();
    let recorded = case.record(&[], program("mistakes"), &["race_of_parts"]);
    let check = |args: &[&str]| {
        recorded.read("check", &[&["--json", "--disable", "idle-device"], args].concat())
    };
    assert_eq!(rules(&check(&["--disable", "leak,deprecated-call"])), ["race"]);
    let text = "\u{feff}# known\r\n\r\n  Leak , race # for now\r\n";
    let wide: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for contents in [text.as_bytes(), &wide] {
        let file = case.write("off", contents);
        assert_eq!(rules(&check(&["--disable-from", file.to_str().unwrap()])), ["deprecated-call"]);
    }
    let file = case.write("off", "leak\nraces\n");
    check(&["--disable-from", file.to_str().unwrap()])
        .assert_status(2)
        .assert_said("line 2: `races` is not a rule");
    check(&["--disable", "leaks"]).assert_status(2).assert_said("the rules are failed-call, use-");
    check(&["--disable-from", "absent"]).assert_status(2).assert_said("cannot read absent");
}

#[test]
fn the_top_three_end_the_summary_of_a_run() {
    let case = Case::on_pocl();
    let ran = case.record(&[], program("mistakes"), &["failures"]).ran;
    let (_, last) = ran.stderr.split_once("Findings: 7 errors").expect(&ran.stderr);
    let (last, _) = last.split_once("\n\n").unwrap();
    let heads: Vec<_> = last.lines().skip(1).filter(|line| !line.starts_with("    ")).collect();
    assert!(heads.len() == 3 && heads[0].starts_with("  error failed-call: "), "{last}");
    assert!(last.contains("Set every argument with clSetKernelArg"), "{last}");
    assert!(last.lines().all(|line| line.chars().count() <= 100), "{last}");
}

#[test]
fn the_demo_is_caught_at_each_of_its_faults() {
    let case = Case::on_pocl();
    case.clscope(&["demo", "-o", "demo.trace"]).assert_status(0).assert_said("error failed-call");
    let found = rules(&case.clscope(&["check", "demo.trace", "--json"]));
    assert!(
        ["failed-call", "rebuild", "small-transfers"]
            .iter()
            .all(|rule| found.iter().any(|found| found == rule)),
        "{found:?}"
    );
}

#[test]
fn a_fault_of_several_processes_is_one_finding() {
    let (case, mistakes) = (Case::on_pocl(), program("mistakes"));
    let args = ["-c", "\"$0\" race_of_queues && \"$0\" race_of_queues", mistakes.to_str().unwrap()];
    let found = Found::of(&checked(&case.record(&[], "sh", &args)), "race");
    let race = found.one("kernel bump");
    assert_eq!([&race["count"], &race["processes"]], [2, 2]);
}
