//! The summary of an `.atp` file that comes without a trace.

use super::atp::read::{Digest, Total};
use super::html::Page;
use crate::table::Table;
use crate::units::{bytes, count, duration, plain};
use std::cmp::Reverse;
use std::collections::BTreeMap;

const TEXT_ROWS: usize = 10;

type Rows = Vec<Vec<String>>;

fn rows<K>(totals: &BTreeMap<K, Total>, lead: impl Fn(&K, &Total) -> Vec<String>) -> Rows {
    let mut totals: Vec<_> = totals.iter().collect();
    totals.sort_by_key(|(_, total)| Reverse(total.total_ns));
    let row = |(key, total): (&K, &Total)| {
        let times = [total.total_ns, total.total_ns / total.count, total.max_ns].map(duration);
        let lead = lead(key, total).into_iter().map(|cell| plain(&cell, 64));
        lead.chain([count(total.count)]).chain(times).collect()
    };
    totals.into_iter().map(row).collect()
}

fn tables(digest: &Digest) -> [(&'static [&'static str], Rows); 4] {
    let moved = |total: &Total| if total.bytes == 0 { String::new() } else { bytes(total.bytes) };
    let failure = |((name, status), times): (&(String, String), &u64)| {
        vec![plain(name, 64), plain(status, 64), count(*times)]
    };
    [
        (
            &["Kernels", "device", ">count", ">total", ">mean", ">max"],
            rows(&digest.kernels, |(name, device), _| vec![name.clone(), device.clone()]),
        ),
        (
            &["Other commands", "device", ">bytes", ">count", ">total", ">mean", ">max"],
            rows(&digest.commands, |(name, device), total| {
                vec![name.clone(), device.clone(), moved(total)]
            }),
        ),
        (
            &["Calls", ">count", ">total", ">mean", ">max"],
            rows(&digest.calls, |name, _| vec![name.clone()]),
        ),
        (&["Failed calls", "status", ">count"], digest.failures.iter().map(failure).collect()),
    ]
}

pub fn text(digest: &Digest) -> String {
    tables(digest).map(|(titles, rows)| Table::new(titles, rows, TEXT_ROWS).to_string()).concat()
}

pub fn page(digest: &Digest) -> String {
    let value = |key| digest.header.get(key).map_or("", String::as_str);
    let mut page = Page::new(&format!("{} {}", value("Application"), value("ApplicationArgs")));
    page.paragraph("Kernels and other commands count only where the file has their device times.");
    tables(digest).iter().for_each(|(titles, rows)| page.table(titles, rows));
    page.finish()
}
