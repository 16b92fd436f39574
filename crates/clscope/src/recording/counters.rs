//! The options that sample hardware counters.

use clscope_counters::Choice;
use clscope_counters::nvidia::Order;

/// For where each launch needs samples of its own. At much less, a GPU's samples would come faster
/// than they can be evaluated.
pub const FINE_INTERVAL_NS: u64 = 200_000;

#[derive(clap::Args, Clone, Default, PartialEq)]
#[command(next_help_heading = "Counters")]
pub struct CounterOptions {
    /// Sample hardware counters: all, memory, compute, power, or names from `clscope counters`
    #[arg(long, value_name = "LIST", num_args = 0..=1, default_missing_value = "all")]
    pub counters: Option<Choice>,
    /// The time between samples [default: 500us on a GPU, 1ms on a CPU]
    #[arg(long, value_name = "TIME", requires = "counters", value_parser = interval)]
    pub counter_interval: Option<u64>,
    /// Which of several runs this is, that together sample all the counters.
    #[arg(skip)]
    pub pass: Option<usize>,
}

fn interval(text: &str) -> Result<u64, String> {
    Some(crate::values::time(text)?)
        .filter(|ns| (50_000..=1_000_000_000).contains(ns))
        .ok_or_else(|| "expected a time from 50us to 1s".into())
}

impl CounterOptions {
    pub fn all() -> Self {
        Self { counters: "all".parse().ok(), ..Self::default() }
    }

    pub fn order(&self) -> Option<Order> {
        Some(Order {
            choice: self.counters.clone()?,
            interval_ns: self.counter_interval,
            pass: self.pass,
        })
    }
}
