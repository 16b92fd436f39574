//! Finds the engines that are installed.

use clscope_record::finalize::tools;
use std::env;
use std::path::{Path, PathBuf};

const OCLGRIND: &str = "liboclgrind-rt.so";

/// Where each one is, or how to get it.
pub struct Engines {
    /// Its runtime library.
    pub oclgrind: Result<PathBuf, String>,
    pub compute_sanitizer: Result<PathBuf, String>,
}

impl Engines {
    pub fn find() -> Self {
        Self { oclgrind: oclgrind(), compute_sanitizer: compute_sanitizer() }
    }
}

/// The library is under the same prefix as the program.
fn oclgrind() -> Result<PathBuf, String> {
    let program = tools::find("oclgrind").ok().and_then(|path| path.canonicalize().ok());
    let prefix = program.as_deref().and_then(Path::parent).and_then(Path::parent);
    let folders = ["lib/oclgrind", "lib", "lib64", "lib64/oclgrind"];
    let mut files = prefix
        .into_iter()
        .flat_map(|prefix| folders.map(|folder| prefix.join(folder).join(OCLGRIND)));
    files.find(|file| file.is_file()).ok_or_else(|| {
        "Oclgrind is not on the PATH; install it with `apt install oclgrind` or `conda install -c conda-forge oclgrind`".into()
    })
}

fn compute_sanitizer() -> Result<PathBuf, String> {
    let in_toolkit = || {
        let home = PathBuf::from(env::var_os("CUDA_HOME").unwrap_or("/usr/local/cuda".into()));
        Some(home.join("compute-sanitizer/compute-sanitizer")).filter(|file| file.is_file())
    };
    tools::find("compute-sanitizer").ok().or_else(in_toolkit).ok_or_else(|| {
        "Compute Sanitizer is not on the PATH; it comes with the CUDA toolkit, or with `conda install -c conda-forge cuda-sanitizer-api`".into()
    })
}
