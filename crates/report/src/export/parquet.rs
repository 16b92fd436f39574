//! A Parquet file for each table, written a row group at a time by a second thread.

use super::tables::{self, Cell, Store, Table, Type};
use super::{Format, Source, Writer};
use bytes::Bytes;
use clscope_model::Name;
use parquet::basic::{Compression, Encoding};
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, Int64Type};
use parquet::errors::Result;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::parser::parse_message_type;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::mpsc::{self, SyncSender};

pub const FORMAT: Format = Format {
    name: "parquet",
    about: "A folder with a file for each table, for DuckDB, Spark or pandas",
    writer: Writer::Folder(write),
};

/// A row group ends at whichever comes first. DuckDB scans this many rows on one thread.
const GROUP_ROWS: usize = 122_880;
const GROUP_TEXT_BYTES: usize = 32 << 20;
const BATCH_ROWS: usize = 1024;

fn write(source: &Source, folder: &Path) -> io::Result<()> {
    let files: Result<Vec<_>> =
        tables::tables().map(|table| TableFile::new(folder, table)).collect();
    let mut files = files?;
    let (full, to_write) = mpsc::sync_channel::<(usize, Group)>(1);
    std::thread::scope(|scope| {
        let writer = scope.spawn(move || {
            to_write.into_iter().try_for_each(|(table, group)| files[table].write(group))?;
            files.into_iter().try_for_each(|file| file.writer.close().map(drop))
        });
        let mut groups = Groups { open: tables::tables().map(Group::new).collect(), full };
        let filled = tables::fill(source, &mut groups)
            .and_then(|()| (0..groups.open.len()).try_for_each(|table| groups.send(table)));
        drop(groups);
        // If the writer has failed, its error is the cause.
        writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        filled
    })
}

/// The row group that is being filled for each table.
struct Groups {
    open: Vec<Group>,
    full: SyncSender<(usize, Group)>,
}

struct Group {
    table: &'static Table,
    columns: Vec<Column>,
    rows: usize,
    text_bytes: usize,
}

impl Group {
    fn new(table: &'static Table) -> Self {
        Self {
            table,
            columns: table.columns.iter().map(|_| Column::default()).collect(),
            rows: 0,
            text_bytes: 0,
        }
    }
}

impl Groups {
    #[cold]
    fn send(&mut self, table: usize) -> io::Result<()> {
        let next = Group::new(self.open[table].table);
        let group = std::mem::replace(&mut self.open[table], next);
        self.full.send((table, group)).map_err(|_| io::ErrorKind::Other.into())
    }
}

impl Store for Groups {
    #[inline(always)]
    fn append(&mut self, table: usize, cells: &[Cell]) -> io::Result<()> {
        let group = &mut self.open[table];
        for (column, cell) in group.columns.iter_mut().zip(cells) {
            group.text_bytes += column.push(cell, group.rows);
        }
        group.rows += 1;
        if group.rows >= GROUP_ROWS || group.text_bytes >= GROUP_TEXT_BYTES {
            self.send(table)
        } else {
            Ok(())
        }
    }
}

struct TableFile {
    writer: SerializedFileWriter<File>,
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
            } else {
                // A least and a greatest text would let a query skip nothing, and are slow to find.
                properties = properties
                    .set_column_statistics_enabled((*name).into(), EnabledStatistics::None);
            }
        }
        let schema = parse_message_type(&format!("message {} {{ {fields} }}", table.name))?;
        let file = File::create(folder.join(format!("{}.parquet", table.name)))?;
        Ok(Self {
            writer: SerializedFileWriter::new(file, schema.into(), properties.build().into())?,
        })
    }

    fn write(&mut self, Group { table, columns, rows, .. }: Group) -> Result<()> {
        if rows == 0 {
            return Ok(());
        }
        let mut group = self.writer.next_row_group()?;
        for (column, described) in columns.into_iter().zip(table.columns) {
            if let Some(writer) = group.next_column()? {
                column.write(described.r#type, rows, writer)?;
            }
        }
        group.close().map(drop)
    }
}

/// A column's part of a row group.
#[derive(Default)]
struct Column {
    /// The rows that have values, as runs. Most columns are all values or all nulls.
    filled: Vec<Range<usize>>,
    numbers: Vec<i64>,
    /// Each run of one text: where it is in `text`, and how often it comes.
    runs: Vec<(Range<usize>, usize)>,
    text: Vec<u8>,
    /// The latest text, if it was a name.
    name: Option<Name>,
}

impl Column {
    /// Returns how many bytes of text that added.
    #[inline(always)]
    fn push(&mut self, cell: &Cell, row: usize) -> usize {
        let mut added = 0;
        match cell {
            Cell::Null => return 0,
            Cell::Integer(number) => self.numbers.push(*number),
            Cell::Boolean(flag) => self.numbers.push((*flag).into()),
            Cell::Text(text) => added = self.push_text(text),
            Cell::Name(name) => match self.runs.last_mut() {
                Some((_, count))
                    if self.name.is_some_and(|last| {
                        last.number == name.number && std::ptr::eq(last.label, name.label)
                    }) =>
                {
                    *count += 1
                }
                _ => (added, self.name) = (self.push_text(&name.to_string()), Some(*name)),
            },
        }
        match self.filled.last_mut() {
            Some(last) if last.end == row => last.end += 1,
            _ => self.filled.push(row..row + 1),
        }
        added
    }

    #[inline]
    fn push_text(&mut self, text: &str) -> usize {
        if let Some((last, count)) = self.runs.last_mut()
            && self.text[last.clone()] == *text.as_bytes()
        {
            *count += 1;
            return 0;
        }
        self.runs.push((self.text.len()..self.text.len() + text.len(), 1));
        self.text.extend_from_slice(text.as_bytes());
        text.len()
    }

    fn write(self, r#type: Type, rows: usize, mut writer: SerializedColumnWriter) -> Result<()> {
        let mut levels = vec![0; rows];
        self.filled.into_iter().for_each(|rows| levels[rows].fill(1));
        match r#type {
            Type::Integer => {
                _ = writer.typed::<Int64Type>().write_batch(&self.numbers, Some(&levels), None)?
            }
            Type::Boolean => {
                let flags: Vec<_> = self.numbers.iter().map(|&number| number != 0).collect();
                writer.typed::<BoolType>().write_batch(&flags, Some(&levels), None)?;
            }
            Type::Text => {
                let all = Bytes::from(self.text);
                let mut texts = self
                    .runs
                    .into_iter()
                    .flat_map(|(text, count)| std::iter::repeat_n(text, count));
                // The values are replaced only where they differ from those of the batch before.
                let (mut batch, mut held) =
                    (vec![ByteArray::new(); BATCH_ROWS], vec![None; BATCH_ROWS]);
                for levels in levels.chunks(BATCH_ROWS) {
                    let count = levels.iter().filter(|&&level| level == 1).count();
                    for ((value, held), text) in
                        batch.iter_mut().zip(&mut held).take(count).zip(&mut texts)
                    {
                        if held.replace(text.clone()) != Some(text.clone()) {
                            *value = all.slice(text).into();
                        }
                    }
                    writer.typed::<ByteArrayType>().write_batch(
                        &batch[..count],
                        Some(levels),
                        None,
                    )?;
                }
            }
        }
        writer.close()
    }
}
