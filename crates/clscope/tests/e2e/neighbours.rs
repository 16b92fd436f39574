//! Other layers, other runs of clscope, and recording without the launcher.

use crate::support::{Case, Json, binary, library, program, report};

#[test]
fn other_layers_keep_working_in_children_too() {
    let [first, second] =
        ["-DNAME=\"first\"", "-DNAME=\"second\""].map(|name| library("other_layer", &[name]));
    let case =
        Case::on_pocl().with("OPENCL_LAYERS", format!("{}:{}", first.display(), second.display()));
    let recorded = case.record(&[], program("hardship"), &["children"]);
    // The parent finishes twice, and its child once.
    assert_eq!(recorded.ran.stdout, "second\nfirst\n".repeat(3));
    assert_eq!(recorded.report().count_of("clFinish"), 3);
}

#[test]
fn being_listed_twice_records_once() {
    let case = Case::on_pocl();
    let script = "cp $CLSCOPE_LAYER copy.so; OPENCL_LAYERS=$OPENCL_LAYERS:$PWD/copy.so:$OPENCL_LAYERS exec $0 launches 4";
    let report =
        case.record(&[], "sh", &["-c", script, program("work").to_str().unwrap()]).report();
    assert_eq!(report["processes"].items().len(), 1);
    assert_eq!(report.count_of("clEnqueueNDRangeKernel"), 4);
}

#[test]
fn a_run_inside_another_records_once_and_by_its_own_options() {
    let case = Case::on_pocl();
    let work = program("work");
    let inner = ["run", "-q", "-o", "inner.trace", "--", work.to_str().unwrap(), "launches", "4"];
    let outer = case.record(&["--skip-kernel", "bump"], binary(), &inner);
    assert_eq!(report(&case.path("inner.trace")).kernel("bump")["count"], 4);
    assert!(outer.report()["calls"].items().is_empty());
    outer.ran.assert_said("its calls are in").assert_said("inner.trace");
}

#[test]
fn envs_settings_record_without_the_launcher() {
    let case = Case::on_pocl().with("POCL_MAX_PTHREAD_COUNT", "4");
    let options = "--compute-units 2 --build-options '-w -DX' --kernel 'b*'";
    for (trace, script) in [
        (
            "plain.trace",
            format!("env $($0 env -o plain.trace --libraries lib {options}) $1 launches 4"),
        ),
        (
            "it's a.trace",
            format!(
                "eval \"$($0 env --shell -o \"it's a.trace\" {options})\"; cd /; $1 launches 4"
            ),
        ),
    ] {
        let ran = case.bare(
            "sh",
            &["-c", &script, binary().to_str().unwrap(), program("work").to_str().unwrap()],
        );
        assert_eq!(ran.assert_status(0).stderr, "");
        let report = report(&case.path(trace));
        assert_eq!(report["complete"], true);
        assert_eq!(
            [&report.kernel("bump")["timed"], &report["devices"][1]["compute_units"]],
            [4, 2]
        );
        assert_eq!(report.kernel("bump")["options"], "-w -DX");
    }
}

#[test]
fn a_misspelt_or_malformed_setting_is_reported() {
    let case = Case::on_pocl().with("CLSCOPE_SMAPLE", "5");
    case.clscope(&["env"]).assert_said("CLSCOPE_SMAPLE is not a setting");
    let recorded = case.record(
        &[],
        "env",
        &["CLSCOPE_MAX_CALLS=ten", program("work").to_str().unwrap(), "launches", "4"],
    );
    recorded
        .ran
        .assert_said("the nearest is CLSCOPE_SAMPLE")
        .assert_said("CLSCOPE_MAX_CALLS=\"ten\" is not valid");
    assert_eq!(recorded.report().kernel("bump")["timed"], 4);
}
