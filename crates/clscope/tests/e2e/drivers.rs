//! What particular drivers do: extensions, fake times and drifting clocks.

use crate::support::{Case, Json, POCL, fake_drivers, program};
use serde_json::{Value, json};

#[test]
fn rusticls_calls_are_right_and_its_times_unknown() {
    let case = Case::on(&["libRusticlOpenCL.so.1"]).with("RUSTICL_ENABLE", "llvmpipe");
    let recorded = case.record(&[], program("work"), &["launches", "20"]);
    let report = recorded.report();
    let kernel = report.kernel("bump");
    assert_eq!([&kernel["count"], &kernel["timed"]], [20, 0]);
    assert_eq!(
        [&kernel["total_ns"], &kernel["median_ns"], &report["devices"][0]["busy_ns"]],
        [&Value::Null; 3]
    );
    assert_eq!(report["transfers"][0]["total_ns"], Value::Null);
    assert_eq!(
        recorded.calls(&["-f", "clEnqueueNDRangeKernel"])[0]["command"]["start_ns"],
        Value::Null
    );
    recorded.ran.assert_said("The times of 21 commands are unknown");
}

#[test]
fn oclgrind_is_asked_nothing_that_hangs_it() {
    let case = Case::on(&["/usr/lib/oclgrind/liboclgrind-rt-icd.so"]);
    let report = case.record(&[], program("work"), &["launches", "5"]).report();
    assert_eq!([&report.kernel("bump")["count"], &report.kernel("bump")["timed"]], [5; 2]);
}

#[test]
fn a_far_off_and_drifting_clock_is_mapped_onto_the_hosts() {
    let case = Case::on(&fake_drivers()).with("FAKE_SAYS_WHEN", "1");
    let recorded = case.record(&[], program("extensions"), &["paced_launches"]);
    let launches = recorded.calls(&["-f", "clEnqueueNDRangeKernel"]);
    assert_eq!(launches.len(), 400);
    // Over the run the clocks drift apart by more than 300 µs.
    for (call, truth) in launches.iter().zip(recorded.ran.numbers("started")) {
        assert!(
            call["command"]["start_ns"].number().abs_diff(truth[0]) < 30_000,
            "{call} {truth:?}"
        );
    }
}

#[test]
fn vendors_extensions_are_recorded_per_platform_and_unknown_ones_named() {
    let case = Case::on(&fake_drivers());
    let recorded = case.record(&[], program("extensions"), &["vendors"]);
    let (report, calls) = (recorded.report(), Value::from(recorded.calls(&[])));
    assert_eq!(calls.one("name", "clEnqueueSVMMemcpyAMD")["args"]["dst_ptr"], "svm#1+8");
    assert_eq!(report["transfers"].one("direction", "host_to_device")["bytes"], 100);
    assert_eq!(calls.one("name", "clCreateSsgFileObjectAMD")["result"], "file#1");
    assert_eq!(
        [
            &report["calls"].one("name", "clRetainSsgFileObjectAMD")["errors"],
            &json!(report.count_of("clRetainSsgFileObjectAMD"))
        ],
        [1, 2]
    );
    // This driver gives no version, so the function's signature is not known.
    assert_eq!(calls.one("name", "clCommandBarrierWithWaitListKHR")["args"], json!({}));
    assert_eq!(report["untraced_functions"], json!(["clDoSomethingNewFAKE"]));
    assert_eq!(
        [&report["complete"], &report["problems"][0]["kind"]],
        [&json!(false), &json!("untraced")]
    );
    recorded.ran.assert_said("called clDoSomethingNewFAKE");
    let unused = case.record(&[], program("extensions"), &["unused_lookup"]).report();
    assert_eq!(
        [&unused["complete"], &unused["untraced_functions"][0]],
        [&json!(true), &json!("clDoSomethingNewFAKE")]
    );
}

fn assert_command_buffers_are_recorded(case: Case) {
    let recorded = case.record(&[], program("extensions"), &["command_buffer"]);
    let copy = &recorded.calls(&["-f", "clCommandCopyBufferKHR"])[0]["args"];
    assert_eq!(
        [&copy["src_buffer"], &copy["dst_offset"], &copy["size"]],
        [&json!("buffer#1"), &json!(2048), &json!(16)]
    );
    let report = recorded.report();
    assert_eq!([&report.kernel("bump")["count"], &report.kernel("bump")["timed"]], [3, 0]);
    assert_eq!(report["commands"]["no_true_times"], 3);
    recorded.ran.assert_said("command buffers");
}

fn assert_pointers_are_recorded(case: Case, scene: &str, inside: &str) {
    let recorded = case.record(&[], program("extensions"), &[scene]);
    assert_eq!(recorded.calls(&["-f", "clSetKernelArg*Pointer*"])[0]["args"]["arg_value"], inside);
    let report = recorded.report();
    for (direction, bytes) in [("host_to_device", 1024), ("device_to_host", 4)] {
        let row = report["transfers"].one("direction", direction);
        assert_eq!([&row["bytes"], &row["timed"]], [bytes, 1]);
    }
    assert_eq!(
        [&report["peak_memory_bytes"], &report["processes"][0]["memory"]["unreleased_bytes"]],
        [4096 + 8192, 4096]
    );
}

#[test]
fn early_command_buffers_and_svm_are_recorded() {
    assert_command_buffers_are_recorded(Case::on(&[POCL]));
    assert_pointers_are_recorded(Case::on(&[POCL]), "shared_memory", "svm#1+256");
}

#[test]
#[ignore = "needs a TEST_DRIVER with these extensions; .ci/run gives it two"]
fn current_command_buffers_and_usm_are_recorded() {
    assert_command_buffers_are_recorded(Case::portable());
    assert_pointers_are_recorded(Case::portable(), "unified_memory", "usm#2+256");
}
