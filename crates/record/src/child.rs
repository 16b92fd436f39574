//! Runs clscope itself. Drivers are loaded only in such a child: they start threads, set variables,
//! and sometimes crash or hang.

use crate::Environment;
use anyhow::Context;
use clscope_sys::child::{self, Output};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

/// Starts each of our messages.
pub const MESSAGE_PREFIX: &str = "clscope: ";

pub fn own_program() -> anyhow::Result<PathBuf> {
    std::env::current_exe().context("cannot find clscope's own program")
}

/// It runs outside any recording that this process is in.
pub fn own_command() -> anyhow::Result<Command> {
    let mut command = Command::new(own_program()?);
    Environment::detach(&mut command).stdin(Stdio::null());
    Ok(command)
}

pub struct ChildOutput {
    pub stdout: String,
    pub stderr: String,
    /// Why it did not succeed.
    pub failure: Option<String>,
}

impl ChildOutput {
    /// Runs `command` to its end, or ends it once `timeout` is over.
    pub fn by(command: &mut Command, timeout: Duration) -> anyhow::Result<Self> {
        let Output { status, stdout, stderr } =
            child::run(command, timeout).context("cannot start clscope")?;
        let mut said = Self { stdout, stderr, failure: None };
        let last = said.messages().next_back().map(String::from);
        said.failure = match (status, last) {
            (None, _) => Some(format!("no answer in {} s", timeout.as_secs())),
            (Some(status), _) if status.success() => None,
            (_, Some(message)) => Some(message),
            (Some(status), None) => Some(format!("it ended with {status}")),
        };
        Ok(said)
    }

    /// What clscope and its layer told the user.
    pub fn messages(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.stderr.lines().filter_map(|line| line.strip_prefix(MESSAGE_PREFIX))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failure(script: &str, timeout_s: u64) -> Option<String> {
        let timeout = Duration::from_secs(timeout_s);
        ChildOutput::by(Command::new("sh").args(["-c", script]), timeout).unwrap().failure
    }

    #[test]
    fn a_failure_is_the_last_message_or_the_status_or_a_hang() {
        let told = "echo clscope: first >&2; echo clscope: last >&2; echo noise >&2";
        assert_eq!(failure(told, 600), None);
        assert_eq!(failure(&format!("{told}; exit 2"), 600).unwrap(), "last");
        assert_eq!(failure("exit 3", 600).unwrap(), "it ended with exit status: 3");
        assert_eq!(failure("exec sleep 600", 0).unwrap(), "no answer in 0 s");
    }
}
