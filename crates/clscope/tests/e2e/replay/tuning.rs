//! The search, its checks, and `run --tuned`.

use super::{json, on};
use crate::support::{Case, Json, Recorded, program};
use serde_json::json;
use std::collections::BTreeSet;

fn planted(case: &Case, kernel: &str) -> Recorded {
    case.record(&["--capture", kernel], program("tunable"), &["run", kernel, "256", "16", "1"])
}

#[test]
fn macros_are_searched_wrong_values_rejected_and_the_winner_applied() {
    let case = Case::on_pocl();
    let recorded = planted(&case, "stir");
    let options = ["--local", "16", "-D", "SKIPS=0", "-D", "STRIDE=1,2,)", "-o", "best.tuned"];
    let tune = json(&case, "tune", &recorded.trace, &options, 0);
    assert_eq!([&tune["improved"], &tune["file"]], [&json!(true), &json!("best.tuned")]);
    assert_eq!(tune["best"]["options"], "-DSTRIDE=1 -DSKIPS=0");
    let fate = |options| &tune["trials"].one("options", options)["fate"];
    assert_eq!(
        [fate("-DSKIPS=0 -DSTRIDE=2"), fate("-DSKIPS=0 -DSTRIDE=)")],
        ["wrong", "not_built"]
    );

    let scene = ["run", "stir", "256", "16", "1"];
    let tuned = case.record(&["--tuned", "best.tuned"], program("tunable"), &scene);
    assert_eq!(tuned.report().kernel("stir")["options"], "-DSTRIDE=1 -DSKIPS=0");
    assert_eq!(tuned.ran.stdout, recorded.ran.stdout);
    let otherwise = ["--tuned", "best.tuned", "--build-options=-DOTHER"];
    case.record(&otherwise, program("tunable"), &scene)
        .ran
        .assert_said("--tuned stir matched nothing");
}

#[test]
fn a_variant_that_hangs_does_not_end_the_search() {
    let case = Case::on_pocl();
    let trace = planted(&case, "stir").trace;
    // PoCL compiles as it first launches, which must not count against the short timeout.
    for stride in ["1", "3"] {
        let options = format!("--build-options=-DSTRIDE={stride}");
        on(&case, "replay", &trace, &[&options, "--runs", "1"]).assert_status(0);
    }
    let options = ["--local", "16", "-D", "STRIDE=0,3", "--timeout", "2s", "--budget", "1h"];
    let tune = json(&case, "tune", &trace, &options, 0);
    let fates: Vec<_> = tune["trials"].items().iter().map(|trial| &trial["fate"]).collect();
    assert_eq!(fates, ["hung", "right"]);
}

#[test]
fn a_kernel_that_needs_its_group_size_keeps_it() {
    let case = Case::on_pocl();
    let trace = planted(&case, "ranked").trace;
    on(&case, "tune", &trace, &["--local", "8,64"])
        .assert_status(0)
        .assert_printed("2 gave a wrong output")
        .assert_printed("Nothing beats the original");
    on(&case, "tune", &trace, &["--local", "8", "--option=-D STRIDE=)"])
        .assert_printed("with work-groups of 16 and -D STRIDE=)");
    let run = case.clscope(&["run", "--tuned", trace.to_str().unwrap(), "true"]);
    run.assert_status(125).assert_said("holds no tuning");

    let hurried = json(&case, "tune", &trace, &["--budget", "1ms"], 0);
    // The nine divisors of 256 and the driver's choice, less the original.
    assert_eq!([hurried["trials"].items().len() as u64, hurried["untried"].number()], [1, 8]);
}

#[test]
fn only_a_build_with_more_local_memory_gets_larger_groups() {
    let case = Case::on_pocl();
    let scene = ["run", "staged", "4", "2", "1"];
    let trace = case.record(&["--capture", "staged"], program("tunable"), &scene).trace;
    let tune = json(&case, "tune", &trace, &["-D", "TILE=4", "--budget", "1h"], 0);
    let tried = tune["trials"].items().iter().map(|trial| {
        (trial["options"].as_str().unwrap().contains("TILE=4"), trial["local"][0].as_u64())
    });
    assert_eq!(
        BTreeSet::from_iter(tried),
        [(false, Some(1)), (true, None), (true, Some(1)), (true, Some(2)), (true, Some(4))].into()
    );
}

#[test]
fn a_search_that_makes_no_sense_is_refused_at_once() {
    let case = Case::on_pocl();
    let trace = planted(&case, "stir").trace;
    let tune = |options: &[&str]| on(&case, "tune", &trace, options);
    tune(&["-D", "UNROLL=1,2"]).assert_status(2).assert_said("does not use UNROLL");
    tune(&["-D", "SKIPS=1,,2"]).assert_status(2).assert_said("such as TILE=8,16,32");
    tune(&["--option=-w"; 13]).assert_status(2).assert_said("over 4096 combinations");
    tune(&["-o", "missing/best.tuned"])
        .assert_status(2)
        .assert_said("cannot write missing/best.tuned");
    case.write("broken.tuned", "{}");
    case.clscope(&["run", "--tuned", "broken.tuned", "true"])
        .assert_status(125)
        .assert_said("not what `clscope tune` writes");
}
