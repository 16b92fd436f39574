//! Which launches are captured, and what is said of those that are not.

use super::{assert_replays, capture, json, on};
use crate::support::{Case, program, python, source};

#[test]
fn the_chosen_launches_are_captured_with_their_own_arguments() {
    let case = Case::on_pocl();
    let options = ["--capture", "bu*,spin", "--capture-launch", "2-3"];
    let recorded = case.record(&options, program("captured"), &["series"]);
    recorded
        .ran
        .assert_said("captured bump; see")
        .assert_said("launch 2 of spin was not captured: it was launched 1 time");
    case.write("idle.cl", "kernel void bump(global int *data, int by) {}");
    for (launch, sums) in [("2", "data[0] is 1, not 4"), ("3", "data[0] is 4, not 8")] {
        assert_replays(&case, &recorded, &["--launch", launch]);
        let idle = on(
            &case,
            "replay",
            &recorded.trace,
            &["--launch", launch, "--source", "idle.cl", "--runs", "1"],
        );
        idle.assert_status(1).assert_printed(sums);
    }
    let replay = |options: &[&str]| on(&case, "replay", &recorded.trace, options);
    replay(&["--runs", "1"]).assert_status(0).assert_said("bump has 2 captures; this is launch 2");
    replay(&["--launch", "1"]).assert_status(2).assert_said("the trace has launch 2 in process");
    replay(&["--kernel", "spin"])
        .assert_status(2)
        .assert_said("spin was not captured; the trace has bump");
}

#[test]
fn the_host_cannot_overtake_a_capture() {
    let case = Case::on_pocl();
    for how in ["wait", "poll", "callback"] {
        assert_replays(&case, &capture(&case, "bump", &["overtaken", how]), &[]);
    }
}

#[test]
fn allocations_that_were_not_declared_are_followed() {
    let case = Case::on_pocl();
    assert_replays(&case, &capture(&case, "walk", &["shared_list", "undeclared"]), &[]);
}

#[test]
fn what_cannot_be_captured_is_named() {
    let case = Case::on_pocl();
    let cases: [(&[&str], _, _, _); 5] = [
        (&[], "captured", "system_memory", "argument 0 points to system memory"),
        (&[], "captured", "never_released", "it never ran: it was still waiting"),
        (&[], "extensions", "command_buffer", "it is launched from a command buffer"),
        (
            &["--capture-limit", "1KiB"],
            "captured",
            "series",
            "it uses 4096 bytes, and --capture-limit is 1024",
        ),
        (&["--max-size", "1MB"], "captured", "incompressible", "the recording stopped because"),
    ];
    for (options, name, scene, problem) in cases {
        let options = [&["--capture", "bump"], options].concat();
        let recorded = case.record(&options, program(name), &[scene]);
        let sentence = format!("could not be captured: {problem}");
        recorded.ran.assert_said(&sentence);
        on(&case, "replay", &recorded.trace, &[]).assert_status(2).assert_said(&sentence);
    }
    let recorded = capture(&case, "bmup", &["series"]);
    recorded.ran.assert_said("bmup was not captured: it never ran; these did: bump, spin");
    on(&case, "tune", &recorded.trace, &[]).assert_status(2).assert_said("no captured launch");
}

#[test]
fn a_kernel_that_crashes_its_program_is_captured_and_crashes_only_a_child() {
    let case = Case::on_pocl();
    let recorded = case.try_record(&["--capture", "wild"], program("captured"), &["crashing"]);
    recorded.ran.assert_status(139);
    for options in [&[][..], &["--counters"]] {
        let crashed = json(&case, "replay", &recorded.trace, options, 1);
        assert!(crashed["failure"].as_str().unwrap().contains("SIGSEGV"), "{crashed:#}");
        assert!(crashed["matches"] == false && crashed["median_ns"].is_null());
    }
    case.write("mended.cl", "kernel void wild(global int *data, int far) { data[0] = 1; }");
    on(&case, "replay", &recorded.trace, &["--source", "mended.cl", "--runs", "1"])
        .assert_status(0)
        .assert_printed("The original failed: the kernel crashed")
        .assert_printed("no output to compare with");
}

#[test]
fn pyopencls_kernels_replay() {
    let case = Case::on_pocl();
    let script = source("arrays.py");
    let recorded = case.record(&["--capture", "axpb*"], python(), &[script.to_str().unwrap()]);
    assert_replays(&case, &recorded, &[]);
}

#[test]
fn drivers_with_less_replay_too() {
    let rusticl = Case::on(&["libRusticlOpenCL.so.1"]).with("RUSTICL_ENABLE", "llvmpipe");
    let oclgrind = Case::on(&["/usr/lib/oclgrind/liboclgrind-rt-icd.so"]);
    // Neither has shared memory, so a buffer stands in for it.
    let shared = Case::on_pocl();
    let shared = (
        shared.record(&["--capture", "bump"], program("captured"), &["overtaken", "wait"]),
        shared,
    );
    for (case, host_timed) in [(rusticl, true), (oclgrind, false)] {
        let own = case.record(&["--capture", "bump"], program("work"), &["launches", "2"]);
        assert_eq!(assert_replays(&case, &own, &[])["host_timed"], host_timed);
        assert_replays(&case, &shared.0, &[]);
    }
}

/// `.ci/run` picks these by their names.
mod drivers {
    use super::*;

    #[test]
    #[ignore = "needs a TEST_DRIVER with these extensions; .ci/run gives it two"]
    fn current_usm_and_spirv_replay() {
        let case = Case::portable();
        let unified = capture(&case, "walk", &["unified_list"]);
        assert_replays(&case, &unified, &[]);
        let il = capture(&case, "scaled", &["from_il"]);
        assert_eq!(assert_replays(&case, &il, &[])["form"], "il");
        // Debian's PoCL has shared memory in place of unified, and takes no SPIR-V.
        let older = Case::on_pocl();
        assert_replays(&older, &unified, &[]);
        on(&older, "replay", &il.trace, &[]).assert_status(2).assert_said("as SPIR-V");
    }
}
