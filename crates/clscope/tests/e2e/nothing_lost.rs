//! `--force` and outputs never destroy what the user did not ask to replace.

use crate::support::{Case, Json, Ran, Recorded, binary, eventually, program, program_with};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Stdio;

fn with_trace() -> (Case, Recorded) {
    let case = Case::on_pocl();
    let recorded = case.record(&["-q"], program("work"), &["launches", "3"]);
    (case, recorded)
}

/// Runs a script in which `$0` is clscope and `$1` is a program that uses OpenCL.
fn shell(case: &Case, script: &str) -> Ran {
    case.bare("sh", &["-c", script, binary().to_str().unwrap(), program("work").to_str().unwrap()])
}

/// Every file under `folder`, with its bytes.
fn snapshot(folder: &Path) -> Vec<(String, Vec<u8>)> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()).collect();
    paths.sort();
    let of = |path: &Path| match fs::read(path) {
        Ok(bytes) => vec![(path.display().to_string(), bytes)],
        Err(_) => [vec![(path.display().to_string(), Vec::new())], snapshot(path)].concat(),
    };
    paths.iter().flat_map(|path| of(path)).collect()
}

#[test]
fn force_keeps_the_users_files_and_no_reader_takes_them_for_damage() {
    let (case, recorded) = with_trace();
    let names = [
        "job-submit.sh",
        "job-1",
        "stdout-1.log",
        "2026-01-31.log",
        "perf.counters",
        "blobs/notes",
    ];
    let files = names.map(|name| case.write(&format!("0.trace/{name}"), "mine\n"));
    assert_eq!(recorded.report()["complete"], true);
    shell(&case, "$0 run -q --force -o 0.trace -- $1 launches 7").assert_status(0);
    assert_eq!(recorded.report().kernel("bump")["count"], 7);
    assert!(files.iter().all(|file| fs::read(file).unwrap() == b"mine\n"));
    assert!(snapshot(&recorded.trace).iter().all(|(path, _)| !path.contains("replaced")));
}

#[test]
fn force_refuses_a_trace_that_is_being_written() {
    let case = Case::on_pocl();
    // One has made no call yet. The other has no launcher, and is stopped after its first calls.
    let waiting = "exec $0 run -q -o t -- sh -c 'touch started; read line; exec $0 launches 3' $1";
    let alone = "exec env $($0 env -o t) $1 set_arguments 2000000000";
    for (script, sign) in [(waiting, "started"), (alone, "t/blobs")] {
        let mut command = case.command("sh");
        command.args(["-c", script]).arg(binary()).arg(program("work")).stdin(Stdio::piped());
        let mut first = command.stdout(Stdio::null()).spawn().unwrap();
        eventually("the first run has started", || case.path(sign).exists().then_some(()));
        shell(&case, "$0 run --force -o t -- $1 launches 7")
            .assert_status(125)
            .assert_said("still writing");
        if script == alone {
            first.kill().unwrap();
        }
        first.wait().unwrap();
        let report = crate::support::report(&case.path("t"));
        assert_eq!(report["processes"].items().len(), 1);
        fs::remove_dir_all(case.path("t")).unwrap();
    }
}

#[test]
fn force_keeps_the_earlier_trace_if_the_program_cannot_start() {
    let (case, recorded) = with_trace();
    let before = snapshot(&recorded.trace);
    for (name, text) in
        [("gone.py", "#!/gone/python\n"), ("unknown.py", "#!/usr/bin/env no-python\n")]
    {
        fs::set_permissions(case.write(name, text), fs::Permissions::from_mode(0o755)).unwrap();
        case.clscope(&["run", "--force", "-o", "0.trace", &format!("./{name}")]).assert_status(127);
        assert!(snapshot(&recorded.trace) == before, "{name}");
    }
    let ranks = "for rank in 0 1 2; do PALS_APID=7 PALS_RANKID=$rank $0 run --force -o 0.trace ./gone.py & done; wait";
    shell(&case, ranks).assert_said("cannot run ./gone.py");
    assert!(snapshot(&recorded.trace) == before);
}

#[test]
fn no_output_replaces_an_input_or_a_part_of_a_trace() {
    let (case, recorded) = with_trace();
    fs::copy(program("work"), case.path("app")).unwrap();
    case.write("script.sh", "true\n");
    case.write("kernels.txt", "bump\n");
    shell(&case, "ln -s 0.trace/*.log link; cp -r 0.trace other.trace").assert_status(0);
    let before = snapshot(&case.path(""));
    for (command, said) in [
        ("export 0.trace -f chrome -o 0.trace/*.log", "part of the trace"),
        ("export 0.trace -f sqlite -o link", "part of the trace"),
        ("export 0.trace -f perfetto -o other.trace/FORMAT", "part of the trace"),
        ("report 0.trace --html 0.trace/blobs/*", "part of the trace"),
        ("rcprof -t -o app ./app launches 3", "which this command needs"),
        ("rcprof -t -o script.sh sh script.sh", "which this command needs"),
        ("rcprof -p -K kernels.txt -o kernels.txt ./app", "which this command needs"),
    ] {
        shell(&case, &format!("$0 {command}")).assert_status(2).assert_said(said);
        assert!(snapshot(&case.path("")) == before, "{command}");
    }
    recorded
        .read("report", &["--html", recorded.trace.join("mine.html").to_str().unwrap()])
        .assert_status(0);
}

#[test]
fn an_open_descriptor_is_written_to_and_not_replaced() {
    let (case, _) = with_trace();
    for target in ["/dev/stdout >>all", "/dev/fd/7 7>>all", "/dev/stderr 2>>all"] {
        case.write("all", "earlier\n");
        shell(&case, &format!("$0 export 0.trace -f chrome -o {target}")).assert_status(0);
        assert!(
            fs::read_to_string(case.path("all")).unwrap().starts_with("earlier\n{"),
            "{target}"
        );
    }
}

#[test]
fn a_replaced_file_keeps_its_permissions() {
    let (case, _) = with_trace();
    fs::create_dir_all(case.path("code/program-1")).unwrap();
    for (file, command) in [
        ("page.html", "report 0.trace --html page.html"),
        ("code/calls.csv", "export 0.trace -f csv -o code"),
        ("code/program-1/source.cl", "dump 0.trace --force -o code"),
    ] {
        fs::set_permissions(case.write(file, ""), fs::Permissions::from_mode(0o600)).unwrap();
        shell(&case, &format!("$0 {command}")).assert_status(0);
        let written = fs::metadata(case.path(file)).unwrap();
        assert!(written.len() > 0 && written.permissions().mode() & 0o777 == 0o600, "{file}");
    }
}

#[test]
fn an_interrupted_export_leaves_nothing_behind() {
    let case = Case::on_pocl();
    case.record(&["-q"], program("work"), &["set_arguments", "5000000"]);
    case.record(&["-q"], program_with("opener", &[]), &["probe", "libOpenCL.so.1"]);
    fs::create_dir(case.path("out")).unwrap();
    let files = || names_in(&case.path("out"));
    for signal in [libc::SIGTERM, libc::SIGKILL] {
        let mut command = case.command(binary());
        let mut export =
            command.args(["export", "0.trace", "-f", "chrome", "-o", "out/a"]).spawn().unwrap();
        eventually("the export is under way", || {
            fs::read_dir(case.path("out").join(files().first()?)).ok()?.next().map(drop)
        });
        shell(&case, &format!("kill -{signal} {}", export.id())).assert_status(0);
        assert_eq!(export.wait().unwrap().signal(), Some(signal));
        assert_eq!(files().len(), usize::from(signal == libc::SIGKILL));
    }
    // Nothing can clean up after SIGKILL but the next output to the same folder.
    case.clscope(&["export", "1.trace", "-f", "chrome", "-o", "out/b"]).assert_status(0);
    assert_eq!(files(), ["b"]);
}

fn names_in(folder: &Path) -> Vec<String> {
    fs::read_dir(folder).unwrap().map(|it| it.unwrap().file_name().display().to_string()).collect()
}

#[test]
fn a_gate_with_no_call_to_judge_says_why() {
    let (case, _) = with_trace();
    case.record(&["-q"], "true", &[]);
    shell(&case, "cp -r 0.trace ruined; head -c 5000 /dev/zero >$(ls ruined/*.log)")
        .assert_status(0);
    for (trace, why) in [("1.trace", "never loaded"), ("ruined", "can be read")] {
        case.clscope(&["check", trace, "--fail-on", "error"]).assert_status(2).assert_said(why);
        case.clscope(&["check", trace]).assert_status(0).assert_printed("no call to check");
        case.clscope(&["diff", "0.trace", trace, "--fail-above", "5"])
            .assert_status(2)
            .assert_said("cannot judge");
    }
}
