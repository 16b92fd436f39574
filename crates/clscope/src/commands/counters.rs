use crate::output;
use anyhow::Context;
use clscope_analysis::counters::Counters;
use clscope_counters::{Inventory, Listed, Supply};
use clscope_model::Trace;
use clscope_report::counters::{Details, Watched, write_samples};
use clscope_report::table::{DIM, Table};
use clscope_report::units::plain;
use std::io;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  clscope counters app.trace\n  \
                        clscope counters app.trace --samples > samples.csv\n  \
                        clscope counters --all --chip GH100")]
pub struct Args {
    /// Show the counters that `run --counters` sampled into this trace. Without a trace, list the available counters
    trace: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Print the trace's samples, as CSV
    #[arg(long, requires = "trace", conflicts_with = "json")]
    samples: bool,
    /// List NVIDIA's own counters too
    #[arg(long, conflicts_with = "trace")]
    all: bool,
    /// List the counters of this NVIDIA chip, such as GH100, instead of this machine's
    #[arg(long, conflicts_with = "trace")]
    chip: Option<String>,
    #[arg(long, hide = true)]
    serve: bool,
}

fn listing(inventory: &Inventory) -> String {
    let row = |counter: &Listed| {
        let there = if counter.available { "yes" } else { "no" };
        [counter.name, counter.set, counter.source.title(), there, counter.title]
            .map(String::from)
            .into()
    };
    let titles = ["Counter", "set", "source", "available", "measures"];
    let mut text = Table::new(&titles, inventory.counters.iter().map(row), usize::MAX).to_string();
    for chip in &inventory.chips {
        for metric in &chip.metrics {
            let description = plain(&metric.description, usize::MAX);
            text += &format!("{}  {DIM}{description}{DIM:#}\n", metric.name);
        }
        text += "\n";
    }
    for Supply { name, found, problem } in &inventory.sources {
        text.extend(found.iter().chain(problem).map(|state| format!("{name}: {state}.\n")));
    }
    text
}

fn show(path: &Path, args: &Args) -> anyhow::Result<()> {
    let trace = Trace::open(path)?;
    if args.samples && Counters::are_in(&trace) {
        return Ok(write_samples(&trace, io::BufWriter::new(io::stdout().lock()))?);
    }
    let counters = Counters::of(&trace).with_context(|| {
        format!("{} has no counters; record with `clscope run --counters`", path.display())
    })?;
    output::print_result(args.json, &counters, Details(&counters, Watched::Program))
}

pub fn main(args: Args) -> anyhow::Result<u8> {
    if args.serve {
        return clscope_record::launch::counters::serve();
    }
    if let Some(trace) = &args.trace {
        return show(trace, &args).map(|()| 0);
    }
    let mut inventory = match &args.chip {
        Some(chip) => Inventory::of_chip(chip).map_err(anyhow::Error::msg)?,
        None => Inventory::of_machine(),
    };
    if !args.all {
        inventory.chips.clear();
    }
    output::print_result(args.json, &inventory, listing(&inventory))?;
    Ok(0)
}
