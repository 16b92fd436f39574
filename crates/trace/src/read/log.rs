//! Finds and checks the frames of a log.

use crate::folder::open_plain;
use crate::frame::{CODEC_STORED, CODEC_ZSTD, HEADER_LEN, Header, MAGIC, MAX_PAYLOAD};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use xxhash_rust::xxh3::xxh3_64;

/// A file that several threads read, each at its own offset.
pub struct SharedFile(Mutex<File>);

impl SharedFile {
    pub fn new(file: File) -> Self {
        Self(file.into())
    }

    pub fn open(path: &Path) -> io::Result<Self> {
        open_plain(path).map(Self::new)
    }

    pub(crate) fn file(&self) -> MutexGuard<'_, File> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn metadata(&self) -> io::Result<std::fs::Metadata> {
        self.file().metadata()
    }

    pub fn read_exact_at(&self, bytes: &mut [u8], offset: u64) -> io::Result<()> {
        let mut file = self.file();
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(bytes)
    }
}

#[derive(Clone, Copy)]
pub struct Frame {
    /// Where the payload starts.
    pub offset: u64,
    pub header: Header,
}

/// The frames of a log whose headers are intact.
pub struct Frames {
    pub frames: Vec<Frame>,
    /// Bytes between frames that belong to none.
    pub skipped: u64,
    /// Bytes after the last frame.
    pub tail: u64,
    pub len: u64,
}

fn header_at(file: &SharedFile, offset: u64) -> Option<Header> {
    let mut bytes = [0; HEADER_LEN];
    file.read_exact_at(&mut bytes, offset).ok()?;
    Header::decode(&bytes)
}

pub fn starts_with_frame(path: &Path) -> bool {
    SharedFile::open(path).is_ok_and(|file| header_at(&file, 0).is_some())
}

/// The offset of the next intact header from `offset` on.
fn find_header(file: &SharedFile, mut offset: u64, len: u64) -> io::Result<Option<u64>> {
    let mut window = vec![0; 64 << 10];
    while len.saturating_sub(offset) >= HEADER_LEN as u64 {
        window.truncate((len - offset).try_into().unwrap_or(usize::MAX));
        file.read_exact_at(&mut window, offset)?;
        let intact = |bytes: &[u8]| bytes.starts_with(&MAGIC) && Header::decode(bytes).is_some();
        if let Some(position) = window.windows(HEADER_LEN).position(intact) {
            return Ok(Some(offset + position as u64));
        }
        offset += (window.len() - HEADER_LEN + 1) as u64;
    }
    Ok(None)
}

impl Frames {
    pub fn find(file: &SharedFile) -> io::Result<Self> {
        let len = file.metadata()?.len();
        let mut index = Self { frames: Vec::new(), skipped: 0, tail: 0, len };
        // `end` is where the last frame ends, `from` where to search if none follows it there.
        let (mut offset, mut end, mut from) = (0, 0, 0);
        while offset < len {
            let payload = offset + HEADER_LEN as u64;
            match header_at(file, offset)
                .filter(|header| payload + u64::from(header.stored_len) <= len)
            {
                Some(header) => {
                    index.frames.push(Frame { offset: payload, header });
                    index.skipped += offset.saturating_sub(end);
                    end = payload + u64::from(header.stored_len);
                    (offset, from) = (end, payload);
                }
                // Bytes may have been cut out of the last payload, so the search starts inside it.
                None => match find_header(file, from, len)? {
                    Some(found) => (offset, from) = (found, found + 1),
                    None => break,
                },
            }
        }
        index.tail = len - end;
        Ok(index)
    }
}

/// Reads payloads, reusing its buffers.
#[derive(Default)]
pub struct Unpacker {
    decompressor: zstd::bulk::Decompressor<'static>,
    stored: Vec<u8>,
}

impl Unpacker {
    /// Puts the frame's payload in `out`, if it is intact and at most `limit` bytes long.
    pub fn unpack(
        &mut self,
        file: &SharedFile,
        frame: &Frame,
        limit: usize,
        out: &mut Vec<u8>,
    ) -> Option<()> {
        let Header { codec, stored_len, raw_len, checksum, .. } = frame.header;
        if stored_len as usize > MAX_PAYLOAD || raw_len as usize > limit {
            return None;
        }
        self.stored.resize(stored_len as usize, 0);
        file.read_exact_at(&mut self.stored, frame.offset).ok()?;
        if xxh3_64(&self.stored) != checksum {
            return None;
        }
        if codec != CODEC_ZSTD {
            std::mem::swap(&mut self.stored, out);
            return (codec == CODEC_STORED && stored_len == raw_len).then_some(());
        }
        out.resize(raw_len as usize, 0);
        let len = self.decompressor.decompress_to_buffer(&self.stored, &mut out[..]).ok()?;
        (len == out.len()).then_some(())
    }
}
