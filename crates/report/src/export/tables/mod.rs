//! Turns rows into the cells of tables, for the formats that store tables.

mod schema;

pub use schema::tables;

use super::Source;
use crate::calls::Json;
use clscope_analysis::rows::{self, ProcessRow, Row, Sink, TraceRow};
use clscope_model::Name;
use serde::Serializer;
use std::borrow::Cow;
use std::io;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Type {
    Integer,
    Boolean,
    Text,
}

pub struct Column {
    pub name: &'static str,
    pub r#type: Type,
    pub about: &'static str,
}

pub struct Table {
    pub name: &'static str,
    pub about: &'static str,
    pub columns: &'static [Column],
}

/// Null, or of its column's type.
pub enum Cell<'a> {
    Null,
    Integer(i64),
    Boolean(bool),
    Text(Cow<'a, str>),
    /// Text too.
    Name(Name),
}

pub trait Store {
    /// Appends a row to the table at this position of [`tables`].
    fn append(&mut self, table: usize, cells: &[Cell]) -> io::Result<()>;
}

struct Filler<'a, S> {
    store: &'a mut S,
    /// The latest arguments of a few functions, as JSON, each with its id.
    arguments: [(u64, String); 16],
}

impl<S: Store> Sink for Filler<'_, S> {
    fn row(&mut self, process: &ProcessRow, row: &Row) -> io::Result<()> {
        let mut arguments = "";
        if let Row::Call(call) = row {
            let (id, json) = &mut self.arguments[call.arguments_id as usize % 16];
            if std::mem::replace(id, call.arguments_id) != call.arguments_id {
                let mut bytes = std::mem::take(json).into_bytes();
                bytes.clear();
                let pairs = call.arguments.iter().map(|(name, argument)| (name, Json(argument)));
                serde_json::Serializer::new(&mut bytes).collect_map(pairs)?;
                *json = String::from_utf8(bytes).map_err(io::Error::other)?;
            }
            arguments = json;
        }
        schema::of_process::append(self.store, 0, &(process, row, arguments))
    }

    fn trace_row(&mut self, row: &TraceRow) -> io::Result<()> {
        schema::of_trace::append(self.store, schema::of_process::TABLES.len(), row)
    }
}

pub fn fill(source: &Source, store: &mut impl Store) -> io::Result<()> {
    rows::stream(source.trace, source.summary, &mut Filler { store, arguments: Default::default() })
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fmt::Write;

    /// The manual's last section is generated. `UPDATE_DOCS=1` rewrites it.
    #[test]
    fn the_manual_describes_every_column() {
        const HEADING: &str = "## Tables and columns\n";
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/exports.md");
        let manual = std::fs::read_to_string(path).unwrap();
        let mut wanted = format!("{}{HEADING}", manual.split_once(HEADING).unwrap().0);
        for Table { name, about, columns } in tables() {
            write!(wanted, "\n### {name}\n\n{about}\n\n| Column | Type | Holds |\n|---|---|---|\n")
                .unwrap();
            for Column { name, r#type, about } in *columns {
                let word = match r#type {
                    Type::Integer => "integer",
                    Type::Boolean => "boolean",
                    Type::Text => "text",
                };
                writeln!(wanted, "| `{name}` | {word} | {about} |").unwrap();
            }
        }
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(path, wanted).unwrap();
        } else {
            assert!(manual == wanted, "docs/exports.md is stale: rerun with UPDATE_DOCS=1");
        }
    }
}
