//! The blocks that text is made of: aligned columns under a bold heading, and warnings.

use crate::units::plain;
use anstyle::{AnsiColor, Style};
use comfy_table::{CellAlignment, presets};
use std::fmt::{self, Display, Formatter};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const WARNING: Style = AnsiColor::Yellow.on_default();

const COLUMNS: usize = 100;

pub struct Table {
    /// Titles. One that starts with `>` heads a column of figures.
    columns: Vec<&'static str>,
    rows: Vec<Vec<String>>,
    left_out: usize,
}

impl Table {
    /// A table of the first `limit` of `rows`, which says how many more there are.
    pub fn new(
        columns: &[&'static str],
        rows: impl IntoIterator<Item = Vec<String>>,
        limit: usize,
    ) -> Self {
        let mut rows: Vec<_> = rows.into_iter().collect();
        // A line that stands for one row would save nothing.
        let left_out =
            Some(rows.len().saturating_sub(limit)).filter(|&count| count > 1).unwrap_or(0);
        rows.truncate(rows.len() - left_out);
        Self { columns: columns.into(), rows, left_out }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }
}

impl Display for Table {
    /// Nothing without rows; otherwise the table and a blank line.
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        if self.rows.is_empty() {
            return Ok(());
        }
        let mut table = comfy_table::Table::new();
        table
            .load_style(presets::NOTHING)
            .add_row(self.columns.iter().map(|title| title.trim_start_matches('>')));
        for row in &self.rows {
            table.add_row(
                row.iter().enumerate().map(|(index, cell)| {
                    if index == 0 { format!("  {cell}") } else { cell.clone() }
                }),
            );
        }
        for (column, title) in table.column_iter_mut().zip(&self.columns) {
            column.set_padding((0, 2));
            if title.starts_with('>') {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        for (index, line) in table.lines().enumerate() {
            let style = if index == 0 { BOLD } else { Style::new() };
            writeln!(f, "{style}{}{style:#}", line.trim_end())?;
        }
        if self.left_out > 0 {
            writeln!(f, "{DIM}  and {} more{DIM:#}", self.left_out)?;
        }
        writeln!(f)
    }
}

/// The first `limit` of `notes`, a line each.
pub(crate) fn warnings(
    f: &mut Formatter,
    notes: impl IntoIterator<Item = String>,
    limit: usize,
) -> fmt::Result {
    let notes: Vec<_> = notes.into_iter().collect();
    for note in notes.iter().take(limit) {
        writeln!(f, "{WARNING}{}.{WARNING:#}", plain(note, usize::MAX))?;
    }
    if notes.len() > limit {
        writeln!(
            f,
            "{WARNING}And {} more; see `clscope report --all`.{WARNING:#}",
            notes.len() - limit
        )?;
    }
    Ok(())
}

/// Ends a line that has reached `column` with `text`, which goes on in lines with this `indent`.
pub(crate) fn wrapped(
    f: &mut Formatter,
    text: &str,
    mut column: usize,
    indent: usize,
) -> fmt::Result {
    for word in text.split_terminator(' ') {
        let width = word.chars().count();
        if column + 1 + width > COLUMNS {
            write!(f, "\n{:indent$}{word}", "")?;
            column = indent + width;
        } else {
            write!(f, " {word}")?;
            column += 1 + width;
        }
    }
    writeln!(f)
}

/// A wrapped paragraph whose lines all have this `indent`.
pub(crate) fn paragraph(f: &mut Formatter, indent: usize, style: Style, text: &str) -> fmt::Result {
    let text = plain(text, usize::MAX);
    let (first, rest) = text.split_once(' ').unwrap_or((&text, ""));
    write!(f, "{:indent$}{style}{first}", "")?;
    wrapped(f, rest, indent + first.chars().count(), indent)?;
    write!(f, "{style:#}")
}
