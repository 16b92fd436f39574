//! The files in a trace that say how NVIDIA's driver assembled a program's PTX, and with what result.

use clscope_hardware::code::ptx::AssemblerOptions;
use clscope_model::{Code, Trace};
use clscope_trace::{AssemblyJob, BlobId, folder};
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::{Path, PathBuf};

const MAX_ASSEMBLY_BYTES: u64 = 1 << 20;
const MAX_RESULT_BYTES: u64 = 16 << 20;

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
        let magic = AssemblyJob::MAGIC.as_bytes();
        folder::read_start(path, magic.len() as u64).ok().filter(|start| start == magic)?;
        let bytes = folder::read_start(path, MAX_ASSEMBLY_BYTES).ok()?;
        let name = Some(BlobId::of(&bytes).file_name()).filter(|name| path.ends_with(name))?;
        let AssemblyJob { binary, architecture, driver, options } = AssemblyJob::decode(&bytes)?;
        let options = AssemblerOptions::of(&options);
        Some(Self { name, binary: binary.into(), architecture, driver, options })
    }

    /// Those that have no result yet, the smallest first. No log is read.
    pub fn pending(trace: &Trace) -> Vec<Self> {
        let blobs = fs::read_dir(trace.path().join(folder::BLOBS)).into_iter().flatten().flatten();
        let mut all: Vec<_> = blobs.filter_map(|blob| Self::read(&blob.path())).collect();
        all.retain(|job| Assembled::of(trace, &job.name).is_none());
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
    pub fn path(folder: &Path, assembly: &str) -> PathBuf {
        folder.join(format!("{assembly}.{}", folder::RESOURCES))
    }

    /// The result that is kept for a trace.
    pub fn of(trace: &Trace, assembly: &str) -> Option<Self> {
        trace.result_folders().find_map(|folder| Self::read(folder, assembly))
    }

    /// The result, in a trace or a cache, of the assembly with this name.
    pub fn read(folder: &Path, assembly: &str) -> Option<Self> {
        folder::read_json(&Self::path(folder, assembly), MAX_RESULT_BYTES).ok()
    }
}
