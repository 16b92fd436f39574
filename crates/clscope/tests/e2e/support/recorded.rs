//! What a command printed, and what a trace holds.

use serde_json::Value;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, Output};

#[derive(Debug)]
pub struct Ran {
    /// As a shell reports it.
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let status = output.status.code().unwrap_or_else(|| 128 + output.status.signal().unwrap());
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { status, stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub fn assert_status(&self, status: i32) -> &Self {
        assert_eq!(self.status, status, "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn assert_said(&self, text: &str) -> &Self {
        assert!(self.stderr.contains(text), "stderr lacks {text:?}:\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn assert_printed(&self, text: &str) -> &Self {
        assert!(self.stdout.contains(text), "stdout lacks {text:?}:\n{}", self.stdout);
        self
    }

    /// The numbers after `label` on each line of stdout that starts with it.
    pub fn numbers(&self, label: &str) -> Vec<Vec<u64>> {
        let lines =
            self.stdout.lines().filter_map(|line| line.strip_prefix(label)?.strip_prefix(' '));
        lines.map(|line| line.split(' ').map(|word| word.parse().unwrap()).collect()).collect()
    }
}

pub struct Recorded {
    pub ran: Ran,
    pub trace: PathBuf,
}

impl Recorded {
    /// Runs `clscope COMMAND TRACE ARGS…`.
    pub fn read(&self, command: &str, args: &[&str]) -> Ran {
        Ran::of(Command::new(super::binary()).arg(command).arg(&self.trace).args(args))
    }

    #[track_caller]
    pub fn report(&self) -> Value {
        super::report(&self.trace)
    }

    /// `calls --json` with these filters.
    #[track_caller]
    pub fn calls(&self, filters: &[&str]) -> Vec<Value> {
        let ran = self.read("calls", &[&["--json"], filters].concat());
        ran.assert_status(0)
            .stdout
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}

pub trait Json {
    fn items(&self) -> &[Value];
    /// The one item of an array whose `key` is `value`.
    fn one(&self, key: &str, value: &str) -> &Value;
    fn number(&self) -> u64;
    /// In a report, how often `function` was called.
    fn count_of(&self, function: &str) -> u64;
    /// In a report, the kernel called `name`.
    fn kernel(&self, name: &str) -> &Value;
}

impl Json for Value {
    #[track_caller]
    fn items(&self) -> &[Value] {
        self.as_array().unwrap_or_else(|| panic!("not an array: {self}"))
    }

    #[track_caller]
    fn one(&self, key: &str, value: &str) -> &Value {
        match self.items().iter().filter(|item| item[key] == value).collect::<Vec<_>>()[..] {
            [item] => item,
            _ => panic!("not exactly one item has {key} {value:?}: {self:#}"),
        }
    }

    #[track_caller]
    fn number(&self) -> u64 {
        self.as_u64().unwrap_or_else(|| panic!("not a number: {self}"))
    }

    fn count_of(&self, function: &str) -> u64 {
        self["calls"]
            .items()
            .iter()
            .find(|calls| calls["name"] == function)
            .map_or(0, |calls| calls["count"].number())
    }

    #[track_caller]
    fn kernel(&self, name: &str) -> &Value {
        self["kernels"].one("name", name)
    }
}
