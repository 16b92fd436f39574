//! Writes a trace in other tools' formats. A format is one file, and one line in [`FORMATS`].
//!
//! Most are a `Store` of the tables in `tables`, or a `Canvas` for the timeline in `timeline`.

mod chrome;
pub(crate) mod csv;
mod folded;
pub(crate) mod format;
mod parquet;
mod perfetto;
mod sqlite;
mod tables;
mod timeline;

pub use format::{Format, Source, Writer};

pub const FORMATS: &[Format] = &[
    perfetto::FORMAT,
    chrome::FORMAT,
    csv::FORMAT,
    sqlite::FORMAT,
    parquet::FORMAT,
    folded::FORMAT,
    crate::rcp::atp::FORMAT,
];
