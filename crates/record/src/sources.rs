//! Remembers, in the user's cache, which source built which binary.
//!
//! A program that caches binaries shows its source only once. An entry is a folder that is named
//! after the binary, with the [`Origin`] and its blobs. Only the user's own runs add entries, so a
//! trace from elsewhere cannot plant a source.

use crate::cache::{cache_folder, private};
use clscope_trace::capture::{Content, Form, MAX_FILE_BYTES, Manifest, Origin};
use clscope_trace::read::Trace;
use clscope_trace::{BlobId, folder};
use std::path::{Path, PathBuf};
use std::{fs, io};

/// The entries that were written longest ago make room.
const MAX_BYTES: u64 = 256 << 20;

fn store() -> anyhow::Result<PathBuf> {
    private(cache_folder()?.join("sources"))
}

/// The origin comes last, so that it is never there without its blobs.
fn copy(origin: &Origin, from: &Path, to: &Path, file: &Path) -> io::Result<()> {
    folder::private_folder(to)?;
    for blob in origin.program.blobs().filter(|blob| !to.join(blob.file_name()).exists()) {
        let bytes = folder::read_start(&from.join(blob.file_name()), blob.len)?;
        if BlobId::of(&bytes) != blob {
            return Err(io::ErrorKind::InvalidData.into());
        }
        folder::write_whole(&to.join(blob.file_name()), &bytes)?;
    }
    folder::write_whole(file, &origin.to_json())
}

fn make_room(store: &Path) -> io::Result<()> {
    let bytes = |entry: &Path| -> u64 {
        let files = fs::read_dir(entry).into_iter().flatten().flatten();
        files.flat_map(|file| file.metadata()).map(|file| file.len()).sum()
    };
    let mut entries: Vec<_> = fs::read_dir(store)?.flatten().map(|entry| entry.path()).collect();
    entries.sort_by_cached_key(|entry| std::cmp::Reverse(folder::stamp(entry).map(|it| it.1)));
    let mut total = 0;
    for entry in entries {
        total += bytes(&entry);
        if total > MAX_BYTES {
            fs::remove_dir_all(entry)?;
        }
    }
    Ok(())
}

/// Keeps the origins of a trace that has just been recorded.
pub(crate) fn remember(trace: &Trace) -> anyhow::Result<()> {
    let origins = Origin::all_in(trace);
    if origins.is_empty() {
        return Ok(());
    }
    let store = store()?;
    for origin in origins {
        let entry = store.join(origin.binary.file_name());
        let _ =
            copy(&origin, &trace.path().join(folder::BLOBS), &entry, &entry.join(folder::ORIGIN));
    }
    Ok(make_room(&store)?)
}

/// Adds to the trace the sources of its captured binaries, where they are remembered.
pub fn recall(trace: &Trace) {
    let manifests =
        trace.files(folder::CAPTURE).flat_map(|it| folder::read_json(it, MAX_FILE_BYTES));
    let units = manifests.flat_map(|manifest: Manifest| match manifest.outcome {
        Content::Launch(launch) => launch.program.units,
        Content::Problem(_) => Vec::new(),
    });
    let binaries: Vec<_> =
        units.filter(|unit| unit.form == Form::Binary).map(|unit| unit.code).collect();
    let Some(store) = binaries.first().and_then(|_| store().ok()) else { return };
    let known = Origin::all_in(trace);
    for binary in binaries.into_iter().filter(|&it| known.iter().all(|origin| origin.binary != it))
    {
        let entry = store.join(binary.file_name());
        let file = trace.path().join(binary.file_name()).with_extension(folder::ORIGIN);
        let _ = folder::read_json(&entry.join(folder::ORIGIN), MAX_FILE_BYTES)
            .and_then(|origin| copy(&origin, &entry, &trace.path().join(folder::BLOBS), &file));
    }
}
