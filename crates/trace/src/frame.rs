//! A log is a sequence of frames, each of which can be found, checked and decoded alone.

use crate::FORMAT_VERSION;
use std::io;
use xxhash_rust::xxh3::xxh3_64;

pub const MAGIC: [u8; 4] = *b"CLSF";
pub const HEADER_LEN: usize = 60;
/// The most that a frame's payload holds, stored or decompressed.
pub const MAX_PAYLOAD: usize = 4 << 20;

pub mod kind {
    pub const PROCESS: u8 = 1;
    pub const SIGNATURES: u8 = 2;
    pub const CHUNK: u8 = 3;
    /// Closes a sealed log.
    pub const STATUS_BLOCK: u8 = 4;
}

pub const CODEC_STORED: u8 = 0;
pub const CODEC_ZSTD: u8 = 1;

/// One moment on the recording clock and on the host's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Anchor {
    pub tick: u64,
    pub ns: u64,
}

/// What a frame says about its payload.
#[derive(Clone, Copy, Debug, Default)]
pub struct Label {
    pub kind: u8,
    pub lane: u32,
    pub sequence: u32,
    /// Identifies the signatures that the log was written with.
    pub table: u32,
    pub anchor: Anchor,
}

#[derive(Clone, Copy, Debug)]
pub struct Header {
    pub version: u16,
    pub codec: u8,
    pub stored_len: u32,
    pub raw_len: u32,
    pub checksum: u64,
    pub label: Label,
}

impl Header {
    pub fn of(label: Label, codec: u8, stored: &[u8], raw_len: usize) -> Self {
        let (stored_len, raw_len) = (stored.len() as u32, raw_len as u32);
        Self {
            version: FORMAT_VERSION,
            codec,
            stored_len,
            raw_len,
            checksum: xxh3_64(stored),
            label,
        }
    }

    pub fn encode(&self) -> [u8; HEADER_LEN] {
        let Label { kind, lane, sequence, table, anchor } = self.label;
        let mut out = [0; HEADER_LEN];
        out[..4].copy_from_slice(&MAGIC);
        out[4..6].copy_from_slice(&self.version.to_le_bytes());
        out[6] = kind;
        out[7] = self.codec;
        for (index, value) in
            [self.stored_len, self.raw_len, lane, sequence, table].iter().enumerate()
        {
            out[8 + 4 * index..][..4].copy_from_slice(&value.to_le_bytes());
        }
        for (index, value) in [anchor.tick, anchor.ns, self.checksum].iter().enumerate() {
            out[28 + 8 * index..][..8].copy_from_slice(&value.to_le_bytes());
        }
        let checksum = xxh3_64(&out[..52]);
        out[52..].copy_from_slice(&checksum.to_le_bytes());
        out
    }

    /// Reads the header at the start of `bytes`, if an intact one is there.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let bytes = bytes.get(..HEADER_LEN)?;
        let half = |at: usize| bytes[at..].first_chunk().copied().map(u32::from_le_bytes);
        let word = |at: usize| bytes[at..].first_chunk().copied().map(u64::from_le_bytes);
        if bytes[..4] != MAGIC || word(52)? != xxh3_64(&bytes[..52]) {
            return None;
        }
        Some(Self {
            version: u16::from_le_bytes([bytes[4], bytes[5]]),
            codec: bytes[7],
            stored_len: half(8)?,
            raw_len: half(12)?,
            checksum: word(44)?,
            label: Label {
                kind: bytes[6],
                lane: half(16)?,
                sequence: half(20)?,
                table: half(24)?,
                anchor: Anchor { tick: word(28)?, ns: word(36)? },
            },
        })
    }
}

/// Turns payloads into frames, reusing its buffers.
pub struct Framer {
    compressor: zstd::bulk::Compressor<'static>,
    frame: Vec<u8>,
}

impl Framer {
    pub fn new() -> io::Result<Self> {
        Ok(Self { compressor: zstd::bulk::Compressor::new(1)?, frame: Vec::new() })
    }

    pub fn frame(&mut self, label: Label, payload: &[u8]) -> io::Result<&[u8]> {
        let bound = HEADER_LEN + zstd::zstd_safe::compress_bound(payload.len());
        if self.frame.len() < bound {
            self.frame.resize(bound, 0);
        }
        let (head, body) = self.frame.split_at_mut(HEADER_LEN);
        let stored = self.compressor.compress_to_buffer(payload, body)?;
        head.copy_from_slice(
            &Header::of(label, CODEC_ZSTD, &body[..stored], payload.len()).encode(),
        );
        Ok(&self.frame[..HEADER_LEN + stored])
    }
}
