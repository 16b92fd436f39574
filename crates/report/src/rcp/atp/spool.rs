//! Holds each thread's lines until their number is known, as the file gives that first.

use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use tempfile::SpooledTempFile;

const IN_MEMORY: usize = 64 << 20;
const PIECE: usize = 32 << 10;
/// A line that lacks its end is passed by once this many wait, so that a command which stays
/// unfinished does not keep the rest of the trace in memory.
const MOST_HELD: usize = 1 << 14;
/// Passing costs system calls, so a deep queue raises the limit by this for each such line.
const HELD_FOR_EACH: usize = 8;

pub struct Spool(SpooledTempFile);

impl Default for Spool {
    fn default() -> Self {
        Self(SpooledTempFile::new(IN_MEMORY))
    }
}

impl Spool {
    fn store(&mut self, text: &str) -> io::Result<Range<u64>> {
        let offset = self.0.seek(SeekFrom::End(0))?;
        self.0.write_all(text.as_bytes()).map_err(|error| {
            io::Error::new(error.kind(), format!("{error}, in the folder that TMPDIR names"))
        })?;
        Ok(offset..offset + text.len() as u64)
    }
}

struct Held {
    number: u64,
    line: String,
    is_whole: bool,
}

/// Lines in order, of which some get their ends later.
#[derive(Default)]
pub struct Lines {
    pub count: u64,
    /// In the spool. `latest` follows them, and `held` follows that.
    pieces: Vec<Range<u64>>,
    latest: String,
    held: VecDeque<Held>,
    /// By number, the lines that were passed by, each with the piece that is kept for it.
    passed: FxHashMap<u64, (String, usize)>,
    lacking: usize,
}

impl Lines {
    pub fn add(&mut self, spool: &mut Spool, line: String) -> io::Result<()> {
        self.hold(line, true);
        self.release(spool)
    }

    /// Adds the start of a line, and gives its number for [`Self::finish`].
    pub fn begin(&mut self, line: String) -> u64 {
        self.lacking += 1;
        self.hold(line, false)
    }

    pub fn finish(&mut self, spool: &mut Spool, number: u64, end: &str) -> io::Result<()> {
        self.lacking -= 1;
        if let Some((line, piece)) = self.passed.remove(&number) {
            self.pieces[piece] = spool.store(&format!("{line}{end}\n"))?;
        } else if let Ok(index) = self.held.binary_search_by_key(&number, |held| held.number) {
            self.held[index].line += end;
            self.held[index].is_whole = true;
        }
        self.release(spool)
    }

    fn hold(&mut self, line: String, is_whole: bool) -> u64 {
        self.count += 1;
        self.held.push_back(Held { number: self.count, line, is_whole });
        self.count
    }

    fn release(&mut self, spool: &mut Spool) -> io::Result<()> {
        let most = MOST_HELD + HELD_FOR_EACH * self.lacking;
        while self.held.front().is_some_and(|first| first.is_whole || self.held.len() > most)
            && let Some(Held { number, line, is_whole }) = self.held.pop_front()
        {
            if is_whole {
                self.latest.extend([&line, "\n"]);
            }
            if !is_whole || self.latest.len() >= PIECE {
                self.pieces.push(spool.store(&self.latest)?);
                self.latest.clear();
            }
            if !is_whole {
                self.passed.insert(number, (line, self.pieces.len()));
                self.pieces.push(0..0);
            }
        }
        Ok(())
    }

    /// Every line must be whole.
    pub fn copy(&self, spool: &mut Spool, out: &mut impl Write) -> io::Result<()> {
        for piece in &self.pieces {
            spool.0.seek(SeekFrom::Start(piece.start))?;
            io::copy(&mut (&mut spool.0).take(piece.end - piece.start), out)?;
        }
        out.write_all(self.latest.as_bytes())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_that_ends_late_keeps_its_place_and_holds_no_others_in_memory() {
        let (mut lines, spool) = (Lines::default(), &mut Spool::default());
        lines.add(spool, "first".into()).unwrap();
        let [late, soon] = ["late", "soon"].map(|line| lines.begin(line.into()));
        lines.finish(spool, soon, "er").unwrap();
        (0..3 * MOST_HELD).for_each(|_| lines.add(spool, "more".into()).unwrap());
        assert!(lines.held.is_empty());
        lines.finish(spool, late, "r").unwrap();
        let mut out = Vec::new();
        lines.copy(spool, &mut out).unwrap();
        let wanted = format!("first\nlater\nsooner\n{}", "more\n".repeat(3 * MOST_HELD));
        assert!(out == wanted.as_bytes());
    }
}
