//! The modules that stacks lead through, and the resolved addresses that are kept for each.

use super::frame::Frame;
use crate::units::hex;
use clscope_trace::folder;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::path::Path;

const MAX_FILE_BYTES: u64 = 256 << 20;

/// An executable or library, as it was when the program ran.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Module {
    pub path: Vec<u8>,
    pub build_id: Vec<u8>,
    /// The file's size and time, where it has no build id.
    pub stamp: [u64; 2],
}

impl Module {
    pub(super) fn new(bytes: &[u8], stamp: [u64; 2]) -> Self {
        let mut parts = bytes.splitn(2, |&byte| byte == 0);
        let mut part = || parts.next().unwrap_or_default().into();
        Self { path: part(), build_id: part(), stamp }
    }

    pub(crate) fn name(&self) -> String {
        String::from_utf8_lossy(&self.path).into_owned()
    }

    /// The file that keeps its symbols. It is the same for the same code, on any host.
    pub fn file_name(&self) -> String {
        let name = match self.build_id.is_empty() {
            true => format!("{:?} {}", self.stamp, hex(&self.path)),
            false => hex(&self.build_id),
        };
        let key = clscope_trace::BlobId::of(name.as_bytes()).hash as u64;
        format!("{key:016x}.{}", folder::SYMBOLS)
    }
}

/// One line of JSON in a module's file.
#[derive(Serialize, Deserialize)]
pub struct Resolved {
    pub address: u64,
    /// Innermost first: there are several where calls are inlined.
    pub frames: Vec<Location>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Location {
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
}

#[derive(Default)]
pub struct KeptSymbols {
    known: FxHashMap<u64, Vec<Location>>,
    /// The last file does not end with a whole line.
    pub ends_torn: bool,
}

impl KeptSymbols {
    /// A file or a line that cannot be read is passed over.
    pub fn read(files: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let mut kept = Self::default();
        for text in
            files.into_iter().flat_map(|file| folder::read_start(file.as_ref(), MAX_FILE_BYTES))
        {
            let lines = text.split(|&byte| byte == b'\n').flat_map(serde_json::from_slice);
            kept.known.extend(lines.map(|Resolved { address, frames }| (address, frames)));
            kept.ends_torn = text.last().is_some_and(|&byte| byte != b'\n');
        }
        kept
    }

    pub fn get(&self, address: u64) -> Option<&[Location]> {
        self.known.get(&address).map(Vec::as_slice)
    }

    /// At least one, innermost first.
    pub(crate) fn frames(&self, module: &Module, address: u64) -> Vec<Frame> {
        let frame = |location: &Location| Frame {
            function: location.function.clone(),
            file: location.file.clone(),
            line: location.line,
            module: Some(module.name()),
            address: Some(address).filter(|_| location.file.is_none() || location.line.is_none()),
        };
        match self.get(address).filter(|locations| !locations.is_empty()) {
            Some(locations) => locations.iter().map(frame).collect(),
            None => vec![frame(&Location::default())],
        }
    }
}
