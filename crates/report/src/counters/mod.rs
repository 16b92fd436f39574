//! Counters as text: a verdict for each kernel, or every figure.

mod samples;

pub use samples::write_samples;

use crate::table::{BOLD, DIM, Table, warnings};
use crate::units::{
    UNKNOWN, bandwidth, bytes, counted, duration, kernel_label, or_unknown, percent, plain, share,
};
use clscope_analysis::counters::{
    Bound, Counters, DeviceCounters, Figure, KernelCounters, Obstacle, Source, Unit, name,
};
use std::fmt::{self, Display, Formatter};

/// Three significant digits, with the prefix of a power of 1,000 before `unit`.
fn metric(value: f64, unit: &str) -> String {
    const PREFIXES: [&str; 8] = ["µ", "m", "", "k", "M", "G", "T", "P"];
    let least = if unit.starts_with(['J', 'W']) { -2.0 } else { 0.0 };
    let power = if value == 0.0 { 0.0 } else { (value.abs() / 0.9995).log(1000.0).floor() };
    let power = power.clamp(least, 5.0);
    let scaled = value / 1000f64.powf(power);
    let decimals = [9.995, 99.95].iter().filter(|&&limit| scaled.abs() < limit).count();
    let text = format!("{scaled:.decimals$} {}{unit}", PREFIXES[(power + 2.0) as usize]);
    text.trim_end().into()
}

fn value(figure: &Figure) -> String {
    match figure.counter.unit {
        Unit::Bytes => bytes(figure.value as u64),
        Unit::Share => percent(figure.value),
        Unit::Nanoseconds => duration(figure.value as u64),
        Unit::Hertz => metric(figure.value, "Hz"),
        Unit::Watts => metric(figure.value, "W"),
        Unit::Joules => metric(figure.value, "J"),
        Unit::Count => metric(figure.value, ""),
    }
}

fn rate(figure: &Figure) -> Option<String> {
    let per_second = figure.per_second?;
    Some(match figure.counter.unit {
        Unit::Bytes => bandwidth(per_second),
        Unit::Nanoseconds => format!("{:.2} cores", per_second / 1e9),
        Unit::Joules => metric(per_second, "W"),
        _ => metric(per_second, "/s"),
    })
}

fn bound(kernel: &KernelCounters) -> &'static str {
    match kernel.verdict.verdict {
        Some(Bound::Memory) => "memory",
        Some(Bound::Compute) => "compute",
        Some(Bound::Latency) => "latency",
        Some(Bound::Launch) => "launch",
        None => UNKNOWN,
    }
}

fn peak(kernel: &KernelCounters) -> Option<String> {
    let (part, of) = (kernel.verdict.share_of_peak?, kernel.verdict.peak_of.as_ref()?);
    Some(format!("{:>4} {}", percent(part), plain(of, 32)))
}

fn first_of_each<T, K: Ord>(
    items: impl Iterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> impl Iterator<Item = T> {
    let mut seen = std::collections::BTreeSet::new();
    items.filter(move |item| seen.insert(key(item)))
}

/// What the counters watched, which decides what is left to try.
#[derive(Clone, Copy)]
pub enum Watched {
    Program,
    Replay,
}

/// The sentences that say what the figures of `kernels` leave out.
pub fn caveats(counters: &Counters, kernels: &[KernelCounters], watched: Watched) -> Vec<String> {
    let those = |test: &dyn Fn(&KernelCounters) -> bool, what: &str| {
        let names = kernels.iter().filter(|it| test(it)).map(|it| &it.name[..]);
        let names: Vec<_> = first_of_each(names, |name| *name).collect();
        let more = names.len().saturating_sub(3);
        let more = if more > 0 { format!(" and {more} more") } else { String::new() };
        (!names.is_empty())
            .then(|| format!("{}{more} {what}", names[..names.len().min(3)].join(", ")))
    };
    let too_short = match watched {
        Watched::Program => {
            "ran for less than the sampling interval needs; lower --counter-interval, or use `replay --counters`"
        }
        Watched::Replay => "ran for less than the sampling interval needs; capture a longer launch",
    };
    let obstacles = [
        (
            Obstacle::Overlap,
            "ran at the same time as other commands; `replay --counters` measures a kernel alone",
        ),
        (Obstacle::TooShort, too_short),
        (Obstacle::OtherWork, "shared samples with work that is not in the trace"),
        (Obstacle::NoSamples, "ran mostly while nothing was sampled"),
    ];
    let hindered =
        obstacles.map(|(obstacle, what)| those(&|it| it.obstacle == Some(obstacle), what));
    let beside = those(
        &|kernel| kernel.beside_transfers_ns > kernel.measured_ns / 10,
        "ran at the same time as transfers, whose traffic is in the memory figures",
    );
    let said = counters.notes.iter().cloned().chain(hindered.into_iter().chain([beside]).flatten());
    said.map(|note| format!("Counters: {note}")).collect()
}

fn about(device: &DeviceCounters) -> String {
    let name = plain(&device.name, 64);
    match device.energy_joules {
        Some(joules) => {
            let watts = metric(joules * 1e9 / device.sampled_ns as f64, "W");
            format!("{name} took {} in all, at {watts} on average.", metric(joules, "J"))
        }
        None => {
            let whole = if device.source == Source::Perf { "program" } else { "device" };
            let (source, interval) = (device.source.title(), duration(device.interval_ns));
            format!("Counters are of the whole {whole}, from {source} every {interval}.")
        }
    }
}

fn footer(
    f: &mut Formatter,
    counters: &Counters,
    caveats: Vec<String>,
    most: usize,
) -> fmt::Result {
    warnings(f, caveats, most)?;
    let lines = first_of_each(counters.devices.iter().map(about), String::clone);
    lines.take(most).try_for_each(|line| writeln!(f, "{DIM}{line}{DIM:#}"))
}

/// The part of the summary.
pub(crate) struct Verdicts<'a> {
    pub counters: &'a Counters,
    pub all: bool,
}

impl Display for Verdicts<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let limit = |rows| if self.all { usize::MAX } else { rows };
        let kernels = &self.counters.kernels;
        let is_gpu = self.counters.devices.iter().any(|device| device.source == Source::Cupti);
        let row = |kernel: &KernelCounters| {
            let figure = |name| kernel.figure(name);
            let per_second = |name| figure(name)?.per_second;
            let dram = per_second(name::DRAM_READ).zip(per_second(name::DRAM_WRITE));
            let details = match is_gpu {
                true => [
                    or_unknown(dram, |(read, written)| bandwidth(read + written)),
                    or_unknown(figure(name::OCCUPANCY), value),
                ],
                false => {
                    [name::CPU_TIME, name::PAGE_FAULTS].map(|it| or_unknown(figure(it), value))
                }
            };
            let [a, b] = details;
            let (name, peak) =
                (kernel_label(&kernel.name, None, limit(28)), or_unknown(peak(kernel), |it| it));
            vec![name, bound(kernel).into(), peak, a, b, share(kernel.measured_ns, kernel.total_ns)]
        };
        let [a, b] = if is_gpu { [">DRAM", ">occupancy"] } else { [">CPU time", ">page faults"] };
        let titles = ["Counters", "bound by", "share of peak", a, b, ">measured"];
        Table::new(&titles, kernels.iter().map(row), limit(6)).fmt(f)?;
        let shown = &kernels[..kernels.len().min(limit(7))];
        let advice = shown.iter().filter_map(|it| Some((&it.name, it.verdict.advice.as_ref()?)));
        for (name, advice) in first_of_each(advice, |it| it.0).take(limit(3)) {
            writeln!(f, "{BOLD}{}{BOLD:#}: {advice}.", plain(name, limit(28)))?;
        }
        footer(f, self.counters, caveats(self.counters, shown, Watched::Program), limit(6))
    }
}

/// Every figure of every kernel.
pub struct Details<'a>(pub &'a Counters, pub Watched);

impl Display for Details<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for kernel in &self.0.kernels {
            writeln!(
                f,
                "{BOLD}{}{BOLD:#} on {}: {} in {}, {} of it measured",
                plain(&kernel.name, usize::MAX),
                plain(kernel.device.as_deref().unwrap_or(UNKNOWN), 64),
                counted(kernel.launches, "launch", "launches"),
                duration(kernel.total_ns),
                share(kernel.measured_ns, kernel.total_ns)
            )?;
            if let Some(advice) = &kernel.verdict.advice {
                writeln!(f, "Bound by {}. {advice}.", bound(kernel))?;
            }
            let row = |figure: &Figure| {
                let [name, title] =
                    [&figure.counter.name, &figure.counter.title].map(|it| plain(it, 96));
                vec![name, value(figure), rate(figure).unwrap_or_default(), title]
            };
            let titles = ["Counter", ">in a launch", ">rate", "measures"];
            Table::new(&titles, kernel.counters.iter().map(row), usize::MAX).fmt(f)?;
            if kernel.counters.is_empty() {
                writeln!(f)?;
            }
        }
        footer(f, self.0, caveats(self.0, &self.0.kernels, self.1), usize::MAX)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn figures_take_a_prefix_and_keep_three_digits() {
        let cases =
            [(0.0, "J"), (0.0123, "J"), (0.25, ""), (999.7, "W"), (1.98e9, "Hz"), (45e3, "/s")];
        assert_eq!(
            cases.map(|(value, unit)| super::metric(value, unit)),
            ["0.00 J", "12.3 mJ", "0.25", "1.00 kW", "1.98 GHz", "45.0 k/s"]
        );
    }
}
