//! One process's log and pool, indexed and ready to stream.

use super::log::{Frame, Frames, SharedFile, Unpacker};
use super::pool::Snapshot;
use super::timebase::Timebase;
use super::{Cursor, Error};
use crate::frame::{Anchor, MAX_PAYLOAD, kind};
use crate::pool_layout::{DEVICE_LANE, MAX_LANES, STATUS_WORDS};
use crate::{FORMAT_VERSION, ProcessInfo, Signature, StatusWord, StopReason, folder};
use borsh::{BorshDeserialize, BorshSerialize};
use std::collections::BTreeMap;
use std::path::Path;

/// What could not be read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Damage {
    /// Bytes of the log that belong to no frame.
    pub stray_bytes: u64,
    /// Chunks that are missing, fail their checksum or cannot be decoded to their end.
    pub lost_chunks: u64,
    /// The log has neither its closing frame nor a pool.
    pub truncated: bool,
    pub pool: bool,
    /// The description of the process or of its functions is lost.
    pub preamble: bool,
}

impl Damage {
    pub fn is_none(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Clone, Debug, Default)]
pub struct StatusBlock([u64; STATUS_WORDS]);

impl StatusBlock {
    pub(crate) fn decode(bytes: &[u8]) -> Self {
        let word =
            |index| bytes.as_chunks().0.get(index).map_or(0, |&word| u64::from_le_bytes(word));
        // A damaged word must not overflow a sum.
        Self(std::array::from_fn(|index| word(index) & (u64::MAX >> 2)))
    }

    pub fn get(&self, status_word: StatusWord) -> u64 {
        self.0[status_word as usize]
    }

    /// When the process ran its exit handlers, if it did.
    pub fn exit_ns(&self) -> Option<u64> {
        Some(self.get(StatusWord::ExitNs)).filter(|&ns| ns != 0)
    }

    /// The last moment at which the process is known to have lived.
    pub fn last_alive_ns(&self) -> u64 {
        self.last_beat().ns.max(self.get(StatusWord::ExitNs))
    }

    /// The anchor of the last heartbeat, or of the one before if that is damaged.
    pub fn last_beat(&self) -> Anchor {
        let mut anchors =
            [(StatusWord::EvenTick, StatusWord::EvenNs), (StatusWord::OddTick, StatusWord::OddNs)]
                .map(|(tick, ns)| Anchor { tick: self.get(tick), ns: self.get(ns) });
        anchors.rotate_left((self.get(StatusWord::Beats) % 2) as usize);
        anchors.into_iter().find(|anchor| anchor.tick != 0 && anchor.ns != 0).unwrap_or_default()
    }

    /// Whether the recording stopped before its process did.
    pub fn has_stopped(&self) -> bool {
        self.get(StatusWord::Stopped) != 0
    }

    pub fn stop_cause(&self) -> Option<String> {
        let (code, errno) = (self.get(StatusWord::Stopped), self.get(StatusWord::StoppedErrno));
        self.has_stopped().then(|| StopReason::explain(code, errno))
    }
}

pub(super) enum Source {
    Log(Frame),
    Pool(Vec<u8>),
}

/// A lane's chunks by sequence number.
pub(super) type Chunks = BTreeMap<u32, Source>;

pub struct Process {
    pub info: ProcessInfo,
    /// Counts the programs that this process id has run, from 0.
    pub image: u32,
    pub signatures: Vec<Signature>,
    pub status_block: StatusBlock,
    /// The process was running when it was opened.
    pub alive: bool,
    /// What is known to be lost before reading; [`Cursor::damage`] gives the whole account.
    pub damage: Damage,
    /// It changes whenever the log or the pool does. `None` while the process runs.
    pub fingerprint: Option<u64>,
    pub log_bytes: u64,
    pub(super) file: SharedFile,
    pub(super) lanes: BTreeMap<u32, Chunks>,
    pub(super) timebase: Timebase,
}

/// The host, process id and image number in a log's name.
pub(super) fn name_parts(path: &Path) -> Option<(&str, u32, u32)> {
    let (rest, image) = path.file_stem()?.to_str()?.rsplit_once('-')?;
    let (host, pid) = rest.rsplit_once('-')?;
    Some((host, pid.parse().ok()?, image.parse().ok()?))
}

impl Process {
    pub(super) fn open(path: &Path) -> Result<Self, Error> {
        let pool = Snapshot::take(&path.with_extension(folder::POOL));
        let file = SharedFile::open(path).map_err(Error::at(path))?;
        let found = Frames::find(&file).map_err(Error::at(path))?;
        if let Some(frame) = found.frames.iter().find(|frame| frame.header.version > FORMAT_VERSION)
        {
            return Err(Error::Newer { path: path.into(), version: frame.header.version.into() });
        }
        let mut unpacker = Unpacker::default();
        let mut payload = |wanted: u8| {
            let frame = found.frames.iter().rfind(|frame| frame.header.label.kind == wanted)?;
            let mut bytes = Vec::new();
            unpacker.unpack(&file, frame, MAX_PAYLOAD, &mut bytes).map(|()| bytes)
        };
        let info = payload(kind::PROCESS).and_then(|bytes| ProcessInfo::decode(&bytes));
        let signatures =
            payload(kind::SIGNATURES).and_then(|bytes| Signature::decode_table(&bytes));
        let closing = payload(kind::STATUS_BLOCK);
        let status_block = closing.as_ref().or(pool.as_ref().map(|pool| &pool.status_block));
        let status_block = StatusBlock::decode(status_block.map_or(&[], Vec::as_slice));
        let alive = pool.as_ref().is_some_and(|pool| pool.alive);
        let starting = alive || status_block.has_stopped();
        let damage = Damage {
            // With a pool, a partial last frame is one that was being written, and is no loss.
            stray_bytes: found.skipped + if pool.is_some() { 0 } else { found.tail },
            lost_chunks: 0,
            truncated: closing.is_none() && pool.is_none(),
            pool: closing.is_none() && pool.as_ref().is_some_and(|pool| pool.damaged),
            preamble: (info.is_none() || signatures.is_none()) && !starting,
        };

        let stamps = [path.into(), path.with_extension(folder::POOL)]
            .map(|file: std::path::PathBuf| folder::stamp(&file));
        let ends =
            [found.frames.first(), found.frames.last()].map(|frame| Some(frame?.header.checksum));
        let fingerprint =
            (!alive).then(|| xxhash_rust::xxh3::xxh3_64(format!("{stamps:?}{ends:?}").as_bytes()));
        let mut lanes = BTreeMap::<u32, Chunks>::new();
        for chunk in pool.into_iter().flat_map(|pool| pool.chunks) {
            lanes.entry(chunk.lane).or_default().insert(chunk.sequence, Source::Pool(chunk.data));
        }
        for frame in &found.frames {
            let label = frame.header.label;
            if label.kind == kind::CHUNK && label.lane < MAX_LANES {
                lanes.entry(label.lane).or_default().insert(label.sequence, Source::Log(*frame));
            }
        }
        let labels = found.frames.iter().map(|frame| frame.header.label);
        let table = labels
            .clone()
            .next()
            .map_or(status_block.get(StatusWord::Table) as u32, |label| label.table);
        let anchors = labels.map(|label| label.anchor).chain([status_block.last_beat()]).collect();
        let (host, pid, image) = name_parts(path).unwrap_or_default();
        Ok(Self {
            info: info.unwrap_or_else(|| ProcessInfo {
                host: host.into(),
                pid,
                ..ProcessInfo::default()
            }),
            image,
            signatures: signatures.or_else(|| own_signatures(table)).unwrap_or_default(),
            status_block,
            alive,
            damage,
            fingerprint,
            log_bytes: found.len,
            file,
            lanes,
            timebase: Timebase::new(anchors),
        })
    }

    /// Every record, in the order of time.
    pub fn records(&self) -> Cursor<'_> {
        Cursor::new(self, |_| true)
    }

    /// The completions alone, which is much quicker.
    pub fn completions(&self) -> Cursor<'_> {
        Cursor::new(self, |lane| lane == DEVICE_LANE)
    }
}

/// This build's signatures, if they are the ones that a log has lost.
fn own_signatures(table: u32) -> Option<Vec<Signature>> {
    let encoded = Signature::encode_table();
    Signature::decode_table(&encoded).filter(|_| Signature::table_id(&encoded) == table)
}
