//! AMD's rcprof, as a mapping onto `run`, `export`, `report`, `check`, `dump` and `counters`.

mod args;
mod launches;
mod lists;
mod outputs;
mod pages;
mod program;

pub use args::Args;

use super::{dump, export};
use crate::output;
use crate::recording::Recording;
use anyhow::{bail, ensure};
use args::KernelOutput;
use clap::FromArgMatches;
use clscope_analysis::summary::Summary;
use clscope_api::Function;
use clscope_report::export::Source;
use clscope_report::rcp::{self, Session};
use outputs::Outputs;
use program::Program;
use std::ffi::OsString;
use std::path::Path;

pub fn main(mut args: Args) -> anyhow::Result<u8> {
    args.refuse_what_cannot_apply()?;
    if args.version {
        output::print(concat!("clscope ", env!("CARGO_PKG_VERSION"), "\n"))?;
        return Ok(0);
    }
    if args.list || args.listdetailed {
        return launches::list_counters(&args).map(|()| 0);
    }
    if args.numberofpass {
        output::print("Number of passes: 1\n")?;
        return Ok(0);
    }
    if let Some(file) = &args.occupancydisplay {
        return pages::of_launch(file, &args).map(|()| 0);
    }
    args.drop_idle_options().into_iter().for_each(output::tell);
    let disabled = args.apirulesfile.as_deref().map(lists::disabled_rules).transpose()?;
    let disabled = disabled.unwrap_or_default();
    let records = args.apitrace || args.perfcounter || args.occupancy;
    match &args.atpfile {
        _ if records => record(&args, disabled),
        Some(file) if args.command.is_empty() => pages::of_atp(file, &args, disabled).map(|()| 0),
        _ if args.tracesummary => {
            bail!("--tracesummary needs --atpfile, or --apitrace and a program")
        }
        _ => bail!("choose a mode, such as --apitrace, --perfcounter or --occupancy; see --help"),
    }
}

/// Another command's options, from the words that a user would give it.
fn parsed<T: clap::Args + FromArgMatches>(words: Vec<OsString>) -> anyhow::Result<T> {
    let command = T::augment_args(clap::Command::new("clscope")).no_binary_name(true);
    Ok(T::from_arg_matches(&command.try_get_matches_from(words)?)?)
}

/// The options of `run` that do what `args` asks for.
fn recording(args: &Args, trace: &Path) -> anyhow::Result<Recording> {
    let mut words = Vec::new();
    let times = [("delay", args.startdelay), ("duration", args.profileduration)];
    for (name, ms) in times {
        // rcprof takes 0 for none.
        words.extend(ms.filter(|&ms| ms > 0).map(|ms| format!("--{name}={ms}ms")));
    }
    words.extend(args.maxapicalls.map(|count| format!("--max-calls={count}")));
    words.extend(args.startdisabled.then(|| "--start-paused".into()));
    words.extend(args.sym.then(|| "--stacks".into()));
    let wants_binaries = args.kerneloutput.iter().any(|kind| *kind != KernelOutput::Cl);
    words.extend(wants_binaries.then(|| "--binaries".into()));
    words.extend(launches::counter_options(args)?);
    if let Some(path) = &args.apifilterfile {
        for name in lists::names(path)? {
            if Function::named(&name).next().is_some() {
                words.push(format!("--skip-function={name}"));
            } else if !name.starts_with("hsa_") {
                output::tell(format_args!("{}: {name} is no OpenCL function", path.display()));
            }
        }
    }
    let own = ["--force".into(), "-o".into(), trace.into()];
    parsed(words.into_iter().map(OsString::from).chain(own).collect())
}

fn record(args: &Args, disabled: Vec<&'static str>) -> anyhow::Result<u8> {
    ensure!(!args.command.is_empty(), "no program was given");
    let mut outputs = Outputs::of(args)?;
    // The name keeps it apart from the traces of `run`, which only --force replaces.
    let trace = outputs.path("rcprof.trace");
    let recording = recording(args, &trace)?;
    let kernels = args.kernellistfile.as_deref().map(lists::names).transpose()?.unwrap_or_default();
    let program = Program::of(args)?;
    let folder_name = || outputs.folder().file_name().unwrap_or_default().to_string_lossy().into();
    let session = program.session(args.sessionname.clone().unwrap_or_else(folder_name));

    program.enter()?;
    // The program's arguments may name its script or its data.
    outputs.protect(&program.words);
    let wanted = [
        (args.apitrace, "atp"),
        (args.perfcounter, "csv"),
        (args.occupancy, "occupancy"),
        (args.tracesummary, "html"),
    ];
    std::fs::create_dir_all(outputs.folder())?;
    for (_, extension) in wanted.into_iter().filter(|(is_wanted, _)| *is_wanted) {
        outputs.destination(extension)?;
    }
    let mut launch = recording.prepare(&program.words)?;
    let status = recording.run(&mut launch)?;
    if !crate::recording::is_last(&trace) {
        return Ok(status);
    }
    match write(args, &outputs, &trace, &session, &kernels, disabled) {
        Err(error) if status != 0 => output::tell(format_args!("{error:#}")),
        written => written?,
    }
    Ok(status)
}

fn write(
    args: &Args,
    outputs: &Outputs,
    folder: &Path,
    session: &Session,
    kernels: &[String],
    disabled: Vec<&'static str>,
) -> anyhow::Result<()> {
    let trace = crate::reading::open(folder, Default::default())?;
    let summary = Summary::of(&trace)?;
    let source = &Source { trace: &trace, summary: &summary };
    export::tell_problems(&summary);
    if args.apitrace {
        outputs.write("atp", |out| rcp::atp::write(source, session, out))?;
    }
    if args.perfcounter || args.occupancy {
        launches::write(args, kernels, source, session, outputs)?;
    }
    if !args.kerneloutput.is_empty() {
        let kinds: Vec<_> = args.kerneloutput.iter().map(|kind| kind.of_dump()).collect();
        let words = ["--force", "--only", &kinds.join(","), "-o"].map(OsString::from);
        dump::main(parsed(
            [&words[..], &[outputs.path("kernels").into(), folder.into()]].concat(),
        )?)?;
    }
    output::tell(format_args!("clscope's other commands read {}", folder.display()));
    if args.tracesummary {
        pages::of_trace(trace, outputs, disabled)?;
    }
    Ok(())
}
