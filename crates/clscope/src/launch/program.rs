//! Finds the program as `execvp` will, and sees whether a library can be preloaded into it.

use object::read::elf::{FileHeader, ProgramHeader};
use object::{Endianness, FileKind, ReadCache, elf};
use rustix::fs::Access;
use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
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
    let candidates: Vec<_> = match name.as_bytes().contains(&b'/') || name.is_empty() {
        true => vec![name.into()],
        false => std::env::split_paths(&folders).map(|folder| folder.join(name)).collect(),
    };
    let mut cause = io::Error::from_raw_os_error(libc::ENOENT);
    for candidate in candidates {
        match rustix::fs::access(&candidate, Access::EXEC_OK) {
            Ok(()) if candidate.is_dir() => cause = io::Error::from_raw_os_error(libc::EISDIR),
            Ok(()) => return Ok(candidate),
            Err(error) if candidate.exists() => cause = error.into(),
            Err(_) => {}
        }
    }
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
    let changes_owner = status.mode() & 0o4000 != 0
        && status.uid() != rustix::process::getuid().as_raw()
        || status.mode() & 0o2000 != 0 && status.gid() != rustix::process::getgid().as_raw();
    let what = match FileKind::parse(&data).ok()? {
        FileKind::Elf32 => "a 32-bit program",
        _ if changes_owner => "a set-user-ID or set-group-ID program",
        _ if has_interpreter() == Some(false) => "statically linked",
        _ => return None,
    };
    Some(format!("{} is {what}", program.display()))
}
