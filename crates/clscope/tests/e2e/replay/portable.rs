//! What holds on every driver with images, shared memory and true timestamps.

use super::{assert_replays, capture, json, on};
use crate::support::{Case, Json, program, tests_folder};
use serde_json::json;

#[test]
fn overlapping_closed_and_null_buffers_local_memory_and_values_replay() {
    let case = Case::portable();
    let replay = assert_replays(&case, &capture(&case, "mix_all", &["buffers"]), &[]);
    // The two sub-buffers share 3 KiB, and the rest of their buffer is left out.
    assert_eq!(replay["memory_bytes"], 3072 + 256 + 64);
    assert_eq!([&replay["global"], &replay["local"]], [&json!([64]), &json!([16])]);
}

#[test]
fn every_type_of_image_and_a_sampler_replay() {
    let case = Case::portable();
    assert_replays(&case, &capture(&case, "sample", &["images", "without their buffer"]), &[]);
    let recorded = capture(&case, "sample", &["images"]);
    assert_replays(&case, &recorded, &[]);
    let source = on(&case, "replay", &recorded.trace, &["--print-source"]).stdout;
    case.write(
        "edit.cl",
        source.replace(", sum);", ", sum + (uint4)(0, x == 5 && y == 2, 0, 0));"),
    );
    on(&case, "replay", &recorded.trace, &["--source", "edit.cl", "--runs", "1"])
        .assert_status(1)
        .assert_printed("out: 1 of 128 uint values is wrong\n    out(5, 2).s1 is");
}

#[test]
fn pointers_within_shared_memory_are_moved_with_it() {
    let case = Case::portable();
    let replay = assert_replays(&case, &capture(&case, "walk", &["shared_list"]), &[]);
    assert_eq!(replay["memory_bytes"], 3 * 4096);
}

#[test]
fn a_launch_behind_a_user_event_is_captured_before_another_queue_overtakes_it() {
    let case = Case::portable();
    for scene in [&["gated"][..], &["gated", "out of order"]] {
        assert_replays(&case, &capture(&case, "bump", scene), &[]);
    }
}

#[test]
fn headers_that_are_gone_linked_programs_and_binaries_replay() {
    let case = Case::portable();
    for (scene, form) in [("included", "source"), ("linked", "source"), ("from_binary", "binary")] {
        assert_eq!(assert_replays(&case, &capture(&case, "scaled", &[scene]), &[])["form"], form);
    }
}

#[test]
fn capturing_adds_nothing_to_the_trace_or_to_what_the_program_sees() {
    let case = Case::portable();
    let [plain, captured] =
        [&[][..], &["--capture", "*", "--capture-launch", "1-3"]].map(|options| {
            let recorded = case.record(options, program("captured"), &["series"]);
            let calls = recorded.calls(&[]).into_iter().map(|call| {
                let is_timed = call["command"]["end_ns"].is_u64();
                json!([call["name"], call["status"], call["args"]["event_wait_list"], is_timed])
            });
            calls.collect::<Vec<_>>()
        });
    assert_eq!(plain, captured);
}

#[test]
fn valid_and_invalid_calls_give_the_same_results_under_capture() {
    let (case, observer) = (Case::portable(), program("observer"));
    let options = ["--quiet", "--capture", "*", "--capture-launch", "1-20"];
    for scene in [&["wild_pointers"][..], &["random_calls", "2"]] {
        let captured = case.record(&options, &observer, scene);
        assert_eq!(case.bare(&observer, scene).stdout, captured.ran.stdout);
    }
}

/// It was captured on PoCL 3.1, and also pins the format of a capture.
#[test]
fn a_stored_capture_replays_on_any_device() {
    let (case, trace) = (Case::portable(), tests_folder().join("fixtures/capture-1.trace"));
    for kernel in ["mix_all", "sample", "walk", "scaled"] {
        let replay = json(&case, "replay", &trace, &["--kernel", kernel, "--runs", "1"], 0);
        assert_eq!(replay["matches"], true);
    }
}

#[test]
fn tune_repairs_a_planted_group_size_and_run_applies_it() {
    let (case, scene) = (Case::portable(), ["run", "shade", "262144", "1", "3"]);
    let planted = case.record(&["--capture", "shade"], program("tunable"), &scene);
    let tune = json(&case, "tune", &planted.trace, &["--local", "256,3"], 0);
    assert!(tune["improved"] == true && tune["best"]["local"] == json!([256]), "{tune:#}");
    assert_eq!(tune["trials"].one("fate", "refused")["local"], json!([3]));

    let options = ["--tuned", planted.trace.to_str().unwrap()];
    let shapes = |scene: &[&str]| {
        let recorded = case.record(&options, program("tunable"), scene);
        (recorded.report().kernel("shade")["shapes"][0]["local"].clone(), recorded.ran)
    };
    let (local, ran) = shapes(&scene);
    assert_eq!((local, &ran.stdout), (json!([256]), &planted.ran.stdout));
    ran.assert_said("The program ran with --tuned shade");
    // The size holds neither for another original, nor for a range that it does not divide.
    for (items, group) in [("262144", 2), ("1000", 1)] {
        let (local, ran) = shapes(&["run", "shade", items, &group.to_string(), "1"]);
        assert_eq!(local, json!([group]));
        ran.assert_said("--tuned shade matched nothing");
    }
}
