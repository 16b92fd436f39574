//! `run --capture`, `replay`, `tune` and `run --tuned`.

mod capturing;
mod portable;
mod replaying;
mod tuning;

use crate::support::{Case, Ran, Recorded, program};
use serde_json::Value;
use std::path::{Path, PathBuf};

/// Records a scene of `captured.c`, capturing the first launch of `kernel`.
#[track_caller]
fn capture(case: &Case, kernel: &str, scene: &[&str]) -> Recorded {
    case.record(&["--capture", kernel], program("captured"), scene)
}

fn on(case: &Case, command: &str, trace: &Path, options: &[&str]) -> Ran {
    case.clscope(&[&[command, trace.to_str().unwrap()], options].concat())
}

/// What `command --json` prints, and ends with `status`.
#[track_caller]
fn json(case: &Case, command: &str, trace: &Path, options: &[&str], status: i32) -> Value {
    let ran = on(case, command, trace, &[&["--json"], options].concat());
    serde_json::from_str(&ran.assert_status(status).stdout).unwrap()
}

/// Replays a launch that did something, and must do exactly that again.
#[track_caller]
fn assert_replays(case: &Case, recorded: &Recorded, options: &[&str]) -> Value {
    let replay = json(case, "replay", &recorded.trace, &[&["--runs", "2"], options].concat(), 0);
    assert!(replay["matches"] == true && replay["median_ns"].is_u64(), "{replay:#}");
    assert_eq!([&replay["differences"], &replay["caveats"]], [&Value::Array(Vec::new()); 2]);
    replay
}

/// The file of a trace's one capture.
fn manifest(trace: &Path) -> PathBuf {
    let files = trace.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let found: Vec<_> =
        files.filter(|file| file.extension().is_some_and(|it| it == "capture")).collect();
    <[_; 1]>::try_from(found).map(|[file]| file).unwrap()
}
