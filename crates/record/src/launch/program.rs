//! Finds the program as `execvp` will, and sees whether a library can be preloaded into it.

use clscope_sys::fs::{changes_owner, check_executable};
use object::read::elf::{FileHeader, ProgramHeader};
use object::{Endianness, FileKind, ReadCache, elf};
use std::ffi::OsStr;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::{fmt, io};

#[derive(Debug)]
pub struct NotStarted {
    pub program: String,
    pub cause: io::Error,
}

impl NotStarted {
    /// As in a shell.
    pub fn status(&self) -> u8 {
        if self.cause.kind() == io::ErrorKind::NotFound { 127 } else { 126 }
    }
}

impl fmt::Display for NotStarted {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "cannot run {}: {}", self.program, self.cause)
    }
}

impl std::error::Error for NotStarted {}

pub fn find(name: &OsStr) -> Result<PathBuf, NotStarted> {
    let folders = std::env::var_os("PATH").unwrap_or_else(|| "/bin:/usr/bin".into());
    let candidates: Vec<_> = match name.as_encoded_bytes().contains(&b'/') || name.is_empty() {
        true => vec![name.into()],
        false => std::env::split_paths(&folders).map(|folder| folder.join(name)).collect(),
    };
    let mut cause = None;
    for candidate in candidates {
        match check_executable(&candidate) {
            Ok(()) => return Ok(candidate),
            Err(error)
                if candidate.exists()
                    || cause.is_none() && error.kind() == io::ErrorKind::NotFound =>
            {
                cause = Some(error)
            }
            Err(_) => {}
        }
    }
    let cause = cause.unwrap_or(io::ErrorKind::NotFound.into());
    Err(NotStarted { program: name.to_string_lossy().into_owned(), cause })
}

pub fn obstacle(program: &Path) -> Option<String> {
    let file = File::open(program).ok()?;
    let status = file.metadata().ok()?;
    let data = ReadCache::new(file);
    let has_interpreter = || {
        let header = elf::FileHeader64::<Endianness>::parse(&data).ok()?;
        let endian = header.endian().ok()?;
        Some(
            header
                .program_headers(endian, &data)
                .ok()?
                .iter()
                .any(|segment| segment.p_type(endian) == elf::PT_INTERP),
        )
    };
    let what = match FileKind::parse(&data).ok()? {
        FileKind::Elf32 => "a 32-bit program",
        _ if changes_owner(&status) => "a set-user-ID or set-group-ID program",
        _ if has_interpreter() == Some(false) => "statically linked",
        _ => return None,
    };
    Some(format!("{} is {what}", program.display()))
}
