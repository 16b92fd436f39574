//! The tables as one SQLite database, whose schema carries their descriptions.

use super::tables::{self, Cell, Store, Table, Type};
use super::{Format, Source, Writer};
use rusqlite::types::{Assign, Null};
use rusqlite::{Connection, Statement, ToSql, params_from_iter};
use std::io;
use std::path::Path;

pub const FORMAT: Format = Format {
    name: "sqlite",
    about: "A database with the same tables, for SQL",
    writer: Writer::File(write),
};

/// The file is new and is thrown away on a failure, so it needs no journal.
const BEGIN: &str = "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN";

fn definition(table: &Table) -> String {
    let mut sql = format!("CREATE TABLE {} ( -- {}\n", table.name, table.about);
    for (index, column) in table.columns.iter().enumerate() {
        let r#type = match column.r#type {
            // Makes joins on the call quick, at no cost in space.
            Type::Integer if (index, column.name) == (0, "call") => "INTEGER PRIMARY KEY",
            Type::Integer => "INTEGER",
            Type::Boolean => "BOOLEAN",
            Type::Text => "TEXT",
        };
        let comma = if index + 1 < table.columns.len() { "," } else { "" };
        sql += &format!("  {} {type}{comma} -- {}\n", column.name, column.about);
    }
    sql + ")"
}

fn prepare<'a>(database: &'a Connection, table: &Table) -> rusqlite::Result<Statement<'a>> {
    database.execute_batch(&definition(table))?;
    let places = vec!["?"; table.columns.len()].join(", ");
    database.prepare(&format!("INSERT INTO {} VALUES ({places})", table.name))
}

fn write(source: &Source, path: &Path) -> io::Result<()> {
    // SQLite would take a relative path that starts with `file:` for a URI.
    let database = Connection::open(std::path::absolute(path)?).map_err(io::Error::other)?;
    database.execute_batch(BEGIN).map_err(io::Error::other)?;
    let inserts: Result<_, _> = tables::tables().map(|table| prepare(&database, table)).collect();
    tables::fill(source, &mut Inserts(inserts.map_err(io::Error::other)?))?;
    database.execute_batch("COMMIT").map_err(io::Error::other)?;
    database.close().map_err(|(_, error)| io::Error::other(error))
}

struct Inserts<'a>(Vec<Statement<'a>>);

impl Store for Inserts<'_> {
    fn append(&mut self, table: usize, cells: &[Cell]) -> io::Result<()> {
        self.0[table].execute(params_from_iter(cells)).map(drop).map_err(io::Error::other)
    }
}

impl ToSql for Cell<'_> {
    fn to_sql(&self, place: Assign) -> rusqlite::Result<()> {
        match self {
            Cell::Null => Null.to_sql(place),
            Cell::Integer(number) => number.to_sql(place),
            Cell::Boolean(flag) => flag.to_sql(place),
            Cell::Text(text) => text.to_sql(place),
            Cell::Name(name) => name.to_string().to_sql(place),
        }
    }
}
