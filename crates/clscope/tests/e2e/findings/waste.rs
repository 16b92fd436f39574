//! The rules about what is slow. How well they estimate is for `scripts/savings` to tell.

use super::{Trial, checked};
use crate::support::{Case, Json, program};
use serde_json::Value;

fn trial(rule: &'static str) -> Trial {
    Trial::new("waste", rule)
}

/// The count of a finding that has a saving.
#[track_caller]
fn priced(finding: &Value) -> u64 {
    assert!(finding["saving_ns"].number() > 0, "{finding}");
    finding["count"].number()
}

#[test]
fn an_idle_device_is_put_down_to_the_programs_own_code() {
    let idle = trial("idle-device");
    assert!(idle.run(&["own_code", "fixed"]).saying("own code").is_empty());
    let found = idle.run(&["own_code"]);
    let gaps = found.one("own code");
    assert_eq!(priced(gaps), 19);
    assert!((19 * 19_000_000).max(gaps["saving_ns"].number()) <= gaps["cost_ns"].number());
    assert!(gaps["first"]["end_ns"].number() - gaps["first"]["start_ns"].number() >= 19_000_000);
}

#[test]
fn an_idle_device_is_put_down_to_compiling_a_user_event_or_a_transfer() {
    let found = trial("idle-device").run(&["other_gaps"]);
    assert_eq!(found.one("being compiled")["rule"], "idle-device");
    assert!(found.one("user event")["cost_ns"].number() >= 290_000_000);
    assert_eq!(trial("idle-device").run(&["read_twice"]).one("transferred data")["count"], 7);
}

#[test]
fn an_idle_device_is_put_down_to_a_missing_flush() {
    let case = Case::on(&["/usr/lib/oclgrind/liboclgrind-rt-icd.so"]);
    let lazy = Trial { case, ..trial("idle-device") };
    assert_eq!(priced(lazy.run(&["unflushed"]).one("flush")), 2);
    assert!(lazy.run(&["unflushed", "fixed"]).saying("flush").is_empty());
    assert!(trial("idle-device").run(&["unflushed"]).saying("flush").is_empty());
}

#[test]
fn waits_and_polls_between_launches_are_needless() {
    let sync = trial("needless-sync").paced();
    assert_eq!(priced(sync.against_twin("finishes").one("clFinish")), 499);
    sync.run(&["needed_waits"]).assert_none();
    let polled = Trial { case: sync.case.with("PACED_POLLS", "1"), ..sync };
    assert_eq!(priced(polled.against_twin("polling").one("polling")), 39);
}

#[test]
fn blocking_writes_before_launches() {
    assert_eq!(
        priced(trial("blocking-write").paced().against_twin("blocking_writes").one("buffer#1")),
        200
    );
}

#[test]
fn data_read_twice_or_overwritten_unused() {
    let redundant = trial("redundant-transfer");
    assert_eq!(priced(redundant.against_twin("read_twice").one("8 reads (256 MiB")), 8);
    assert_eq!(priced(redundant.against_twin("overwritten").one("overwritten")), 8);
}

#[test]
fn the_same_bytes_uploaded_again_show_only_with_hashes() {
    trial("redundant-transfer").run(&["uploaded_again"]).assert_none();
    let hashing = Trial { options: &["--hash-transfers"], ..trial("redundant-transfer") };
    assert_eq!(priced(hashing.against_twin("uploaded_again").one("already held")), 6);
    assert_eq!(hashing.against_twin("made_again").one("a released buffer")["count"], 3);
}

#[test]
fn rows_read_one_by_one() {
    let found = trial("small-transfers").against_twin("rows");
    assert_eq!(
        priced(
            found.one(
                "1.00 KiB each, starting with buffer#2) were enqueued back to back in 4 bursts"
            )
        ),
        4096
    );
}

#[test]
fn pageable_and_host_resident_memory_matter_only_on_a_discrete_gpu() {
    trial("slow-transfer").run(&["pageable"]).assert_none();
    let gpu = trial("slow-transfer").under(&["disguise", "paced"]);
    let found = gpu.against_twin("pageable");
    assert!(found.one("8 writes from pageable memory")["saving_ns"].is_null());
    assert_eq!(gpu.against_twin("host_resident").one("kernel spin")["object"], "buffer#2");
}

#[test]
fn kernels_shorter_than_their_launch() {
    // With more threads, waking them may count as the kernel's time.
    let case = Case::on_pocl().with("POCL_MAX_PTHREAD_COUNT", "1");
    let bound = Trial { case, ..trial("launch-bound") };
    bound.run(&["blocking_writes", "fixed"]).assert_none();
    assert!(priced(bound.paced().against_twin("tiny_kernels").one("bump")) >= 10_000);
}

#[test]
fn sizes_that_leave_units_or_lanes_empty() {
    let found = trial("work-group-size").against_twin("one_group");
    assert!(priced(found.one("1 work-group of 1024 on a device with 4 compute units")) >= 4);
    let found = trial("work-group-size").disguised().against_twin("lone_items");
    assert!(priced(found.one("work-groups of 1, and the device runs 32 work-items")) >= 4);
}

#[test]
fn a_program_built_again() {
    assert_eq!(priced(trial("rebuild").against_twin("rebuilds").one("program#1 (kernel bump)")), 6);
}

#[test]
fn a_buffer_made_again() {
    let churn = trial("allocation-churn").paced();
    assert_eq!(priced(churn.against_twin("churn").one("64.0 KiB")), 4999);
}

#[test]
fn the_critical_path_follows_a_chain_across_queues_and_covers_the_run() {
    let case = Case::on_pocl();
    let recorded = case.record(&[], program("waste"), &["chain"]);
    let (check, report) = (checked(&recorded), recorded.report());
    let path = &check["critical_path"];
    let span = |of: &Value| (of["start_ns"].number(), of["end_ns"].number());
    let (start_ns, end_ns) = span(path);
    assert_eq!((start_ns, end_ns), span(&report["processes"][0]));
    let steps = path["steps"].items();
    let reached =
        steps.iter().map(span).try_fold(start_ns, |at, step| (step.0 == at).then_some(step.1));
    assert_eq!(reached, Some(end_ns), "{path:#}");
    let parts = path["parts"].items();
    assert_eq!(parts.iter().map(|part| part["total_ns"].number()).sum::<u64>(), end_ns - start_ns);
    let part = |kind, name| {
        parts.iter().find(|part| part["kind"] == kind && part["name"] == name).unwrap()
    };
    assert_eq!(part("kernel", "spin")["count"], 6);
    assert!(part("host", "")["total_ns"].number() >= 100_000_000);
}
