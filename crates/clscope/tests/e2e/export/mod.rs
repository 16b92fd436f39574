//! Each export, as its real reader sees it.

mod annotations;
mod destination;
pub mod readers;
mod tables;
mod text;
mod timelines;

const FORMATS: [&str; 5] = ["perfetto", "chrome", "csv", "sqlite", "parquet"];
const TIMELINES: [&str; 2] = ["perfetto", "chrome"];
