use crate::output;
use crate::reading::WindowOptions;
use anyhow::{Context, anyhow, ensure};
use clscope_analysis::summary::Summary;
use clscope_findings::{Findings, Options, Severity};
use clscope_report::findings::Text;
use clscope_report::units::plain;
use std::path::{Path, PathBuf};

/// Far above any list of rules, so that a wrong path such as a device ends the reading.
const MAX_FILE_BYTES: u64 = 1 << 20;

#[derive(clap::Args)]
#[command(after_help = help())]
pub struct Args {
    /// The folder that `clscope run` wrote
    trace: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Show every finding of a rule, and whole build logs
    #[arg(long)]
    all: bool,
    /// Exit with status 1 if a finding is at least this severe: error, warning or note
    #[arg(long, value_name = "SEVERITY", value_parser = parse_severity)]
    fail_on: Option<Severity>,
    /// Switch these rules off
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = parse_rule)]
    disable: Vec<&'static str>,
    /// Switch off the rules that this file names; # starts a comment
    #[arg(long, value_name = "FILE")]
    disable_from: Vec<PathBuf>,
    #[command(flatten)]
    window: WindowOptions,
}

fn help() -> String {
    let rules: String =
        clscope_findings::rules().map(|(name, finds)| format!("  {name:20}{finds}\n")).collect();
    format!(
        "Rules:\n{rules}\nExamples:\n  clscope check app.trace\n  clscope check app.trace --fail-on warning --disable idle-device,leak"
    )
}

fn parse_severity(text: &str) -> Result<Severity, String> {
    let found = Severity::ALL
        .into_iter()
        .find(|severity| severity.word().eq_ignore_ascii_case(text.trim()));
    found.ok_or_else(|| "expected error, warning or note".into())
}

fn parse_rule(text: &str) -> Result<&'static str, String> {
    let wanted = text.trim().trim_matches(['"', '\'']).to_lowercase().replace('_', "-");
    let names = || clscope_findings::rules().map(|(name, _)| name);
    names().find(|name| *name == wanted).ok_or_else(|| {
        format!(
            "`{}` is not a rule; the rules are {}",
            plain(text.trim(), 40),
            names().collect::<Vec<_>>().join(", ")
        )
    })
}

fn read_rules(path: &Path) -> anyhow::Result<Vec<&'static str>> {
    let text = crate::typed::read(path, MAX_FILE_BYTES)
        .with_context(|| format!("cannot read {}", path.display()))?;
    let mut rules = Vec::new();
    for (index, line) in text.lines().enumerate() {
        let names = line.split('#').next().unwrap_or_default();
        for name in names
            .split(|c: char| c.is_whitespace() || c == ',' || c == ';')
            .filter(|name| !name.is_empty())
        {
            rules.push(
                parse_rule(name)
                    .map_err(|cause| anyhow!("{}, line {}: {cause}", path.display(), index + 1))?,
            );
        }
    }
    Ok(rules)
}

pub fn main(args: Args) -> anyhow::Result<u8> {
    let mut disabled = args.disable;
    for path in &args.disable_from {
        disabled.extend(read_rules(path)?);
    }
    let trace = args.window.open(&args.trace, crate::reading::WITH_REGISTERS)?;
    let findings = Findings::of(&trace, &Options { disabled, max_calls: None })?;
    if findings.calls == 0 {
        let empty = Summary::of(&trace)?.empty.map(|empty| plain(&empty.message, usize::MAX));
        let why = empty.unwrap_or_else(|| match args.window.is_given() {
            true => "no call begins in the window".into(),
            false => "every call is outside the recorded scope".into(),
        });
        let path = args.trace.display();
        ensure!(args.fail_on.is_none(), "--fail-on cannot judge {path}, which has no call: {why}");
        output::tell(format_args!("the trace has no OpenCL call to check: {why}"));
    }
    let text = Text { findings: &findings, all: args.all };
    output::ignore_closed_pipe(output::print_result(args.json, &findings, text))?;
    let gravest = findings.findings.iter().map(|finding| finding.severity).max();
    Ok(u8::from(args.fail_on.is_some() && gravest >= args.fail_on))
}
