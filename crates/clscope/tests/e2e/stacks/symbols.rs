//! Where names and lines come from, and that they stay in the trace.

use super::{assert_at, launches, site};
use crate::support::{Case, Json, Recorded, program, program_with};
use std::fs;
use std::path::{Path, PathBuf};

fn install(case: &Case, program: &Path) {
    let _ = fs::remove_file(case.path("app"));
    // Another process copies it: a file that this one had open for writing could be busy.
    case.bare("cp", &[program.to_str().unwrap(), "app"]).assert_status(0);
}

fn record(case: &Case) -> Recorded {
    case.record(&["--stacks", "--quiet"], "./app", &["deep", "1", "1"])
}

#[track_caller]
fn assert_resolved(recorded: &Recorded) {
    assert_at(site(&launches(recorded)[0]), "light", "stacks.c", "light");
}

fn symbol_files(recorded: &Recorded) -> Vec<PathBuf> {
    let files = fs::read_dir(&recorded.trace).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> =
        files.filter(|file| file.extension().is_some_and(|end| end == "symbols")).collect();
    assert!(!files.is_empty());
    files
}

/// Leaves the trace as a recording without the launcher does.
fn forget_symbols(recorded: &Recorded) {
    symbol_files(recorded).iter().for_each(|file| fs::remove_file(file).unwrap());
}

#[test]
fn lines_outlive_the_program() {
    let case = Case::on_pocl();
    install(&case, &program("stacks"));
    let (by_launcher, by_reader) = (record(&case), record(&case));
    forget_symbols(&by_reader);
    by_reader.report();
    fs::remove_file(case.path("app")).unwrap();
    assert_resolved(&by_launcher);
    assert_resolved(&by_reader);
}

#[test]
fn a_rebuilt_program_is_not_asked_about_the_old_ones_addresses() {
    for id in ["-Wl,--build-id", "-Wl,--build-id=none"] {
        let case = Case::on_pocl();
        install(&case, &program_with("stacks", &[id, "-lOpenCL"]));
        let recorded = record(&case);
        assert_resolved(&recorded);
        forget_symbols(&recorded);
        install(&case, &program_with("stacks", &["-O0", "-lOpenCL"]));
        let frame = site(&launches(&recorded)[0]).clone();
        assert!(
            frame["function"].is_null() && frame["line"].is_null() && frame["address"].is_u64(),
            "{frame}"
        );
        assert_eq!(recorded.report()["missing_modules"].items(), [frame["module"].clone()]);
        recorded.read("report", &[]).assert_printed("have no names: the file has changed");
    }
}

#[test]
fn debug_information_may_be_in_a_separate_file() {
    for id in ["-Wl,--build-id", "-Wl,--build-id=none"] {
        let case = Case::on_pocl();
        install(&case, &program_with("stacks", &[id, "-lOpenCL"]));
        fs::create_dir(case.path(".debug")).unwrap();
        case.bare("objcopy", &["--only-keep-debug", "app", ".debug/app.debug"]).assert_status(0);
        case.bare("objcopy", &["--strip-all", "--add-gnu-debuglink=.debug/app.debug", "app"])
            .assert_status(0);
        assert_resolved(&record(&case));
    }
}

#[test]
fn without_debug_information_there_are_functions_and_then_addresses() {
    let case = Case::on_pocl();
    install(&case, &program("stacks"));
    for (strip, function) in [("--strip-debug", Some("light")), ("--strip-all", None)] {
        case.bare("objcopy", &[strip, "app"]).assert_status(0);
        let recorded = record(&case);
        let frame = site(&launches(&recorded)[0]).clone();
        assert_eq!((frame["function"].as_str(), frame["line"].as_u64()), (function, None));
        let report = recorded.read("report", &["--all"]);
        report
            .assert_printed(&format!("app+{:#x}", frame["address"].number()))
            .assert_printed("build it with -g");
    }
}

#[test]
fn a_stripped_files_compressed_symbols_name_its_functions() {
    let case = Case::on_pocl();
    install(&case, &program("stacks"));
    let steps = "objcopy --strip-debug app mini && xz mini && \
                 objcopy --strip-all --add-section .gnu_debugdata=mini.xz app";
    case.bare("sh", &["-c", steps]).assert_status(0);
    assert_eq!(site(&launches(&record(&case))[0])["function"], "light");
}

#[test]
fn damaged_symbols_are_resolved_again_and_a_link_is_not_followed() {
    let case = Case::on_pocl();
    install(&case, &program("stacks"));
    let recorded = record(&case);
    let outside = case.write("outside", "kept");
    for file in symbol_files(&recorded) {
        fs::remove_file(&file).unwrap();
        std::os::unix::fs::symlink(&outside, file).unwrap();
    }
    assert_resolved(&recorded);
    assert_eq!(fs::read(outside).unwrap(), b"kept");

    for file in symbol_files(&recorded) {
        fs::remove_file(&file).unwrap();
        fs::write(file, b"\xff\n{\"address\":1,\"fra").unwrap();
    }
    assert_resolved(&recorded);
    fs::remove_file(case.path("app")).unwrap();
    assert_resolved(&recorded);
}
