//! Choosing a device, or a part of one.

use crate::support::{Case, Json, POCL, fake_drivers, layerless_folder, program};
use serde_json::Value;

/// Six GPUs on two platforms, and PoCL with a device of one unit and a device of eight.
fn crowded() -> Case {
    let [first, second] = fake_drivers();
    Case::on(&[first, second, POCL.into()])
        .with("POCL_DEVICES", "basic pthread")
        .with("POCL_MAX_PTHREAD_COUNT", "8")
}

fn eight_units() -> Case {
    Case::on_pocl().with("POCL_DEVICES", "pthread").with("POCL_MAX_PTHREAD_COUNT", "8")
}

#[test]
fn each_device_can_be_the_only_one_found_in_any_way() {
    for case in [crowded(), crowded().with("LD_LIBRARY_PATH", layerless_folder())] {
        let listing: Value =
            serde_json::from_str(&case.clscope(&["devices", "--json"]).stdout).unwrap();
        assert_eq!(listing["devices"].items().len(), 8);
        for (index, device) in listing["devices"].items().iter().enumerate() {
            let recorded =
                case.record(&["--device", &index.to_string()], program("chooser"), &["survey"]);
            let (platform, name) =
                (device["platform"].as_str().unwrap(), device["name"].as_str().unwrap());
            let id =
                if device["type"] == "gpu" { format!("id {}", index % 3) } else { String::new() };
            recorded.ran.assert_printed(&format!("platform {platform}\ndevice {name}, {id}"));
            assert_eq!(recorded.ran.numbers("units").len(), 1);
            assert_eq!(recorded.report()["devices"].one("name", name)["timed"], 1);
        }
    }
}

#[test]
fn a_selector_must_match_one_device() {
    let refused = |selector| {
        let case = crowded();
        let recorded = case.try_record(&["--device", selector], "touch", &["started"]);
        assert!(!case.path("started").exists() && !recorded.trace.exists());
        recorded.ran.assert_status(125);
        recorded.ran
    };
    refused("8")
        .assert_said("matches no device")
        .assert_said("Fake Arc 4090")
        .assert_said("pthread");
    refused("gpu").assert_said("matches 6 devices");
    assert!(!refused("radeon").assert_said("matches 4 devices").stderr.contains("Arc"));
    let case = Case::on(&[fake_drivers()[0].clone(), POCL.into()]);
    for (selector, name) in
        [("4090", "Fake Arc"), (" ARC ", "Fake Arc"), ("cpu", "type 2"), ("portable", "type 2")]
    {
        case.record(&["--device", selector], program("chooser"), &["survey"])
            .ran
            .assert_printed(name);
    }
}

#[test]
fn a_cpu_passes_for_a_gpu_only_when_asked_to() {
    let case = crowded();
    case.try_record(&["--device", "pthread"], program("chooser"), &["insists_on_gpu"])
        .ran
        .assert_status(99);
    let recorded = case.record(
        &["--device", "pthread", "--pose-as", "gpu"],
        program("chooser"),
        &["insists_on_gpu"],
    );
    assert_eq!(recorded.report()["devices"][0]["type"], "cpu");
    recorded.ran.assert_said("--pose-as gpu");
}

#[test]
fn a_programs_own_sub_devices_appear_under_their_parent() {
    for (options, units) in [(&[][..], 8), (&["--compute-units", "4"], 4)] {
        let case = eight_units();
        let recorded = case.record(options, program("chooser"), &["divides"]);
        assert_eq!(recorded.ran.numbers("units"), [[units]]);
        let report = recorded.report();
        let [.., parent, a, b, c, d] = report["devices"].items() else {
            panic!("{}", report["devices"])
        };
        assert_eq!(parent["compute_units"], units);
        for (launches, part) in (1..).zip([a, b, c, d]) {
            assert_eq!(part["parent"], parent["id"]);
            assert_eq!(part["timed"], launches);
        }
        assert_eq!(
            [a, b, c, d].map(|part| part["busy_ns"].number()).iter().sum::<u64>(),
            report["kernels"].items().iter().map(|kernel| kernel["total_ns"].number()).sum::<u64>()
        );
    }
}

#[test]
fn parts_are_shown_as_several_devices() {
    for (options, units) in [
        (&["--partition", "equally:4"][..], &[4, 4][..]),
        (&["--partition", "counts:1,2,3"], &[1, 2, 3]),
        (&["--compute-units", "6", "--partition", "equally:2"], &[2, 2, 2]),
        (&["--compute-units", "3"], &[3]),
        (&["--compute-units", "8"], &[8]),
    ] {
        let case = crowded();
        assert_eq!(
            case.record(options, program("chooser"), &["survey"]).ran.numbers("units").concat(),
            units
        );
    }
}

#[test]
fn what_a_driver_cannot_partition_is_refused() {
    let rusticl = Case::on(&["libRusticlOpenCL.so.1"]).with("RUSTICL_ENABLE", "llvmpipe");
    for (case, options, said) in [
        (crowded(), &["--device", "0", "--compute-units", "2"][..], "cannot be partitioned"),
        (crowded(), &["--compute-units", "9"], "has only 8 compute units"),
        (crowded(), &["--partition", "domain:numa"], "by affinity domain"),
        (crowded(), &["--partition", "halves"], "expected equally:UNITS"),
        (rusticl, &["--partition", "equally:1"], "cannot be partitioned"),
    ] {
        case.try_record(options, "true", &[]).ran.assert_status(125).assert_said(said);
    }
}

#[test]
fn scale_reruns_on_more_and_more_units() {
    let case = Case::on_pocl().with("POCL_MAX_PTHREAD_COUNT", "6");
    let work = program("work");
    let ran = case.clscope(&[
        "scale",
        "--json",
        "-o",
        "kept",
        "--",
        work.to_str().unwrap(),
        "launches",
        "5",
    ]);
    let scaling: Value =
        serde_json::from_str(&ran.assert_status(0).assert_said("bumped 5").stdout).unwrap();
    let runs = scaling["kernels"].one("name", "bump")["runs"].items();
    assert_eq!(
        runs.iter().map(|run| run["compute_units"].number()).collect::<Vec<_>>(),
        [1, 2, 4, 6]
    );
    for run in runs {
        let kept = crate::support::report(
            &case.path(&format!("kept/units-{}.trace", run["compute_units"])),
        );
        assert_eq!(kept["devices"].items().last().unwrap()["compute_units"], run["compute_units"]);
        let speedup =
            runs[0]["total_ns"].number() as f64 / kept.kernel("bump")["total_ns"].number() as f64;
        assert!((run["speedup"].as_f64().unwrap() / speedup - 1.0).abs() < 1e-9);
        assert!(
            (run["efficiency"].as_f64().unwrap() * run["compute_units"].number() as f64 / speedup
                - 1.0)
                .abs()
                < 1e-9
        );
    }
    case.clscope(&["scale", "--units", "2", "--", work.to_str().unwrap(), "launches", "5"])
        .assert_printed("1.00×");
    case.clscope(&["scale", "--", "false"]).assert_status(2).assert_said("status 1");
}
