//! Holds each thread's lines until their number is known, as the file gives that first.

use std::io::{self, Read, Seek, SeekFrom, Write};
use tempfile::SpooledTempFile;

const IN_MEMORY: usize = 64 << 20;
const PIECE: usize = 32 << 10;

pub struct Spool(SpooledTempFile);

#[derive(Default)]
pub struct Lines {
    pub count: u64,
    /// Offsets and lengths in the spool.
    pieces: Vec<(u64, u64)>,
    latest: String,
}

impl Spool {
    pub fn new() -> Self {
        Self(SpooledTempFile::new(IN_MEMORY))
    }

    pub fn add(&mut self, lines: &mut Lines, line: &str) -> io::Result<()> {
        lines.count += 1;
        lines.latest.extend([line, "\n"]);
        if lines.latest.len() >= PIECE {
            lines.pieces.push((self.0.seek(SeekFrom::End(0))?, lines.latest.len() as u64));
            self.0.write_all(lines.latest.as_bytes()).map_err(|error| {
                io::Error::new(error.kind(), format!("{error}, in the folder that TMPDIR names"))
            })?;
            lines.latest.clear();
        }
        Ok(())
    }

    pub fn copy(&mut self, lines: &Lines, out: &mut impl Write) -> io::Result<()> {
        for &(offset, len) in &lines.pieces {
            self.0.seek(SeekFrom::Start(offset))?;
            io::copy(&mut (&mut self.0).take(len), out)?;
        }
        out.write_all(lines.latest.as_bytes())
    }
}
