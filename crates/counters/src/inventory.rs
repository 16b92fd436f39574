//! What can be sampled on this machine, or on a chip. These types are also the shape of
//! `counters --json`.

use crate::choice::Definition;
use crate::nvidia::{self, Gpus, Metric, Offer};
use crate::{Choice, cpu};
use clscope_trace::samples::Source;
use serde::{Deserialize, Serialize};

/// A place that counters come from: what was found there, or what is wrong and the remedy.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Supply {
    pub name: String,
    pub found: Option<String>,
    pub problem: Option<String>,
}

/// A counter that has a name of ours.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "ListedCounter"))]
pub struct Listed {
    pub name: &'static str,
    pub title: &'static str,
    pub set: &'static str,
    pub source: Source,
    pub available: bool,
}

/// The counters of a chip, by NVIDIA's names.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct ChipMetrics {
    pub chip: String,
    pub metrics: Vec<Metric>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Inventory {
    pub sources: Vec<Supply>,
    pub counters: Vec<Listed>,
    pub chips: Vec<ChipMetrics>,
}

fn listed<How>(source: Source, table: &[Definition<How>]) -> impl Iterator<Item = Listed> {
    table.iter().map(move |&Definition { name, title, set, .. }| Listed {
        name,
        title,
        set,
        source,
        available: false,
    })
}

/// The counters of every source.
pub fn all() -> impl Iterator<Item = Listed> {
    listed(Source::Cupti, &nvidia::METRICS)
        .chain(listed(Source::Nvml, &nvidia::READINGS))
        .chain(listed(Source::Perf, &cpu::EVENTS))
}

impl std::str::FromStr for Choice {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        Self::parse(list, all().map(|counter| counter.name))
    }
}

impl Inventory {
    fn new() -> Self {
        Self { sources: Vec::new(), counters: all().collect(), chips: Vec::new() }
    }

    /// This loads NVIDIA's driver.
    pub fn of_machine() -> Self {
        let mut inventory = Self::new();
        inventory.add_names("CPU", "perf_event_open", cpu::available());
        match Gpus::open().offers(&Choice::everything()) {
            Ok(offers) => offers.into_iter().for_each(|(gpu, offer)| {
                inventory.add_offer(&gpu.name, offer);
                inventory.add_names("Its power", "NVML", Gpus::readings(&gpu));
            }),
            Err(why) => inventory.add("NVIDIA's GPUs", Err(why)),
        }
        inventory
    }

    /// Of a chip such as `GH100`, whether or not this machine has one.
    pub fn of_chip(name: &str) -> Result<Self, String> {
        let mut inventory = Self::new();
        inventory.add_offer("Chip", Ok(Offer::of_chip(name, &Choice::everything())?));
        Ok(inventory)
    }

    fn add(&mut self, name: &str, state: Result<String, String>) {
        let (found, problem) = (state.clone().ok(), state.err());
        self.sources.push(Supply { name: name.into(), found, problem });
    }

    fn offer(&mut self, name: &str) {
        self.counters.iter_mut().for_each(|counter| counter.available |= counter.name == name);
    }

    fn add_names(&mut self, name: &str, through: &str, names: Result<Vec<&str>, String>) {
        names.iter().flatten().for_each(|name| self.offer(name));
        self.add(name, names.map(|names| format!("{} counters, through {through}", names.len())));
    }

    fn add_offer(&mut self, name: &str, offer: Result<Offer, String>) {
        let found = offer.map(|Offer { chip, library, plan, metrics }| {
            plan.passes.iter().flatten().for_each(|(counter, _)| self.offer(&counter.name));
            let found = format!("{chip}, through {}", library.display());
            if self.chips.iter().all(|known| known.chip != chip) {
                self.chips.push(ChipMetrics { chip, metrics });
            }
            found
        });
        self.add(name, found);
    }
}
