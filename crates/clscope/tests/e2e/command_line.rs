//! Streams, exit statuses, the trace's folder and the commands that read it.

use crate::support::{Case, Json, Ran, binary, program};
use serde_json::Value;
use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::Stdio;

#[test]
fn the_programs_streams_and_status_are_its_own() {
    let case = Case::on_pocl();
    let (mut command, _) = case.recorder(&["-q"], "sh", &["-c", "cat; echo aside >&2; exit 42"]);
    let ran = Ran::of(command.stdin(fs::File::open(case.write("input", "through")).unwrap()));
    assert_eq!((ran.status, &*ran.stdout, &*ran.stderr), (42, "through", "aside\n"));
    let show = "grep -E '^Sig(Blk|Ign)' /proc/self/status";
    let inherited = |prefix: &str| {
        case.bare("sh", &["-c", &format!("trap '' PIPE HUP; {prefix} {show}")]).stdout
    };
    assert_eq!(inherited(&format!("{} run -q --", binary().display())), inherited(""));
}

#[test]
fn a_signal_reaches_the_program_once() {
    let case = Case::on_pocl();
    for target in ["", "-"] {
        let (mut command, _) = case.recorder(&["-q"], program("hardship"), &["counts_signals"]);
        let mut launcher = command.process_group(0).stdout(Stdio::piped()).spawn().unwrap();
        BufReader::new(launcher.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        case.bare("sh", &["-c", &format!("kill -TERM {target}{}", launcher.id())]).assert_status(0);
        assert_eq!(launcher.wait().unwrap().code(), Some(41));
    }
}

#[test]
fn failures_to_start_have_their_statuses_and_lose_nothing() {
    let case = Case::on_pocl();
    let recorded = case.record(&[], program("work"), &["launches", "3"]);
    let trace = recorded.trace.to_str().unwrap();
    case.write("plain", "");
    for (args, status, said) in [
        (&["--", "true"][..], 125, "--force"),
        (&["--force", "--", "./missing"], 127, "cannot run ./missing"),
        (&["--force", "--", "./plain"], 126, "Permission denied"),
        (&["--force", "--sample", "0", "--", "true"], 125, "--sample"),
        (&["--force", "--max-size", "lots", "--", "true"], 125, "500MB"),
        (&["--force", "--device", "nothing", "--", "true"], 125, "matches no device"),
    ] {
        case.clscope(&[&["run", "-o", trace], args].concat())
            .assert_status(status)
            .assert_said(said);
        assert_eq!(recorded.report().kernel("bump")["count"], 3);
    }
    fs::write(recorded.trace.join("notes.log"), "mine").unwrap();
    case.clscope(&["run", "-o", trace, "--force", "--", "true"]).assert_status(0);
    assert!(recorded.report()["kernels"].items().is_empty());
    assert!(recorded.trace.join("notes.log").exists());
    for other in ["vendors", "plain"] {
        case.clscope(&["run", "-o", other, "--force", "--", "true"])
            .assert_status(125)
            .assert_said("is not a trace");
        case.clscope(&["report", other]).assert_status(2).assert_said("is not a trace");
    }
    case.clscope(&["calls", "missing"]).assert_status(2).assert_said("cannot read missing");
}

#[test]
fn default_names_never_replace_a_trace() {
    let case = Case::on_pocl();
    for name in ["clscope-true.trace", "clscope-true-2.trace"] {
        case.clscope(&["run", "true"]).assert_status(0);
        assert!(case.path(name).join("FORMAT").exists());
    }
}

#[test]
fn calls_are_listed_and_filtered() {
    let case = Case::on_pocl();
    let recorded = case.record(&[], program("work"), &["read_behind_kernel"]);
    let listing = recorded.read("calls", &["--function", "clSetKernelArg,clCreateBuffer"]);
    listing.assert_printed("clSetKernelArg(kernel=kernel#1<bump>, arg_index=0, arg_size=8, arg_value=buffer#1) = CL_SUCCESS");
    assert_eq!(
        listing.assert_printed("flags=CL_MEM_COPY_HOST_PTR, size=4096").stdout.lines().count(),
        6
    );
    let all = recorded.calls(&[]);
    assert_eq!(recorded.calls(&["--thread", &all[0]["tid"].to_string()]), all);
    assert!(
        recorded.calls(&["--thread", "1"]).is_empty() && recorded.calls(&["--failed"]).is_empty()
    );
    let origin = recorded.report()["processes"][0]["start_ns"].number();
    let pause = format!("{}ns", all[all.len() - 2]["start_ns"].number() - origin - 250_000_000);
    assert_eq!(recorded.calls(&["--from", &pause]), all[all.len() - 2..]);
    assert_eq!(recorded.calls(&["--to", &pause]), all[..all.len() - 2]);
    recorded.read("calls", &["-f", "clFinnish"]).assert_said("no OpenCL function matches");
}

#[test]
fn a_closed_pipe_ends_a_listing_quietly() {
    let case = Case::on_pocl();
    let recorded = case.record(&[], program("work"), &["set_arguments", "20000"]);
    let script = format!(
        "set -o pipefail; {} calls {} | head -n 1",
        binary().display(),
        recorded.trace.display()
    );
    assert_eq!(case.bare("bash", &["-c", &script]).assert_status(0).stderr, "");
}

#[test]
fn an_empty_result_says_why() {
    let case = Case::on_pocl();
    let recorded = case.record(&[], program("page"), &["many", "3"]);
    recorded.read("calls", &["--failed"]).assert_status(0).assert_said("no call matches --failed");
    let calls = recorded.read("calls", &[]).stdout.lines().count();
    recorded.read("calls", &["--from", "1000s"]).assert_said(&format!("has {calls} calls, in the"));
    let filtered = case.record(&["--kernel", "absent"], program("page"), &["many", "3"]);
    filtered
        .ran
        .assert_said("No kernel launch was recorded")
        .assert_said("--kernel absent matched nothing");
}

#[test]
fn the_demo_fits_a_screen_and_has_no_colour_off_a_terminal() {
    let case = Case::on_pocl();
    let ran = case.clscope(&["demo", "-o", "demo.trace"]);
    ran.assert_status(0)
        .assert_said("of the time went to")
        .assert_said("CL_INVALID_WORK_GROUP_SIZE")
        .assert_said("Launch 1 was replayed on");
    assert!(!ran.stderr.contains('\x1b'));
    let summary = case.clscope(&["report", "demo.trace"]).stdout;
    assert!(summary.lines().count() <= 32, "{summary}");
    assert!(summary.contains("Next: `clscope "), "{summary}");
    case.clscope(&["report", "--all", "demo.trace"]).assert_printed("Tracing took");
    assert!(
        case.with("CLICOLOR_FORCE", "1")
            .clscope(&["report", "demo.trace"])
            .stdout
            .contains("\x1b[1mKernels")
    );
}

#[test]
fn devices_are_listed() {
    let case =
        Case::on_pocl().with("POCL_DEVICES", "basic pthread").with("POCL_MAX_PTHREAD_COUNT", "8");
    let listing: Value =
        serde_json::from_str(&case.clscope(&["devices", "--json"]).stdout).unwrap();
    let units: Vec<_> =
        listing["devices"].items().iter().map(|device| device["compute_units"].number()).collect();
    assert_eq!(units, [1, 8]);
    case.clscope(&["devices"]).assert_status(0).assert_printed("Portable Computing Language");
    Case::on(&[""; 0]).clscope(&["devices"]).assert_status(0).assert_said("install a driver");
}
