//! Every way in which a program reaches a loader, and every reason for an empty trace.

use crate::support::{
    self, Case, Json, Recorded, layerless_folder, library, program, program_with, system_loader,
};
use std::fs;

/// How clscope attached to each loader, and that loader's path.
fn attachments(recorded: &Recorded) -> Vec<String> {
    let files = fs::read_dir(&recorded.trace).unwrap().map(|entry| entry.unwrap().path());
    let notes =
        files.filter(|path| path.extension().is_some_and(|extension| extension == "loader"));
    notes.map(|path| fs::read_to_string(path).unwrap()).collect()
}

fn layerless() -> String {
    format!("{}/libOpenCL.so.1", layerless_folder())
}

#[track_caller]
fn assert_recorded_through_symbols(recorded: &Recorded) {
    assert_eq!(attachments(recorded), [format!("symbols {}", layerless())]);
    let report = recorded.report();
    assert_eq!([&report.kernel("bump")["count"], &report.kernel("bump")["timed"]], [5; 2]);
    assert_eq!(report.count_of("clGetPlatformIDs"), 1);
}

#[test]
fn a_loader_that_ignores_layers_is_recorded_however_it_is_linked() {
    let case = Case::on_pocl().with("LD_LIBRARY_PATH", layerless_folder());
    for flags in
        [&["-Wl,-z,lazy"][..], &["-Wl,-z,now,-z,relro", "-fno-plt"], &["-no-pie", "-fno-pic"]]
    {
        let program = program_with("work", &[flags, &["-lOpenCL"]].concat());
        assert_recorded_through_symbols(&case.record(&[], program, &["launches", "5"]));
    }
}

#[test]
fn a_loader_found_by_rpath_is_the_one_used() {
    let program =
        program_with("work", &["-lOpenCL", &format!("-Wl,-rpath,{}", layerless_folder())]);
    assert_recorded_through_symbols(&Case::on_pocl().record(&[], program, &["launches", "5"]));
}

#[test]
fn a_loader_opened_by_name_is_found_through_the_callers_rpath() {
    let program = program_with("opener", &[&format!("-Wl,-rpath,{}", layerless_folder())]);
    let case = Case::on_pocl();
    let recorded = case.record(&[], program, &["keep", "libOpenCL.so.1"]);
    assert_eq!(attachments(&recorded), [format!("symbols {}", layerless())]);
    assert_eq!(recorded.report()["commands"]["timed"], 1);
}

#[test]
fn a_call_from_a_librarys_constructor_is_recorded() {
    let case = Case::on_pocl().with("LD_LIBRARY_PATH", layerless_folder());
    let plugin = library("plugin", &["-lOpenCL", "-Wl,-z,now"]);
    let recorded =
        case.record(&[], program_with("opener", &[]), &["plugin", plugin.to_str().unwrap()]);
    assert_eq!(recorded.report().count_of("clGetPlatformIDs"), 1);
}

#[test]
fn several_loaders_in_one_process_record_each_call_once() {
    let case = Case::on_pocl();
    let copy = case.write("other-name.so", fs::read(system_loader()).unwrap());
    for scene in ["keep", "reopen", "cleared_environment"] {
        let loaders = ["libOpenCL.so.1", copy.to_str().unwrap(), &layerless()];
        let report = case
            .record(&[], program_with("opener", &[]), &[&[scene], &loaders[..], &loaders].concat())
            .report();
        assert_eq!(
            [report.count_of("clGetPlatformIDs"), report.count_of("clFinish")],
            [6; 2],
            "{scene}"
        );
        assert_eq!(report["commands"]["timed"], 6, "{scene}");
    }
}

/// Copies of the system's loader, each of which is loaded apart.
fn copies_of_loader(case: &Case, count: usize) -> Vec<String> {
    let copy = |index| case.write(&format!("{index}.so"), fs::read(system_loader()).unwrap());
    (0..count).map(|index| copy(index).display().to_string()).collect()
}

#[test]
fn a_loader_that_is_only_handed_objects_is_recorded() {
    let case = Case::on_pocl().with("POCL_MAX_PTHREAD_COUNT", "4");
    let (copies, layerless) = (copies_of_loader(&case, 1), layerless());
    for options in [&[][..], &["--compute-units", "2"]] {
        let args = ["handed", &copies[0], "libOpenCL.so.1", &layerless];
        let recorded = case.record(options, program_with("opener", &[]), &args);
        let writes = recorded.calls(&["-f", "clEnqueueWriteBuffer"]);
        assert_eq!((writes.len(), recorded.ran.numbers("flags")), (2, vec![vec![0]; 2]));
        for write in writes {
            assert_eq!(
                [&write["args"]["command_queue"], &write["args"]["buffer"]],
                ["queue#1", "buffer#1"]
            );
            assert_eq!(write["command"]["state"], "timed");
        }
        assert_eq!(recorded.report()["complete"], true);
    }
}

#[test]
fn more_loaders_than_there_are_wrappers_make_a_trace_incomplete() {
    let case = Case::on_pocl();
    let copies = copies_of_loader(&case, 9);
    let args: Vec<_> = ["handed"].into_iter().chain(copies.iter().map(String::as_str)).collect();
    let recorded = case.record(&[], program_with("opener", &[]), &args);
    assert_eq!(recorded.report()["complete"], false);
    recorded.ran.assert_said("8.so are missing");
}

#[test]
fn a_program_built_for_gprof_is_recorded_or_said_not_to_be() {
    let case = Case::on_pocl().with("LD_LIBRARY_PATH", layerless_folder());
    let linked = program_with("work", &["-lOpenCL", "-pg"]);
    assert_recorded_through_symbols(&case.record(&[], linked, &["launches", "5"]));
    let opener = program_with("opener", &["-pg", "-rdynamic"]);
    let report = case.record(&[], &opener, &["keep", "libOpenCL.so.1"]).report();
    assert_eq!(
        (&report["complete"], &report["empty"]["reason"]),
        (&false.into(), &"not_attached".into())
    );
    let report = Case::on_pocl().record(&[], &opener, &["keep", "libOpenCL.so.1"]).report();
    assert_eq!((&report["complete"], report.count_of("clFinish")), (&true.into(), 1));
}

#[test]
fn a_process_without_our_variables_makes_a_trace_incomplete() {
    let (case, work) = (Case::on_pocl(), program("work"));
    let record = |script: &str| case.record(&[], "sh", &["-c", script, work.to_str().unwrap()]);
    // The scene pauses for a good part of a second, in which the launcher looks many times.
    for removal in ["-u LD_PRELOAD -u OPENCL_LAYERS", "-u CLSCOPE_TRACE"] {
        let recorded = record(&format!("exec env {removal} $0 read_behind_kernel"));
        assert_eq!(recorded.report()["complete"], false);
        assert_empty_because(recorded, "not_attached", "without clscope's environment variables");
    }
    let partly =
        record("$0 launches 3; env -u LD_PRELOAD -u OPENCL_LAYERS $0 read_behind_kernel; true");
    assert_eq!(partly.ran.assert_said("(work) is not recorded").status, 0);
    assert_eq!(
        (&partly.report()["complete"], &partly.report().kernel("bump")["count"]),
        (&false.into(), &3.into())
    );
    for harmless in ["env -i sleep 0.3; $0 launches 3", "env -u LD_PRELOAD $0 read_behind_kernel"] {
        assert_eq!(record(harmless).report()["complete"], true, "{harmless}");
    }
}

#[test]
fn a_loader_can_be_closed_and_reopened_without_end() {
    let case = Case::on_pocl();
    for loader in ["libOpenCL.so.1", &layerless()] {
        let report = case
            .record(&[], program_with("opener", &[]), &[&["probe"], &[loader; 30][..]].concat())
            .report();
        assert_eq!(report.count_of("clGetDeviceIDs"), 30, "{loader}");
    }
}

#[test]
fn a_library_that_forwards_to_the_loader_adds_no_calls() {
    let forwarder = library("forwarder", &[]);
    let case = Case::on_pocl();
    let report = case
        .record(&[], program_with("opener", &[]), &["probe", forwarder.to_str().unwrap()])
        .report();
    assert_eq!([report.count_of("clGetPlatformIDs"), report.count_of("clGetDeviceIDs")], [1; 2]);
}

#[test]
fn pyopencls_own_loader_and_pythons_nvtx_are_recorded() {
    let case = Case::on_pocl();
    let recorded =
        case.record(&[], support::python(), &[support::source("arrays.py").to_str().unwrap()]);
    assert_eq!(recorded.ran.stdout, "32.0\n");
    assert!(attachments(&recorded)[0].contains("pyopencl"), "{:?}", attachments(&recorded));
    let report = recorded.report();
    assert_eq!(report["kernels"][0]["timed"], 5);
    let step = report["ranges"].one("name", "step");
    assert_eq!([&step["count"], &step["timed"]], [5; 2]);
    assert_eq!(step["device_ns"], report["kernels"][0]["total_ns"]);
    assert_eq!(report["marks"].one("name", "done")["count"], 1);
}

#[test]
fn clpeak_has_every_launch_timed() {
    let case = Case::on_pocl();
    let report = case.record(&[], "clpeak", &["-p", "0", "-d", "0", "--kernel-latency"]).report();
    assert_eq!([&report["kernels"][0]["count"], &report["kernels"][0]["timed"]], [20_002; 2]);
}

#[track_caller]
fn assert_empty_because(recorded: Recorded, reason: &str, said: &str) {
    let report = recorded.report();
    assert_eq!(report["empty"]["reason"], reason);
    assert!(report["processes"].items().is_empty());
    recorded.ran.assert_said("Nothing was recorded").assert_said(said);
}

#[test]
fn an_empty_recording_says_why() {
    let (case, opener) = (Case::on_pocl(), program_with("opener", &[]));
    assert_empty_because(
        case.record(&[], "true", &[]),
        "never_loaded",
        "never loaded an OpenCL library",
    );
    assert_empty_because(case.record(&[], &opener, &["only_load"]), "no_calls", "libOpenCL.so.1");
    assert_empty_because(
        case.try_record(&[], "sh", &["-c", "kill -SEGV $$"]),
        "died_first",
        "SIGSEGV",
    );
    let no_driver = Case::on(&[""; 0]);
    assert_empty_because(
        no_driver.try_record(&[], program("work"), &["memory"]),
        "no_platform",
        "install a driver",
    );
    let unreachable = [
        "CLSCOPE_LAYER=/nonexistent.so",
        "OPENCL_LAYERS=/nonexistent.so",
        opener.to_str().unwrap(),
        "probe",
        "libOpenCL.so.1",
    ];
    assert_empty_because(case.record(&[], "env", &unreachable), "not_attached", "could not attach");
    let fixed = program_with("hardship", &["-static", "-Wl,--unresolved-symbols=ignore-all"]);
    assert_empty_because(case.try_record(&[], fixed, &[]), "not_attached", "statically linked");
}

#[test]
fn without_a_cache_folder_the_libraries_come_from_memory() {
    let case = Case::on_pocl()
        .with("XDG_CACHE_HOME", "/proc/none")
        .with("POCL_CACHE_DIR", support::scratch().join("cache/pocl"))
        .with("LD_LIBRARY_PATH", layerless_folder());
    assert_recorded_through_symbols(&case.record(&[], program("work"), &["launches", "5"]));
}
