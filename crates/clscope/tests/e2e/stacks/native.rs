//! Stacks of C, C++ and Rust.

use super::{assert_at, functions, launches, line_of, site};
use crate::support::{Case, Json, Recorded, eventually, library, program, program_with, source};
use serde_json::Value;
use std::process::Stdio;

const C: &str = "stacks.c";

fn record(args: &[&str]) -> (Case, Recorded) {
    let case = Case::on_pocl();
    let recorded = case.record(&["--stacks"], program("stacks"), args);
    (case, recorded)
}

#[test]
fn commands_allocations_builds_waits_and_errors_have_their_line() {
    let (_case, recorded) = record(&["kinds"]);
    let calls = recorded.calls(&[]);
    let last = |name: &str| calls.iter().rfind(|call| call["name"] == name).unwrap();
    for (name, word) in
        [("clBuildProgram", "build"), ("clCreateBuffer", "allocate"), ("clFinish", "wait")]
    {
        assert_at(site(last(name)), "kinds", C, word);
    }
    assert_at(site(last("clEnqueueNDRangeKernel")), "light", C, "light");
    assert_at(site(&recorded.calls(&["--failed"])[0]), "kinds", C, "error");
    assert!(last("clSetKernelArg").get("stack").is_none());

    let place = |word| format!("{C}:{}", line_of(C, word));
    let all = recorded.read("report", &["--all"]);
    all.assert_printed(&format!("{} in inlined", place("inlined")));
    all.assert_printed(&format!("CL_INVALID_ARG_INDEX at {}", place("error")));
    let listed = recorded.read("calls", &["--stacks", "-f", "clFinish"]);
    listed.assert_printed(&format!("> at {}\n", place("wait"))).assert_printed(" main (/");
}

#[test]
fn stacks_need_no_frame_pointers_and_show_inlined_calls() {
    let case = Case::on_pocl();
    for flags in [&["-O0"][..], &["-O2", "-fomit-frame-pointer"], &["-no-pie", "-gdwarf-4", "-gz"]]
    {
        let program = program_with("stacks", &[flags, &["-lOpenCL"]].concat());
        let launch = &launches(&case.record(&["--stacks"], program, &["kinds"]))[0];
        assert_eq!(functions(launch), ["inlined", "heavy", "kinds", "main"], "{flags:?}");
        assert_at(&launch["stack"][0], "inlined", C, "inlined");
        assert_at(&launch["stack"][1], "heavy", C, "heavy");
        assert_at(&launch["stack"][2], "kinds", C, "first");
    }
}

#[test]
fn device_time_adds_up_by_site_and_by_stack() {
    let (_case, recorded) = record(&["kinds"]);
    let report = recorded.report();
    let (sites, total) = (&report["call_sites"], report.kernel("spin")["total_ns"].number());
    let spin = sites.one("name", "spin");
    assert_at(&spin["site"], "inlined", C, "inlined");
    assert_eq!([&spin["count"], &spin["timed"], &spin["total_ns"]], [4, 4, total]);
    assert!(sites.items().iter().any(|site| site["allocated_bytes"] == 12345));
    assert_eq!(sites.one("name", "clSetKernelArg")["errors"], 1);
    assert_eq!(sites.one("name", "clFinish")["total_ns"], Value::Null);

    let stacks: Vec<_> =
        report["device_stacks"].items().iter().filter(|row| row["name"] == "spin").collect();
    assert_eq!(stacks.iter().map(|row| row["total_ns"].number()).sum::<u64>(), total);
    let mut counts: Vec<_> = stacks
        .iter()
        .map(|row| (row["stack"][2]["line"].number(), row["count"].number()))
        .collect();
    counts.sort();
    assert_eq!(counts, [(line_of(C, "first"), 3), (line_of(C, "second"), 1)]);
}

#[test]
fn a_sample_gives_a_site_the_kernels_estimate() {
    let case = Case::on_pocl();
    let recorded =
        case.record(&["--stacks", "--sample", "10"], program("stacks"), &["deep", "0", "2000"]);
    let report = recorded.report();
    let site = report["call_sites"].one("name", "bump");
    assert_eq!((&site["count"], &site["estimated"]), (&2000.into(), &true.into()));
    assert!(site["total_ns"].number().abs_diff(report.kernel("bump")["total_ns"].number()) <= 1);
}

#[test]
fn without_the_option_there_are_no_stacks() {
    let case = Case::on_pocl();
    let recorded = case.record(&[], program("stacks"), &["kinds"]);
    assert!(recorded.calls(&[]).iter().all(|call| call.get("stack").is_none()));
    assert!(recorded.report()["call_sites"].items().is_empty());
    assert!(!recorded.ran.stderr.contains("Call sites"));
}

#[test]
fn realigned_stacks_signals_coroutines_and_threads_unwind() {
    let (_case, recorded) = record(&["unusual"]);
    let launches = launches(&recorded);
    let stacks: Vec<_> = launches.iter().map(functions).collect();
    assert_eq!(stacks[0], ["light", "realigned", "unusual", "main"]);
    assert!(
        stacks[1].starts_with(&["light", "on_signal"]) && stacks[1].ends_with(&["unusual", "main"]),
        "{stacks:?}"
    );
    assert_eq!(stacks[2], ["light", "in_coroutine"]);
    assert_eq!(stacks[3..], [["light", "in_thread"]; 2]);
}

#[test]
fn a_deep_stack_keeps_its_innermost_frames() {
    let (_case, recorded) = record(&["deep", "5000", "1"]);
    let launch = &launches(&recorded)[0];
    assert_at(site(launch), "light", C, "light");
    assert!((250..270).contains(&functions(launch).len()));
}

#[test]
fn a_library_loaded_in_anothers_place_has_its_own_lines() {
    let case = Case::on_pocl();
    let [first, second] =
        ["-DLINE=100", "-DLINE=200"].map(|line| library("stacks_plugin", &[line, "-lOpenCL"]));
    std::fs::copy(&first, case.path("relative.so")).unwrap();
    let args = ["plugins", "./relative.so", second.to_str().unwrap(), first.to_str().unwrap()];
    let recorded = case.record(&["--stacks"], program("stacks"), &args);
    let waits = recorded.calls(&["-f", "clFinish"]);
    assert_eq!(waits.iter().map(|call| &site(call)["line"]).collect::<Vec<_>>(), [100, 200, 100]);
}

#[test]
fn a_forked_child_defines_its_stacks_anew() {
    let (_case, recorded) = record(&["forked"]);
    let calls = recorded.calls(&["-f", "clCreateUserEvent"]);
    assert_ne!(calls[0]["pid"], calls[1]["pid"]);
    calls.iter().for_each(|call| assert_at(site(call), "forked", C, "forked"));
}

#[test]
fn a_child_does_not_inherit_a_lock_that_was_taken_for_a_stack() {
    Case::on_pocl().record(&["--stacks", "--quiet"], program("stacks"), &["forks_while_busy"]);
}

#[test]
fn a_hang_is_named_by_its_line_while_it_lasts() {
    let case = Case::on_pocl();
    let (mut command, trace) = case.recorder(&["--stacks"], program("stacks"), &["hang"]);
    let mut launcher = command.stderr(Stdio::null()).spawn().unwrap();
    let call = eventually("the wait is in flight", || {
        let ran = case.clscope(&["report", "--json", trace.to_str().unwrap()]);
        let call = serde_json::from_str::<Value>(&ran.stdout).ok()?["calls_in_flight"][0].clone();
        (call["name"] == "clWaitForEvents" && !call["site"].is_null()).then_some(call)
    });
    case.bare("sh", &["-c", &format!("kill -9 {}", call["pid"])]).assert_status(0);
    launcher.wait().unwrap();
    assert_at(&call["site"], "hang", C, "hang");
}

#[test]
fn the_site_of_a_cpp_program_is_not_in_the_binding() {
    const FILE: &str = "stacks.cpp";
    let case = Case::on_pocl();
    case.bare("c++", &["-g", "-O1", source(FILE).to_str().unwrap(), "-lOpenCL", "-o", "app"])
        .assert_status(0);
    let fill = &case.record(&["--stacks"], "./app", &[]).calls(&["-f", "clEnqueueFillBuffer"])[0];
    assert_eq!(functions(fill)[0], "cl::CommandQueue::enqueueFillBuffer<float>");
    assert_at(site(fill), "physics::Solver<float>::step", FILE, "step");
    assert_at(&fill["stack"][2], "main", FILE, "main");
}

#[test]
fn rust_has_its_paths_and_lines() {
    const FILE: &str = "stacks.rs";
    let case = Case::on_pocl();
    case.bare(
        "rustc",
        &["--edition=2024", "-g", "-O", source(FILE).to_str().unwrap(), "-o", "app"],
    )
    .assert_status(0);
    let call = &case.record(&["--stacks"], "./app", &[]).calls(&["--failed"])[0];
    assert_at(site(call), "stacks::solver::refused", FILE, "refused");
    assert_at(&call["stack"][1], "stacks::main", FILE, "main");
}
