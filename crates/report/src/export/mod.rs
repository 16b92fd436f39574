//! Writes a trace in other tools' formats. A format is one file, and one line in [`FORMATS`].
//!
//! Most are a `Store` of the tables in `tables`, or a `Canvas` for the timeline in `timeline`.

mod chrome;
pub(crate) mod csv;
mod folded;
mod parquet;
mod perfetto;
mod sqlite;
mod tables;
mod timeline;

use clscope_analysis::Trace;
use clscope_analysis::summary::Summary;
use std::io::{self, Write};
use std::path::Path;

pub const FORMATS: &[Format] = &[
    perfetto::FORMAT,
    chrome::FORMAT,
    csv::FORMAT,
    sqlite::FORMAT,
    parquet::FORMAT,
    folded::FORMAT,
    crate::rcp::atp::FORMAT,
];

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
