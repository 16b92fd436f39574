//! Python's frames.

use super::{assert_at, functions, launches, line_of, site};
use crate::support::{Case, Json, program, python, source};
use serde_json::Value;
use std::path::{Path, PathBuf};

const PYOPENCL: &str = "stacks_pyopencl.py";

/// The suite's interpreter, and any in `TEST_OTHER_PYTHONS`, which is a list like `PATH`.
pub fn interpreters() -> Vec<PathBuf> {
    let others = std::env::var_os("TEST_OTHER_PYTHONS");
    others.iter().flat_map(std::env::split_paths).chain([python()]).collect()
}

/// The calls of a scene, each checked against the line that the interpreter gave it.
fn ctypes_calls(python: &Path, scene: &str) -> Vec<Value> {
    let case = Case::on_pocl();
    let script = source("stacks_ctypes.py");
    let recorded =
        case.record(&["--stacks", "--quiet"], python, &[script.to_str().unwrap(), scene]);
    assert_eq!((&*recorded.ran.stdout, &*recorded.ran.stderr), ("done\n", ""));
    let mut calls = recorded.calls(&["--failed"]);
    // A daemon thread's last call may come when the interpreter has gone.
    let is_python = |frame: &Value| frame["module"].is_null();
    let before = calls.len();
    calls.retain(|call| call["stack"].items().iter().any(is_python));
    assert!(before - calls.len() <= 2, "{python:?}");
    for call in &calls {
        assert_eq!(site(call)["line"], call["args"]["num_entries"], "{python:?} {call}");
    }
    calls
}

#[test]
fn the_site_of_a_pyopencl_program_is_the_users_line() {
    let case = Case::on_pocl();
    let recorded = case.record(&["--stacks"], python(), &[source(PYOPENCL).to_str().unwrap()]);
    let launch = &launches(&recorded)[4];
    assert_at(site(launch), "Solver.step", PYOPENCL, "step");
    assert_at(launch["stack"].items().last().unwrap(), "<module>", PYOPENCL, "loop");
    assert!(launch["stack"][0]["module"].as_str().unwrap().contains("/pyopencl/"));
    for (name, function, word) in [
        ("clBuildProgram", "Solver.__init__", "build"),
        ("clCreateBuffer", "Solver.__init__", "allocate"),
        ("clEnqueueWriteBuffer", "<module>", "write"),
    ] {
        assert_at(site(&recorded.calls(&["-f", name])[0]), function, PYOPENCL, word);
    }
    assert_eq!(recorded.report()["call_sites"].one("name", "spin")["count"], 5);
    recorded.ran.assert_said(&format!("{PYOPENCL}:{} in Solver.step", line_of(PYOPENCL, "step")));
}

#[test]
fn generators_callbacks_and_generated_code_have_their_lines() {
    for python in interpreters() {
        let calls = ctypes_calls(&python, "shapes");
        assert_eq!(calls.len(), 122, "{python:?}");
        let own = |call: &Value| {
            let names = functions(call)[call["site"].number() as usize..].to_vec();
            names.iter().map(|name| name.trim_start_matches("Größe.")).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(own(&calls[0]), "generate shapes <module>", "{python:?}");
        assert_eq!(own(&calls[100]), "__init__ shapes <module>", "{python:?}");
        assert_eq!(site(&calls[101])["function"], "比較");
        for call in &calls[102..] {
            assert_eq!(site(call)["file"], format!("made{}.py", site(call)["line"]));
        }
        // From 3.11 on, which also qualifies names, C stands between the Python on either side.
        if site(&calls[1])["function"] == "Größe.__init__" {
            let names = own(&calls[101]);
            assert!(
                names.contains("qsort") && names.ends_with(" shapes <module>"),
                "{python:?} {names}"
            );
        }
    }
}

#[test]
fn threads_have_their_own_frames_until_the_interpreter_ends() {
    for python in interpreters() {
        let calls = ctypes_calls(&python, "threads");
        assert!(calls.len() >= 3 * 2 * 210);
        assert!(calls.iter().all(|call| functions(call).contains(&"churn")));
    }
}

#[test]
fn an_interpreter_that_is_loaded_late_has_frames_inside_its_hosts() {
    let case = Case::on_pocl();
    let library = case.bare(
        "/usr/bin/python3",
        &["-c", "import sysconfig; print(sysconfig.get_config_var('INSTSONAME'))"],
    );
    let code = "import ctypes\nctypes.CDLL('libOpenCL.so.1').clGetPlatformIDs(0, None, None)";
    let recorded =
        case.record(&["--stacks"], program("stacks"), &["embedder", library.stdout.trim(), code]);
    let call = &recorded.calls(&["--failed"])[0];
    assert_eq!((&site(call)["file"], &site(call)["line"]), (&"<string>".into(), &2.into()));
    assert_at(&call["stack"][call["site"].number() as usize + 1], "embedder", "stacks.c", "embed");
}
