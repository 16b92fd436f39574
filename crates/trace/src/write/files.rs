//! A process's files in the trace, and the size limit on them. Only the drain uses these.

use super::Options;
use super::pool::{Chunk, PoolFile, StatusBlock};
use crate::budget::{Budget, Failure};
use crate::pool_layout::BLOCK_LEN;
use crate::{BlobId, folder};
use clscope_sys::fs::{FileId, write_all_at};
use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

/// Recognises a descriptor that the program has closed, or closed and reused.
struct Identity {
    path: PathBuf,
    inode: FileId,
}

impl Identity {
    fn of(path: PathBuf, file: &File) -> io::Result<Self> {
        file.metadata().map(|status| Self { path, inode: FileId::of(&status) })
    }

    fn reopen_if_lost(&self, file: &File) -> io::Result<Option<File>> {
        if file.metadata().is_ok_and(|status| FileId::of(&status) == self.inode) {
            return Ok(None);
        }
        folder::private_file().create(false).open(&self.path).map(Some)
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
    pub fn create(options: &Options) -> io::Result<(Self, &'static StatusBlock)> {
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
        let (pool, status_block) = PoolFile::new(pool_file)?;
        let budget = options.max_size.map(|limit| Budget::new(folder.join(folder::LEDGER), limit));
        let folder = folder.clone();
        Ok((
            Self { folder, stem, log, log_identity, log_len: 0, pool, pool_identity, budget },
            status_block,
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
            if let Err(error) = write_all_at(&self.log, part, end) {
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

    pub fn mirror(&mut self, status_block: &StatusBlock) -> Result<(), Failure> {
        if self.pool.is_mirrored() {
            self.pool()?.mirror(status_block)?;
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
