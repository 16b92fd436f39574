//! The piece `counters`, with the figures and an outline of the samples, and the pieces
//! `counters/SERIES/BLOCK`, with the samples.

use super::{Site, to_json};
use crate::counters::{Watched, caveats};
use clscope_analysis::counters::series::Series;
use clscope_analysis::counters::{Counter, Counters, Kind};
use clscope_trace::samples::{Samples, Source};
use serde::Serialize;
use std::ops::Range;
use std::sync::OnceLock;

const MOST_SAMPLES: usize = 1 << 20;
const BLOCK: usize = 2048;
/// The samples in the outlines of all series together, unless there are more blocks than that.
const OUTLINE: usize = 4096;

/// What is kept between requests.
#[derive(Default)]
pub struct Cache(OnceLock<Option<(Counters, Vec<Series>)>>);

fn read(site: &Site) -> Option<&(Counters, Vec<Series>)> {
    site.counters.0.get_or_init(|| Counters::with_series(&site.trace, MOST_SAMPLES)).as_ref()
}

fn all(site: &Site) -> &[Series] {
    read(site).map_or(&[], |(_, series)| series)
}

fn blocks(series: &Series) -> impl Iterator<Item = Range<usize>> {
    let len = series.samples.times.len();
    (0..len).step_by(BLOCK).map(move |first| first..len.min(first + BLOCK))
}

/// The pieces that a file should hold, the most wanted first.
pub fn names(site: &Site) -> Vec<String> {
    let of_series = all(site).iter().enumerate().flat_map(|(number, series)| {
        (0..blocks(series).count()).map(move |block| format!("counters/{number}/{block}"))
    });
    read(site).map(|_| "counters".into()).into_iter().chain(of_series).collect()
}

/// Samples in columns. A total is given by the second.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub(crate) struct SampleColumns {
    start_ns: u64,
    gap: Vec<u64>,
    ns: Vec<u64>,
    values: Vec<Vec<Option<f64>>>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct SeriesPiece<'a> {
    host: &'a str,
    rank: Option<u32>,
    device: &'a str,
    source: Source,
    interval_ns: u64,
    counters: &'a [Counter],
    /// The blocks' outlines are their samples.
    is_whole: bool,
    blocks: Vec<SampleColumns>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub(crate) struct CountersPiece<'a> {
    #[serde(flatten)]
    counters: &'a Counters,
    notes: Vec<String>,
    series: Vec<SeriesPiece<'a>>,
}

/// Some samples, joined `by` at a time.
fn columns(series: &Series, range: Range<usize>, by: usize) -> SampleColumns {
    let (counters, mut joined) = (&series.header.counters, Samples::default());
    let rows = series.samples.rows().skip(range.start).take(range.len());
    for (index, (start_ns, end_ns, row)) in rows.enumerate() {
        match index % by {
            0 => joined.push(start_ns, end_ns, row),
            _ => joined.lengthen(counters, start_ns, end_ns, row),
        }
    }
    let column = |(position, counter): (usize, &Counter)| {
        let value = |(start_ns, end_ns, row): (u64, u64, &[f32])| {
            let per =
                if counter.kind == Kind::Total { (end_ns - start_ns) as f32 / 1e9 } else { 1.0 };
            format!("{:.2e}", row[position] / per).parse::<f64>().ok()
        };
        joined.rows().map(value).collect::<Vec<_>>()
    };
    let times = &joined.times;
    let gaps = times.iter().zip(&times[1..]).map(|(before, next)| next.0 - before.1);
    SampleColumns {
        start_ns: times[0].0,
        gap: std::iter::once(0).chain(gaps).collect(),
        ns: times.iter().map(|(start_ns, end_ns)| end_ns - start_ns).collect(),
        values: counters.iter().enumerate().map(column).collect(),
    }
}

/// `samples` is how many all the series have.
fn outline(series: &Series, samples: usize) -> SeriesPiece<'_> {
    // A slow source is small, and would be useless if it were thinned as much as the others.
    let by = samples.div_ceil(OUTLINE).min(series.samples.times.len().div_ceil(64));
    let header = &series.header;
    SeriesPiece {
        host: &header.host,
        rank: header.rank.filter(|_| header.gpu.is_none()),
        device: &series.device,
        source: header.source,
        interval_ns: header.interval_ns.max(series.least_ns),
        counters: &header.counters,
        is_whole: by == 1,
        blocks: blocks(series).map(|block| columns(series, block, by)).collect(),
    }
}

fn overview(site: &Site) -> Option<CountersPiece<'_>> {
    let (counters, series) = read(site)?;
    let samples = series.iter().map(|series| series.samples.times.len()).sum();
    Some(CountersPiece {
        counters,
        notes: caveats(counters, &counters.kernels, Watched::Program),
        series: series.iter().map(|series| outline(series, samples)).collect(),
    })
}

pub fn piece(site: &Site, rest: &str) -> Result<Option<Vec<u8>>, String> {
    let block = || {
        let (series, block) = rest.split_once('/')?;
        let series = all(site).get(series.parse::<usize>().ok()?)?;
        Some(to_json(&columns(series, blocks(series).nth(block.parse().ok()?)?, 1)))
    };
    Ok(if rest.is_empty() { overview(site).map(|piece| to_json(&piece)) } else { block() })
}
