//! `doctor` finds what works, and names what does not.

use crate::support::{Case, Json, POCL, layerless_folder};
use serde_json::Value;

fn checks(case: &Case, status: i32) -> Value {
    let ran = case.clscope(&["doctor", "--json"]);
    serde_json::from_str::<Value>(&ran.assert_status(status).stdout).unwrap()["checks"].take()
}

#[track_caller]
fn assert_says(check: &Value, works: bool, text: &str) {
    assert!(check["works"] == works && check.to_string().contains(text), "{check}");
}

#[test]
fn a_broken_driver_is_named_beside_one_that_works() {
    let checks = checks(&Case::on(&[POCL, "libgone.so", "libm.so.6", "libgone.so"]), 0);
    assert_says(checks.one("topic", "loader"), true, "by its symbols");
    assert_says(checks.one("subject", POCL), true, "1 device");
    assert_says(checks.one("subject", "libgone.so"), false, "not found");
    assert_says(checks.one("subject", "libgone.so"), false, "1.icd and ");
    assert_says(checks.one("subject", "libm.so.6"), false, "no device");
    assert_says(checks.one("topic", "device"), true, "recorded and timed");
    assert!(checks.items().iter().any(|check| check["topic"] == "counters"));
}

#[test]
fn a_loader_without_layers_and_false_times_are_told() {
    let case = Case::on(&["libRusticlOpenCL.so.1"]).with("RUSTICL_ENABLE", "llvmpipe");
    let checks = checks(&case.with("LD_LIBRARY_PATH", layerless_folder()), 0);
    assert_says(checks.one("topic", "loader"), true, "by its symbols");
    assert_says(checks.one("topic", "device"), false, "timestamps are not valid");
}

#[test]
fn with_no_driver_or_no_loader_it_says_what_to_install() {
    let case = Case::on(&[""; 0]).with("XDG_CACHE_HOME", "/proc/none");
    let ran = case.clscope(&["doctor"]);
    ran.assert_status(1).assert_printed("pocl-opencl-icd").assert_printed("in memory");
    case.write("libOpenCL.so.1", "");
    let checks = checks(&case.with("LD_LIBRARY_PATH", "."), 1);
    assert_says(checks.one("topic", "loader"), false, "ocl-icd-libopencl1");
}
