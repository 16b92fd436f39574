//! The page: a viewer, built from `web/`, and the named pieces of JSON that it asks for.
//!
//! `clscope view` makes each piece when it is asked for. A file holds as many as fit. The viewer's
//! `data/types.ts` describes them.

mod columns;
mod counters;
mod file;
mod inside;
mod resources;

pub use file::{File, file};

use crate::summary::{headline, notes, ranks};
use clscope_analysis::Trace;
use clscope_analysis::counters::Counters;
use clscope_analysis::findings::{self, Findings};
use clscope_analysis::page::{BlockId, Timeline};
use clscope_analysis::summary::Summary;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;
use std::io::Write;
use std::sync::OnceLock;

const SCRIPT: &str = include_str!("bundle/page.js");
const STYLE: &str = include_str!("bundle/page.css");

/// The page loads nothing from elsewhere, and can send nothing there.
const POLICY: &str = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; \
    img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'";

/// The viewer, with `pieces` of markup that it reads instead of asking a server.
pub fn document(pieces: &str) -> String {
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>clscope</title>\n<link rel=\"icon\" href=\"data:,\">\n<style>{STYLE}</style>\n\
         <body>\n<noscript>This page needs JavaScript.</noscript>\n\
         {pieces}<script>{SCRIPT}</script>\n</body>\n</html>\n"
    )
}

pub fn gzip(bytes: &[u8], level: u32) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::new(level));
    encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("memory takes any write")
}

fn to_json(value: &impl serde::Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("every key is text or a number")
}

/// A trace, and each analysis of it from when it is first needed.
pub struct Site {
    trace: Trace,
    disabled: Vec<&'static str>,
    findings: OnceLock<Result<Findings, String>>,
    /// What the first picture needs.
    first: OnceLock<(Timeline, Result<Summary, String>)>,
    resources: resources::Cache,
    counters: counters::Cache,
}

impl Site {
    pub fn new(trace: Trace) -> Self {
        let (findings, first, counters, resources) = Default::default();
        let disabled = Vec::new();
        Self { trace, disabled, findings, first, counters, resources }
    }

    pub fn without_rules(self, disabled: Vec<&'static str>) -> Self {
        Self { disabled, ..self }
    }

    /// Reads what the first picture needs.
    pub fn prepare(&self) -> Result<(), String> {
        self.summary().map(drop)
    }

    fn first(&self) -> &(Timeline, Result<Summary, String>) {
        self.first.get_or_init(|| {
            let (timeline, summary) = Timeline::with_summary(&self.trace);
            (timeline, summary.map_err(|error| error.to_string()))
        })
    }

    fn timeline(&self) -> &Timeline {
        &self.first().0
    }

    fn summary(&self) -> Result<&Summary, String> {
        self.first().1.as_ref().map_err(String::clone)
    }

    fn summary_piece(&self) -> Result<Vec<u8>, String> {
        #[derive(serde::Serialize)]
        struct Piece<'a> {
            #[serde(flatten)]
            summary: &'a Summary,
            headline: String,
            incompleteness: Vec<String>,
            caveats: Vec<String>,
            verdict: Option<String>,
            alignment: Option<String>,
        }
        let summary = self.summary()?;
        Ok(to_json(&Piece {
            summary,
            headline: headline::of(summary),
            incompleteness: notes::incompleteness(summary),
            caveats: notes::caveats(summary),
            verdict: summary.imbalance.as_ref().map(ranks::verdict),
            alignment: (summary.imbalance.is_some() || summary.clocks.hosts.len() > 1)
                .then(|| ranks::alignment(&summary.clocks)),
        }))
    }

    fn findings(&self) -> Result<&Findings, String> {
        let findings = self.findings.get_or_init(|| {
            let options =
                findings::Options { disabled: self.disabled.clone(), ..Default::default() };
            Findings::of(&self.trace, &options).map_err(|error| error.to_string())
        });
        findings.as_ref().map_err(String::clone)
    }

    /// The piece called `name`, if there is one, or why it cannot be read.
    pub fn piece(&self, name: &str) -> Result<Option<Vec<u8>>, String> {
        Ok(match name.split_once('/').unwrap_or((name, "")) {
            ("summary", "") => Some(self.summary_piece()?),
            ("findings", "") => Some(to_json(self.findings()?)),
            ("timeline", "") => Some(to_json(self.timeline())),
            ("extras", "") => Some(to_json(&self.extras())),
            ("kernel", label) => label.parse().ok().and_then(|label| self.kernel(label)),
            ("source", blob) => {
                self.timeline().source(&self.trace, blob).map(|text| to_json(&text))
            }
            ("slices", id) => block_id(id).and_then(|id| columns::slices(self.timeline(), id)),
            ("details", id) => {
                let mut piece = None;
                let mut keep = |_, calls: Vec<_>| piece.replace(columns::details(&calls)).is_none();
                (self.timeline().details(&self.trace, block_id(id).as_slice(), &mut keep))
                    .map_err(|error| error.to_string())?;
                piece
            }
            ("counters", rest) => counters::piece(self, rest)?,
            ("inside", rest) => inside::piece(self, rest),
            ("resources", rest) => resources::piece(self, rest)?,
            _ => None,
        })
    }

    /// The tabs that only some traces have, each called after its first piece.
    fn extras(&self) -> Vec<&'static str> {
        let has_inside = !inside::names(self).is_empty();
        let tabs = [("counters", Counters::are_in(&self.trace)), ("inside", has_inside)];
        tabs.into_iter().filter(|&(_, is_there)| is_there).map(|(tab, _)| tab).collect()
    }

    fn kernel(&self, label: u32) -> Option<Vec<u8>> {
        let source = self.timeline().source_of(label).map(|code| &code.blob);
        Some(to_json(&json!({ "launches": self.timeline().launches(label)?, "source": source })))
    }
}

fn block_id(text: &str) -> Option<BlockId> {
    let numbers: Option<Vec<u32>> = text.split('/').map(|number| number.parse().ok()).collect();
    let [process, track, block] = numbers?.try_into().ok()?;
    Some(BlockId { process, track, block })
}

fn block_name(kind: &str, id: BlockId) -> String {
    format!("{kind}/{}/{}/{}", id.process, id.track, id.block)
}
