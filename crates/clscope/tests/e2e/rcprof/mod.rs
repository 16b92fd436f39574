//! `clscope rcprof`, and files that RCP's parsers take.

mod atp;
mod damage;
mod launches;
mod options;

use crate::support::{Case, Ran, program};
use std::fs;

/// Runs rcprof on a scene of a test program.
fn rcprof(case: &Case, options: &[&str], name: &str, args: &[&str]) -> Ran {
    case.clscope(&[&["rcprof"], options, &[program(name).to_str().unwrap()], args].concat())
}

#[track_caller]
fn read(case: &Case, name: &str) -> String {
    fs::read_to_string(case.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
}

/// The threads of a section of an `.atp` file, each with as many lines as it says that it has.
#[track_caller]
fn section<'a>(atp: &'a str, title: &str) -> Vec<(u64, Vec<&'a str>)> {
    let (_, rest) = atp.split_once(&format!("====={title} Output=====\n")).unwrap();
    let (mut lines, mut threads) = (rest.lines(), Vec::new());
    while let Some(id) = lines.next().filter(|line| !line.starts_with('=')) {
        let count = lines.next().unwrap().parse().unwrap();
        threads.push((id.parse().unwrap(), (0..count).map(|_| lines.next().unwrap()).collect()));
    }
    threads
}

/// A list as people save it: from Notepad, PowerShell, an old Mac, and in haste.
fn as_saved(clean: &str) -> [Vec<u8>; 4] {
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    [
        windows.clone().into(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        clean.replace('\n', "\r").into(),
        format!("# mine\n\n  {}", clean.trim_end().replace('\n', " \t\n\n ")).into(),
    ]
}
