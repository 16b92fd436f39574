//! The size limit of a trace.

use crate::folder;
use std::io::{self, Seek, Write};
use std::path::PathBuf;

pub enum Failure {
    SizeLimit,
    Io(io::Error),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

/// A process's share of a size limit that all processes of a trace draw on.
pub struct Budget {
    ledger: PathBuf,
    limit: u64,
    credit: u64,
}

impl Budget {
    const UNIT: u64 = 1024;

    pub fn new(ledger: PathBuf, limit: u64) -> Self {
        Self { ledger, limit, credit: 0 }
    }

    /// By all processes.
    pub fn used(&self) -> u64 {
        self.ledger.metadata().map_or(0, |ledger| ledger.len() * (Self::UNIT + 1))
    }

    /// An append moves the ledger's length atomically, with no lock for a dead process to hold.
    pub fn take(&mut self, bytes: u64) -> Result<(), Failure> {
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
