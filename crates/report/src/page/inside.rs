//! The pieces `inside`, which lists the launches that were looked into, and `inside/N`.

use super::{Site, to_json};
use crate::inside::{notes, verdict};
use clscope_replay::inside::Stored;
use serde_json::json;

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
            Ok(Stored { kernel, launch, pid, device, edited, figures, .. }) => json!({
                "kernel": kernel, "launch": launch, "pid": pid, "device": device, "edited": edited,
                "span_ns": figures.span_ns, "tail_share": figures.tail_share,
                "imbalance": figures.imbalance,
            }),
            Err(problem) => json!({ "problem": problem }),
        };
        return Some(to_json(&files.map(entry).collect::<Vec<_>>()));
    }
    #[derive(serde::Serialize)]
    struct Piece<'a> {
        #[serde(flatten)]
        stored: &'a Stored,
        headline: String,
        advice: Vec<String>,
        notes: Vec<String>,
    }
    let stored = &Stored::read(files.nth(rest.parse().ok()?)?).ok()?;
    let (headline, advice) = verdict(&stored.figures);
    Some(to_json(&Piece { stored, headline, advice, notes: notes(stored) }))
}
