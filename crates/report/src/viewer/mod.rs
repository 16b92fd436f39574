//! The viewer, which is built from `web/`, and the named pieces of JSON that it asks for.
//!
//! `clscope view` makes each piece when it is asked for. A file holds as many as fit. The viewer's
//! types are generated from `Pieces`.

mod columns;
mod counters;
mod explain;
mod faults;
mod file;
mod host;
mod inside;
mod resources;
mod summary;

pub use file::{File, file};

use clscope_analysis::Finalizer;
use clscope_analysis::counters::Counters;
use clscope_analysis::explain::Stored;
use clscope_analysis::summary::Summary;
use clscope_analysis::timeline::{BlockId, Launches, Timeline, temporary_store};
use clscope_findings::Findings;
use clscope_model::Trace;
use clscope_model::index::Store;
use clscope_trace::folder::{CHECKED, DERIVED, INDEX};
use flate2::Compression;
use flate2::write::GzEncoder;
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
    finalizer: Box<dyn Finalizer>,
    /// What the first picture needs: the timeline, and the summary as JSON.
    first: OnceLock<Result<(Timeline, Vec<u8>), String>>,
    summary: OnceLock<Result<Summary, String>>,
    resources: resources::Cache,
    counters: counters::Cache,
    profiles: OnceLock<Stored>,
}

impl Site {
    pub fn new(trace: Trace, finalizer: Box<dyn Finalizer>) -> Self {
        let (disabled, findings, first, summary, counters, resources, profiles) =
            Default::default();
        Self { trace, disabled, findings, finalizer, first, summary, counters, resources, profiles }
    }

    pub fn without_rules(self, disabled: Vec<&'static str>) -> Self {
        Self { disabled, ..self }
    }

    /// Reads what the first picture needs.
    pub fn prepare(&self) -> Result<(), String> {
        self.first().map(drop)
    }

    fn first(&self) -> Result<&(Timeline, Vec<u8>), String> {
        self.first.get_or_init(|| self.read_first()).as_ref().map_err(String::clone)
    }

    /// From the trace's index if that is good, and otherwise from its logs.
    fn read_first(&self) -> Result<(Timeline, Vec<u8>), String> {
        let trace = &self.trace;
        let (path, fingerprint) = (
            trace.path().join(DERIVED).join("timeline").with_extension(INDEX),
            trace.fingerprint(),
        );
        let read = |store, scratch| {
            let (timeline, summary) = Timeline::with_summary(trace, store, scratch).ok()?;
            let summary = summary.map(|it| it.with_steady_state(trace));
            let json = summary.as_ref().map(summary::json).map_err(ToString::to_string);
            let _ = self.summary.set(summary.map_err(|error| error.to_string()));
            Some(json.map(|json| (timeline, json)))
        };
        let mut made = None;
        if trace.window().is_none() {
            if let Some(kept) = Timeline::open_index(&path, fingerprint) {
                return Ok(kept);
            }
            self.finalizer.keep_index(trace, &path, &mut |store| {
                made = read(store, temporary_store());
                matches!(&made, Some(Ok((timeline, json))) if timeline.finish_index(fingerprint, json).is_ok())
            });
        }
        made.or_else(|| read(temporary_store(), temporary_store()))
            .or_else(|| read(Store::in_memory(), Store::in_memory()))
            .unwrap_or(Err("there is not enough memory".into()))
    }

    fn timeline(&self) -> Result<&Timeline, String> {
        Ok(&self.first()?.0)
    }

    fn summary(&self) -> Result<&Summary, String> {
        self.first()?;
        let read = || Summary::of(&self.trace).map_err(|error| error.to_string());
        self.summary.get_or_init(read).as_ref().map_err(String::clone)
    }

    fn findings(&self) -> Result<&Findings, String> {
        let findings = self.findings.get_or_init(|| {
            let options =
                clscope_findings::Options { disabled: self.disabled.clone(), ..Default::default() };
            Findings::of(&self.trace, &options).map_err(|error| error.to_string())
        });
        findings.as_ref().map_err(String::clone)
    }

    /// The piece called `name`, if there is one, or why it cannot be read.
    pub fn piece(&self, name: &str) -> Result<Option<Vec<u8>>, String> {
        Ok(match name.split_once('/').unwrap_or((name, "")) {
            ("summary", "") => Some(self.first()?.1.clone()),
            ("findings", "") => Some(to_json(self.findings()?)),
            ("timeline", "") => Some(to_json(self.timeline()?)),
            ("extras", "") => Some(to_json(&self.extras())),
            ("kernel", label) => label.parse().ok().zip(Some(self.timeline()?)).and_then(kernel),
            ("source", blob) => {
                self.timeline()?.source(&self.trace, blob).map(|text| to_json(&text))
            }
            ("slices", id) => block_id(id)
                .zip(Some(self.timeline()?))
                .and_then(|(id, timeline)| columns::slices(timeline, id)),
            ("details", id) => {
                let mut piece = None;
                let mut keep = |_, calls: Vec<_>| piece.replace(columns::details(&calls)).is_none();
                (self.timeline()?.details(&self.trace, block_id(id).as_slice(), &mut keep))
                    .map_err(|error| error.to_string())?;
                piece
            }
            ("counters", rest) => counters::piece(self, rest)?,
            ("explain", rest) => explain::piece(self, rest),
            ("faults", "") => Some(faults::piece(self)?),
            ("host", "") => host::piece(self)?,
            ("inside", rest) => inside::piece(self, rest),
            ("resources", rest) => resources::piece(self, rest)?,
            _ => None,
        })
    }

    /// The tabs that only some traces have, each called after its first piece.
    fn extras(&self) -> Vec<&'static str> {
        let has_inside = !inside::names(self).is_empty();
        let tabs = [
            ("explain", Stored::is_in(&self.trace)),
            ("faults", self.trace.files(CHECKED).next().is_some()),
            ("counters", Counters::are_in(&self.trace)),
            ("inside", has_inside),
        ];
        tabs.into_iter().filter(|&(_, is_there)| is_there).map(|(tab, _)| tab).collect()
    }
}

/// The type of each piece, by the first part of its name.
#[cfg(feature = "schema")]
#[derive(schemars::JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
pub struct Pieces<'a> {
    summary: summary::Overview<'a>,
    findings: Findings,
    timeline: Timeline,
    kernel: KernelLaunches<'a>,
    slices: columns::Slices,
    details: columns::Details<'a>,
    counters: counters::CountersPiece<'a>,
    explain: (explain::ExplainList<'a>, explain::ExplainPiece),
    faults: faults::FaultySource<'a>,
    host: host::HostPiece,
    inside: (inside::InsideEntry, inside::InsidePiece<'a>),
    resources: (resources::DeviceResources, resources::CodePiece),
}

/// `kernel/LABEL`.
#[derive(serde::Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub(crate) struct KernelLaunches<'a> {
    launches: &'a Launches,
    /// The blob with its source text.
    source: Option<&'a str>,
}

fn kernel((label, timeline): (u32, &Timeline)) -> Option<Vec<u8>> {
    let source = timeline.source_of(label).map(|code| code.blob.as_str());
    Some(to_json(&KernelLaunches { launches: timeline.launches(label)?, source }))
}

fn block_id(text: &str) -> Option<BlockId> {
    let numbers: Option<Vec<u32>> = text.split('/').map(|number| number.parse().ok()).collect();
    let [process, track, block] = numbers?.try_into().ok()?;
    Some(BlockId { process, track, block })
}

fn block_name(kind: &str, id: BlockId) -> String {
    format!("{kind}/{}/{}/{}", id.process, id.track, id.block)
}
