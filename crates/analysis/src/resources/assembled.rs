//! The files in a trace that say how NVIDIA's driver assembled a program's PTX, and with what result.

use crate::Trace;
use crate::model::Code;
use clscope_hardware::code::ptx::AssemblerOptions;
use clscope_trace::{BlobId, folder};
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

const ASSEMBLY_MAGIC: &str = "clscope assembly\n";
const MAX_ASSEMBLY_BYTES: u64 = 1 << 20;
const MAX_RESULT_BYTES: u64 = 16 << 20;

fn read_start(path: &Path, limit: u64) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    // Opening a pipe would block.
    fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    File::open(path).ok()?.take(limit).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

/// All that it takes to assemble a program again. The layer stores it as a blob.
pub struct Assembly {
    /// The blob's, and so a hash of all the rest.
    pub name: String,
    pub binary: Code,
    pub architecture: String,
    pub driver: String,
    pub options: AssemblerOptions,
}

impl Assembly {
    fn read(path: &Path) -> Option<Self> {
        read_start(path, ASSEMBLY_MAGIC.len() as u64)
            .filter(|start| start == ASSEMBLY_MAGIC.as_bytes())?;
        let bytes = read_start(path, MAX_ASSEMBLY_BYTES)?;
        let name = BlobId::of(&bytes).file_name();
        let text = String::from_utf8_lossy(&bytes);
        let [_, blob, len, architecture, driver, options] =
            text.splitn(6, '\n').collect::<Vec<_>>().try_into().ok()?;
        path.ends_with(&name).then_some(Self {
            name,
            binary: Code { blob: blob.into(), bytes: len.parse().ok()? },
            architecture: architecture.into(),
            driver: driver.into(),
            options: AssemblerOptions::of(options),
        })
    }

    /// Those that have no result yet, the smallest first. No log is read.
    pub fn pending(trace: &Trace) -> Vec<Self> {
        let blobs = fs::read_dir(trace.path().join(folder::BLOBS)).into_iter().flatten().flatten();
        let mut all: Vec<_> = blobs.filter_map(|blob| Self::read(&blob.path())).collect();
        all.retain(|job| Assembled::read(trace.path(), &job.name).is_none());
        all.sort_by_key(|job| job.binary.bytes);
        all
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Assembled {
    pub assembler: String,
    /// It is part of the driver version that the program ran with.
    pub exact: bool,
    pub log: String,
}

impl Assembled {
    fn path(folder: &Path, assembly: &str) -> PathBuf {
        folder.join(format!("{assembly}.{}", folder::RESOURCES))
    }

    /// The result, in a trace or a cache, of the assembly with this name.
    pub fn read(folder: &Path, assembly: &str) -> Option<Self> {
        serde_json::from_slice(&read_start(&Self::path(folder, assembly), MAX_RESULT_BYTES)?).ok()
    }

    /// Others may be reading or saving it at the same time.
    pub fn save(&self, folder: &Path, assembly: &str) -> io::Result<()> {
        let path = Self::path(folder, assembly);
        let partial = path.with_extension(folder::stem(&folder::host_name(), std::process::id()));
        let mut file = folder::private_file().truncate(true).open(&partial)?;
        let written = file.write_all(&serde_json::to_vec(self)?);
        written
            .and_then(|()| fs::rename(&partial, path))
            .inspect_err(|_| _ = fs::remove_file(&partial))
    }
}
