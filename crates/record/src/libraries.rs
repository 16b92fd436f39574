//! Puts the embedded libraries where a program can load them.

use crate::cache::{cache_folder, private};
use anyhow::{Context, bail, ensure};
use clscope_sys::fs::{executable_by_all, in_memory, is_noexec, path_for_others};
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

static LAYER: (&str, &[u8]) = ("libclscope_layer.so", clscope_embedded::LAYER);
static PRELOAD: (&str, &[u8]) = ("libclscope_preload.so", clscope_embedded::PRELOAD);

pub struct Libraries {
    pub layer: PathBuf,
    pub preload: PathBuf,
    /// Where no folder would do, the files in memory that the paths lead to.
    in_memory: Vec<File>,
}

/// Whether `path` is a library of this or another clscope, on disk or in memory.
pub fn is_ours(path: &Path) -> bool {
    let target = fs::read_link(path).unwrap_or_else(|_| path.into());
    let name = target.file_name().unwrap_or_default().to_string_lossy();
    [LAYER.0, PRELOAD.0].iter().any(|ours| name.contains(ours))
}

impl Libraries {
    /// Unpacks to the user's cache, or to memory if that is read-only or `noexec`.
    pub fn unpack() -> anyhow::Result<Self> {
        Self::in_cache().or_else(|_| {
            Self::in_memory()
                .context("cannot unpack clscope's libraries to a cache folder or to memory")
        })
    }

    pub fn in_cache() -> anyhow::Result<Self> {
        let hash =
            xxhash_rust::xxh3::xxh3_64_with_seed(LAYER.1, xxhash_rust::xxh3::xxh3_64(PRELOAD.1));
        Self::in_folder(&private(cache_folder()?.join(format!("{hash:016x}")))?)
    }

    /// `folder` is absolute, and exists.
    pub fn in_folder(folder: &Path) -> anyhow::Result<Self> {
        if folder.as_os_str().as_encoded_bytes().iter().any(|byte| b": $".contains(byte)) {
            bail!(
                "a list of libraries cannot hold {}, which has a colon, a space or a $",
                folder.display()
            );
        }
        ensure!(!is_noexec(folder)?, "{} is mounted noexec", folder.display());
        let [layer, preload] = [LAYER, PRELOAD].map(|(name, bytes)| {
            let path = folder.join(name);
            if !fs::read(&path).is_ok_and(|found| found == bytes) {
                let mut file = tempfile::Builder::new()
                    .permissions(executable_by_all())
                    .tempfile_in(folder)?;
                file.write_all(bytes)?;
                file.persist(&path)?;
            }
            anyhow::Ok(path)
        });
        let context = || format!("cannot write to {}", folder.display());
        Ok(Self {
            layer: layer.with_context(context)?,
            preload: preload.with_context(context)?,
            in_memory: Vec::new(),
        })
    }

    /// The program opens these by a path that leads to our descriptors, so it inherits no descriptor.
    fn in_memory() -> anyhow::Result<Self> {
        let mut libraries =
            Self { layer: PathBuf::new(), preload: PathBuf::new(), in_memory: Vec::new() };
        for (path, (name, bytes)) in
            [(&mut libraries.layer, LAYER), (&mut libraries.preload, PRELOAD)]
        {
            let mut file = in_memory(name)?;
            file.write_all(bytes)?;
            *path = path_for_others(&file);
            libraries.in_memory.push(file);
        }
        Ok(libraries)
    }
}
