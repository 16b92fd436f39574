//! How the program is started, what is recorded, and what is refused.

use super::{as_saved, rcprof, read, section};
use crate::support::{Case, Json, library, report};
use std::fs;

#[test]
fn what_cannot_apply_is_refused_by_name_before_anything_runs() {
    let case = Case::on_pocl();
    case.write("two", "clFinish\nclFlush clFinish\n");
    for (options, said) in [
        (&["-A"][..], "--hsatrace"),
        (&["-C", "-O"], "--hsapmc"),
        (&["--hsaaqlpackettrace"], "--hsaaqlpackettrace"),
        (&["-t", "--hsanokerneldemangle"], "--hsanokerneldemangle"),
        (&["-p", "-k", "hsail"], "--kerneloutput hsail"),
        (&["-p", "--xinitthreads"], "--xinitthreads"),
        (&["-p", "-s", "ab"], "one character"),
        (&["-t", "--frobnicate"], "--frobnicate"),
        (&["-t", "-e", "NOVALUE"], "NAME=VALUE"),
        (&["-t", "-w", "missing"], "--workingdirectory missing"),
        (&["-t", "-F", "missing"], "cannot read missing"),
        (&["-t", "-F", "two"], "two, line 2"),
        (&["-t", "-E", "/dev/zero"], "longer than"),
        (&[], "choose a mode"),
    ] {
        let words = [&["rcprof", "-o", "app.atp"], options, &["touch", "ran"]].concat();
        case.clscope(&words).assert_status(2).assert_said(said);
        assert!(!case.path("ran").exists() && !case.path("app.rcprof.trace").exists());
    }
}

#[test]
fn the_program_gets_its_folder_its_variables_and_its_status() {
    let case = Case::on_pocl().with("INHERITED", "yes");
    let case = {
        let home = case.path("home");
        case.with("HOME", home)
    };
    let show = |options: &[&str], shell| {
        let script = "echo $(pwd) [$INHERITED] [$A] [$B]; exit 7";
        let ran = case.clscope(&[&["rcprof", "-t"], options, &[shell, "-c", script]].concat());
        ran.assert_status(7).stdout.trim().to_owned()
    };
    let vendors = case.path("vendors").display().to_string();
    assert_eq!(show(&["-w", "vendors", "-e", "A=1=2"], "sh"), format!("{vendors} [yes] [1=2] []"));
    assert!(read(&case, "home/apitrace.atp").contains("\nEnvVar=A=1=2\nDisplayName=home\n"));
    fs::copy("/bin/sh", case.path("vendors/sh")).unwrap();
    for saved in as_saved("A=two words\nB=c:\\é#1\n") {
        case.write("variables", saved);
        let shown = show(&["-E", "variables", "--fullenv", "-o", "app.atp"], "vendors/sh");
        assert_eq!(shown, format!("{vendors} [] [two words] [c:\\é#1]"));
    }
}

#[test]
fn a_users_preload_joins_ours_and_the_output_can_be_unique() {
    let case = Case::on_pocl();
    let preload = format!("LD_PRELOAD={}", library("activity_logger", &[]).display());
    let options = ["-t", "-r", "-n", "-i", "50", "-e", &preload, "-o", "out/___PID___.atp"];
    rcprof(&case, &options, "work", &["launches", "3"]).assert_status(0).assert_printed("bumped 3");
    let mut files = fs::read_dir(case.path("out")).unwrap().map(|entry| entry.unwrap().path());
    let atp = files.find(|path| path.is_file()).unwrap();
    assert!(atp.file_name().unwrap().to_str().unwrap().starts_with(char::is_numeric));
    assert_eq!(fs::read_to_string(atp).unwrap().matches("CL_COMMAND_NDRANGE_KERNEL").count(), 3);
}

#[test]
fn filters_limits_and_windows_narrow_the_trace() {
    let case = Case::on_pocl();
    let traced = |options: &[&str]| {
        let options = [&["-t", "-o", "app.atp"], options].concat();
        let ran = rcprof(&case, &options, "work", &["launches", "3"]);
        (ran.assert_status(0).stderr.clone(), read(&case, "app.atp"))
    };
    for saved in as_saved("clSetKernelArg\nhsa_init\nclFinnish\nclCreateKernel\n") {
        case.write("filter", saved);
        let (said, atp) = traced(&["-F", "filter"]);
        assert!(said.contains("clFinnish is no OpenCL function") && !said.contains("hsa_init"));
        assert!(atp.contains("\nCLExcludedAPIs=clSetKernelArg,clCreateKernel\n"));
        assert!(!atp.contains("= clSetKernelArg") && atp.contains(" bump {64}"));
    }
    assert_eq!(section(&traced(&["-M", "5"]).1, "ocl Timestamp")[0].1.len(), 5);
    for options in [&["--startdisabled"][..], &["-d", "600000", "-D", "250"]] {
        assert!(!traced(options).1.contains("clEnqueue"));
    }
    let settings = &report(&case.path("app.rcprof.trace"))["scope"]["settings"];
    let values: Vec<_> = settings.items().iter().map(|setting| &setting["value"]).collect();
    assert_eq!(values, ["600000000000", "250000000"]);
    assert!(traced(&["-d", "0", "-D", "0", "-x", "1"]).0.contains("--maxkernels is ignored"));
    assert_eq!(read(&case, "app.atp").matches(" bump {64}").count(), 3);
}
