//! The programs that read each format. Each gives a query's rows as arrays.

use crate::support::{Ran, binary, python, source, tests_folder};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Exports next to the trace, under the format's name.
#[track_caller]
pub fn export(trace: &Path, format: &str) -> PathBuf {
    let path = trace.with_extension(format);
    let mut command = Command::new(binary());
    command.arg("export").arg(trace).args(["--format", format, "-o"]).arg(&path);
    Ran::of(&mut command).assert_status(0);
    path
}

#[track_caller]
fn query(reader: &str, path: &Path, queries: &[impl AsRef<str>]) -> Vec<Value> {
    let mut command = Command::new(python());
    command.arg(source("query.py")).arg(reader).arg(path).args(queries.iter().map(AsRef::as_ref));
    serde_json::from_str(&Ran::of(&mut command).assert_status(0).stdout).unwrap()
}

#[track_caller]
pub fn duckdb(folder: &Path, queries: &[impl AsRef<str>]) -> Vec<Value> {
    query("duckdb", folder, queries)
}

/// Also checks that the trace processor met nothing wrong.
#[track_caller]
pub fn perfetto<const N: usize>(file: &Path, queries: [&str; N]) -> [Value; N] {
    const COMPLAINTS: &str = "select name from stats where value > 0
        and (severity != 'info' or name glob '*error*' or name glob 'flow*' or name glob '*slice*')";
    let mut answers = query("perfetto", file, &[&queries[..], &[COMPLAINTS]].concat());
    assert_eq!(answers.pop().unwrap(), serde_json::json!([]), "{}", file.display());
    answers.try_into().unwrap()
}

#[track_caller]
fn sqlite(file: &Path, query: &str) -> Value {
    let ran = Ran::of(Command::new("sqlite3").args(["-json", "-readonly"]).arg(file).arg(query));
    let rows: Vec<serde_json::Map<_, _>> = match ran.assert_status(0).stdout.as_str() {
        "" => Vec::new(),
        text => serde_json::from_str(text).unwrap(),
    };
    rows.into_iter().map(|row| row.into_values().collect::<Value>()).collect()
}

/// The answers from each format that has tables: SQLite by `sqlite3`, the others by DuckDB.
#[track_caller]
pub fn in_all_tables<const N: usize>(
    trace: &Path,
    queries: [&str; N],
) -> [(&'static str, [Value; N]); 3] {
    let database = export(trace, "sqlite");
    let names = sqlite(&database, "select name from sqlite_schema");
    let through_duckdb = |format: &'static str, options: &str| {
        let view = |row: &Value| {
            let name = row[0].as_str().unwrap();
            format!("create view {name} as from read_{format}('{name}.{format}'{options});")
        };
        let views: String = names.as_array().unwrap().iter().map(view).collect();
        let answers = duckdb(&export(trace, format), &[&[&*views], &queries[..]].concat());
        (format, answers[1..].to_vec().try_into().unwrap())
    };
    [
        ("sqlite", queries.map(|query| sqlite(&database, query))),
        through_duckdb("parquet", ""),
        through_duckdb("csv", ", header = true, allow_quoted_nulls = false"),
    ]
}

/// The blocks of SQL on a page of the manual, in order.
pub fn manual_queries(page: &str) -> Vec<String> {
    let manual = std::fs::read_to_string(tests_folder().join("../../../docs").join(page)).unwrap();
    let blocks = manual.split("```sql\n").skip(1);
    blocks.map(|block| block.split_once("```").unwrap().0.into()).collect()
}
