//! A trace laid out for the viewer: tracks of slices in blocks, which are handed out one at a time.
//!
//! Only the outline of each block is in memory. Its slices and the commands are in a store, which a
//! long trace keeps as an index.

mod collector;
mod commands;
mod details;
mod entries;
mod labels;
mod launches;
mod markers;
mod memory;
mod naming;
mod process;
mod samples;
mod track;

pub use commands::{Link, Relation};
pub use details::CallDetail;
pub use launches::{Launch, Launches};
pub use process::ProcessTracks;
pub use track::{BLOCK, Block, Role, Slice};

use crate::summary::Summary;
use borsh::{BorshDeserialize, BorshSerialize};
use clscope_model::index::Store;
use clscope_model::life::Origins;
use clscope_model::threads::Place;
use clscope_model::{Code, Error, Trace};
use launches::{Binner, Extent};
use std::io;
use std::path::Path;

use labels::{Kind, Label, Labels};
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::sync::OnceLock;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId {
    pub process: u32,
    pub track: u32,
    pub block: u32,
}

#[derive(Serialize, BorshSerialize, BorshDeserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Timeline {
    block_size: u32,
    labels: Vec<Label>,
    pub processes: Vec<ProcessTracks>,
    #[serde(skip)]
    #[borsh(skip)]
    store: Store,
    /// By label: the total time and the launches of each kernel.
    #[serde(skip)]
    #[borsh(skip)]
    kernels: OnceLock<Vec<(u64, Launches)>>,
}

/// A store that moves to a temporary file once it has grown.
pub fn temporary_store() -> Store {
    Store::new(tempfile::spooled_tempfile(8 << 20))
}

impl Timeline {
    /// Makes the summary too, in the same reading. That tells of logs that cannot be read. It fails
    /// if `store` or `scratch` cannot take what is written to it.
    pub fn with_summary(
        trace: &Trace,
        store: Store,
        scratch: Store,
    ) -> io::Result<(Self, Result<Summary, Error>)> {
        let (labels, mut processes) = (Labels::default(), Vec::new());
        let read = trace.each_process(|log, process| {
            ProcessTracks::of(trace, process, log, &labels, &store, &scratch)
        });
        store.check().and(scratch.check())?;
        let mut keep = |log, (tracks, digest): (ProcessTracks, _)| {
            processes.extend(
                Some(ProcessTracks { log, ..tracks }).filter(|process| !process.tracks.is_empty()),
            );
            digest
        };
        let digests = read
            .into_iter()
            .enumerate()
            .map(|(log, read)| read.map(|read| keep(log, read)))
            .collect();
        processes.sort_by_cached_key(|p| (p.rank, p.host.clone(), p.started, p.pid));
        set_origins(trace, &mut processes);
        let summary = Summary::of_digests(trace, digests);
        let timeline = Self {
            block_size: BLOCK,
            labels: labels.into_list(summary.as_ref().ok()),
            processes,
            store,
            kernels: OnceLock::new(),
        };
        Ok((timeline, summary))
    }

    /// Turns its store into an index, with `extra` bytes of the caller's.
    pub fn finish_index(&self, fingerprint: u64, extra: &[u8]) -> io::Result<()> {
        self.store.finish(&(self, extra), fingerprint)
    }

    /// The timeline and the extra bytes in an index, unless that is missing, stale or damaged.
    pub fn open_index(path: &Path, fingerprint: u64) -> Option<(Self, Vec<u8>)> {
        let (store, (timeline, extra)) = Store::open(path, fingerprint)?;
        Some((Self { store, ..timeline }, extra))
    }

    pub fn slices(&self, id: BlockId) -> Option<Vec<Slice>> {
        self.block(id)?.slices(&self.store)
    }

    pub fn block(&self, id: BlockId) -> Option<&Block> {
        let track = self.processes.get(id.process as usize)?.tracks.get(id.track as usize)?;
        track.blocks.get(id.block as usize)
    }

    pub fn blocks(&self) -> impl Iterator<Item = (BlockId, Role, &Block)> {
        (0..).zip(&self.processes).flat_map(|(process, tracks)| {
            (0..).zip(&tracks.tracks).flat_map(move |(track, own)| {
                let blocks = (0..).zip(&own.blocks);
                blocks.map(move |(block, data)| (BlockId { process, track, block }, own.role, data))
            })
        })
    }

    pub fn links(&self, id: BlockId) -> Vec<Link> {
        let process = self.processes.get(id.process as usize);
        process.map_or_else(Vec::new, |process| {
            process.commands.links(id.track, id.block, &self.store)
        })
    }

    /// Reads `blocks` of calls again, and gives each to `emit` while it returns true.
    pub fn details(
        &self,
        trace: &Trace,
        blocks: &[BlockId],
        emit: &mut dyn FnMut(BlockId, Vec<CallDetail>) -> bool,
    ) -> Result<(), Error> {
        let (mut blocks, mut going) = (blocks.to_vec(), true);
        blocks.sort_unstable();
        for blocks in blocks.chunk_by(|a, b| a.process == b.process) {
            let process = blocks[0].process;
            let Some(tracks) = self.processes.get(process as usize).filter(|_| going) else {
                break;
            };
            let wanted = blocks.iter().filter_map(|&id| {
                let is_calls =
                    matches!(tracks.tracks.get(id.track as usize)?.role, Role::Calls { .. });
                Some(((id.track, id.block), self.block(id).filter(|_| is_calls)?))
            });
            details::read(
                &trace.process(&trace.logs()[tracks.log])?,
                wanted.collect(),
                &mut |track, block, calls| {
                    going = emit(BlockId { process, track, block }, calls);
                    going
                },
            );
        }
        Ok(())
    }

    /// Gives `visit` each command that is drawn, with its label.
    fn each_launch(&self, mut visit: impl FnMut(usize, Launch)) {
        for (process, tracks) in (0..).zip(&self.processes) {
            for page in 0..tracks.commands.pages.len() {
                for entry in
                    tracks.commands.page(page, &self.store).iter().filter(|entry| entry.is_drawn)
                {
                    let Place { track, index } = entry.place;
                    let (start_ns, ns) = (
                        entry.start_ns.saturating_sub(tracks.origin_ns),
                        entry.end_ns - entry.start_ns,
                    );
                    visit(entry.label as usize, Launch { process, track, index, start_ns, ns });
                }
            }
        }
    }

    fn by_label(&self) -> &[(u64, Launches)] {
        self.kernels.get_or_init(|| {
            let mut extents = vec![Extent::NONE; self.labels.len()];
            self.each_launch(|label, launch| extents[label].add(launch));
            let mut binners: Vec<_> = extents.iter().copied().map(Binner::new).collect();
            self.each_launch(|label, launch| binners[label].add(launch));
            extents
                .iter()
                .zip(binners)
                .map(|(extent, binner)| (extent.total_ns, binner.finish()))
                .collect()
        })
    }

    /// The labels of kernels, the one with the most time first.
    pub fn kernels(&self) -> Vec<u32> {
        let kernels = (0..)
            .zip(&self.labels)
            .filter(|(_, it)| it.kind == Kind::Kernel && it.trouble.is_none());
        let mut kernels: Vec<u32> = kernels.map(|(number, _)| number).collect();
        kernels.sort_by_key(|&label| std::cmp::Reverse(self.by_label()[label as usize].0));
        kernels
    }

    pub fn launches(&self, label: u32) -> Option<&Launches> {
        Some(&self.by_label().get(label as usize)?.1)
    }

    /// The source text of a kernel's program, if it was made from that.
    pub fn source_of(&self, label: u32) -> Option<&Code> {
        let code = self.labels.get(label as usize)?.kernel.as_ref()?.code.as_ref()?;
        self.processes.iter().any(|process| process.sources.contains(code)).then_some(code)
    }

    /// The source text in the blob called `name`.
    pub fn source(&self, trace: &Trace, name: &str) -> Option<String> {
        let mut sources = self.processes.iter().flat_map(|process| &process.sources);
        let bytes = sources.find(|code| code.blob == name)?.read(trace)?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }
}

/// Zero is when the run began, as in the listing of calls. Hosts are lined up by their wall clocks;
/// one whose clock is unknown counts from its own start.
fn set_origins(trace: &Trace, processes: &mut [ProcessTracks]) {
    let began = Origins::of(trace, processes.iter().map(|it| (&it.host, it.started.0)));
    let mut origins = FxHashMap::<String, u64>::default();
    for process in &*processes {
        let began_ns = began.on(&process.host).unwrap_or(process.started.0);
        let origin = origins.entry(process.host.clone()).or_insert(u64::MAX);
        *origin = process.origin_ns.min(began_ns).min(*origin);
    }
    let known = processes.iter().rev().filter(|process| process.epoch_offset_ns != 0);
    let offsets: FxHashMap<_, _> = known.map(|p| (p.host.clone(), p.epoch_offset_ns)).collect();
    let began = |host: &String| offsets.get(host)?.checked_add(origins[host]);
    let earliest = origins.keys().filter_map(began).min();
    for process in processes {
        let later_by = began(&process.host).zip(earliest).map_or(0, |(own, first)| own - first);
        let own = origins[&process.host];
        process.origin_ns = own.checked_sub(later_by).unwrap_or(own);
    }
}
