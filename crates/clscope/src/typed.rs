//! Files that people type, and save with whatever editor.

use anyhow::ensure;
use std::fs::File;
use std::io::Read;
use std::path::Path;

/// The file's text, from UTF-8 or, with its mark, UTF-16. Every line ends in `\n` alone.
pub fn read(path: impl AsRef<Path>, max_bytes: u64) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(max_bytes + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= max_bytes, "it is longer than {} KiB", max_bytes >> 10);
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!text.contains('\0'), "it is not text; save it as UTF-8");
    // Joined files have marks in the middle, and DOS ends a file with Ctrl-Z.
    Ok(text.replace("\r\n", "\n").replace('\r', "\n").replace(['\u{feff}', '\x1a'], ""))
}
