//! A CSV file for each table, as RFC 4180 has it, and safe to open in a spreadsheet.
//!
//! Text is always quoted and nothing else is, which tells an empty text from a null. The `csv`
//! crate cannot choose field by field.

use super::tables::{self, Cell, Store};
use super::{Format, Source, Writer};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

pub const FORMAT: Format = Format {
    name: "csv",
    about: "A folder with a file for each table, for spreadsheets",
    writer: Writer::Folder(write),
};

struct Files(Vec<BufWriter<File>>);

fn write(source: &Source, folder: &Path) -> io::Result<()> {
    let mut files = Files(Vec::new());
    for table in tables::tables() {
        let file = File::create(folder.join(format!("{}.csv", table.name)))?;
        let mut file = BufWriter::with_capacity(1 << 16, file);
        let names: Vec<_> = table.columns.iter().map(|column| column.name).collect();
        write!(file, "{}\r\n", names.join(","))?;
        files.0.push(file);
    }
    tables::fill(source, &mut files)?;
    files.0.iter_mut().try_for_each(Write::flush)
}

/// A spreadsheet runs a formula even in quotes, but not behind an apostrophe. Text that starts
/// with one gets another, so that dropping the first always gives the text back.
pub(crate) fn quoted(out: &mut impl Write, text: &str) -> io::Result<()> {
    const FORMULA: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
    let guarded = text.trim_start().starts_with(FORMULA) || text.starts_with(['\'', '\t', '\r']);
    out.write_all(if guarded { b"\"'" } else { b"\"" })?;
    for (index, piece) in text.as_bytes().split(|&byte| byte == b'"').enumerate() {
        if index > 0 {
            out.write_all(b"\"\"")?;
        }
        out.write_all(piece)?;
    }
    out.write_all(b"\"")
}

impl Store for Files {
    fn append(&mut self, table: usize, cells: &[Cell]) -> io::Result<()> {
        let out = &mut self.0[table];
        for (index, cell) in cells.iter().enumerate() {
            if index > 0 {
                out.write_all(b",")?;
            }
            match cell {
                Cell::Null => {}
                Cell::Integer(number) => write!(out, "{number}")?,
                Cell::Boolean(flag) => write!(out, "{flag}")?,
                Cell::Text(text) => quoted(out, text)?,
                Cell::Name(name) => write!(out, "\"{name}\"")?,
            }
        }
        out.write_all(b"\r\n")
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_text_is_a_formula() {
        for (text, field) in [
            ("", r#""""#),
            ("a=\"b\",c", r#""a=""b"",c""#),
            ("=1+1", r#""'=1+1""#),
            (" \n@SUM(A1)", "\"' \n@SUM(A1)\""),
            ("-DN=1", r#""'-DN=1""#),
            ("'x", r#""''x""#),
        ] {
            let mut out = Vec::new();
            super::quoted(&mut out, text).unwrap();
            assert_eq!(String::from_utf8(out).unwrap(), field);
        }
    }
}
