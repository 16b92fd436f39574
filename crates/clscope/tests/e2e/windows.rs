//! `--from`, `--to` and `--range`.

use crate::export::readers::duckdb;
use crate::support::{Case, Json, Recorded, nvtx_headers, program_with};
use clscope_analysis::timeline::{Role, Timeline, temporary_store};
use clscope_model::{Trace, Window};
use serde_json::{Value, json};

/// Each step has 100 launches of `bump`.
pub fn record_phases(case: &Case, steps: u32) -> Recorded {
    let phases = program_with("phases", &["-isystem", &nvtx_headers(), "-lOpenCL"]);
    case.record(&[], phases, &["correct", &steps.to_string()])
}

#[track_caller]
fn json_of(recorded: &Recorded, command: &str, window: &[&str]) -> Value {
    let ran = recorded.read(command, &[&["--json"], window].concat());
    serde_json::from_str(&ran.assert_status(0).stdout).unwrap()
}

#[test]
fn a_range_has_its_own_calls_and_commands_and_keeps_what_was_created_before_it() {
    let case = Case::on_pocl();
    let recorded = record_phases(&case, 5);
    let whole = recorded.report();
    assert!(whole.get("window").is_none());
    for (range, steps) in [("loop", 5), ("odd step", 2), ("even*", 3), ("* step", 5)] {
        let report = json_of(&recorded, "report", &["--range", range]);
        assert_eq!(report["window"]["range"], range);
        assert_eq!(report["kernels"].items().len(), 1);
        assert_eq!(report.kernel("bump")["timed"], steps * 100);
        assert_eq!(
            report.kernel("bump")["resources"][0]["arguments"],
            whole.kernel("bump")["resources"][0]["arguments"]
        );
        assert_eq!((report.count_of("clFinish"), report.count_of("clBuildProgram")), (steps, 0));
        assert_eq!(report["host_time"]["compiling_ns"], 0);
    }
    let report = json_of(&recorded, "report", &["--range", "loop"]);
    assert_eq!(report["wall_ns"], whole["ranges"].one("name", "loop")["host_ns"]);
    assert_eq!(report.kernel("bump")["total_ns"], whole.kernel("bump")["total_ns"]);
}

#[test]
fn the_two_sides_of_any_moment_add_up_to_the_whole_run() {
    let case = Case::on_pocl();
    let recorded = record_phases(&case, 200);
    let whole = recorded.report();
    let sum = |report: &Value, table: &str, key: &str| -> u64 {
        report[table].items().iter().map(|row| row[key].number()).sum()
    };
    for tenths in [1, 5, 8, 9] {
        let moment = format!("{}ns", whole["wall_ns"].number() * tenths / 10);
        let sides = ["--to", "--from"].map(|flag| json_of(&recorded, "report", &[flag, &moment]));
        for (table, key) in [("calls", "count"), ("kernels", "count"), ("kernels", "total_ns")] {
            let parts: u64 = sides.iter().map(|side| sum(side, table, key)).sum();
            assert_eq!(parts, sum(&whole, table, key), "{key} of {table} at {moment}");
        }
    }
}

#[test]
fn no_rule_accuses_a_program_of_what_the_window_hides() {
    let case = Case::on_pocl();
    let recorded = record_phases(&case, 5);
    let rules = |window: &[&str]| -> Vec<Value> {
        let check = json_of(&recorded, "check", window);
        check["findings"].items().iter().map(|finding| finding["rule"].clone()).collect()
    };
    for range in ["start-up", "loop", "odd step"] {
        let found = rules(&["--range", range]);
        for rule in ["leak", "uninitialized-read", "use-after-release", "race"] {
            assert!(!found.contains(&rule.into()), "{rule} in {range}");
        }
    }
}

#[test]
fn a_mistake_is_found_only_in_the_window_that_has_it() {
    let case = Case::on_pocl();
    let recorded = case.record(&[], crate::support::program("page"), &["graph"]);
    let whole = json_of(&recorded, "check", &[]);
    assert!(!whole["findings"].items().is_empty());
    assert_eq!(json_of(&recorded, "check", &["--from", "0s"])["findings"], whole["findings"]);
    assert_eq!(json_of(&recorded, "check", &["--to", "1ns"])["findings"], json!([]));
}

#[test]
fn exports_and_comparisons_keep_to_the_window() {
    let case = Case::on_pocl();
    let (before, after) = (record_phases(&case, 4), record_phases(&case, 6));
    let folder = case.path("tables");
    let options = ["--format", "parquet", "--range", "odd step", "-o", folder.to_str().unwrap()];
    before.read("export", &options).assert_status(0);
    let queries = [
        "select count(*) from 'commands.parquet'",
        "select count(*) from 'calls.parquet' where name = 'clBuildProgram'",
    ];
    assert_eq!(duckdb(&folder, &queries), [json!([[200]]), json!([[0]])]);
    let ran = before.read("diff", &[after.trace.to_str().unwrap(), "--all", "--range", "loop"]);
    assert!(ran.stdout.contains("bump") && !ran.stdout.contains("spin"), "{ran:?}");
}

#[test]
fn the_timeline_of_a_window_has_its_slices_with_arguments_that_were_set_before() {
    let case = Case::on_pocl();
    let recorded = record_phases(&case, 5);
    let mut trace = Trace::open(&recorded.trace).unwrap();
    assert!(trace.restrict(Window { range: Some("odd step".into()), ..Window::default() }).is_ok());
    let (timeline, _) =
        Timeline::with_summary(&trace, temporary_store(), temporary_store()).unwrap();
    let count = |wanted: fn(Role) -> bool| -> u32 {
        timeline.blocks().filter(|block| wanted(block.1)).map(|block| block.2.count).sum()
    };
    assert_eq!(count(|role| matches!(role, Role::Commands { .. })), 200);
    assert_eq!(count(|role| matches!(role, Role::Calls { .. })), 202);
    assert_eq!(count(|role| role == Role::Memory), 1);

    let (blocks, mut calls): (Vec<_>, _) =
        (timeline.blocks().map(|block| block.0).collect(), Vec::new());
    let mut keep = |_, block| {
        calls.extend(block);
        true
    };
    timeline.details(&trace, &blocks, &mut keep).unwrap();
    assert_eq!(calls.len(), 202);
    assert!(format!("{:?}", calls[150].kernel_arguments).contains("77"));
    crate::page::play_file(&case, &recorded, "everyViewOpens", &["--range", "odd step"]);
}

#[test]
fn a_window_that_cannot_be_is_refused_and_an_empty_one_says_so() {
    let case = Case::on_pocl();
    let recorded = record_phases(&case, 1);
    recorded.read("report", &["--range", "lop"]).assert_status(2).assert_said("`loop`");
    recorded
        .read("check", &["--from", "2s", "--to", "1s"])
        .assert_status(2)
        .assert_said("later than");
    assert_eq!(
        json_of(&recorded, "report", &["--from", "9000s"])["empty"]["reason"],
        "outside_window"
    );
}
