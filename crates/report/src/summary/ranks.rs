//! The ranks of a parallel job, in a few lines however many there are.

use crate::table::{BOLD, Table};
use crate::units::{count, counted, duration, or_unknown, plain};
use clscope_analysis::summary::{Clocks, Imbalance, RankSummary, Spread, Summary};
use std::fmt::{self, Formatter};

/// With more ranks than this, the table has only the extremes.
const MAX_ROWS: usize = 8;
const SLOWEST: usize = 3;
const FASTEST: usize = 2;

pub fn write(f: &mut Formatter, summary: &Summary, all: bool) -> fmt::Result {
    if let Some(imbalance) = &summary.imbalance {
        // The sentences belong to the table, so they come before its blank line.
        writeln!(f, "{}", table(summary, imbalance, all).to_string().trim_end())?;
        writeln!(f, "{BOLD}Imbalance:{BOLD:#} {}.", verdict(imbalance))?;
    } else if summary.clocks.hosts.len() < 2 {
        return Ok(());
    }
    writeln!(f, "{BOLD}Clocks:{BOLD:#} {}.\n", alignment(&summary.clocks))
}

type Figure = fn(&RankSummary) -> Option<u64>;

/// The figure that says most about the ranks' work. Ranks that wait for each other have the same
/// wall time however uneven they are, so the devices' time comes first.
fn leading(imbalance: &Imbalance) -> Option<(&'static str, &Spread, Figure)> {
    let figures: [(_, _, Figure); 4] = [
        ("kernel time", &imbalance.kernel, |rank| rank.kernel_ns),
        ("transfer time", &imbalance.transfer, |rank| rank.transfer_ns),
        ("waiting time", &imbalance.waiting, |rank| Some(rank.waiting_ns)),
        ("wall time", &imbalance.wall, |rank| Some(rank.wall_ns)),
    ];
    let mut known = figures.into_iter().filter_map(|(name, spread, figure)| {
        Some((name, spread.as_ref().filter(|spread| spread.max_ns > 0)?, figure))
    });
    let first = known.next()?;
    // Of the two kinds of device time, the one whose excess costs more.
    let excess = |spread: &Spread| spread.max_ns - spread.mean_ns;
    let second = known
        .next()
        .filter(|second| second.0 == "transfer time" && excess(second.1) > excess(first.1));
    Some(second.unwrap_or(first))
}

fn table(summary: &Summary, imbalance: &Imbalance, all: bool) -> Table {
    let row = |rank: &&RankSummary| {
        vec![
            rank.rank.to_string(),
            plain(&rank.host, if all { usize::MAX } else { 24 }),
            duration(rank.wall_ns),
            count(rank.launches),
            or_unknown(rank.kernel_ns, duration),
            or_unknown(rank.transfer_ns, duration),
            duration(rank.waiting_ns),
        ]
    };
    let mut ranks: Vec<_> = summary.ranks.iter().collect();
    let rows: Vec<_> = if all || ranks.len() <= MAX_ROWS {
        ranks.iter().map(row).collect()
    } else {
        if let Some((.., figure)) = leading(imbalance) {
            ranks.sort_by_key(|rank| std::cmp::Reverse(figure(rank)));
        }
        let between = format!("{} more", count((ranks.len() - SLOWEST - FASTEST) as u64));
        let (slowest, fastest) = (&ranks[..SLOWEST], &ranks[ranks.len() - FASTEST..]);
        slowest
            .iter()
            .map(row)
            .chain([vec!["…".into(), between]])
            .chain(fastest.iter().map(row))
            .collect()
    };
    let columns = ["Rank", "host", ">wall", ">launches", ">kernels", ">transfers", ">waiting"];
    Table::new(&columns, rows, usize::MAX)
}

pub fn verdict(imbalance: &Imbalance) -> String {
    let Some((name, spread, _)) = leading(imbalance) else { return "unknown".into() };
    format!(
        "rank {} has the most {name}, {}: {:.2}× the mean of {}; rank {} the least, {}",
        spread.max_rank,
        duration(spread.max_ns),
        spread.max_over_mean,
        duration(spread.mean_ns),
        spread.min_rank,
        duration(spread.min_ns)
    )
}

pub fn alignment(clocks: &Clocks) -> String {
    let hosts = counted(clocks.hosts.len() as u64, "host", "hosts");
    match clocks.alignment_ns {
        _ if clocks.hosts.len() < 2 => "all ranks ran on one host, and share its clock".into(),
        Some(ns) => {
            format!(
                "the {hosts} agree to within {}, according to their operating systems",
                duration(ns)
            )
        }
        None => {
            let unknown = clocks.hosts.iter().filter(|host| host.max_error_ns.is_none()).count();
            format!(
                "the alignment of the {hosts} is unknown: {} gave no error bound",
                count(unknown as u64)
            )
        }
    }
}
