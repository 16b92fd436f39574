//! Tries what recording needs. Drivers run only in children, as a broken one may crash or hang.

mod child;
mod drivers;
mod recording;

pub use recording::workload;

use super::counters;
use crate::launch::Libraries;
use crate::output;
use anyhow::Context;
use clscope_report::table::{BOLD, DIM, WARNING};
use clscope_report::units::plain;
use serde::Serialize;

#[derive(clap::Args)]
#[command(after_help = "It exits with 1 if it could record on no device.\n\n\
                        Examples:\n  clscope doctor\n  clscope doctor --json > doctor.json")]
pub struct Args {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Check {
    topic: &'static str,
    subject: String,
    works: bool,
    detail: String,
    advice: Option<String>,
}

impl Check {
    fn passed(topic: &'static str, subject: impl ToString, detail: impl ToString) -> Self {
        let (subject, detail) = (subject.to_string(), detail.to_string());
        Self { topic, subject, works: true, detail, advice: None }
    }

    fn failed(topic: &'static str, subject: impl ToString, detail: impl ToString) -> Self {
        Self { works: false, ..Self::passed(topic, subject, detail) }
    }

    fn advising(self, advice: impl ToString) -> Self {
        Self { advice: Some(advice.to_string()), ..self }
    }
}

const TOPICS: [(&str, &str); 5] = [
    ("libraries", "clscope's libraries"),
    ("loader", "Loader"),
    ("driver", "Drivers"),
    ("device", "Devices"),
    ("counters", "Counters"),
];

fn libraries() -> Check {
    match (Libraries::in_cache(), Libraries::unpack()) {
        (Ok(libraries), _) => {
            let folder = libraries.layer.parent().unwrap_or(&libraries.layer);
            Check::passed("libraries", folder.display(), "unpacked")
        }
        (Err(cause), Ok(_)) => Check::passed("libraries", "in memory", format!("{cause:#}"))
            .advising("`run` works so; `env` needs --libraries FOLDER"),
        (_, Err(cause)) => Check::failed("libraries", "nowhere", format!("{cause:#}"))
            .advising("set XDG_CACHE_HOME to a folder of yours that is not mounted noexec"),
    }
}

pub fn main(args: Args) -> anyhow::Result<u8> {
    let scratch = tempfile::tempdir()
        .or_else(|_| tempfile::tempdir_in("."))
        .context("cannot create a temporary folder; set TMPDIR")?;
    let (loader, devices) = recording::loader(scratch.path())?;
    let mut checks = vec![libraries()];
    if loader.subject != recording::NO_LOADER {
        checks.extend(drivers::check(scratch.path(), &devices)?);
    }
    checks.push(loader);
    let mut usable = 0;
    for device in &devices {
        let (check, recorded) = recording::device(scratch.path(), device)?;
        checks.push(check);
        usable += usize::from(recorded);
    }
    checks.extend(counters::Source::all().into_iter().map(|source| match source.problem {
        Some(problem) => Check::failed("counters", source.name, problem),
        None => Check::passed("counters", source.name, source.found.unwrap_or_default()),
    }));
    checks.sort_by_key(|check| TOPICS.iter().position(|(topic, _)| *topic == check.topic));

    if args.json {
        let version = env!("CARGO_PKG_VERSION");
        let report = serde_json::json!({ "version": version, "usable": usable, "checks": checks });
        output::print_json(&report)?;
    } else {
        output::print(text(&checks, usable))?;
    }
    Ok(u8::from(usable == 0))
}

fn text(checks: &[Check], usable: usize) -> String {
    let mut text = String::new();
    for (topic, heading) in TOPICS {
        let mut checks = checks.iter().filter(|check| check.topic == topic).peekable();
        if checks.peek().is_some() {
            text += &format!("{BOLD}{heading}{BOLD:#}\n");
        }
        for check in checks {
            let (style, verdict) = if check.works { (DIM, "ok") } else { (WARNING, "no") };
            let said = plain(&format!("{}: {}", check.subject, check.detail), 500);
            text += &format!("  {style}{verdict}{style:#}  {said}\n");
            text.extend(
                check.advice.iter().map(|advice| format!("      → {}\n", plain(advice, 500))),
            );
        }
    }
    text + &match usable {
        0 => "\nclscope can record on no device.\n".into(),
        1 => "\nclscope can record on 1 device.\n".into(),
        _ => format!("\nclscope can record on {usable} devices.\n"),
    }
}
