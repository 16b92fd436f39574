//! Pastes headers into a source, so that it builds on a machine that does not have them.

use crate::{Capture, Error};
use clscope_api::source::includes;
use clscope_trace::BlobId;
use clscope_trace::capture::{Includes, Unit};
use std::fmt::Write;
use std::path::{Path, PathBuf};

const MAX_BYTES: usize = 64 << 20;
const MAX_DEPTH: usize = 200;

/// A text, and how to find what it includes.
struct Text<'a> {
    name: String,
    body: String,
    captured: Option<&'a Includes>,
    /// For a file of the user's, its folder.
    folder: Option<PathBuf>,
}

struct Paster<'a> {
    capture: &'a Capture,
    unit: &'a Unit,
    open: Vec<String>,
    whole: String,
}

pub fn captured(capture: &Capture, unit: &Unit) -> Result<String, Error> {
    let paster = Paster { capture, unit, open: Vec::new(), whole: String::new() };
    let text = paster.stored("<source>", unit.code, &unit.includes)?;
    paster.finish(&text)
}

pub fn edited(capture: &Capture, body: &str, path: &Path) -> Result<String, Error> {
    let unit = capture.unit();
    let text = Text {
        name: path.to_string_lossy().into(),
        body: body.into(),
        captured: Some(&unit.includes),
        folder: path.parent().map(PathBuf::from),
    };
    let mut paster = Paster { capture, unit, open: Vec::new(), whole: String::new() };
    paster.mark_line(1, &text.name);
    paster.whole.push('\n');
    paster.finish(&text)
}

impl<'a> Paster<'a> {
    fn finish(mut self, text: &Text) -> Result<String, Error> {
        self.paste(text).map(|()| self.whole)
    }

    fn stored(&self, name: &str, code: BlobId, includes: &'a Includes) -> Result<Text<'a>, Error> {
        let body = String::from_utf8_lossy(&self.capture.blob(code)?).into();
        Ok(Text { name: name.into(), body, captured: Some(includes), folder: None })
    }

    /// A file beside the user's own comes before a captured header.
    fn find(&self, from: &Text, operand: &str) -> Result<Option<Text<'a>>, Error> {
        let quoted = operand.strip_prefix('"').and_then(|name| name.strip_suffix('"'));
        let beside = from.folder.as_ref().zip(quoted).map(|(folder, name)| folder.join(name));
        if let Some(path) =
            beside.and_then(|path| path.canonicalize().ok()).filter(|it| it.is_file())
        {
            let name = path.to_string_lossy().into_owned();
            let body = std::fs::read(&path)
                .map_err(|error| Error::Refused(format!("cannot read {name}: {error}")))?;
            let body = String::from_utf8_lossy(&body).into();
            return Ok(Some(Text {
                name,
                body,
                captured: None,
                folder: path.parent().map(PathBuf::from),
            }));
        }
        let all =
            self.unit.headers.iter().map(|header| &header.includes).chain([&self.unit.includes]);
        let elsewhere = all.filter(|_| from.folder.is_some());
        let index = from.captured.into_iter().chain(elsewhere).find_map(|known| known.get(operand));
        let header = index.map(|&index| &self.unit.headers[index]);
        header.map(|header| self.stored(&header.name, header.code, &header.includes)).transpose()
    }

    fn mark_line(&mut self, line: usize, name: &str) {
        let name = name.replace(|c: char| c.is_control() || c == '"' || c == '\\', "_");
        let _ = write!(self.whole, "#line {line} \"{name}\"");
    }

    fn paste(&mut self, text: &Text) -> Result<(), Error> {
        if self.whole.len() > MAX_BYTES || self.open.len() > MAX_DEPTH {
            return Err(Error::Refused(format!(
                "with its headers the source is over {} MiB, or nested over {MAX_DEPTH} deep",
                MAX_BYTES >> 20
            )));
        }
        self.open.push(text.name.clone());
        let (body, mut done, mut line) = (text.body.trim_start_matches('\u{feff}'), 0, 1);
        for directive in includes(body) {
            let Some(header) = self.find(text, directive.operand)? else { continue };
            let passed = &body[done..directive.span.start];
            self.whole += passed;
            (done, line) = (directive.span.end, line + passed.matches('\n').count());
            // A header that is reached from itself has a guard, or the program would not have built.
            if !self.open.contains(&header.name) {
                self.paste_header(header)?;
                self.mark_line(line + 1, &text.name);
            }
        }
        self.whole += &body[done..];
        self.open.pop();
        Ok(())
    }

    fn paste_header(&mut self, mut header: Text) -> Result<(), Error> {
        let is_once = |line: &&str| {
            let directive = line.trim_start_matches(['\u{feff}', ' ', '\t']).strip_prefix('#');
            directive.is_some_and(|rest| rest.split_whitespace().take(2).eq(["pragma", "once"]))
        };
        let once = header.body.lines().any(|line| is_once(&line));
        if once {
            let guard = format!("CLSCOPE_ONCE_{:X}", BlobId::of(header.name.as_bytes()).hash);
            let _ = writeln!(self.whole, "#ifndef {guard}\n#define {guard}");
            let lines = header.body.lines().map(|line| if is_once(&line) { "" } else { line });
            header.body = lines.collect::<Vec<_>>().join("\n");
        }
        self.mark_line(1, &header.name);
        self.whole.push('\n');
        self.paste(&header)?;
        self.whole += if once { "\n#endif\n" } else { "\n" };
        Ok(())
    }
}
