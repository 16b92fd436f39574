use crate::{launch, output};
use anyhow::Context;
use clscope_analysis::Trace;
use clscope_analysis::counters::Counters;
use clscope_counters::nvidia::{Gpus, Offer};
use clscope_counters::{Choice, cpu};
use clscope_report::counters::{self as text, Details};
use clscope_report::table::{DIM, Table};
use clscope_report::units::plain;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  clscope counters app.trace\n  \
                        clscope counters app.trace --samples > samples.csv\n  \
                        clscope counters --all --chip GH100")]
pub struct Args {
    /// Show what `run --counters` sampled into this trace, not what it can sample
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
    /// List for this chip of NVIDIA's, such as GH100, in place of this machine's
    #[arg(long, conflicts_with = "trace")]
    chip: Option<String>,
    #[arg(long, hide = true)]
    serve: bool,
}

/// A place that counters come from: what was found there, or what is wrong and the remedy.
#[derive(Serialize, Deserialize)]
pub struct Source {
    pub name: String,
    pub found: Option<String>,
    pub problem: Option<String>,
}

impl Source {
    fn new(name: impl Into<String>, state: Result<String, String>) -> Self {
        Self { name: name.into(), found: state.clone().ok(), problem: state.err() }
    }

    /// This machine's. Drivers are loaded only in a child.
    pub fn all() -> Vec<Self> {
        let listed = launch::own_command().ok().and_then(|mut command| {
            let output = command.args(["counters", "--json"]).output().ok()?;
            let mut listing: serde_json::Value = serde_json::from_slice(&output.stdout).ok()?;
            serde_json::from_value(listing["sources"].take()).ok()
        });
        let crash = "they crash; run `clscope counters` to see how";
        listed.unwrap_or_else(|| vec![Self::new("NVIDIA's libraries", Err(crash.into()))])
    }
}

/// What can be sampled here, or on a chip.
#[derive(Default)]
struct Listing {
    sources: Vec<Source>,
    available: Vec<String>,
    offers: Vec<Offer>,
}

impl Listing {
    fn add_offer(&mut self, name: &str, offer: Result<Offer, String>) {
        let found = |offer: &Offer| format!("{}, through {}", offer.chip, offer.library.display());
        self.sources.push(Source::new(name, offer.as_ref().map(found).map_err(String::clone)));
        if let Ok(offer) = offer {
            let counters = offer.plan.passes.iter().flatten();
            self.available.extend(counters.map(|(counter, _)| counter.name.clone()));
            self.offers.extend(self.offers.iter().all(|it| it.chip != offer.chip).then_some(offer));
        }
    }

    fn add_names(&mut self, name: &str, through: &str, names: Result<Vec<&str>, String>) {
        self.available.extend(names.iter().flatten().map(|name| name.to_string()));
        let found = |names: Vec<_>| format!("{} counters, through {through}", names.len());
        self.sources.push(Source::new(name, names.map(found)));
    }

    fn of(chip: Option<&str>) -> anyhow::Result<Self> {
        let (mut listing, choice) = (Self::default(), Choice::everything());
        if let Some(chip) = chip {
            let offer = Offer::of_chip(chip, &choice).map_err(anyhow::Error::msg)?;
            listing.add_offer("Chip", Ok(offer));
            return Ok(listing);
        }
        listing.add_names("CPU", "perf_event_open", cpu::available());
        let gpus = Gpus::open();
        match gpus.offers(&choice) {
            Ok(offers) => offers.into_iter().for_each(|(gpu, offer)| {
                listing.add_offer(&gpu.name, offer);
                listing.add_names("Its power", "NVML", Gpus::readings(&gpu));
            }),
            Err(why) => listing.add_offer("NVIDIA's GPUs", Err(why)),
        }
        Ok(listing)
    }

    fn print(&self, args: &Args) -> anyhow::Result<()> {
        let is_there = |name: &str| self.available.iter().any(|available| available == name);
        let (ours, offers) = (clscope_counters::all(), self.offers.iter().filter(|_| args.all));
        if args.json {
            let ours = ours.iter().map(|counter| {
                let mut counter_json = json!(counter);
                counter_json["available"] = is_there(counter.name).into();
                counter_json
            });
            let chips = offers.map(|offer| json!({ "chip": offer.chip, "metrics": offer.metrics }));
            let (ours, chips) = (ours.collect::<Vec<_>>(), chips.collect::<Vec<_>>());
            let listing = json!({ "sources": self.sources, "counters": ours, "chips": chips });
            return output::print_json(&listing);
        }
        let row = |counter: &clscope_counters::Listed| {
            let there = if is_there(counter.name) { "yes" } else { "no" };
            [counter.name, counter.set, text::source(counter.source), there, counter.title]
                .map(String::from)
                .into()
        };
        let titles = ["Counter", "set", "source", "available", "measures"];
        output::print(Table::new(&titles, ours.iter().map(row), usize::MAX))?;
        for offer in offers {
            for metric in &offer.metrics {
                let description = plain(&metric.description, usize::MAX);
                output::print(format_args!("{}  {DIM}{description}{DIM:#}\n", metric.name))?;
            }
            output::print("\n")?;
        }
        for Source { name, found, problem } in &self.sources {
            output::print(format_args!(
                "{name}: {}.\n",
                found.iter().chain(problem).cloned().collect::<String>()
            ))?;
        }
        Ok(())
    }
}

fn show(path: &Path, args: &Args) -> anyhow::Result<()> {
    let trace = Trace::open(path)?;
    let counters = Counters::of(&trace).with_context(|| {
        format!("{} has no counters; record with `clscope run --counters`", path.display())
    })?;
    if args.samples {
        Ok(text::write_samples(&trace, std::io::BufWriter::new(std::io::stdout().lock()))?)
    } else if args.json {
        output::print_json(&counters)
    } else {
        Ok(output::print(Details(&counters))?)
    }
}

pub fn main(args: Args) -> anyhow::Result<u8> {
    match &args.trace {
        _ if args.serve => return launch::counters::serve(),
        Some(trace) => show(trace, &args)?,
        None => Listing::of(args.chip.as_deref())?.print(&args)?,
    }
    Ok(0)
}
