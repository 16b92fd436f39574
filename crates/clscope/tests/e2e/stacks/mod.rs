//! Source lines, hashes of transfers, and the summary of ranks.

mod hashes;
mod host;
mod native;
mod python;
mod ranks;
mod symbols;

use crate::support::{Json, Recorded, source};
use serde_json::Value;

/// The line of a test program that ends with a comment of this one word.
#[track_caller]
fn line_of(file: &str, word: &str) -> u64 {
    let text = std::fs::read_to_string(source(file)).unwrap();
    let is_marked =
        |line: &str| ["//", "#"].iter().any(|mark| line.ends_with(&format!(" {mark} {word}")));
    text.lines().position(is_marked).unwrap_or_else(|| panic!("{file} has no {word}")) as u64 + 1
}

/// The user's own frame of a line of `calls --json`.
#[track_caller]
fn site(call: &Value) -> &Value {
    &call["stack"][call["site"].number() as usize]
}

#[track_caller]
fn assert_at(frame: &Value, function: &str, file: &str, word: &str) {
    assert_eq!(frame["function"], function, "{frame}");
    assert_eq!(frame["file"], source(file).to_str().unwrap(), "{frame}");
    assert_eq!(frame["line"], line_of(file, word), "{frame}");
}

fn functions(call: &Value) -> Vec<&str> {
    call["stack"].items().iter().map(|frame| frame["function"].as_str().unwrap_or("?")).collect()
}

#[track_caller]
fn launches(recorded: &Recorded) -> Vec<Value> {
    recorded.calls(&["-f", "clEnqueueNDRangeKernel"])
}
