//! The file of an index: sections that are read one at a time, and a directory of them.
//!
//! The sections come first, then the directory, and then three words: the directory's length, a key
//! and a checksum. The key stands for the trace's files and for this very build of clscope, so the
//! layout of the sections is free to change. A file with another key or checksum is not used.

use borsh::{BorshDeserialize, BorshSerialize};
use clscope_trace::folder;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

const TRAILER_LEN: u64 = 24;

pub trait Medium: Read + Write + Seek + Send {}
impl<T: Read + Write + Seek + Send> Medium for T {}

#[derive(Clone, Copy, Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct Section {
    offset: u64,
    len: u64,
}

pub struct Store(Mutex<Contents>);

struct Contents {
    medium: Box<dyn Medium>,
    len: u64,
    checksum: Xxh3,
    /// The first write that failed.
    error: Option<io::Error>,
}

fn key(fingerprint: u64) -> u64 {
    let build = std::env::current_exe().ok().and_then(|program| folder::stamp(&program));
    xxh3_64(format!("{} {build:?} {fingerprint}", env!("CARGO_PKG_VERSION")).as_bytes())
}

impl Store {
    /// `medium` is empty.
    pub fn new(medium: impl Medium + 'static) -> Self {
        Self(Mutex::new(Contents {
            medium: Box::new(medium),
            len: 0,
            checksum: Xxh3::new(),
            error: None,
        }))
    }

    pub fn in_memory() -> Self {
        Self::new(io::Cursor::new(Vec::new()))
    }

    /// The store at `path` and its directory, if it is intact and was made for `fingerprint`.
    pub fn open<T: BorshDeserialize>(path: &Path, fingerprint: u64) -> Option<(Self, T)> {
        let (mut file, mut trailer) = (folder::open_plain(path).ok()?, [[0; 8]; 3]);
        let end = file.seek(SeekFrom::End(-(TRAILER_LEN as i64))).ok()?;
        file.read_exact(trailer.as_flattened_mut()).ok()?;
        let [len, found_key, checksum] = trailer.map(u64::from_le_bytes);
        (found_key == key(fingerprint)).then_some(())?;
        file.rewind().ok()?;
        let (mut sum, mut buffer, mut body) =
            (Xxh3::new(), vec![0; 1 << 18], (&file).take(end + 8));
        while let count @ 1.. = body.read(&mut buffer).ok()? {
            sum.update(&buffer[..count]);
        }
        (sum.digest() == checksum).then_some(())?;
        let store = Self::new(file);
        let directory = store.get(Section { offset: end.checked_sub(len)?, len })?;
        Some((store, directory))
    }

    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A failure to write shows in [`Self::finish`].
    pub fn add_bytes(&self, bytes: &[u8]) -> Section {
        let Contents { medium, len, checksum, error } = &mut *self.contents();
        let section = Section { offset: *len, len: bytes.len() as u64 };
        if error.is_none() {
            *error = medium.seek(SeekFrom::Start(*len)).and_then(|_| medium.write_all(bytes)).err();
        }
        checksum.update(bytes);
        *len += section.len;
        section
    }

    pub fn add(&self, value: &impl BorshSerialize) -> Section {
        self.add_bytes(&borsh::to_vec(value).unwrap_or_default())
    }

    pub fn bytes(&self, section: Section) -> Option<Vec<u8>> {
        let (medium, mut bytes) =
            (&mut self.contents().medium, vec![0; section.len.try_into().ok()?]);
        medium.seek(SeekFrom::Start(section.offset)).ok()?;
        medium.read_exact(&mut bytes).ok().map(|()| bytes)
    }

    pub fn get<T: BorshDeserialize>(&self, section: Section) -> Option<T> {
        borsh::from_slice(&self.bytes(section)?).ok()
    }

    /// Fails if any write has.
    pub fn check(&self) -> io::Result<()> {
        self.contents()
            .error
            .as_ref()
            .map_or(Ok(()), |error| Err(io::Error::new(error.kind(), error.to_string())))
    }

    /// Makes the file one that [`Self::open`] accepts.
    pub fn finish(&self, directory: &impl BorshSerialize, fingerprint: u64) -> io::Result<()> {
        self.add_bytes(&self.add(directory).len.to_le_bytes());
        let checksum = self.contents().checksum.digest();
        self.add_bytes([key(fingerprint), checksum].map(u64::to_le_bytes).as_flattened());
        self.check()
    }
}

impl Default for Store {
    fn default() -> Self {
        Self::in_memory()
    }
}

impl Section {
    pub fn bytes(self) -> u64 {
        self.len
    }
}
