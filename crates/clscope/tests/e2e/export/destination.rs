//! Where an export goes, and that a mistake or a damaged trace loses nothing.

use super::FORMATS;
use super::readers::export;
use crate::support::{Case, Recorded, binary, program};
use std::fs;
use std::path::Path;

fn recorded() -> (Case, Recorded) {
    let case = Case::on_pocl();
    let recorded = case.record(&[], program("work"), &["launches", "200"]);
    (case, recorded)
}

fn names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> =
        entries.map(|one| one.unwrap().file_name().display().to_string()).collect();
    names.sort();
    names
}

#[test]
fn a_second_export_replaces_the_first_and_nothing_else() {
    let (case, recorded) = recorded();
    for format in FORMATS {
        export(&recorded.trace, format);
    }
    let notes = case.write("0.csv/notes.txt", "mine");
    let files =
        ["0.perfetto", "0.chrome", "0.sqlite", "0.csv/calls.csv", "0.parquet/calls.parquet"];
    let read = || files.map(|file| fs::read(case.path(file)).unwrap());
    let (before, listed) = (read(), [names(&case.path("")), names(&case.path("0.csv"))]);
    files.iter().for_each(|file| _ = case.write(file, "stale"));
    for format in FORMATS {
        export(&recorded.trace, format);
    }
    assert!(read() == before);
    assert_eq!([names(&case.path("")), names(&case.path("0.csv"))], listed);
    assert_eq!(fs::read_to_string(notes).unwrap(), "mine");
    for stream in ["-", "/dev/stdout"] {
        let ran = recorded.read("export", &["--format", "chrome", "-o", stream]);
        assert!(ran.assert_status(0).stdout.as_bytes() == before[1]);
    }
}

#[test]
fn a_mistake_is_named_and_changes_nothing() {
    let (case, _) = recorded();
    let kept = case.write("kept", "mine");
    let listed = names(&case.path(""));
    for (trace, format, path, message) in [
        ("0.trace", "xml", "kept", "possible values: perfetto, chrome"),
        ("vendors", "chrome", "kept", "vendors is not a trace"),
        ("0.trace", "csv", "kept", "csv needs a folder"),
        ("0.trace", "parquet", "-", "parquet needs a folder"),
        ("0.trace", "sqlite", "-", "sqlite needs a regular file"),
        ("0.trace", "perfetto", "0.trace", "it is a folder"),
        ("0.trace", "perfetto", "missing/out", "there is no folder"),
    ] {
        let ran = case.clscope(&["export", trace, "--format", format, "-o", path]);
        ran.assert_status(2).assert_said(message);
    }
    // A limit on the size of files stands in for a full disk.
    for format in ["perfetto", "chrome", "sqlite"] {
        let script = r#"trap "" XFSZ; ulimit -f 4; exec "$0" export 0.trace --format "$1" -o kept"#;
        let ran = case.bare("sh", &["-c", script, binary().to_str().unwrap(), format]);
        ran.assert_status(2).assert_said("cannot write kept");
    }
    assert_eq!(names(&case.path("")), listed);
    assert_eq!(fs::read_to_string(kept).unwrap(), "mine");
}

#[test]
fn a_damaged_or_empty_trace_exports_what_is_left_and_says_so() {
    let (case, recorded) = recorded();
    let log = names(&recorded.trace).into_iter().find(|name| name.ends_with(".log")).unwrap();
    let log = recorded.trace.join(log);
    let whole = fs::read(&log).unwrap();
    let export = |format| case.clscope(&["export", "0.trace", "--format", format, "-o", format]);
    for step in 0..20 {
        let mut bytes = whole.clone();
        let at = whole.len() * step / 20;
        if step % 2 == 0 {
            bytes.truncate(at)
        } else {
            bytes[at] ^= 0x55
        }
        fs::write(&log, bytes).unwrap();
        export(FORMATS[step % FORMATS.len()]).assert_status(0).assert_said("damaged");
        case.clscope(&["diff", "0.trace", "0.trace"]).assert_status(0).assert_printed("damaged");
    }
    fs::remove_file(log).unwrap();
    for format in FORMATS {
        export(format).assert_status(0).assert_said("nothing was recorded");
    }
}
