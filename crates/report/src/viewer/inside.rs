//! The pieces `inside`, which lists the launches that were looked into, and `inside/N`.

use super::{Site, to_json};
use crate::inside::{notes, overhead, verdict};
use clscope_replay::inside::{Figures, Stored};
use serde::Serialize;

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(untagged)]
pub(crate) enum InsideEntry {
    Read {
        kernel: String,
        launch: u64,
        pid: u32,
        device: String,
        edited: bool,
        span_ns: u64,
        tail_share: f64,
        imbalance: Option<f64>,
    },
    Unreadable {
        problem: String,
    },
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub(crate) struct InsidePiece<'a> {
    #[serde(flatten)]
    stored: &'a Stored,
    headline: String,
    advice: Vec<String>,
    overhead: String,
    notes: Vec<String>,
}

/// The pieces that a file should hold, the most wanted first.
pub fn names(site: &Site) -> Vec<String> {
    let results = (0..Stored::files(&site.trace).count()).map(|it| format!("inside/{it}"));
    let results: Vec<_> = results.collect();
    results.first().map(|_| "inside".into()).into_iter().chain(results).collect()
}

pub fn piece(site: &Site, rest: &str) -> Option<Vec<u8>> {
    let mut files = Stored::files(&site.trace);
    if rest.is_empty() {
        let entry = |path| match Stored::read(path) {
            Ok(Stored { kernel, launch, pid, device, edited, figures, .. }) => {
                let Figures { span_ns, tail_share, imbalance, .. } = figures;
                InsideEntry::Read {
                    kernel,
                    launch,
                    pid,
                    device,
                    edited,
                    span_ns,
                    tail_share,
                    imbalance,
                }
            }
            Err(problem) => InsideEntry::Unreadable { problem },
        };
        return Some(to_json(&files.map(entry).collect::<Vec<_>>()));
    }
    let stored = &Stored::read(files.nth(rest.parse().ok()?)?).ok()?;
    let (headline, advice) = verdict(&stored.figures);
    Some(to_json(&InsidePiece {
        stored,
        headline,
        advice,
        overhead: overhead(stored),
        notes: notes(stored),
    }))
}
