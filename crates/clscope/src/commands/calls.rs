use crate::{output, values};
use clscope_analysis::Filter;
use clscope_analysis::summary::Summary;
use clscope_api::FUNCTIONS;
use clscope_model::Trace;
use clscope_record::finalize::Needs;
use clscope_report::calls;
use clscope_report::units::{counted, duration, plain};
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use wildmatch::WildMatch;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  clscope calls app.trace --failed\n  clscope calls app.trace --function 'clEnqueue*' --from 1.5s --to 2s"
)]
pub struct Args {
    /// The folder that `clscope run` wrote
    trace: PathBuf,
    /// Print one JSON object on each line
    #[arg(long)]
    json: bool,
    /// Only these functions; * and ? are wildcards
    #[arg(long, short, value_name = "PATTERN", value_delimiter = ',')]
    function: Vec<String>,
    /// Only these threads
    #[arg(long, value_name = "TID", value_delimiter = ',')]
    thread: Vec<u32>,
    /// Only these processes
    #[arg(long, value_name = "PID", value_delimiter = ',')]
    pid: Vec<u32>,
    /// Start at this time after the start of the run, such as 250ms
    #[arg(long, value_name = "TIME", value_parser = values::time)]
    from: Option<u64>,
    /// End at this time after the start of the run
    #[arg(long, value_name = "TIME", value_parser = values::time)]
    to: Option<u64>,
    /// Only calls that failed, or whose command did
    #[arg(long)]
    failed: bool,
    /// Print each call's whole stack, from a trace recorded with --stacks
    #[arg(long)]
    stacks: bool,
}

pub fn main(args: Args) -> anyhow::Result<u8> {
    let needs = Needs { index: args.from.is_some() || args.to.is_some(), registers: false };
    let trace = crate::reading::open(&args.trace, needs)?;
    let patterns: Vec<_> =
        args.function.iter().map(|pattern| WildMatch::new(pattern.trim())).collect();
    for pattern in patterns
        .iter()
        .filter(|pattern| !FUNCTIONS.iter().any(|function| pattern.matches(function.name)))
    {
        output::tell(format_args!("no OpenCL function matches `{pattern}`"));
    }
    let span = args.from.unwrap_or(0)..=args.to.unwrap_or(u64::MAX);
    anyhow::ensure!(!span.is_empty(), "--from is later than --to");
    let filter = Filter {
        function: &|name| {
            patterns.is_empty() || patterns.iter().any(|pattern| pattern.matches(name))
        },
        threads: &args.thread,
        processes: &args.pid,
        span,
        failed: args.failed,
    };
    let (mut out, mut written) = (BufWriter::new(io::stdout().lock()), Ok(()));
    let mut is_empty = true;
    let problems = clscope_analysis::list(&trace, &filter, &mut |line| {
        is_empty = false;
        written = match args.json {
            true => serde_json::to_writer(&mut out, &calls::json(line))
                .map_err(io::Error::from)
                .and_then(|()| writeln!(out)),
            false if args.stacks => write!(out, "{}\n{}", calls::Text(line), calls::Stack(line)),
            false => writeln!(out, "{}", calls::Text(line)),
        };
        written.is_ok()
    })?;
    written.and_then(|()| out.flush())?;
    problems.iter().for_each(|problem| output::tell(plain(&problem.message, usize::MAX)));
    if is_empty {
        output::tell(plain(&args.why_none(&trace)?, 600));
    }
    Ok(0)
}

impl Args {
    fn why_none(&self, trace: &Trace) -> anyhow::Result<String> {
        let (calls, last_ns) = clscope_analysis::extent(trace);
        if calls == 0
            && let Some(empty) = Summary::of(trace)?.empty
        {
            return Ok(format!("the trace has no calls: {}", empty.message));
        }
        let filters = [
            ("--function", !self.function.is_empty()),
            ("--thread", !self.thread.is_empty()),
            ("--pid", !self.pid.is_empty()),
            ("--from", self.from.is_some()),
            ("--to", self.to.is_some()),
            ("--failed", self.failed),
        ];
        let given = Vec::from_iter(filters.iter().filter(|it| it.1).map(|it| it.0)).join(" and ");
        let (calls, last) = (counted(calls, "call", "calls"), duration(last_ns));
        Ok(format!(
            "no call matches {given}. The trace has {calls}, in the first {last} of the run"
        ))
    }
}
