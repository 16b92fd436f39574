//! The folders of clscope's own, outside any trace.

use anyhow::{Context, ensure};
use std::path::PathBuf;

/// Creates `folder`, and sees that nobody else can write to it.
pub fn private(folder: PathBuf) -> anyhow::Result<PathBuf> {
    clscope_trace::folder::private_folder(&folder)
        .with_context(|| format!("cannot create {}", folder.display()))?;
    ensure!(
        clscope_sys::fs::is_only_ours(&std::fs::metadata(&folder)?),
        "others could write to {}",
        folder.display()
    );
    Ok(folder)
}

/// clscope's folder in the user's cache.
pub fn cache_folder() -> anyhow::Result<PathBuf> {
    let folder =
        |name| std::env::var_os(name).map(PathBuf::from).filter(|folder| folder.is_absolute());
    let cache = folder("XDG_CACHE_HOME").or_else(|| Some(folder("HOME")?.join(".cache")));
    private(cache.context("neither XDG_CACHE_HOME nor HOME is set")?.join("clscope"))
}

/// A folder for traces that are not kept.
pub fn scratch_folder() -> anyhow::Result<tempfile::TempDir> {
    tempfile::tempdir()
        .or_else(|_| tempfile::tempdir_in("."))
        .context("cannot create a temporary folder; set TMPDIR")
}
