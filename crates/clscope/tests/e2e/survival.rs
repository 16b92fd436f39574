//! Processes, threads and systems that make recording hard.

use crate::support::{Case, Json, Recorded, eventually, fake_drivers, library, program};
use serde_json::json;
use std::fs;
use std::os::unix::fs::PermissionsExt;

fn hardship(case: &Case, scene: &str) -> Recorded {
    case.record(&[], program("hardship"), &[scene])
}

fn on_a_system_without(what: &str) -> Case {
    Case::on_pocl().with("LD_PRELOAD", library("old_system", &[])).with("OLD_SYSTEM", what)
}

#[test]
fn exit_does_not_wait_for_a_command_that_cannot_finish() {
    let case = Case::on_pocl();
    let report = hardship(&case, "exit_blocked").report();
    assert_eq!(
        report["unfinished_commands"],
        json!([{"name": "clEnqueueNDRangeKernel", "kernel": "spin", "count": 1}])
    );
    assert_eq!([&report.kernel("spin")["count"], &report.kernel("spin")["timed"]], [1, 0]);
}

#[test]
fn a_crash_in_the_driver_is_named() {
    let case = Case::on_pocl();
    let recorded = case.try_record(&[], program("hardship"), &["crash_in_driver"]);
    recorded
        .ran
        .assert_status(139)
        .assert_said("SIGSEGV")
        .assert_said("In flight: clSetKernelArg(bump)");
}

#[test]
fn a_command_whose_dependency_failed_is_said_to_have_failed() {
    let case = Case::on_pocl();
    let recorded = hardship(&case, "failed_dependency");
    assert_eq!(recorded.report()["commands"]["failed"], 1);
    assert_eq!(recorded.calls(&["--failed"])[0]["command"]["state"], "failed");
    recorded.ran.assert_said("was enqueued, and then failed");
}

#[test]
fn children_and_forks_have_logs_of_their_own() {
    let case = Case::on_pocl();
    let report = hardship(&case, "children").report();
    assert_eq!(report["processes"].items().len(), 4);
    assert_eq!(report.kernel("bump")["timed"], 2 + 7);
    assert_eq!(report.count_of("clSetKernelArg"), 2 * 4 + 2 * 20_000);
}

#[test]
fn a_daemon_is_recorded_after_the_launcher_has_gone() {
    let case = Case::on_pocl();
    let recorded = hardship(&case, "daemonise");
    case.write("go", "");
    let report = eventually("the daemon has ended", || {
        Some(recorded.report())
            .filter(|report| case.path("done").exists() && report["complete"] == true)
    });
    assert_eq!(report.kernel("bump")["timed"], 11);
}

#[test]
fn thousands_of_threads_lose_no_call() {
    let case = Case::on_pocl();
    let recorded = hardship(&case, "threads");
    let report = recorded.report();
    assert_eq!(
        [report.count_of("clSetKernelArg"), report.count_of("clGetPlatformIDs")],
        [4 + 3000, 1 + 400 * 101]
    );
    let calls = recorded.calls(&["-f", "clSetKernelArg"]);
    assert_eq!(calls.chunk_by(|a, b| a["tid"] == b["tid"]).count(), 3001);
    assert!(report["overhead"]["trace_bytes"].number() < 1 << 20);
}

#[test]
fn calls_from_callbacks_and_exit_handlers_are_recorded() {
    let case = Case::on_pocl();
    let report = hardship(&case, "callbacks").report();
    assert_eq!([report.count_of("clRetainContext"), report.count_of("clReleaseKernel")], [2, 1]);
    assert_eq!(report["transfers"].one("direction", "host_to_device")["timed"], 1);
    assert_eq!(report["complete"], true);
}

#[test]
fn a_thread_can_be_cancelled_inside_a_call() {
    let case = Case::on_pocl();
    let recorded = hardship(&case, "cancelled");
    assert!(recorded.report()["calls_in_flight"].items().is_empty());
    assert!(recorded.calls(&["-f", "clFinish"])[1]["end_ns"].is_null());
}

#[test]
fn our_threads_do_not_keep_a_process_alive() {
    let case = Case::on(&fake_drivers());
    assert_eq!(hardship(&case, "last_thread_leaves").report().count_of("clGetPlatformIDs"), 1);
}

#[test]
fn closing_every_descriptor_and_changing_folder_loses_nothing() {
    for case in [Case::on_pocl(), on_a_system_without("close_range")] {
        let report = hardship(&case, "lose_everything").report();
        assert_eq!(report.count_of("clSetKernelArg"), 1_000_004);
        assert_eq!(
            [&report["complete"], &report.kernel("bump")["timed"]],
            [&json!(true), &json!(2)]
        );
    }
}

#[test]
fn a_file_system_without_shared_mappings_and_a_strict_sandbox_serve() {
    let case = on_a_system_without("shared_mappings process_vm_readv");
    let report = case.record(&[], program("work"), &["set_arguments", "200000"]).report();
    assert_eq!(report.count_of("clSetKernelArg"), 200_004);
    assert_eq!([&report["complete"], &report.kernel("bump")["timed"]], [&json!(true), &json!(1)]);
    case.record(&[], program("observer"), &["wild_pointers"]);
}

#[track_caller]
fn assert_stopped_once(recorded: &Recorded, cause: &str) -> u64 {
    assert!(recorded.ran.stdout.ends_with("done\n"));
    assert_eq!(
        recorded.ran.assert_said(cause).stderr.lines().count(),
        1,
        "{}",
        recorded.ran.stderr
    );
    let report = recorded.report();
    assert_eq!(
        [&report["complete"], &report["problems"][0]["kind"]],
        [&json!(false), &json!("stopped")]
    );
    assert!(report["calls_in_flight"].items().is_empty());
    assert!((10_000..6_000_000).contains(&report.count_of("clSetKernelArg")));
    report["overhead"]["trace_bytes"].number()
}

#[test]
fn a_size_limit_holds_for_all_processes_together() {
    let case = Case::on_pocl();
    let script = "$0 set_arguments 3000000 & $0 set_arguments 3000000; wait";
    let recorded = case.record(
        &["-q", "--max-size", "2MB"],
        "sh",
        &["-c", script, program("work").to_str().unwrap()],
    );
    assert!(assert_stopped_once(&recorded, "size limit") <= 2_000_000);
}

#[test]
fn a_full_disk_stops_the_recording_and_not_the_program() {
    let case = on_a_system_without("disk_space");
    let recorded = case.record(&["-q"], program("work"), &["set_arguments", "6000000"]);
    assert_stopped_once(&recorded, "No space left on device");
    let values: Vec<_> = recorded
        .calls(&["-f", "clSetKernelArg"])
        .iter()
        .skip(4)
        .filter_map(|call| call["args"]["arg_value"].as_u64())
        .collect();
    assert!(values.iter().copied().eq(0..values.len() as u64));
}

#[test]
fn a_limit_on_file_sizes_raises_no_signal() {
    let case = Case::on(&fake_drivers());
    let script = "ulimit -f 2000; exec $0 set_arguments 6000000";
    let recorded = case.record(&["-q"], "sh", &["-c", script, program("work").to_str().unwrap()]);
    assert_stopped_once(&recorded, "File too large");
}

#[test]
fn a_trace_is_private_and_holds_no_environment() {
    let case = Case::on_pocl().with("SECRET_TOKEN", "hunter2-hunter2");
    let recorded = case.record(&[], program("work"), &["transfers"]);
    let mut paths = vec![recorded.trace.clone()];
    while let Some(path) = paths.pop() {
        assert_eq!(
            fs::metadata(&path).unwrap().permissions().mode() & 0o077,
            0,
            "{}",
            path.display()
        );
        paths.extend(fs::read_dir(&path).into_iter().flatten().map(|entry| entry.unwrap().path()));
    }
    let trace = clscope_trace::read::Trace::open(&recorded.trace).unwrap();
    let stored = format!("{:?} {:?}", trace.runs, trace.process(&trace.logs()[0]).unwrap().info);
    assert!(
        !stored.contains("hunter2")
            && !recorded.read("calls", &["--json"]).stdout.contains("hunter2")
    );
    let write = &recorded.calls(&["-f", "clEnqueueWriteBuffer"])[0]["args"]["ptr"];
    assert!(write.as_str().unwrap().starts_with("0x"));
}
