//! Each rule finds its planted fault, and is silent on the clean twin.

mod command;
mod habits;
mod legal;
mod mistakes;
mod partial;
mod refused;
mod waste;

use crate::support::{Case, Json, Recorded, library, program};
use serde_json::Value;

/// `check --json` of a trace.
#[track_caller]
fn checked(recorded: &Recorded) -> Value {
    serde_json::from_str(&recorded.read("check", &["--json"]).assert_status(0).stdout).unwrap()
}

/// What a check says of one rule.
#[derive(Debug)]
struct Found(Vec<Value>);

impl Found {
    fn of(check: &Value, rule: &str) -> Self {
        Self(
            check["findings"]
                .items()
                .iter()
                .filter(|found| found["rule"] == rule)
                .cloned()
                .collect(),
        )
    }

    fn saying(&self, text: &str) -> Vec<&Value> {
        self.0.iter().filter(|found| found["message"].as_str().unwrap().contains(text)).collect()
    }

    /// The one finding whose message has `text`.
    #[track_caller]
    fn one(&self, text: &str) -> &Value {
        match self.saying(text)[..] {
            [found] => found,
            _ => panic!("not exactly one finding says {text:?}: {self:#?}"),
        }
    }

    #[track_caller]
    fn assert_none(&self) {
        assert!(self.0.is_empty(), "a false alarm: {self:#?}");
    }
}

/// A scene of a test program, and the rule that it is for.
struct Trial {
    case: Case,
    file: &'static str,
    rule: &'static str,
    options: &'static [&'static str],
}

impl Trial {
    fn new(file: &'static str, rule: &'static str) -> Self {
        Self { case: Case::on_pocl().with("POCL_MAX_PTHREAD_COUNT", "4"), file, rule, options: &[] }
    }

    /// PoCL passes for a discrete GPU of OpenCL 1.1.
    fn disguised(self) -> Self {
        self.under(&["disguise"])
    }

    /// Waits, launches and allocations take a least time, however threads are scheduled.
    fn paced(self) -> Self {
        self.under(&["paced"])
    }

    fn under(self, layers: &[&str]) -> Self {
        let layers = std::env::join_paths(layers.iter().map(|name| library(name, &[]))).unwrap();
        Self { case: self.case.with("OPENCL_LAYERS", layers), ..self }
    }

    #[track_caller]
    fn run(&self, args: &[&str]) -> Found {
        let options = [self.options, &["--quiet"]].concat();
        Found::of(&checked(&self.case.record(&options, program(self.file), args)), self.rule)
    }

    /// The findings of the fault, once its twin has been seen to have none.
    #[track_caller]
    fn against_twin(&self, scene: &str) -> Found {
        self.run(&[scene, "fixed"]).assert_none();
        self.run(&[scene])
    }
}
