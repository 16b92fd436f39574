//! The parent's side: starts a worker, and starts another when that one has crashed or hung.

use crate::protocol::{self, Reply, Request, Step};
use crate::{Batch, Capture, Code, Error, Job, Measurement, Observed, Rounds, Trial, Variant};
use clscope_driver::{DeviceInfo, Limits};
use clscope_sys::channel::{self, Channel};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::net::Shutdown;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

/// The least that a step other than a launch is given.
const BUILD_TIMEOUT: Duration = Duration::from_secs(600);
/// How much of what a worker last said is kept.
const LAST_WORDS: u64 = 400;
/// How long a tool in front of a worker is given to write its log.
const GRACE: Duration = Duration::from_secs(5);
/// How often the size of that log is checked.
const LOG_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub struct Setup {
    /// The program and subcommand that lead to [`crate::worker::main`].
    pub worker: Vec<OsString>,
    pub job: Job,
    pub environment: Vec<(OsString, OsString)>,
    /// The longest that one launch may take.
    pub timeout: Duration,
}

/// A program that the worker runs under, and that reports to a log.
#[derive(Clone)]
pub struct Tool {
    /// The start of the command line.
    pub command: Vec<OsString>,
    pub log: PathBuf,
    /// The tool is stopped once its log is this large. Reporting a fault in every work-item can take minutes.
    pub max_log_bytes: u64,
}

pub struct Replayer {
    pub capture: Capture,
    pub(crate) setup: Setup,
    /// No step goes on after this.
    pub deadline: Option<Instant>,
    pub tool: Option<Tool>,
    worker: Option<Worker>,
}

impl Replayer {
    pub fn new(capture: Capture, mut setup: Setup) -> Self {
        setup.job.recalls_source = capture.is_recalled;
        Self { capture, setup, deadline: None, tool: None, worker: None }
    }

    fn command_line(&self) -> Vec<OsString> {
        let job = serde_json::to_string(&self.setup.job).unwrap_or_default();
        let own = ["--".into(), self.capture.path.clone().into(), job.into()];
        let tool = self.tool.as_ref().map_or(&[][..], |tool| &tool.command);
        [tool, &self.setup.worker, &own].concat()
    }

    /// The command line of a process that runs `batch`. That is written to a file in `folder`, as a
    /// source may be too long for an argument.
    pub fn batch_command(&self, batch: &Batch, folder: &Path) -> io::Result<Vec<OsString>> {
        let file = folder.join("batch.json");
        std::fs::write(&file, serde_json::to_vec(batch)?)?;
        Ok([self.command_line(), vec![file.into()]].concat())
    }

    /// The next request goes to a new process.
    pub fn restart(&mut self) {
        self.worker = None;
    }

    pub fn device(&mut self) -> Result<DeviceInfo, Error> {
        match self.ask(&Request::Device)? {
            Reply::Device(device) => Ok(*device),
            _ => Err(out_of_step()),
        }
    }

    /// Builds a variant. A worker builds each program once.
    pub fn build(&mut self, variant: &Variant) -> Result<Code, Error> {
        match self.ask(&Request::Build(variant.clone()))? {
            Reply::Built(code) => Ok(code),
            _ => Err(out_of_step()),
        }
    }

    pub(crate) fn limits(&mut self, variant: &Variant) -> Result<Limits, Error> {
        Ok(self.build(variant)?.limits)
    }

    /// Asks the extension that was given to [`crate::worker::main`].
    pub fn ask_extension<T: DeserializeOwned>(
        &mut self,
        request: &impl Serialize,
    ) -> Result<T, Error> {
        match self.ask(&Request::Other(serde_json::to_value(request)?))? {
            Reply::Other(answer) => Ok(serde_json::from_value(answer)?),
            _ => Err(out_of_step()),
        }
    }

    /// The last `limit` bytes that the worker and its driver have printed on stderr.
    pub fn messages(&self, limit: u64) -> Option<String> {
        self.worker.as_ref()?.messages(limit)
    }

    /// Launches the variants in turn, each on the captured memory. Gives an outcome for each.
    pub(crate) fn run(
        &mut self,
        variants: &[Variant],
        rounds: Rounds,
    ) -> Result<Vec<Measurement>, Error> {
        match self.ask(&Request::Run(variants.into(), rounds))? {
            Reply::Ran(outcomes) if outcomes.len() == variants.len() => Ok(outcomes),
            _ => Err(out_of_step()),
        }
    }

    pub fn run_one(&mut self, variant: &Variant, rounds: Rounds) -> Result<Measurement, Error> {
        Ok(self.run(std::slice::from_ref(variant), rounds)?.remove(0))
    }

    pub fn try_launch(&mut self, trial: &Trial) -> Result<Observed, Error> {
        match self.ask(&Request::Try(trial.clone()))? {
            Reply::Tried(observed) => Ok(observed),
            _ => Err(out_of_step()),
        }
    }

    fn ask(&mut self, request: &Request) -> Result<Reply, Error> {
        let cannot_start =
            |error| Error::Refused(format!("cannot start a process to replay in: {error}"));
        let mut worker = match self.worker.take() {
            Some(worker) => worker,
            None => Worker::start(&self.command_line(), &self.setup.environment)
                .map_err(cannot_start)?,
        };
        (worker.deadline, worker.tool) = (self.deadline, self.tool.clone());
        match worker.ask(request, self.setup.timeout) {
            // After a fault on the device, its context is of no more use.
            Ok(Reply::Failed(error @ (Error::Crashed(_) | Error::Driver(_)))) => Err(error),
            Ok(reply) => {
                self.worker = Some(worker);
                if let Reply::Failed(error) = reply { Err(error) } else { Ok(reply) }
            }
            Err(error) => Err(worker.explain(&error, self.setup.timeout)),
        }
    }
}

fn out_of_step() -> Error {
    Error::Crashed("its process gave a wrong answer".into())
}

fn is_timeout(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut)
}

struct Worker {
    child: Child,
    line: BufReader<Channel>,
    stderr: Option<File>,
    step: Step,
    deadline: Option<Instant>,
    tool: Option<Tool>,
}

impl Worker {
    fn start(words: &[OsString], environment: &[(OsString, OsString)]) -> io::Result<Self> {
        let (mut command, stderr) = (Command::new(&words[0]), tempfile::tempfile().ok());
        let to_file = stderr.as_ref().map(File::try_clone).transpose()?;
        command
            .args(&words[1..])
            .envs(environment.iter().cloned())
            .stdout(Stdio::null())
            .stderr(to_file.map_or(Stdio::null(), Stdio::from));
        let (child, channel) = channel::spawn(command)?;
        Ok(Self {
            child,
            line: BufReader::new(channel),
            stderr,
            step: Step::Loading,
            deadline: None,
            tool: None,
        })
    }

    fn timeout(&self, timeout: Duration) -> Duration {
        if self.step == Step::Launching { timeout } else { timeout.max(BUILD_TIMEOUT) }
    }

    fn has_full_log(&self) -> bool {
        let is_full =
            |tool: &Tool| tool.log.metadata().is_ok_and(|it| it.len() >= tool.max_log_bytes);
        self.tool.as_ref().is_some_and(is_full)
    }

    fn read_line(&mut self, timeout: Duration) -> io::Result<Vec<u8>> {
        let (began, mut line) = (Instant::now(), Vec::new());
        let left = self.deadline.map_or(Duration::MAX, |it| it.saturating_duration_since(began));
        let allowed = self.timeout(timeout).min(left);
        let longest = self.tool.as_ref().map_or(Duration::MAX, |_| LOG_INTERVAL);
        loop {
            let wait =
                allowed.saturating_sub(began.elapsed()).clamp(Duration::from_millis(1), longest);
            self.line.get_ref().set_read_timeout(Some(wait))?;
            match self.line.read_until(b'\n', &mut line) {
                Err(error)
                    if is_timeout(&error) && began.elapsed() < allowed && !self.has_full_log() => {}
                result => return result.map(|_| line),
            }
        }
    }

    fn ask(&mut self, request: &Request, timeout: Duration) -> io::Result<Reply> {
        protocol::send(self.line.get_ref(), request)?;
        loop {
            match (serde_json::from_slice(&self.read_line(timeout)?)?, request) {
                (Reply::Began(step), _) => self.step = step,
                (Reply::Ran(mut outcomes), Request::Run(variants, _)) => {
                    for (outcome, variant) in outcomes.iter_mut().zip(variants) {
                        outcome.extra = vec![0; variant.extra_bytes.unwrap_or(0) as usize];
                        self.line.read_exact(&mut outcome.extra)?;
                    }
                    return Ok(Reply::Ran(outcomes));
                }
                (reply, _) => return Ok(reply),
            }
        }
    }

    fn messages(&self, limit: u64) -> Option<String> {
        let (mut file, mut bytes) = (self.stderr.as_ref()?, Vec::new());
        file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(limit))).ok()?;
        file.take(limit).read_to_end(&mut bytes).ok()?;
        Some(String::from_utf8_lossy(&bytes).into())
    }

    fn last_words(&self) -> Option<String> {
        let text = self.messages(LAST_WORDS)?;
        text.lines().map(str::trim).rfind(|line| !line.is_empty()).map(String::from)
    }

    /// Ends the process, after the socket has failed with `error`.
    fn explain(mut self, error: &io::Error, timeout: Duration) -> Error {
        let timeout = self.timeout(timeout);
        let doing = match self.step {
            Step::Loading => Some("loaded the capture"),
            Step::Building => Some("built the program"),
            Step::Launching | Step::Checking => None,
        };
        if is_timeout(error) {
            // This ends the worker. A tool then ends its own helpers, which killing it would leave behind.
            let _ = self.line.get_ref().shutdown(Shutdown::Both);
            if self.has_full_log() {
                return Error::Refused("it was stopped after too many reports".into());
            }
            if self
                .deadline
                .is_some_and(|deadline| Instant::now() + Duration::from_millis(10) >= deadline)
            {
                return Error::OutOfTime;
            }
            return doing.map_or(Error::Hung(timeout), |doing| {
                Error::Driver(format!("the driver had not {doing} after {timeout:.0?}"))
            });
        }
        // A process that has closed the socket by ending keeps its own status.
        let _ = self.child.kill();
        let ending = match self.child.wait().map(|status| (status.code(), status)) {
            Ok((None, status)) => status.to_string().replacen("signal: ", "signal ", 1),
            Ok((Some(code), _)) => format!("status {code}"),
            Err(error) => error.to_string(),
        };
        let said =
            self.last_words().map_or(String::new(), |words| format!(", after saying: {words}"));
        match doing {
            Some(doing) => {
                Error::Driver(format!("the driver ended with {ending} as it {doing}{said}"))
            }
            None => Error::Crashed(format!("its process ended with {ending}{said}")),
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if self.tool.is_some() {
            let _ = self.line.get_ref().shutdown(Shutdown::Write);
            let _ = clscope_sys::child::wait(&mut self.child, GRACE);
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tool_that_fills_its_log_is_stopped() {
        let folder = tempfile::tempdir().unwrap();
        let log = folder.path().join("log");
        let script = ["sh", "-c", "echo reports > \"$0\"; exec cat"].map(OsString::from);
        let command = [&script[..], &[log.clone().into()]].concat();
        let mut worker = Worker::start(&command, &[]).unwrap();
        worker.tool = Some(Tool { command, log, max_log_bytes: 8 });
        worker.deadline = Some(Instant::now() + Duration::from_secs(120));
        let error = worker.ask(&Request::Device, Duration::MAX).map(drop).unwrap_err();
        assert!(Some(Instant::now()) < worker.deadline);
        let message = worker.explain(&error, Duration::MAX).to_string();
        assert_eq!(message, "it was stopped after too many reports");
    }
}
