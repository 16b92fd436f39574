//! A process's files in the trace, and the size limit on them. Only the drain uses these.

use super::Options;
use super::pool::{Chunk, PoolFile, Vitals};
use crate::pool_layout::BLOCK_LEN;
use crate::{BlobId, folder};
use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

pub enum Failure {
    SizeLimit,
    Io(io::Error),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

/// Recognises a descriptor that the program has closed, or closed and reused.
struct Identity {
    path: PathBuf,
    inode: (u64, u64),
}

impl Identity {
    fn of(path: PathBuf, file: &File) -> io::Result<Self> {
        file.metadata().map(|status| Self { path, inode: (status.dev(), status.ino()) })
    }

    fn reopen_if_lost(&self, file: &File) -> io::Result<Option<File>> {
        if file.metadata().is_ok_and(|status| (status.dev(), status.ino()) == self.inode) {
            return Ok(None);
        }
        folder::private_file().create(false).open(&self.path).map(Some)
    }
}

/// A process's share of a size limit that all processes of a trace draw on.
pub(crate) struct Budget {
    ledger: PathBuf,
    limit: u64,
    credit: u64,
}

impl Budget {
    const UNIT: u64 = 1024;

    pub(crate) fn new(folder: &Path, limit: u64) -> Self {
        Self { ledger: folder.join(folder::LEDGER), limit, credit: 0 }
    }

    /// An append moves the ledger's length atomically, with no lock for a dead process to hold.
    pub(crate) fn take(&mut self, bytes: u64) -> Result<(), Failure> {
        if bytes > self.credit {
            let units = (bytes - self.credit).div_ceil(Self::UNIT);
            // The ledger's own bytes count too.
            let fits = |units: u64| units * (Self::UNIT + 1) + Self::UNIT * 4 <= self.limit;
            let mut ledger = folder::private_file().append(true).open(&self.ledger)?;
            if !fits(ledger.metadata()?.len() + units) {
                return Err(Failure::SizeLimit);
            }
            ledger.write_all(&vec![b'.'; units as usize])?;
            if !fits(ledger.stream_position()?) {
                return Err(Failure::SizeLimit);
            }
            self.credit += units * Self::UNIT;
        }
        self.credit -= bytes;
        Ok(())
    }
}

pub struct Files {
    folder: PathBuf,
    stem: String,
    log: File,
    log_identity: Identity,
    log_len: u64,
    pool: PoolFile,
    pool_identity: Identity,
    budget: Option<Budget>,
}

impl Files {
    pub fn create(options: &Options) -> io::Result<(Self, &'static Vitals)> {
        let folder = &options.folder;
        folder::prepare(folder)?;
        let process = folder::stem(&options.process.host, options.process.pid);
        // A process that has called `exec`, or reuses an id, takes the next number.
        let log_path = |image| folder.join(format!("{process}-{image}.{}", folder::LOG));
        let (image, log) = folder::create_numbered(log_path)?;
        let stem = format!("{process}-{image}");
        let path = |extension| folder.join(format!("{stem}.{extension}"));
        let pool_file = folder::private_file().truncate(true).open(path(folder::POOL))?;
        let pool_identity = Identity::of(path(folder::POOL), &pool_file)?;
        let log_identity = Identity::of(log_path(image), &log)?;
        let (pool, vitals) = PoolFile::new(pool_file)?;
        let budget = options.max_size.map(|limit| Budget::new(folder, limit));
        let folder = folder.clone();
        Ok((
            Self { folder, stem, log, log_identity, log_len: 0, pool, pool_identity, budget },
            vitals,
        ))
    }

    pub fn charge(&mut self, bytes: usize) -> Result<(), Failure> {
        self.budget.as_mut().map_or(Ok(()), |budget| budget.take(bytes as u64))
    }

    /// Appends a whole frame, given in parts, or nothing.
    pub fn append(&mut self, parts: &[&[u8]]) -> Result<(), Failure> {
        self.charge(parts.iter().map(|part| part.len()).sum())?;
        if let Some(log) = self.log_identity.reopen_if_lost(&self.log)? {
            std::mem::forget(std::mem::replace(&mut self.log, log));
        }
        let mut end = self.log_len;
        for part in parts {
            if let Err(error) = self.log.write_all_at(part, end) {
                self.log.set_len(self.log_len)?;
                return Err(error.into());
            }
            end += part.len() as u64;
        }
        self.log_len = end;
        Ok(())
    }

    fn pool(&mut self) -> io::Result<&mut PoolFile> {
        if let Some(file) = self.pool_identity.reopen_if_lost(self.pool.file())? {
            self.pool.replace_file(file);
        }
        Ok(&mut self.pool)
    }

    pub fn grow_pool(&mut self, count: usize) -> Result<Vec<Chunk>, Failure> {
        self.charge(count * BLOCK_LEN)?;
        Ok(self.pool()?.grow(count)?)
    }

    pub fn mirror(&mut self, vitals: &Vitals) -> Result<(), Failure> {
        if self.pool.is_mirrored() {
            self.pool()?.mirror(vitals)?;
        }
        Ok(())
    }

    pub fn store_blob(&mut self, id: BlobId, bytes: &[u8]) -> Result<(), Failure> {
        let blobs = self.folder.join(folder::BLOBS);
        let path = blobs.join(id.file_name());
        if path.exists() {
            return Ok(());
        }
        self.charge(bytes.len())?;
        folder::private_folder(&blobs)?;
        Ok(folder::write_whole(&path, bytes)?)
    }

    /// The file is written before it is charged for, so it may be what reaches the limit.
    pub fn replace(&mut self, suffix: &str, bytes: Option<&[u8]>) -> Result<(), Failure> {
        let path = self.folder.join(format!("{}.{suffix}", self.stem));
        let Some(bytes) = bytes else {
            let _ = fs::remove_file(path);
            return Ok(());
        };
        folder::write_whole(&path, bytes)?;
        self.charge(bytes.len())
    }
}
