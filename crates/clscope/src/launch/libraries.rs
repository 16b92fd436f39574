//! Puts the embedded libraries where a program can load them.

use anyhow::{Context, bail, ensure};
use rustix::fs::{MemfdFlags, StatVfsMountFlags, memfd_create, statvfs};
use std::fs::{self, File};
use std::io::Write;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

const LAYER: (&str, &[u8]) =
    ("libclscope_layer.so", include_bytes!(concat!(env!("OUT_DIR"), "/layer.so")));
const PRELOAD: (&str, &[u8]) =
    ("libclscope_preload.so", include_bytes!(concat!(env!("OUT_DIR"), "/preload.so")));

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

/// Creates `folder`, and sees that nobody else can write to it.
fn private(folder: PathBuf) -> anyhow::Result<PathBuf> {
    clscope_trace::folder::private_folder(&folder)
        .with_context(|| format!("cannot create {}", folder.display()))?;
    let status = fs::metadata(&folder)?;
    let is_ours = status.uid() == rustix::process::geteuid().as_raw();
    ensure!(is_ours && status.mode() & 0o022 == 0, "others could write to {}", folder.display());
    Ok(folder)
}

/// clscope's folder in the user's cache.
pub fn cache_folder() -> anyhow::Result<PathBuf> {
    let folder =
        |name| std::env::var_os(name).map(PathBuf::from).filter(|folder| folder.is_absolute());
    let cache = folder("XDG_CACHE_HOME").or_else(|| Some(folder("HOME")?.join(".cache")));
    private(cache.context("neither XDG_CACHE_HOME nor HOME is set")?.join("clscope"))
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
        if folder.as_os_str().as_bytes().iter().any(|byte| b": $".contains(byte)) {
            bail!(
                "a list of libraries cannot hold {}, which has a colon, a space or a $",
                folder.display()
            );
        }
        ensure!(
            !statvfs(folder)?.f_flag.contains(StatVfsMountFlags::NOEXEC),
            "{} is mounted noexec",
            folder.display()
        );
        let [layer, preload] = [LAYER, PRELOAD].map(|(name, bytes)| {
            let path = folder.join(name);
            if !fs::read(&path).is_ok_and(|found| found == bytes) {
                let mut file = tempfile::Builder::new()
                    .permissions(fs::Permissions::from_mode(0o755))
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

    /// The program opens these through our entry in `/proc`, so it inherits no descriptor.
    fn in_memory() -> anyhow::Result<Self> {
        let mut libraries =
            Self { layer: PathBuf::new(), preload: PathBuf::new(), in_memory: Vec::new() };
        for (path, (name, bytes)) in
            [(&mut libraries.layer, LAYER), (&mut libraries.preload, PRELOAD)]
        {
            let mut file = File::from(memfd_create(name, MemfdFlags::CLOEXEC)?);
            file.write_all(bytes)?;
            *path = format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd()).into();
            libraries.in_memory.push(file);
        }
        Ok(libraries)
    }
}
