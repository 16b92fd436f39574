//! The standard streams. Styles reach only a terminal.

use std::fmt::Display;
use std::io::{self, Write};

pub fn print(text: impl Display) -> io::Result<()> {
    anstream::stdout().lock().write_all(text.to_string().as_bytes())
}

pub fn print_json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    Ok(writeln!(io::stdout().lock(), "{}", serde_json::to_string_pretty(value)?)?)
}

/// An object with one more key.
#[derive(serde::Serialize)]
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
    print_aside(format_args!("clscope: {message}\n"));
}

pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
