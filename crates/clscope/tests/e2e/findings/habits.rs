//! Costly habits of real programs.

use super::{Found, Trial, checked};
use crate::support::{Case, Json, program};
use serde_json::Value;

fn trial(rule: &'static str) -> Trial {
    Trial::new("habits", rule)
}

fn uncached() -> Case {
    Case::on_pocl().with("POCL_KERNEL_CACHE", "0")
}

#[test]
fn a_source_that_is_built_with_other_constants_is_no_needless_wait() {
    let check = checked(&uncached().record(&[], program("habits"), &["respecialised"]));
    let found = Found::of(&check, "compile-time");
    let finding =
        found.one("compiled 9 times with different constants, such as in `#define STEP 100`");
    assert_eq!([&finding["severity"], &finding["kernel"]], ["warning", "add"]);
    assert!(
        Found::of(&check, "needless-sync").0.iter().all(|it| it["severity"] == "note"),
        "{check}"
    );
    assert!(trial("compile-time").run(&["respecialised", "fixed"]).saying("constants").is_empty());
}

#[test]
fn compiling_at_a_launch_is_not_the_kernels_time() {
    let case = uncached();
    let recorded = case.record(&[], program("habits"), &["many_group_sizes"]);
    let (report, check) = (recorded.report(), checked(&recorded));
    let (bump, found) = (report.kernel("bump"), Found::of(&check, "compile-time"));
    assert_eq!(found.one("kernel bump at 9 launches")["cost_ns"], bump["compile_ns"]);
    let built_ns = report["calls"].one("name", "clBuildProgram")["total_ns"].number();
    assert!(
        report["host_time"]["compiling_ns"].number() > built_ns + bump["compile_ns"].number() / 2
    );
    assert_eq!(check["critical_path"]["parts"].one("kind", "compile")["name"], "bump");
    let twin = Trial { case: uncached(), ..trial("compile-time") };
    assert!(twin.run(&["many_group_sizes", "fixed"]).saying("each work-group size").is_empty());
}

#[test]
fn a_kernel_that_was_built_for_debugging() {
    assert_eq!(
        trial("debug-build").against_twin("unoptimised").one("-cl-opt-disable")["kernel"],
        "spin"
    );
}

#[test]
fn advice_on_groups_is_safe_to_follow() {
    let rule = trial("work-group-size");
    rule.against_twin("prime_range").one("65521 and no local size");
    let found = rule.run(&["tied_to_groups"]);
    let (finding, fix) =
        (found.one("1 work-group"), found.one("1 work-group")["fix"].as_str().unwrap());
    assert!(
        finding["severity"] == "note"
            && fix.contains("depends on its work-groups")
            && !fix.contains("NULL"),
        "{finding}"
    );
}

#[test]
fn events_grow_until_the_exit_or_a_kill() {
    assert_eq!(
        trial("leak").against_twin("kept_events").one("grew to 1,500")["severity"],
        "warning"
    );
    let killed = |args: &[&str]| {
        Found::of(&checked(&Case::on_pocl().try_record(&[], program("habits"), args)), "leak")
    };
    killed(&["leak_until_killed", "fixed"]).assert_none();
    assert_eq!(killed(&["leak_until_killed"]).one("still held")["count"], 200);
}

#[test]
fn any_object_may_be_made_for_each_use() {
    let found = trial("allocation-churn").against_twin("made_for_each_use");
    for text in [
        "kernel bump 200 times",
        "the same queue 200 times",
        "198 allocations of up to 128 B by clSVMAlloc",
    ] {
        found.one(text);
    }
}

#[test]
fn a_launch_on_mapped_memory_counts_once() {
    assert_eq!(trial("race").run(&["never_unmapped"]).one("mapped")["count"], 9);
}

#[test]
fn launches_that_move_to_another_kernel_are_no_speed_up() {
    let case = Case::on_pocl();
    let traces = [&["renamed"][..], &["renamed", "fixed"]]
        .map(|args| case.record(&[], program("habits"), args).trace);
    let [old, new] = traces.each_ref().map(|it| it.to_str().unwrap());
    let comparison: Value =
        serde_json::from_str(&case.clscope(&["diff", "--json", old, new]).stdout).unwrap();
    assert_eq!(
        [&comparison.kernel("spin")["verdict"], &comparison.kernel("skin")["verdict"]],
        ["moved", "added"]
    );
    assert!(comparison.kernel("spin")["each"]["percent"].is_f64());
}
