//! What an export format is given, and how it writes.

use clscope_analysis::summary::Summary;
use clscope_model::Trace;
use std::io::{self, Write};
use std::path::Path;

pub struct Source<'a> {
    pub trace: &'a Trace,
    pub summary: &'a Summary,
}

pub struct Format {
    pub name: &'static str,
    pub about: &'static str,
    pub writer: Writer,
}

#[derive(Clone, Copy)]
pub enum Writer {
    /// Writes from start to end, so a pipe will do.
    Stream(fn(&Source, &mut dyn Write) -> io::Result<()>),
    /// Creates this file.
    File(fn(&Source, &Path) -> io::Result<()>),
    /// Creates files in this folder.
    Folder(fn(&Source, &Path) -> io::Result<()>),
}
