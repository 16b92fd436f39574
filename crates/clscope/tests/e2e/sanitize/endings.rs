//! Hangs and crashes, from a plain recording.

use super::*;
use crate::support::eventually;
use std::process::Stdio;

fn check(recorded: Recorded) -> Verdict {
    let printed = recorded.read("check", &["--json", "--disable", "leak,idle-device,compile-time"]);
    Verdict::new(recorded, &printed)
}

#[track_caller]
fn ended(case: &Case, scene: &str) -> Verdict {
    let twin = case.record(&[], program("bugs"), &[scene, "fixed"]);
    assert!(twin.report()["failures"].items().is_empty());
    check(case.try_record(&["--stacks"], program("bugs"), &[scene]))
}

#[test]
fn the_kernel_that_still_runs_is_named_in_the_summary_and_the_critical_path() {
    let case = Case::on_pocl();
    let verdict = ended(&case, "endless");
    let hang = verdict.only("hang");
    assert_eq!(hang["kernel"], "seek");
    assert_says(hang, "detail", "data = buffer#1");
    let text = verdict.recorded.read("report", &[]).stdout;
    assert!(
        text.find("The program hung").is_some_and(|at| Some(at) < text.find("Host time")),
        "{text}"
    );
    let steps = verdict["critical_path"]["steps"].items();
    assert_eq!(steps.last().unwrap()["name"], "seek");
}

#[test]
fn the_chain_leads_through_a_barrier_and_another_queue_to_a_user_event() {
    let case = Case::on_pocl();
    let verdict = ended(&case, "unset_event");
    let hang = verdict.only("hang");
    assert_eq!((&hang["object"], &hang["kernel"]), (&"event#1".into(), &Value::Null));
    let chain = hang["detail"].as_str().unwrap();
    let places = ["clFinish", "Barrier", "kernel bump", "a user event"].map(|it| chain.find(it));
    assert!(places[0].is_some() && places.is_sorted(), "{chain}");
    crate::page::play_file(&case, &verdict.recorded, "hangComesFirst", &[]);
}

#[test]
fn a_cycle_through_a_callback() {
    assert_says(ended(&Case::on_pocl(), "cycle").only("hang"), "message", "a cycle");
}

#[test]
fn a_loop_that_polls_an_event_hangs_too() {
    assert_eq!(ended(&Case::on_pocl(), "polls").only("hang")["object"], "event#1");
}

#[test]
fn a_forked_child_has_its_parents_objects_and_not_the_drivers_threads() {
    let verdict = ended(&Case::on_pocl(), "forks");
    let hang = verdict.only("hang");
    assert_says(hang, "message", "a driver that was started before a fork");
    assert_says(hang, "detail", "kernel bump");
}

#[test]
fn a_program_that_is_hanging_now() {
    let case = Case::on_pocl();
    let (mut command, trace) = case.recorder(&[], program("bugs"), &["unset_event", "forever"]);
    let mut child = command.stderr(Stdio::null()).spawn().unwrap();
    let text = eventually("the hang is seen", || {
        Some(case.clscope(&["check", trace.to_str().unwrap()]).stdout)
            .filter(|it| it.contains(" hang"))
    });
    case.bare("kill", &[&child.id().to_string()]).assert_status(0);
    child.wait().unwrap();
    assert!(text.contains("program is hanging: clFinish has waited"), "{text}");
}

#[test]
fn a_crash_in_a_kernel_gives_the_launch_and_its_likely_cause() {
    let verdict = ended(&Case::on_pocl(), "null_buffer");
    let crash = verdict.only("crash");
    assert_eq!(crash["kernel"], "bump");
    assert_says(crash, "message", "it uses `data`, which is NULL");
    verdict.recorded.ran.assert_status(139).assert_said("The program died of SIGSEGV while it ran");
}

#[test]
fn the_call_in_flight_is_not_the_programs_own_time() {
    let report = ended(&Case::on_pocl(), "null_buffer").recorded.report();
    let sum = |list: &str, key: &str| -> u64 {
        report[list].items().iter().map(|row| row[key].as_u64().unwrap()).sum()
    };
    let in_calls_ns = sum("calls", "total_ns") + sum("calls_in_flight", "elapsed_ns");
    assert_eq!(
        report["host_time"]["own_code_ns"],
        report["wall_ns"].as_u64().unwrap() - in_calls_ns
    );
}

#[test]
fn a_crash_on_the_host_blames_no_kernel() {
    let verdict = ended(&Case::on_pocl(), "crashes_on_the_host");
    assert_says(verdict.only("crash"), "message", "outside OpenCL, after clFinish");
    assert_eq!(verdict.only("crash")["kernel"], Value::Null);
}
