//! Resolves the addresses in a trace's call stacks, and keeps the results in a file for each module.
//! The names then outlive the program's own files.
//!
//! Internal to clscope; nothing here is a stable interface.

#![forbid(unsafe_code)]

mod binary;
pub mod code;
mod file;
mod table;

use binary::Binary;
use clscope_model::stacks::{KeptSymbols, Module, Resolved};
use clscope_trace::folder;
use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::path::Path;

/// Adds to the module's file in `folder` those of `addresses` that it lacks. If the module has
/// changed or gone, nothing is added.
pub fn resolve(module: &Module, addresses: &BTreeSet<u64>, folder: &Path) -> io::Result<()> {
    let path = folder.join(module.file_name());
    let Some(binary) = Binary::open(module) else { return Ok(()) };
    // A trace from elsewhere may have a link or a pipe under the file's name.
    if fs::symlink_metadata(&path).is_ok_and(|status| !status.is_file()) {
        return Err(io::Error::other("not a regular file"));
    }
    let mut file = folder::private_file().append(true).open(&path)?;
    // All ranks share the file. Without locks a line may be doubled or torn, which does no harm.
    let _ = file.lock();
    let kept = KeptSymbols::read([&path]);
    let mut text = String::from(if kept.ends_torn { "\n" } else { "" });
    for &address in addresses.iter().filter(|&&address| kept.get(address).is_none()) {
        text += &serde_json::to_string(&Resolved { address, frames: binary.frames(address) })?;
        text.push('\n');
    }
    file.write_all(text.as_bytes())
}
