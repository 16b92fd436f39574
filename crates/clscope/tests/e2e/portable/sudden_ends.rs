//! However a program ends, its finished calls and its commands' times are in the trace.

use crate::support::{Case, Json, Ran, Recorded, eventually, program};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::os::unix::process::CommandExt;
use std::process::Stdio;

#[track_caller]
fn assert_nothing_is_lost(how: &str, status: i32, complete: bool) -> Value {
    let case = Case::portable();
    let (mut command, trace) = case.recorder(&[], program("hardship"), &["die", how]);
    let recorded = Recorded { ran: Ran::of(command.process_group(0)), trace };
    recorded.ran.assert_status(status);
    let report = recorded.report();
    let after_exec = u64::from(how == "exec");
    assert_eq!(report.count_of("clSetKernelArg"), 50_004 + 4 * after_exec);
    assert_eq!(
        [&report.kernel("bump")["count"], &report.kernel("bump")["timed"]],
        [1001 + 7 * after_exec; 2]
    );
    let trace = clscope_model::Trace::open(&recorded.trace).unwrap();
    let started = trace.logs().iter().map(|log| trace.process(log).unwrap().info.started_ns);
    assert_eq!(started.collect::<BTreeSet<_>>().len(), 1, "a process's images are ordered by this");
    assert_eq!(report["complete"], complete, "{}", report["problems"]);
    report
}

#[test]
fn sigkill_of_the_program() {
    assert_eq!(
        assert_nothing_is_lost("kill", 137, false)["processes"][0]["ending"],
        json!({"kind": "killed", "signal": 9})
    );
}

#[test]
fn sigkill_of_the_whole_job() {
    assert_nothing_is_lost("kill_job", 137, false);
}

#[test]
fn ctrl_c() {
    assert_nothing_is_lost("interrupt", 130, false);
}

#[test]
fn a_fault_or_an_abort() {
    assert_nothing_is_lost("fault", 139, false);
    assert_nothing_is_lost("abort", 134, false);
}

#[test]
fn exit_with_or_without_handlers() {
    assert_nothing_is_lost("exit", 0, true);
    assert_nothing_is_lost("_exit", 3, true);
}

#[test]
fn exec() {
    assert_eq!(
        assert_nothing_is_lost("exec", 0, true)["processes"][0]["ending"]["kind"],
        "replaced"
    );
}

#[test]
fn a_hang_can_be_read_while_it_lasts_and_afterwards() {
    let case = Case::portable();
    let (mut command, trace) = case.recorder(&[], program("hardship"), &["hang"]);
    let launcher = command.stderr(Stdio::piped()).spawn().unwrap();
    let hanging = eventually("the hang shows", || {
        let report: Value =
            serde_json::from_str(&case.clscope(&["report", "--json", trace.to_str()?]).stdout)
                .ok()?;
        (report["unfinished_commands"][0]["kernel"] == "spin"
            && report["calls_in_flight"][0]["name"] == "clFinish")
            .then_some(report)
    });
    assert_eq!(
        [&hanging["complete"], &hanging["problems"][0]["kind"]],
        [&json!(false), &json!("running")]
    );
    assert_eq!(hanging["calls_in_flight"][0]["objects"], json!(["queue#1"]));
    case.bare("sh", &["-c", &format!("kill -KILL {}", hanging["processes"][0]["pid"])])
        .assert_status(0);
    let recorded = Recorded { ran: launcher.wait_with_output().unwrap().into(), trace };
    recorded
        .ran
        .assert_status(137)
        .assert_said("In flight: clFinish(queue#1)")
        .assert_said("1 × kernel spin");
    assert_eq!(recorded.calls(&["-f", "clFinish"])[1]["end_ns"], Value::Null);
}
