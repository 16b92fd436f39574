//! `explain`, and what `replay`, `tune` and `check` say from its results.

mod nvidia;
mod portable;
mod recording;
mod stored;

use crate::support::{Case, Json, Ran, Recorded, program, source};
use serde_json::Value;
use std::collections::BTreeSet;
use std::fs;

/// Each kernel of `line_problems.cl`, and the problem that it was given. `crowded` comes last.
const PLANTED: [(&str, &str); 8] = [
    ("gather", "uncoalesced"),
    ("columns", "bank-conflict"),
    ("few_lanes", "divergence"),
    ("literals", "double-precision"),
    ("table", "private-array"),
    ("total", "contended-atomic"),
    ("uneven", "barrier-wait"),
    ("crowded", "spill"),
];

fn kernels_path() -> String {
    source("line_problems.cl").to_str().unwrap().into()
}

/// The line of `text` that has `marker` as a comment.
fn line_in(text: &str, marker: &str) -> u64 {
    text.lines().position(|line| line.ends_with(&format!("/* {marker} */"))).unwrap() as u64 + 1
}

fn line_of(problem: &str) -> u64 {
    line_in(&fs::read_to_string(kernels_path()).unwrap(), problem)
}

/// Runs a scene of `explained.c` under `explain`, into the trace `name`.
#[track_caller]
fn explain(case: &Case, name: &str, options: &[&str], scene: &[&str]) -> Recorded {
    let program = program("explained");
    let start = [&["explain", "-o", name], options, &["--", program.to_str().unwrap()]];
    let ran = case.clscope(&[&start.concat(), scene].concat());
    ran.assert_status(0);
    Recorded { ran, trace: case.path(name) }
}

#[track_caller]
fn json(ran: Ran) -> Value {
    serde_json::from_str(&ran.assert_status(0).stdout).unwrap()
}

/// `explain TRACE --json`.
#[track_caller]
fn results(case: &Case, recorded: &Recorded) -> Value {
    json(case.clscope(&["explain", recorded.trace.to_str().unwrap(), "--json"]))
}

fn share(line: &Value) -> f64 {
    line["share"].as_f64().unwrap()
}

#[track_caller]
fn hottest(kernel: &Value) -> &Value {
    let lines = kernel["lines"].items().iter();
    lines.max_by(|a, b| share(a).total_cmp(&share(b))).unwrap_or_else(|| panic!("{kernel:#}"))
}

/// Each with its line.
fn problems(kernel: &Value) -> BTreeSet<(u64, &str)> {
    let all = kernel["lines"].items().iter().flat_map(|line| {
        line["problems"]
            .items()
            .iter()
            .map(|it| (line["line"].number(), it["kind"].as_str().unwrap()))
    });
    all.collect()
}

#[track_caller]
fn assert_shares_add_up(kernel: &Value) {
    let all = kernel["lines"].items().iter().chain(kernel["unattributed"].items());
    assert!((all.map(share).sum::<f64>() - 1.0).abs() < 1e-6, "{kernel:#}");
}

/// What holds on NVIDIA's GPUs for the kernels of `line_problems.cl` that were measured.
#[track_caller]
fn assert_finds_what_was_planted(results: &Value) {
    for kernel in results["kernels"].items() {
        let (name, kind) = PLANTED.into_iter().find(|it| kernel["name"] == it.0).unwrap();
        let found = problems(kernel);
        assert!(found.contains(&(line_of(kind), kind)), "{name}: {found:?}");
        assert!(found.iter().all(|it| it.1 == kind), "{name}: {found:?}");
        assert_eq!(kernel["method"], "cuda");
        assert_eq!(kernel["verified"], true, "{name}");
        assert_shares_add_up(kernel);
    }
}
