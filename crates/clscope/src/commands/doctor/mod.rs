//! Tries what recording needs. Drivers run only in children, as a broken one may crash or hang.

mod check;
mod drivers;
mod recording;

pub use recording::workload;

use crate::output;
use check::{Check, Text, Topic};
use clscope_api::Quirk;
use clscope_counters::Supply;
use clscope_record::Libraries;
use clscope_record::child::{ChildOutput, own_command};
use std::process::Command;
use std::time::Duration;

/// A first build on a cold, loaded machine takes a good part of this.
const TIMEOUT: Duration = Duration::from_secs(60);
const MOVE_CACHE: &str = "set XDG_CACHE_HOME to a folder of yours that is not mounted noexec";

#[derive(clap::Args)]
#[command(after_help = "It exits with 1 if it could record on no device.\n\n\
                        Examples:\n  clscope doctor\n  clscope doctor --json > doctor.json")]
pub struct Args {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

fn ask(command: &mut Command) -> anyhow::Result<ChildOutput> {
    ChildOutput::by(command, TIMEOUT)
}

fn libraries() -> Check {
    match (Libraries::in_cache(), Libraries::unpack()) {
        (Ok(libraries), _) => {
            let folder = libraries.layer.parent().unwrap_or(&libraries.layer);
            Topic::Libraries.passed(folder.display(), "unpacked")
        }
        (Err(cause), Ok(_)) => Topic::Libraries
            .passed("in memory", format!("{cause:#}"))
            .advising("`run` works this way; `env` needs --libraries FOLDER"),
        (_, Err(cause)) => {
            Topic::Libraries.failed("nowhere", format!("{cause:#}")).advising(MOVE_CACHE)
        }
    }
}

fn counters() -> anyhow::Result<Vec<Check>> {
    #[derive(serde::Deserialize)]
    struct Listing {
        sources: Vec<Supply>,
    }
    let said = ask(own_command()?.args(["counters", "--json"]))?;
    let Ok(Listing { sources }) = serde_json::from_str(&said.stdout) else {
        let cause = said.failure.unwrap_or("they printed into the list of counters".into());
        let check = Topic::Counters.failed("NVIDIA's libraries", cause);
        return Ok(vec![check.advising("run `clscope counters` to see how")]);
    };
    let check = |source: Supply| match source.problem {
        Some(problem) => Topic::Counters.failed(source.name, problem),
        None => Topic::Counters.passed(source.name, source.found.unwrap_or_default()),
    };
    Ok(sources.into_iter().map(check).collect())
}

fn engines(has_nvidia: bool) -> impl Iterator<Item = Check> {
    let found = clscope_sanitize::Engines::find();
    let all = [
        Some(("Oclgrind", found.oclgrind)),
        has_nvidia.then_some(("Compute Sanitizer", found.compute_sanitizer)),
    ];
    all.into_iter().flatten().map(|(name, path)| match path {
        Ok(path) => Topic::Sanitize.passed(name, path.display()),
        Err(remedy) => Topic::Sanitize.failed(name, "not found").advising(remedy),
    })
}

#[derive(serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Diagnosis<'a> {
    version: &'a str,
    /// How many devices a program could be recorded on.
    usable: u64,
    checks: &'a [check::Check],
}

pub fn main(args: Args) -> anyhow::Result<u8> {
    let scratch = clscope_record::scratch_folder()?;
    let (loader, devices) = recording::loader(scratch.path())?;
    let mut checks = vec![libraries(), loader];
    if let Some(devices) = &devices {
        checks.extend(drivers::check(scratch.path(), devices)?);
    }
    let mut usable = 0;
    for device in devices.iter().flatten() {
        let (check, recorded) = recording::device(scratch.path(), device)?;
        checks.push(check);
        usable += u64::from(recorded);
    }
    checks.extend(counters()?);
    checks.push(match clscope_counters::host::obstacle() {
        Some(obstacle) => Topic::HostProfile.failed("stacks of running threads", obstacle),
        None => Topic::HostProfile.passed("stacks of running threads", "can be sampled"),
    });
    checks.extend(engines(devices.iter().flatten().any(|it| it.has(Quirk::CudaPtx))));

    let version = env!("CARGO_PKG_VERSION");
    let report = Diagnosis { version, usable, checks: &checks };
    let text = Text { checks: &checks, usable };
    output::ignore_closed_pipe(output::print_result(args.json, &report, text))?;
    Ok(u8::from(usable == 0))
}
