//! One module's resolved addresses, kept in the trace as a line of JSON each.
//!
//! All processes and ranks share the file, and whoever first meets an address appends it.

use super::Frame;
use super::binary::{Binary, Identity};
use clscope_trace::folder;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::cell::OnceCell;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

const MAX_FILE: u64 = 256 << 20;

#[derive(Serialize, Deserialize)]
struct Line {
    address: u64,
    frames: Vec<Source>,
}

#[derive(Serialize, Deserialize)]
struct Source {
    function: Option<String>,
    file: Option<String>,
    line: Option<u32>,
}

pub struct Symbols {
    identity: Identity,
    path: PathBuf,
    known: FxHashMap<u64, Vec<Source>>,
    /// How much of the file is in `known`.
    read: u64,
    /// Opened for the first address that the trace does not have.
    binary: OnceCell<Option<Binary>>,
}

impl Symbols {
    pub fn new(trace: &Path, identity: Identity) -> Self {
        let path = trace.join(format!("{:016x}.{}", identity.key(), folder::SYMBOLS));
        Self { identity, path, known: FxHashMap::default(), read: 0, binary: OnceCell::new() }
    }

    /// The module's path, if it was needed and is not there as it was.
    pub fn missing(&self) -> Option<String> {
        matches!(self.binary.get(), Some(None)).then(|| self.module())
    }

    fn module(&self) -> String {
        self.identity.path.to_string_lossy().into_owned()
    }

    /// At least one, innermost first.
    pub fn frames(&mut self, address: u64) -> Vec<Frame> {
        if !self.known.contains_key(&address) {
            self.resolve(address);
        }
        let bare =
            Frame { module: Some(self.module()), address: Some(address), ..Frame::default() };
        let frame = |source: &Source| Frame {
            function: source.function.clone(),
            file: source.file.clone(),
            line: source.line,
            module: bare.module.clone(),
            address: bare.address.filter(|_| source.file.is_none() || source.line.is_none()),
        };
        match self.known.get(&address).filter(|sources| !sources.is_empty()) {
            Some(sources) => sources.iter().map(frame).collect(),
            None => vec![bare],
        }
    }

    fn resolve(&mut self, address: u64) {
        let _ = self.check().and_then(|()| self.catch_up(&File::open(&self.path)?));
        if self.known.contains_key(&address) {
            return;
        }
        let Some(binary) = self.binary.get_or_init(|| Binary::open(&self.identity)) else { return };
        let source = |Frame { function, file, line, .. }| Source { function, file, line };
        let line =
            Line { address, frames: binary.frames(address).into_iter().map(source).collect() };
        // A trace that is read-only or on a full disk is resolved again by its next reader.
        let _ = self.append(&line);
        self.known.insert(address, line.frames);
    }

    /// A trace from elsewhere may have a link or a pipe under the file's name.
    fn check(&self) -> io::Result<()> {
        match fs::symlink_metadata(&self.path) {
            Ok(status) if !status.is_file() => Err(io::Error::other("not a regular file")),
            _ => Ok(()),
        }
    }

    /// Reads what others have appended. Returns whether the file ends with a whole line.
    fn catch_up(&mut self, mut file: &File) -> io::Result<bool> {
        let mut text = Vec::new();
        file.seek(SeekFrom::Start(self.read))?;
        file.take(MAX_FILE.saturating_sub(self.read)).read_to_end(&mut text)?;
        for line in text.split_inclusive(|&byte| byte == b'\n') {
            if !line.ends_with(b"\n") {
                return Ok(false);
            }
            self.read += line.len() as u64;
            if let Ok(Line { address, frames }) = serde_json::from_slice(line) {
                self.known.insert(address, frames);
            }
        }
        Ok(true)
    }

    fn append(&mut self, line: &Line) -> io::Result<()> {
        self.check()?;
        let mut file = folder::private_file().append(true).open(&self.path)?;
        // Without locks a line may be doubled or torn, which costs only resolving it again.
        let _ = file.lock();
        let is_whole = self.catch_up(&file)?;
        if self.known.contains_key(&line.address) {
            return Ok(());
        }
        let separator = if is_whole { "" } else { "\n" };
        file.write_all(format!("{separator}{}\n", serde_json::to_string(line)?).as_bytes())
    }
}
