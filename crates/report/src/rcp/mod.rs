//! The files of AMD's Radeon Compute Profiler (RCP), as its own parsers expect them.

pub mod atp;
pub mod counters;
pub mod display;
mod html;
pub mod occupancy;
pub mod summary;

use clscope_analysis::summary::Summary;
use clscope_model::Device;
use std::io::{self, Write};

/// The release of RCP whose files these are.
const VERSION: &str = "5.6";

/// RCP reads a line of a table into 2,048 bytes.
const MAX_NAME: usize = 512;

/// What RCP writes for a figure that it does not have.
const UNKNOWN: &str = "NA";

/// How the program was started.
#[derive(Default)]
pub struct Session {
    pub name: String,
    pub command: Vec<String>,
    pub folder: String,
    pub variables: Vec<(String, String)>,
    /// `variables` were its whole environment.
    pub full_environment: bool,
}

impl Session {
    /// As much as a trace tells.
    fn of(summary: &Summary) -> Self {
        Self { command: summary.command.clone(), ..Self::default() }
    }

    fn header(&self) -> Vec<(&'static str, String)> {
        let mut header = vec![
            ("ProfilerVersion", format!("{VERSION}.0")),
            ("Application", self.command.first().cloned().unwrap_or_default()),
            ("ApplicationArgs", self.command.get(1..).unwrap_or_default().join(" ")),
            ("WorkingDirectory", self.folder.clone()),
        ];
        if !self.variables.is_empty() {
            header.push(("FullEnvironment", u8::from(self.full_environment).to_string()));
            let variables = self.variables.iter();
            header.extend(variables.map(|(name, value)| ("EnvVar", format!("{name}={value}"))));
        }
        header.push(("DisplayName", self.name.clone()));
        header
    }
}

/// RCP's formats have no quoting, so control characters and `syntax` are written as `%XX`.
/// What exceeds `max_bytes` becomes `...`.
fn escaped(text: &str, syntax: &str, max_bytes: usize) -> String {
    let mut out = String::with_capacity(text.len().min(max_bytes));
    for c in text.chars() {
        if out.len() >= max_bytes {
            return out + "...";
        } else if c.is_control() || syntax.contains(c) {
            out.extend(c.encode_utf8(&mut [0; 4]).bytes().map(|byte| format!("%{byte:02X}")));
        } else {
            out.push(c);
        }
    }
    out
}

/// A line above a table. No cell may start within it, as that could be a spreadsheet's formula.
fn write_comment(out: &mut impl Write, key: &str, value: &str, separator: char) -> io::Result<()> {
    writeln!(out, "#{key}={}", escaped(value, &format!("{separator},;\""), 3 * MAX_NAME))
}

/// A device's name as one word. It is the same in all the files, as CodeXL joins them by it.
fn device_word(device: Option<&Device>) -> String {
    let name = device.and_then(|device| device.name.as_deref()).unwrap_or_default();
    let words: Vec<_> =
        name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if words.is_empty() { "unknown".into() } else { escaped(&words.join("_"), "", MAX_NAME / 4) }
}

/// A name may hold no separator, and may not start a spreadsheet's formula or a comment.
fn kernel_word(name: &str, separator: char) -> String {
    let name = if name.is_empty() { "unknown" } else { name };
    escaped(name, &format!("{separator},;\"=+-@# <>"), MAX_NAME)
}

fn figure(value: Option<impl ToString>) -> String {
    value.map_or_else(|| UNKNOWN.into(), |value| value.to_string())
}
