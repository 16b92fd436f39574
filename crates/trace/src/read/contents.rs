//! Tells a recording's files from those that a user keeps in the same folder.
//!
//! A name is not enough: a job script may well write `stdout-1-2.log` there.

use crate::folder::{self, read_start};
use crate::frame::MAGIC;
use crate::pool_layout::POOL_MAGIC;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

const POOL_START: [u8; 8] = POOL_MAGIC.to_le_bytes();
/// How much of a file is searched for a zero byte, which text does not have.
const SAMPLE_BYTES: u64 = 4096;

/// What a name says about its file.
enum Named<'a> {
    /// Only clscope would choose this name.
    Ours,
    /// It is ours if all its bytes, if it has any, are among these.
    Filler(&'static [u8]),
    /// It is named after a process of this host. Intact, it starts with these bytes.
    Process(&'a str, &'static [u8]),
}

fn is_hex(text: &str, digits: std::ops::RangeInclusive<usize>) -> bool {
    digits.contains(&text.len()) && text.bytes().all(|c| matches!(c, b'0'..=b'9' | b'a'..=b'f'))
}

/// What comes before a last `separator` and number.
fn before_number(text: &str, separator: char) -> Option<&str> {
    let (rest, number) = text.rsplit_once(separator)?;
    number.parse::<u64>().is_ok().then_some(rest)
}

/// The host in `HOST-PID-N`.
fn host_of_image(stem: &str) -> Option<&str> {
    before_number(before_number(stem, '-')?, '-')
}

/// Whether `stem` is `HOST-PID-N.N`, or that and `.HASH` with an optional `-edited`.
fn is_of_capture(stem: &str) -> bool {
    let stem = stem.strip_suffix("-edited").unwrap_or(stem);
    let hashed = stem.rsplit_once('.').filter(|(_, hash)| is_hex(hash, 8..=8));
    let mut stems = hashed.map(|(capture, _)| capture).into_iter().chain([stem]);
    stems.any(|stem| before_number(stem, '.').and_then(host_of_image).is_some())
}

fn classify(name: &str) -> Option<Named<'_>> {
    let Some((stem, extension)) = name.rsplit_once('.') else {
        let job = [folder::JOB, folder::REPLACING].iter().find_map(|it| name.strip_prefix(it));
        let id = job.map(|job| job.split_once("-ended-").map_or(job, |(id, _)| id));
        let is_token = name == folder::ANNOUNCED || id.is_some_and(|id| is_hex(id, 8..=16));
        return match name {
            folder::LEDGER | folder::CAPTURE_LEDGER => Some(Named::Filler(b".")),
            _ => is_token.then_some(Named::Filler(b"")),
        };
    };
    let is_ours = match extension {
        folder::LOG => return Some(Named::Process(host_of_image(stem)?, &MAGIC)),
        folder::POOL => return Some(Named::Process(host_of_image(stem)?, &POOL_START)),
        folder::RUN => return Some(Named::Process(before_number(stem, '-')?, br#"{"host":"#)),
        folder::HOST => return Some(Named::Process(before_number(stem, '-')?, br#"{"start":"#)),
        folder::COUNTERS => {
            let (launcher, _source) = before_number(stem, '-')?.rsplit_once('-')?;
            return Some(Named::Process(before_number(launcher, '-')?, &MAGIC));
        }
        folder::LOADER => is_hex(stem, 16..=16) || before_number(stem, '-') == Some("nested"),
        folder::SYMBOLS => is_hex(stem, 16..=16),
        folder::RESOURCES => is_hex(stem, 32..=32),
        folder::CAPTURE | folder::INSIDE | folder::PROFILE | folder::CHECKED => is_of_capture(stem),
        folder::ORIGIN => is_of_capture(stem) || is_hex(stem, 32..=32),
        _ => {
            extension.starts_with(folder::PARTIAL) && (is_hex(stem, 32..=32) || is_of_capture(stem))
        }
    };
    is_ours.then_some(Named::Ours)
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

fn starts_with(path: &Path, start: &[u8]) -> bool {
    read_start(path, start.len() as u64).is_ok_and(|found| found == start)
}

/// Whether a file is empty or has a zero byte near its start.
fn is_not_text(path: &Path) -> bool {
    read_start(path, SAMPLE_BYTES).is_ok_and(|bytes| bytes.is_empty() || bytes.contains(&0))
}

/// The entries of a trace's folder.
pub struct Contents {
    folder: PathBuf,
    /// Sorted.
    entries: Vec<PathBuf>,
    /// The hosts that have an intact file here, in lower case.
    hosts: BTreeSet<String>,
}

impl Contents {
    pub fn of(folder: &Path) -> io::Result<Self> {
        let mut entries: Vec<_> = fs::read_dir(folder)?.flatten().map(|it| it.path()).collect();
        entries.sort();
        let mut hosts = BTreeSet::new();
        for path in &entries {
            if let Some(Named::Process(host, start)) = classify(name_of(path))
                && !hosts.contains(&host.to_lowercase())
                && starts_with(path, start)
            {
                hosts.insert(host.to_lowercase());
            }
        }
        Ok(Self { folder: folder.into(), entries, hosts })
    }

    fn knows(&self, host: &str) -> bool {
        self.hosts.contains(&host.to_lowercase())
    }

    /// The files to read. One that may be ours counts, so that damage is never passed over.
    pub fn readable(&self) -> impl Iterator<Item = &PathBuf> {
        self.entries.iter().filter(|path| match classify(name_of(path)) {
            Some(Named::Process(host, _)) if !self.knows(host) => {
                read_start(path, SAMPLE_BYTES).map_or(true, |bytes| bytes.contains(&0))
            }
            // People copy these between traces, under any name.
            None => {
                let kinds = [folder::CAPTURE, folder::INSIDE, folder::PROFILE];
                path.extension().is_some_and(|it| kinds.iter().any(|kind| it == *kind))
            }
            Some(_) => true,
        })
    }

    /// Our indexes, listings and sources, with any that were left unfinished.
    pub fn derived(trace: &Path) -> impl Iterator<Item = PathBuf> {
        let is_ours = |path: &PathBuf| {
            let (stem, extension) = name_of(path).rsplit_once('.').unwrap_or_default();
            let is_hashed = stem.rsplit_once('-').is_some_and(|(_, hash)| is_hex(hash, 8..=8));
            [folder::INDEX, folder::LISTING].contains(&extension)
                || extension == folder::SOURCE && is_hashed
                || extension.starts_with(folder::PARTIAL)
        };
        let folder = Some(trace.join(folder::DERIVED)).filter(|folder| !folder.is_symlink());
        folder
            .into_iter()
            .flat_map(fs::read_dir)
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .filter(is_ours)
    }

    /// The files that are certainly the recording's, with its blobs and without its marker.
    pub fn recorded(&self) -> Vec<PathBuf> {
        let is_recorded = |path: &&PathBuf| match classify(name_of(path)) {
            Some(Named::Ours) => path.is_file(),
            Some(Named::Filler(allowed)) => read_start(path, SAMPLE_BYTES)
                .is_ok_and(|bytes| bytes.iter().all(|byte| allowed.contains(byte))),
            Some(Named::Process(host, start)) => {
                starts_with(path, start) || self.knows(host) && is_not_text(path)
            }
            None => false,
        };
        let blobs = fs::read_dir(self.folder.join(folder::BLOBS)).into_iter().flatten().flatten();
        let blobs = blobs.map(|blob| blob.path()).filter(|blob| {
            let name = name_of(blob);
            is_hex(name, 32..=32) || matches!(classify(name), Some(Named::Ours))
        });
        self.entries.iter().filter(is_recorded).cloned().chain(blobs).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_users_files_are_neither_read_nor_taken_for_the_recordings() {
        let folder = tempfile::tempdir().unwrap();
        let ours: [(&str, &[u8]); 12] = [
            ("Node-1-70-0.log", b"CLSF\x01\0"),
            ("Node-1-71-0.log", b""),
            ("Node-1-72-0.log", b"\x99\0damaged"),
            ("Node-1-70-0.pool", b"CLSPOOL1"),
            ("Node-1-70.run", br#"{"host":"Node-1"}"#),
            ("node-1-69-cupti-0.counters", b"CLSF"),
            ("Node-1-70-0.3.capture", b"{}"),
            ("Node-1-70-0.3.0badf00d-edited.inside", b"{}"),
            ("0123456789abcdef.symbols", b"{}"),
            ("nested-12.loader", b"nested /t"),
            ("job-0badf00d-ended-2", b""),
            ("ledger", b"..."),
        ];
        let theirs = [
            "stdout-1.log",
            "2026-12-29.log",
            "job-1.run",
            "job-submit.sh",
            "job-notes",
            "perf.counters",
            "a-1-b-2.counters",
            "screen.capture",
            "app.symbols",
            "my.resources",
            "boot.loader",
            "best.tuned",
            "x.partial-1",
        ];
        let all = ours.into_iter().chain(theirs.map(|name| (name, &b"mine\n"[..])));
        all.for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
        let contents = Contents::of(folder.path()).unwrap();
        let mut expected = ours.map(|(name, _)| folder.path().join(name));
        expected.sort();
        assert_eq!(contents.recorded(), expected);
        let copied = folder.path().join("screen.capture");
        assert!(contents.readable().filter(|path| **path != copied).eq(&expected));
    }
}
