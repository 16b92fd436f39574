//! Runs clscope itself. Drivers are loaded only in such a child: they start threads, set variables,
//! and sometimes crash or hang.

use super::Environment;
use crate::output;
use anyhow::Context;
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::{Pid, Signal, kill_process};
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

/// How long a child that was told to end may take over it.
const GRACE: Duration = Duration::from_secs(2);

pub fn own_program() -> anyhow::Result<PathBuf> {
    std::env::current_exe().context("cannot find clscope's own program")
}

/// It runs outside any recording that this process is in.
pub fn own_command() -> anyhow::Result<Command> {
    let mut command = Command::new(own_program()?);
    Environment::detach(&mut command).stdin(Stdio::null());
    Ok(command)
}

pub struct Said {
    pub stdout: String,
    pub stderr: String,
    /// Why it did not succeed.
    pub failure: Option<String>,
}

impl Said {
    /// Runs `command` to its end, or ends it once `patience` is over.
    pub fn by(command: &mut Command, patience: Duration) -> anyhow::Result<Self> {
        Self::hear(command, patience).context("cannot start clscope")
    }

    /// The output goes to files, as a hung grandchild would hold a pipe open.
    fn hear(command: &mut Command, patience: Duration) -> io::Result<Self> {
        let file = || memfd_create("output", MemfdFlags::CLOEXEC).map(File::from);
        let (stdout, stderr) = (file()?, file()?);
        let mut child = command.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).spawn()?;
        let status = wait(&mut child, patience)?;
        if status.is_none() {
            // `run` passes this on to its program.
            kill_process(Pid::from_child(&child), Signal::TERM)?;
            if wait(&mut child, GRACE)?.is_none() {
                child.kill()?;
            }
        }
        let mut said = Self { stdout: text(stdout)?, stderr: text(stderr)?, failure: None };
        let last = said.messages().next_back().map(String::from);
        said.failure = match (status, last) {
            (None, _) => Some(format!("no answer in {} s", patience.as_secs())),
            (Some(status), _) if status.success() => None,
            (_, Some(message)) => Some(message),
            (Some(status), None) => Some(format!("it ended with {status}")),
        };
        Ok(said)
    }

    /// What clscope and its layer told the user.
    pub fn messages(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.stderr.lines().filter_map(|line| line.strip_prefix(output::PREFIX))
    }
}

fn wait(child: &mut Child, patience: Duration) -> io::Result<Option<ExitStatus>> {
    let began = Instant::now();
    loop {
        match child.try_wait()? {
            None if began.elapsed() < patience => std::thread::sleep(Duration::from_millis(2)),
            status => return Ok(status),
        }
    }
}

fn text(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failure(script: &str, patience_s: u64) -> Option<String> {
        let patience = Duration::from_secs(patience_s);
        Said::by(Command::new("sh").args(["-c", script]), patience).unwrap().failure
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
