//! NVIDIA's path without its GPU: real PTX from a scripted driver, and the real assembler.

use super::{clang, cuda, found, kernels, launched, on_device, posing_as};
use crate::support::{Case, Json, Ran, library, program, scratch, tests_folder};
use clscope_hardware::code::ptx;
use serde_json::{Value, json};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

static PTX: LazyLock<PathBuf> = LazyLock::new(|| {
    let file = scratch().join("resources.ptx");
    clang(
        kernels(),
        &file,
        &["-target", "nvptx64-nvidia-nvcl", "-march=sm_80", "-DBARE_PTX", "-S"],
    );
    file
});

/// A machine whose CUDA is in `toolkit`, and whose libcuda, if it has a real one, shows no GPU.
fn machine(toolkit: &Path) -> Case {
    let case = posing_as("NVIDIA CUDA", "Fake H100", &PTX).with("CUDA_VISIBLE_DEVICES", "");
    let path = format!("{}/bin:/usr/bin:/bin", toolkit.display());
    case.with("CUDA_HOME", toolkit).with("CUDA_PATH", toolkit).with("PATH", path)
}

fn with_libcuda(case: Case, version: &str) -> Case {
    let built = library("fake_cuda", &[&format!("-I{}/include", cuda().display())]);
    let (folder, name) = (case.path(version), format!("libcuda.so.{version}"));
    fs::create_dir(&folder).unwrap();
    fs::copy(built, folder.join(&name)).unwrap();
    std::os::unix::fs::symlink(name, folder.join("libcuda.so.1")).unwrap();
    case.with("LD_LIBRARY_PATH", folder)
}

/// A loaded machine can outlast the timeout of `run`, which `report` makes up for.
fn report(case: &Case, trace: &str) -> Value {
    serde_json::from_str(&case.clscope(&["report", "--json", trace]).assert_status(0).stdout)
        .unwrap()
}

#[test]
fn the_drivers_assembler_is_asked_once_for_each_program_and_its_options() {
    let case = with_libcuda(machine(&cuda()), "580.1");
    let launches = ["heavy:256", "lent:64:20000"].repeat(40);
    let first = launched(&case, "source", "", &launches);
    let free = report(&case, "0.trace");
    let heavy = on_device(&free, "heavy");
    assert_eq!(
        [&heavy["counted_by"], &heavy["approximate"]],
        [&json!("NVIDIA's driver 580.1"), &json!(false)]
    );
    assert_eq!([&heavy["architecture"], &heavy["spill_bytes"]], [&json!("sm_90"), &json!(0)]);
    assert!((140..=168).contains(&heavy["registers"].number()), "{heavy}");
    assert_eq!(free.kernel("heavy")["occupancy"], 0.125);
    assert_eq!(on_device(&free, "lent")["arguments"], json!(["census", "data", "scratch"]));
    assert_eq!(on_device(&free, "lent")["launches"][0]["theoretical"]["groups_per_unit"], 11);
    assert!(found(&first, "low-occupancy")[0].1.contains("-cl-nv-maxrregcount=128"));
    assert_eq!(found(&first, "register-spill"), []);

    let loads = fs::read(case.path("loads")).unwrap();
    let again = launched(&case, "source", "", &["heavy:256"]);
    again.read("report", &["--all"]).assert_printed("limited by");
    assert_eq!(fs::read(case.path("loads")).unwrap(), loads);

    let capped = launched(&case, "source", "-cl-nv-maxrregcount=64", &launches);
    assert_eq!(on_device(&report(&case, "2.trace"), "heavy")["registers"], 64);
    assert!(found(&capped, "register-spill")[0].1.contains("Raise or remove -cl-nv-maxrregcount"));
}

#[test]
fn a_slow_assembler_holds_up_only_the_first_run() {
    let case = with_libcuda(machine(&cuda()), "580.1").with("FAKE_HANGS", "1");
    let hangs_after_a_run = || {
        let recorded = launched(&case, "source", "", &["light:32"]);
        recorded.ran.assert_said("registers are not counted yet");
        fs::read(case.path("hangs")).unwrap_or_default()
    };
    assert_eq!(hangs_after_a_run(), hangs_after_a_run());
}

#[test]
fn a_trace_from_a_machine_without_an_assembler_is_completed_on_one_with_ptxas() {
    let bare = machine(Path::new("/nonexistent"));
    let recorded = launched(&bare, "source", "", &["tiled:128"]);
    recorded.ran.assert_said("registers are not counted yet");
    let trace = recorded.trace.to_str().unwrap();
    bare.clscope(&["report", trace]).assert_status(0).assert_said("ptxas is not installed");
    bare.clscope(&["dump", trace, "-o", "code"]).assert_said("nvdisasm is not installed");
    assert_eq!(
        fs::read(bare.path("code/program-1/device-1.ptx")).unwrap(),
        fs::read(&*PTX).unwrap()
    );

    let case = machine(&cuda());
    case.clscope(&["report", trace]).assert_printed("Registers marked ≈ were counted by ptxas 13");
    let report = report(&bare, trace);
    assert_eq!(on_device(&report, "tiled")["local_bytes"], 16_384);
    assert_eq!(report.kernel("tiled")["occupancy"], 13.0 * 4.0 / 64.0);
    case.clscope(&["dump", trace, "-o", "code"]).assert_status(0);
    let listing = fs::read_to_string(case.path("code/program-1/device-1.s")).unwrap();
    assert!(listing.contains("tiled:") && listing.contains("BAR.SYNC"));
}

#[test]
fn the_programs_own_verbose_log_needs_no_assembler() {
    let case = machine(Path::new("/nonexistent"));
    let mut ptxas = case.command(cuda().join("bin/ptxas"));
    let log = Ran::of(ptxas.args(["-v", "-arch", "sm_90", "-e", "tiled"]).arg(&*PTX)).stderr;
    let args = ["source", &kernels(), "-cl-nv-verbose", "tiled:128"];
    let case = case.with("FAKE_LOG", &log);
    let recorded = case.record(&[], program("resources"), &args);
    let report = report(&case, "0.trace");
    assert_eq!(on_device(&report, "tiled")["counted_by"], "the build log");
    assert_eq!(
        on_device(&report, "tiled")["registers"],
        json!(ptx::read_log(&log)["tiled"].registers)
    );
    recorded.read("report", &["--all"]).assert_printed("local memory");
}

#[test]
fn an_h100s_trace_of_a_cached_build_has_the_groups_that_were_counted_as_they_ran() {
    let fixtures = tests_folder().join("fixtures");
    let report = crate::support::report(&fixtures.join("h100-resources.trace"));
    let printed = fs::read_to_string(fixtures.join("h100-census.txt")).unwrap();
    assert_eq!(super::nvidia::assert_census_agrees(&report, &printed), 79);
    let text = Case::on(&[""; 0])
        .clscope(&["report", fixtures.join("h100-resources.trace").to_str().unwrap()]);
    assert!(text.stdout.contains("692 B") && !text.stdout.contains(" 1 B"), "{}", text.stdout);
    // As an uncached build logged them under -cl-nv-verbose.
    let figures = ["registers", "spill_bytes", "private_bytes"];
    assert_eq!(figures.map(|key| on_device(&report, "spilling")[key].number()), [255, 692, 368]);
    assert_eq!(on_device(&report, "tiled")["local_bytes"], 16_388);
    assert_eq!(on_device(&report, "lent")["arguments"], json!(["census", "data", "scratch"]));
}
