//! A trace laid out for the page: tracks of slices in blocks, which are handed out one at a time.

mod commands;
mod details;
mod labels;
mod launches;
mod markers;
mod memory;
mod process;
mod threads;
mod track;

pub use commands::{Link, Relation};
pub use details::CallDetail;
pub use launches::{Launch, Launches};
pub use process::ProcessTracks;
pub use track::{BLOCK, Block, Role};

use crate::life::Origins;
use crate::model::Code;
use crate::summary::Summary;
use crate::{Error, Trace, walk};

use labels::{Label, Labels};
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::sync::OnceLock;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId {
    pub process: u32,
    pub track: u32,
    pub block: u32,
}

#[derive(Serialize)]
pub struct Timeline {
    block_size: u32,
    labels: Vec<Label>,
    pub processes: Vec<ProcessTracks>,
    /// By label: the process and the position of each timed command.
    #[serde(skip)]
    commands: OnceLock<Vec<Vec<(u32, u32)>>>,
}

impl Timeline {
    /// Makes the summary too, in the same reading. That tells of logs that cannot be read.
    pub fn with_summary(trace: &Trace) -> (Self, Result<Summary, Error>) {
        let (labels, mut processes) = (Labels::default(), Vec::new());
        let read =
            walk::each_process(trace, |log, process| ProcessTracks::of(process, log, &labels));
        let mut keep = |(tracks, digest): (ProcessTracks, _)| {
            processes.extend(Some(tracks).filter(|process| !process.tracks.is_empty()));
            digest
        };
        let digests = read.into_iter().map(|read| read.map(&mut keep)).collect();
        processes.sort_by_cached_key(|p| (p.rank, p.host.clone(), p.started, p.pid));
        set_origins(trace, &mut processes);
        let (labels, commands) = (labels.into_list(), OnceLock::new());
        let timeline = Self { block_size: BLOCK, labels, processes, commands };
        (timeline, Summary::of_digests(trace, digests))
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
        process.map_or_else(Vec::new, |process| process.commands.links(id.track, id.block))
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
                Some((id.track, id.block, self.block(id).filter(|_| is_calls)?.count))
            });
            details::read(&trace.process(&tracks.log)?, wanted, &mut |track, block, calls| {
                going = emit(BlockId { process, track, block }, calls);
                going
            });
        }
        Ok(())
    }

    fn commands(&self) -> &[Vec<(u32, u32)>] {
        self.commands.get_or_init(|| {
            let mut by_label = vec![Vec::new(); self.labels.len()];
            for (process, tracks) in (0..).zip(&self.processes) {
                let entries = (0..).zip(&tracks.commands.entries);
                for (position, entry) in entries.filter(|(_, entry)| entry.is_timed()) {
                    by_label[entry.label as usize].push((process, position));
                }
            }
            by_label
        })
    }

    /// The labels of kernels, the one with the most time first.
    pub fn kernels(&self) -> Vec<u32> {
        let mut totals = vec![0u64; self.labels.len()];
        for entry in self.processes.iter().flat_map(|process| &process.commands.entries) {
            let total = &mut totals[entry.label as usize];
            *total = total.saturating_add(entry.end_ns - entry.start_ns);
        }
        let kernels = (0..).zip(&self.labels).filter(|(_, label)| label.kernel.is_some());
        let mut kernels: Vec<u32> = kernels.map(|(number, _)| number).collect();
        kernels.sort_by_key(|&label| std::cmp::Reverse(totals[label as usize]));
        kernels
    }

    pub fn launches(&self, label: u32) -> Option<Launches> {
        let launch = |&(process, position): &(u32, u32)| {
            let tracks = &self.processes[process as usize];
            let entry = &tracks.commands.entries[position as usize];
            Launch {
                process,
                track: entry.place.track,
                index: entry.place.index,
                start_ns: entry.start_ns.saturating_sub(tracks.origin_ns),
                ns: entry.end_ns - entry.start_ns,
            }
        };
        Some(Launches::of(self.commands().get(label as usize)?.iter().map(launch).collect()))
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
