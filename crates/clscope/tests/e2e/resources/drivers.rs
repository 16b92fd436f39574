//! What only some drivers have: SPIR-V, and binaries that cost nothing.

use super::{kernels, launched, on_device};
use crate::support::{Case, Json, Ran, program};
use serde_json::json;

#[test]
fn rusticls_and_oclgrinds_binaries_are_kept_unasked() {
    let rusticl = Case::on(&["libRusticlOpenCL.so.1"]).with("RUSTICL_ENABLE", "llvmpipe");
    for case in [rusticl, Case::on(&["/usr/lib/oclgrind/liboclgrind-rt-icd.so"])] {
        let report = launched(&case, "callbacks", "", &["light:4"]).report();
        assert!(
            report["processes"][0]["programs"][0]["builds"][0]["binaries"][0]["bytes"].number() > 0
        );
        assert_eq!(on_device(&report, "light")["arguments"], json!(["census", "data"]));
    }
}

#[test]
#[ignore = "needs a TEST_DRIVER that takes SPIR-V; .ci/run gives it two"]
fn current_drivers_give_a_spirv_programs_resources_and_machine_code() {
    let case = Case::portable();
    let flags =
        ["-target", "spir64", "-O0", "-cl-kernel-arg-info", "-emit-llvm", "-c", "-o", "k.bc"];
    let mut clang = case.command("clang-15");
    Ran::of(clang.args(["-Xclang", "-no-opaque-pointers"]).args(flags).arg(kernels()))
        .assert_status(0);
    case.bare("llvm-spirv-15", &["k.bc", "-o", "k.spv"]).assert_status(0);
    let recorded =
        case.record(&["--binaries"], program("resources"), &["il", "k.spv", "", "tiled:16"]);
    let report = recorded.report();
    assert_eq!(on_device(&report, "tiled")["local_bytes"], recorded.ran.numbers("tiled:16")[0][2]);
    assert_eq!(on_device(&report, "tiled")["arguments"], json!(["census", "data"]));
    case.clscope(&["dump", "0.trace", "-o", "code"]).assert_status(0);
    let read = |name| std::fs::read(case.path(name)).unwrap();
    assert_eq!(read("code/program-1/program.spv"), read("k.spv"));
    assert!(String::from_utf8(read("code/program-1/device-1.s")).unwrap().contains("tiled"));
}
