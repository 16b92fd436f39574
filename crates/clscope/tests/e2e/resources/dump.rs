//! `clscope dump`, on PoCL.

use super::{kernels, launched};
use crate::support::{Case, Json, program, tests_folder};
use serde_json::Value;
use std::fs;

fn text(case: &Case, name: &str) -> String {
    fs::read_to_string(case.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
}

#[test]
fn each_build_has_its_options_and_log_and_the_last_its_code() {
    let case = Case::on_pocl();
    case.record(
        &["--binaries"],
        program("resources"),
        &["second_try", &kernels(), "-DN=4", "light:8"],
    );
    case.clscope(&["dump", "0.trace", "-o", "new/code"])
        .assert_status(0)
        .assert_said("of 1 program");
    let file = |name| text(&case, &format!("new/code/program-1/{name}"));
    assert_eq!(file("source.cl"), fs::read_to_string(kernels()).unwrap());
    assert_eq!([file("build-1/options.txt"), file("options.txt")], ["-Dtile=?\n", "-DN=4\n"]);
    assert!(file("build-1/build.log").contains("error") && file("build.log").is_empty());
    assert!(file("device-1.s").contains("<_pocl_kernel_light_workgroup>:"));
    let kernels: Value = serde_json::from_str(&file("kernels.json")).unwrap();
    // PoCL answers 1024 whatever the kernel.
    assert_eq!(kernels.one("name", "light")["private_bytes"], Value::Null);

    // The binary is one that the driver takes.
    case.bare(program("resources"), &["binary", "new/code/program-1/device-1.bin", "", "tiled:8"])
        .assert_status(0);
}

#[test]
fn pocls_binary_is_kept_only_if_somebody_asks_for_it() {
    let case = Case::on_pocl();
    launched(&case, "linked", "-DPORTABLE", &["light:8"]);
    case.clscope(&["dump", "0.trace", "-o", "linked"]).assert_said("record with --binaries");
    assert_eq!(text(&case, "linked/program-2/linked-from.txt"), "program-1\n");
    launched(&case, "round_trip", "-DPORTABLE", &["light:8"]);
    case.clscope(&["dump", "1.trace", "-o", "asked", "--only", "binary"])
        .assert_said("wrote 2 files");
    let saved = fs::read(case.path("saved.bin")).unwrap();
    for program in ["asked/program-1", "asked/program-2"] {
        assert_eq!(fs::read(case.path(program).join("device-1.bin")).unwrap(), saved);
    }
}

#[test]
fn an_old_trace_is_dumped_by_process_and_nothing_is_overwritten_unasked() {
    let (case, fixture) = (Case::on_pocl(), tests_folder().join("fixtures/format-1.trace"));
    let dump =
        |more: &[&str]| case.clscope(&[&["dump", fixture.to_str().unwrap(), "-o"], more].concat());
    dump(&["code"]).assert_status(0);
    let source = "code/process-1-pid-8692/program-1/source.cl";
    assert!(text(&case, source).contains("kernel void"));
    case.write(source, "edited");
    dump(&["code"]).assert_status(2).assert_said("--force");
    dump(&[source]).assert_status(2).assert_said("is a file");
    assert_eq!(text(&case, source), "edited");
    dump(&["code", "--force"]).assert_status(0);
    assert!(text(&case, source).contains("kernel void"));
}
