//! Runs clscope itself, with a limit on its time.

use anyhow::Context;
use clscope_driver::DeviceInfo;
use rustix::process::{Pid, Signal, kill_process};
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

/// A first build on a cold, loaded machine takes a good part of this.
const PATIENCE: Duration = Duration::from_secs(60);
const GRACE: Duration = Duration::from_secs(2);

pub struct Said {
    pub stdout: String,
    pub stderr: String,
    /// Why it did not succeed.
    pub failure: Option<String>,
}

/// The output goes to files, as a hung grandchild would hold a pipe open.
pub fn run(command: &mut Command, scratch: &Path) -> anyhow::Result<Said> {
    let [stdout, stderr] = ["stdout", "stderr"].map(|name| scratch.join(name));
    command.stdout(File::create(&stdout)?).stderr(File::create(&stderr)?);
    let (mut child, began) = (command.spawn().context("cannot start clscope")?, Instant::now());
    let mut hung = false;
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break Some(status);
        } else if began.elapsed() > PATIENCE + GRACE {
            child.kill()?;
            break None;
        } else if began.elapsed() > PATIENCE && !std::mem::replace(&mut hung, true) {
            // `run` passes this on to its program.
            kill_process(Pid::from_child(&child), Signal::TERM)?;
        }
        std::thread::sleep(Duration::from_millis(5));
    };
    let text = |path| fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let (stdout, stderr) = (text(stdout)?, text(stderr)?);
    let failure = match status.filter(|_| !hung) {
        None => Some(format!("no answer in {} s", PATIENCE.as_secs())),
        Some(status) if status.success() => None,
        Some(status) => {
            let ours = stderr.lines().rev().find_map(|line| line.strip_prefix("clscope: "));
            Some(ours.map_or_else(|| format!("it ended with {status}"), String::from))
        }
    };
    Ok(Said { stdout, stderr, failure })
}

impl Said {
    /// What `devices --json` listed.
    pub fn devices(&self) -> Vec<DeviceInfo> {
        crate::commands::devices::parse_listing(&self.stdout).unwrap_or_default()
    }
}
