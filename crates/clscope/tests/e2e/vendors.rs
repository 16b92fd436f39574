//! What AMD's, Intel's, Arm's and Qualcomm's drivers and clvk do, as the scripted driver imitates it.

use crate::resources::posing_as;
use crate::support::{Case, Json, Recorded, library, program, program_with};
use serde_json::{Value, json};
use std::path::PathBuf;

const AMD: &str = "AMD Accelerated Parallel Processing";
const INTEL: &str = "Intel(R) OpenCL Graphics";

fn platform(name: &str) -> Case {
    posing_as(name, "Fake", "/dev/null".as_ref())
}

#[track_caller]
fn play(case: &Case, scene: &[&str]) -> Recorded {
    case.record(&[], program("vendors"), scene)
}

fn findings(recorded: &Recorded, rule: &str) -> Vec<Value> {
    let check: Value = serde_json::from_str(&recorded.read("check", &["--json"]).stdout).unwrap();
    check["findings"].items().iter().filter(|it| it["rule"] == rule).cloned().collect()
}

fn driver_with_api() -> PathBuf {
    library(
        "fake_driver",
        &["-DNAME=\"Fake Mali\"", "-DRETAINS=succeed", "-DEXPORTS_API", "-Wl,-z,lazy"],
    )
}

#[track_caller]
fn assert_each_task_counts_once(recorded: Recorded) {
    let report = recorded.report();
    assert_eq!([&report.kernel("bump")["count"], &report.kernel("bump")["timed"]], [10, 10]);
    let unasked = ["clEnqueueNDRangeKernel", "clGetExtensionFunctionAddress", "clGetPlatformInfo"];
    assert_eq!(
        (unasked.map(|it| report.count_of(it)), &report["complete"]),
        ([0; 3], &true.into())
    );
}

#[test]
fn a_driver_that_exports_the_api_is_recorded_once_with_or_without_a_loader() {
    let driver = driver_with_api();
    let linked = program_with("vendors", &[driver.to_str().unwrap()]);
    assert_each_task_counts_once(Case::on(&[""; 0]).record(&[], linked, &["tasks"]));
    let case = Case::on(&[""; 0]);
    let named = case.write("libOpenCL_adreno.so.1", std::fs::read(&driver).unwrap());
    assert_each_task_counts_once(play(&Case::on(&[&named]), &["tasks"]));
    // A program may link the driver for its graphics, and reach OpenCL through the loader.
    let both =
        program_with("vendors", &["-Wl,--no-as-needed", "-lOpenCL", driver.to_str().unwrap()]);
    assert_each_task_counts_once(Case::on(&[&driver]).record(&[], both, &["tasks"]));
}

#[test]
fn a_loaders_own_extension_function_is_recorded_once() {
    let report = play(&platform("Fake"), &["by_name"]).report();
    assert_eq!(report.count_of("clEnqueueAcquireEGLObjectsKHR"), 3);
}

#[test]
fn collecting_does_not_flush_a_queue_on_amd_or_intel() {
    for name in [AMD, INTEL] {
        let case = platform(name).with("FAKE_LAZY", "1");
        let recorded = play(&case, &["unflushed"]);
        assert_eq!(
            (&*recorded.ran.stdout, recorded.report().kernel("bump")["timed"].number()),
            ("", 5)
        );
    }
    play(&platform("Fake").with("FAKE_LAZY", "1"), &["unflushed"])
        .ran
        .assert_printed("flushed by a query");
}

#[test]
fn a_queue_works_whichever_way_its_driver_refuses_profiling() {
    let report = play(&platform("QUALCOMM"), &["recordable"]).report();
    assert_eq!((report.count_of("clNewRecordingQCOM"), &report["complete"]), (1, &true.into()));
    for error in ["-30", "-35"] {
        let report = play(&platform("QUALCOMM").with("FAKE_REFUSAL", error), &["tasks"]).report();
        assert_eq!(report["commands"]["not_timeable"], 10);
    }
}

#[test]
fn the_times_of_a_whole_batch_are_not_taken_for_those_of_its_commands() {
    for (name, length, timed) in [("Fake", "5", 0), ("clvk", "2", 0), ("Fake", "2", 6)] {
        let case = platform(name).with("FAKE_BATCHES", "1");
        let recorded = play(&case, &["batches", length]);
        let report = recorded.report();
        assert_eq!([&report.kernel("bump")["timed"], &report.kernel("spin")["timed"]], [timed, 1]);
        assert_eq!(recorded.ran.stderr.contains("CLVK_QUEUE_PROFILING"), timed == 0);
    }
}

#[test]
fn on_intel_a_work_group_fills_a_subslice_and_not_an_execution_unit() {
    let arc = |extensions| {
        platform(INTEL).with("FAKE_EXTENSIONS", extensions).with("FAKE_NUMBERS", "1002=512 4254=16")
    };
    let about_sizes = |case, sizes: [&str; 2]| {
        findings(&play(case, &["groups", sizes[0], sizes[1]]), "work-group-size")
    };
    let (told, untold) = (arc("cl_intel_device_attribute_query"), arc(""));
    assert_eq!(about_sizes(&told, ["256", "256"]), [Value::Null; 0]);
    assert_eq!(about_sizes(&untold, ["256", "256"]), [Value::Null; 0]);
    let few = about_sizes(&told, ["1", "256"]);
    assert!(few[0]["message"].as_str().unwrap().contains("32 compute units"), "{few:#?}");
}

#[test]
fn intels_sizes_for_a_thread_and_made_up_names_are_not_shown_as_the_kernels() {
    let case = platform(INTEL)
        .with("FAKE_EXTENSIONS", "cl_intel_required_subgroup_size")
        .with("FAKE_NUMBERS", "4109=32768 11b4=32768");
    let recorded = play(&case, &["groups", "1000", "256"]);
    let report = recorded.report();
    let own = &report.kernel("bump")["resources"][0];
    assert_eq!([&own["spill_bytes"], &own["private_bytes"]], [&Value::Null; 2]);
    assert_eq!(own["arguments"], json!(["data", "by"]));
    assert!(findings(&recorded, "register-spill").is_empty());
}

#[test]
fn arms_driver_gives_the_occupancy_where_it_can_count_warps() {
    let mali = || platform("ARM Platform").with("FAKE_EXTENSIONS", "cl_arm_scheduling_controls");
    let occupancy = |case| play(&case, &["tasks"]).report().kernel("bump")["occupancy"].clone();
    assert_eq!(occupancy(mali().with("FAKE_NUMBERS", "41e9=32 41ea=64")), 0.5);
    assert_eq!(occupancy(mali()), Value::Null);
}

#[test]
fn amds_board_is_named_and_vendors_functions_are_understood() {
    let case = platform(AMD).with("FAKE_EXTENSIONS", "cl_amd_device_attribute_query");
    let recorded = play(&case, &["functions"]);
    recorded.ran.assert_said("Fake Board (Fake)");
    let report = recorded.report();
    assert_eq!(report.kernel("bump")["shapes"][0]["global"], json!([192]));
    assert_eq!(report["transfers"].one("direction", "device_to_device")["bytes"], 512);
}

#[test]
fn only_a_call_of_an_unknown_function_silences_rules() {
    let case = platform("Fake").with("FAKE_MODERN", "1");
    assert_eq!(findings(&play(&case, &["unknown_function"]), "race").len(), 1);
    assert_eq!(findings(&play(&case, &["unknown_function", "called"]), "race").len(), 0);
}

#[test]
fn an_image_that_a_device_without_images_refuses_is_a_note() {
    let case = platform("Fake");
    let found = &findings(&play(&case, &["probes_images"]), "failed-call")[0];
    assert_eq!(found["severity"], "note");
    assert!(found["message"].as_str().unwrap().ends_with("supports images"), "{found:#}");
}
