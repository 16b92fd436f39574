//! A Parquet file for each table, written a row group at a time.

use super::tables::{self, Cell, Store, Table, Type};
use super::{Format, Source, Writer};
use parquet::basic::{Compression, Encoding};
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, Int64Type};
use parquet::errors::Result;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::parser::parse_message_type;
use std::fs::File;
use std::io;
use std::path::Path;

pub const FORMAT: Format = Format {
    name: "parquet",
    about: "A folder with a file for each table, for DuckDB, Spark or pandas",
    writer: Writer::Folder(write),
};

/// A row group ends at whichever comes first. DuckDB scans this many rows on one thread.
const GROUP_ROWS: usize = 122_880;
const GROUP_TEXT_BYTES: usize = 32 << 20;

fn write(source: &Source, folder: &Path) -> io::Result<()> {
    let files: Result<_> = tables::tables().map(|table| TableFile::new(folder, table)).collect();
    let mut files = Files(files?);
    tables::fill(source, &mut files)?;
    for mut file in files.0 {
        file.end_group()?;
        file.writer.close()?;
    }
    Ok(())
}

struct Files(Vec<TableFile>);

impl Store for Files {
    fn append(&mut self, table: usize, cells: &[Cell]) -> io::Result<()> {
        let file = &mut self.0[table];
        file.columns.iter_mut().zip(cells).for_each(|(column, cell)| column.push(cell));
        file.rows += 1;
        let text_bytes: usize = file.columns.iter().map(|column| column.text.len()).sum();
        if file.rows >= GROUP_ROWS || text_bytes >= GROUP_TEXT_BYTES {
            file.end_group()?;
        }
        Ok(())
    }
}

struct TableFile {
    table: &'static Table,
    writer: SerializedFileWriter<File>,
    columns: Vec<Column>,
    rows: usize,
}

impl TableFile {
    fn new(folder: &Path, table: &'static Table) -> Result<Self> {
        let mut properties = WriterProperties::builder().set_compression(Compression::SNAPPY);
        let mut fields = String::new();
        for tables::Column { name, r#type, .. } in table.columns {
            fields += &match r#type {
                Type::Integer => format!("optional int64 {name};"),
                Type::Boolean => format!("optional boolean {name};"),
                Type::Text => format!("optional binary {name} (STRING);"),
            };
            // Times and counts seldom repeat, but lie close to their neighbours.
            if *r#type == Type::Integer {
                properties = properties
                    .set_column_dictionary_enabled((*name).into(), false)
                    .set_column_encoding((*name).into(), Encoding::DELTA_BINARY_PACKED);
            }
        }
        let schema = parse_message_type(&format!("message {} {{ {fields} }}", table.name))?;
        let file = File::create(folder.join(format!("{}.parquet", table.name)))?;
        Ok(Self {
            table,
            writer: SerializedFileWriter::new(file, schema.into(), properties.build().into())?,
            columns: table.columns.iter().map(|_| Column::default()).collect(),
            rows: 0,
        })
    }

    fn end_group(&mut self) -> Result<()> {
        if std::mem::take(&mut self.rows) == 0 {
            return Ok(());
        }
        let mut group = self.writer.next_row_group()?;
        for (column, described) in self.columns.iter_mut().zip(self.table.columns) {
            if let Some(writer) = group.next_column()? {
                std::mem::take(column).write(described.r#type, writer)?;
            }
        }
        group.close().map(drop)
    }
}

/// A column's part of a row group.
#[derive(Default)]
struct Column {
    /// 0 for each null, and 1 for each value.
    levels: Vec<i16>,
    /// The values, or for text, their lengths.
    numbers: Vec<i64>,
    text: Vec<u8>,
}

impl Column {
    fn push(&mut self, cell: &Cell) {
        let number = match cell {
            Cell::Null => None,
            Cell::Integer(number) => Some(*number),
            Cell::Boolean(flag) => Some((*flag).into()),
            Cell::Text(text) => {
                self.text.extend_from_slice(text.as_bytes());
                Some(text.len() as i64)
            }
        };
        self.levels.push(number.is_some().into());
        self.numbers.extend(number);
    }

    fn write(self, r#type: Type, mut writer: SerializedColumnWriter) -> Result<()> {
        let levels = Some(&self.levels[..]);
        match r#type {
            Type::Integer => writer.typed::<Int64Type>().write_batch(&self.numbers, levels, None),
            Type::Boolean => {
                let flags: Vec<_> = self.numbers.iter().map(|&number| number != 0).collect();
                writer.typed::<BoolType>().write_batch(&flags, levels, None)
            }
            Type::Text => {
                let (all, mut end) = (ByteArray::from(self.text), 0);
                let next = |&length: &i64| {
                    end += length as usize;
                    all.slice(end - length as usize, length as usize)
                };
                let texts: Vec<_> = self.numbers.iter().map(next).collect();
                writer.typed::<ByteArrayType>().write_batch(&texts, levels, None)
            }
        }?;
        writer.close()
    }
}
