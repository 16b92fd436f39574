//! What `/proc` tells of a process. A process is named by its id, or by `self`.

use super::os_string;
use std::ffi::OsString;
use std::fmt::Display;
use std::path::PathBuf;
use std::{fs, io};

fn read(process: impl Display, file: &str) -> io::Result<Vec<u8>> {
    fs::read(format!("/proc/{process}/{file}"))
}

/// The name, and the fields that follow it.
pub(super) fn status(process: impl Display) -> Option<(String, Vec<String>)> {
    let line = read(process, "stat").ok()?;
    let line = String::from_utf8_lossy(&line);
    let (name, fields) = line.split_once('(')?.1.rsplit_once(") ")?;
    Some((name.into(), fields.split(' ').map(String::from).collect()))
}

pub fn parent(pid: u32) -> Option<u32> {
    status(pid)?.1.get(1)?.parse().ok()
}

pub fn threads(pid: u32) -> impl Iterator<Item = u32> {
    let entries = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

/// `root` and all its descendants.
pub fn descendants(root: u32) -> Vec<u32> {
    let (mut all, mut next) = (vec![root], 0);
    while let Some(pid) = all.get(next) {
        for thread in fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten() {
            let children = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
            all.extend(children.split_whitespace().filter_map(|child| child.parse::<u32>().ok()));
        }
        next += 1;
    }
    all
}

/// The program that a process is running. It changes at each `exec`.
#[derive(PartialEq, Eq)]
pub struct Image {
    pub name: String,
    /// The start time, and the addresses of the code and the stack.
    identity: Vec<String>,
}

impl Image {
    pub fn of(pid: u32) -> Option<Self> {
        let (name, fields) = status(pid)?;
        let identity = [fields.get(19..20)?, fields.get(23..26)?].concat();
        // A process that is exiting has no memory.
        (fields[20] != "0").then_some(Self { name, identity })
    }
}

pub fn arguments(process: impl Display) -> Vec<String> {
    let line = read(process, "cmdline").unwrap_or_default();
    String::from_utf8_lossy(&line).split_terminator('\0').map(String::from).collect()
}

pub fn initial_environment(process: impl Display) -> io::Result<Vec<(OsString, OsString)>> {
    let variable = |entry: &[u8]| {
        let (name, value) = entry.split_at(entry.iter().position(|&byte| byte == b'=')?);
        Some((os_string(name), os_string(&value[1..])))
    };
    Ok(read(process, "environ")?.split(|&byte| byte == 0).filter_map(variable).collect())
}

pub struct Mapping {
    pub addresses: std::ops::Range<u64>,
    pub is_code: bool,
    /// Where in the file it starts.
    pub offset: u64,
    pub file: PathBuf,
}

/// The mappings of files.
pub fn mappings(process: impl Display) -> io::Result<Vec<Mapping>> {
    Ok(named_mappings(process)?.into_iter().filter(|it| it.file.is_absolute()).collect())
}

/// With those that the kernel names, such as `[vdso]`.
pub fn named_mappings(process: impl Display) -> io::Result<Vec<Mapping>> {
    let mapping = |line: &[u8]| {
        let mut columns = line.splitn(6, |&byte| byte == b' ');
        let (start, end) = str::from_utf8(columns.next()?).ok()?.split_once('-')?;
        let addresses = u64::from_str_radix(start, 16).ok()?..u64::from_str_radix(end, 16).ok()?;
        let is_code = columns.next()?.contains(&b'x');
        let offset = u64::from_str_radix(str::from_utf8(columns.next()?).ok()?, 16).ok()?;
        let path = Some(columns.nth(2)?.trim_ascii_start()).filter(|path| !path.is_empty())?;
        let file = os_string(path.strip_suffix(b" (deleted)").unwrap_or(path)).into();
        Some(Mapping { addresses, is_code, offset, file })
    };
    Ok(read(process, "maps")?.split(|&byte| byte == b'\n').filter_map(mapping).collect())
}

/// The files that are mapped as code.
pub fn code_files(process: impl Display) -> io::Result<Vec<PathBuf>> {
    let code = mappings(process)?.into_iter().filter(|mapping| mapping.is_code);
    Ok(code.map(|mapping| mapping.file).collect())
}

/// Whether `file` is the C library. The dynamic linker maps preloaded libraries before it.
pub fn is_c_library(file: &std::path::Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with("libc.so") || name.starts_with("libc-")
}
