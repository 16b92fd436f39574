//! Runs a child to its end, and collects what it prints.

use super::fs::in_memory;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

/// How long a child that was told to end may take to do so.
const GRACE: Duration = Duration::from_secs(2);
/// What is read of each stream.
const MAX_OUTPUT_BYTES: u64 = 256 << 20;

pub struct Output {
    /// `None` if the child was ended at its timeout.
    pub status: Option<ExitStatus>,
    pub stdout: String,
    pub stderr: String,
}

/// Runs `command` with no input. The output goes to files, as a hung grandchild would hold a pipe open.
pub fn run(command: &mut Command, timeout: Duration) -> io::Result<Output> {
    let (stdout, stderr) = (in_memory("stdout")?, in_memory("stderr")?);
    command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let mut child = command.spawn()?;
    let status = wait(&mut child, timeout)?;
    if status.is_none() {
        // SAFETY: the child has not been reaped, so its id is its own. With this signal, a child
        // that is a launcher can end its own program.
        unsafe { libc::kill(child.id() as _, libc::SIGTERM) };
        if wait(&mut child, GRACE)?.is_none() {
            child.kill()?;
        }
    }
    Ok(Output { status, stdout: text(stdout)?, stderr: text(stderr)? })
}

/// `None` if it still runs after `timeout`.
pub fn wait(child: &mut Child, timeout: Duration) -> io::Result<Option<ExitStatus>> {
    let began = Instant::now();
    loop {
        match child.try_wait()? {
            None if began.elapsed() < timeout => std::thread::sleep(Duration::from_millis(2)),
            status => return Ok(status),
        }
    }
}

fn text(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Keeps the terminal's Ctrl-C from reaching the child.
pub fn shield_from_terminal(command: &mut Command) {
    command.process_group(0);
}

/// The signal that killed a child.
pub fn signal_of(status: ExitStatus) -> Option<i32> {
    status.signal()
}

/// Whether this is a signal by which a user or a scheduler stops a program.
pub fn is_interruption(signal: i32) -> bool {
    matches!(signal, libc::SIGINT | libc::SIGTERM)
}
