//! What was tried and how it went, for people and as JSON.

use clscope_report::table::{BOLD, DIM, WARNING};
use clscope_report::units::{counted, plain};
use serde::Serialize;
use std::fmt::{self, Display, Formatter};

const WIDTH: usize = 500;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    Libraries,
    Loader,
    Driver,
    Device,
    Counters,
    HostProfile,
    Sanitize,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Check {
    topic: Topic,
    subject: String,
    works: bool,
    detail: String,
    advice: Option<String>,
}

impl Topic {
    pub fn passed(self, subject: impl ToString, detail: impl ToString) -> Check {
        let (subject, detail) = (subject.to_string(), detail.to_string());
        Check { topic: self, subject, works: true, detail, advice: None }
    }

    pub fn failed(self, subject: impl ToString, detail: impl ToString) -> Check {
        Check { works: false, ..self.passed(subject, detail) }
    }

    fn heading(self) -> &'static str {
        match self {
            Self::Libraries => "clscope's libraries",
            Self::Loader => "Loader",
            Self::Driver => "Drivers",
            Self::Device => "Devices",
            Self::Counters => "Counters",
            Self::HostProfile => "Host profile",
            Self::Sanitize => "Engines of `sanitize`",
        }
    }
}

impl Check {
    pub fn advising(self, advice: impl ToString) -> Self {
        Self { advice: Some(advice.to_string()), ..self }
    }
}

pub struct Text<'a> {
    /// Those of a topic come together.
    pub checks: &'a [Check],
    /// On how many devices a program was recorded.
    pub usable: u64,
}

impl Display for Text<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for checks in self.checks.chunk_by(|a, b| a.topic == b.topic) {
            writeln!(f, "{BOLD}{}{BOLD:#}", checks[0].topic.heading())?;
            for check in checks {
                let (style, verdict) = if check.works { (DIM, "ok") } else { (WARNING, "no") };
                let said = plain(&format!("{}: {}", check.subject, check.detail), WIDTH);
                writeln!(f, "  {style}{verdict}{style:#}  {said}")?;
                if let Some(advice) = &check.advice {
                    writeln!(f, "      → {}", plain(advice, WIDTH))?;
                }
            }
        }
        let devices = match self.usable {
            0 => "no device".into(),
            usable => counted(usable, "device", "devices"),
        };
        writeln!(f, "\nclscope can record on {devices}.")
    }
}
