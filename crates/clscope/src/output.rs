//! The standard streams. Styles reach only a terminal.

use clscope_record::child::MESSAGE_PREFIX;
use serde::Serialize;
use std::fmt::Display;
use std::io::{self, Write};

pub fn print(text: impl Display) -> io::Result<()> {
    anstream::stdout().lock().write_all(text.to_string().as_bytes())
}

pub fn print_json(value: &impl Serialize) -> anyhow::Result<()> {
    Ok(writeln!(io::stdout().lock(), "{}", serde_json::to_string_pretty(value)?)?)
}

/// Prints `value` for `--json`, and otherwise `text`.
pub fn print_result(json: bool, value: &impl Serialize, text: impl Display) -> anyhow::Result<()> {
    if json { print_json(value) } else { Ok(print(text)?) }
}

/// An object with one more key.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "{T}WithCounters"))]
pub struct WithCounters<T> {
    #[serde(flatten)]
    pub rest: T,
    pub counters: Option<clscope_analysis::counters::Counters>,
}

/// A closed stderr must not change the exit status.
pub fn print_aside(text: impl Display) {
    let _ = anstream::stderr().lock().write_all(text.to_string().as_bytes());
}

pub fn tell(message: impl Display) {
    print_aside(format_args!("{MESSAGE_PREFIX}{message}\n"));
}

pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// For a command with a gate, which a reader that stops early, such as `head`, must not open.
pub fn ignore_closed_pipe(printed: anyhow::Result<()>) -> anyhow::Result<()> {
    printed.or_else(|error| if is_closed_pipe(&error) { Ok(()) } else { Err(error) })
}
