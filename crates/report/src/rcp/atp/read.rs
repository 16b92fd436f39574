//! Sums up an `.atp` file, whoever wrote it.

use super::header::{START_KEY, TRACE_KEY, start_ns};
use super::{CALLS, TIMES};
use clscope_analysis::summary::Summary;
use clscope_api::cl;
use clscope_model::Trace;
use std::collections::BTreeMap;
use std::io::{self, BufRead, Read};

const MAX_LINE: u64 = 16 << 20;

#[derive(Clone, Copy, Default)]
pub struct Total {
    pub count: u64,
    pub total_ns: u64,
    pub max_ns: u64,
    pub bytes: u64,
}

#[derive(Default)]
pub struct Digest {
    pub header: BTreeMap<String, String>,
    /// Each by name, and the last two also by device.
    pub calls: BTreeMap<String, Total>,
    pub kernels: BTreeMap<(String, String), Total>,
    pub commands: BTreeMap<(String, String), Total>,
    /// By function and status.
    pub failures: BTreeMap<(String, String), u64>,
}

impl Total {
    fn add(&mut self, start_ns: u64, end_ns: u64, bytes: u64) {
        let ns = end_ns.saturating_sub(start_ns);
        self.count += 1;
        self.total_ns = self.total_ns.saturating_add(ns);
        self.max_ns = self.max_ns.max(ns);
        self.bytes = self.bytes.saturating_add(bytes);
    }
}

enum Expected {
    Thread,
    Count,
    Entries(u64),
}

impl Digest {
    pub fn read(mut file: impl BufRead) -> io::Result<Self> {
        let (mut digest, mut bytes) = (Self::default(), Vec::new());
        let (mut section, mut expected) = (None::<String>, Expected::Thread);
        for number in 1u64.. {
            let invalid = |what: &str| io::Error::other(format!("line {number} {what}"));
            bytes.clear();
            match (&mut file).take(MAX_LINE).read_until(b'\n', &mut bytes)? as u64 {
                0 => break,
                MAX_LINE => return Err(invalid("is too long for an .atp file")),
                _ => {}
            }
            let text = String::from_utf8_lossy(&bytes);
            let line = text.trim_start_matches('\u{feff}').trim();
            if line.is_empty() {
                continue;
            } else if line.starts_with("=====") && matches!(expected, Expected::Thread) {
                section = Some(line.replace("CodeXL ", ""));
                continue;
            }
            let count = || line.parse::<u64>().map_err(|_| invalid("should be a number"));
            expected = match (section.as_deref(), expected) {
                (None, _) => {
                    let (key, value) = line.split_once('=').ok_or_else(|| {
                        invalid("is no NAME=VALUE, as the header of an .atp file has")
                    })?;
                    digest.header.insert(key.into(), value.into());
                    Expected::Thread
                }
                (Some(CALLS | TIMES), Expected::Thread) => count().map(|_| Expected::Count)?,
                (Some(CALLS | TIMES), Expected::Count) => Expected::entries(count()?),
                (Some(title), Expected::Entries(left)) => {
                    let read = if title == CALLS { digest.call(line) } else { digest.times(line) };
                    read.ok_or_else(|| invalid("is not a call"))?;
                    Expected::entries(left - 1)
                }
                _ => Expected::Thread,
            };
        }
        match expected {
            _ if !digest.header.contains_key("TraceFileVersion") => {
                Err(io::Error::other("it has no TraceFileVersion, so it is not an .atp file"))
            }
            Expected::Thread => Ok(digest),
            _ => Err(io::Error::other("it ends within a thread's calls")),
        }
    }

    fn call(&mut self, line: &str) -> Option<()> {
        let (result, rest) = line.split_once('=')?;
        let (name, arguments) = rest.split_once('(')?;
        // A function that returns an object gives its status as its last argument.
        let last = arguments.split(')').next()?.rsplit(';').next()?.trim();
        let status = match result.trim() {
            "NULL" => last.trim_matches(['[', ']']),
            result => result,
        };
        let is_error =
            status.starts_with('-') || status.starts_with("CL_") && status != "CL_SUCCESS";
        if is_error {
            *self.failures.entry((name.trim().into(), status.into())).or_default() += 1;
        }
        Some(())
    }

    fn times(&mut self, line: &str) -> Option<()> {
        let words: Vec<_> = line.split_whitespace().collect();
        let [_, name, start, end, command @ ..] = &words[..] else { return None };
        self.calls.entry((*name).into()).or_default().add(
            start.parse().ok()?,
            end.parse().ok()?,
            0,
        );
        let [kind, name, _, _, start, end, _, _, _, _, device, rest @ ..] = command else {
            return Some(());
        };
        let (totals, name, bytes) = match (kind.parse().ok()?, rest) {
            (cl::CL_COMMAND_NDRANGE_KERNEL | cl::CL_COMMAND_TASK, [_, kernel, ..]) => {
                (&mut self.kernels, kernel, None)
            }
            _ => (&mut self.commands, name, rest.first().and_then(|size| size.parse().ok())),
        };
        let total = totals.entry(((*name).into(), (*device).into())).or_default();
        total.add(start.parse().ok()?, end.parse().ok()?, bytes.unwrap_or(0));
        Some(())
    }

    /// The trace that stands where that of the file did.
    pub fn trace(&self) -> Option<Trace> {
        Trace::open(self.header.get(TRACE_KEY)?.as_ref()).ok()
    }

    /// Whether the file was written from the trace that has this summary.
    pub fn is_of(&self, summary: &Summary) -> bool {
        self.header.get(START_KEY) == Some(&start_ns(summary).to_string())
    }
}

impl Expected {
    fn entries(left: u64) -> Self {
        if left == 0 { Self::Thread } else { Self::Entries(left) }
    }
}
