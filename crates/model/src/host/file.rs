//! One launcher's file of samples, in memory.

use crate::stacks::{Frame, KeptSymbols, Module, Stack, ownership};
use clscope_api::modules::is_tracers;
use clscope_trace::host::{self, Line, State};
use rustc_hash::FxHashSet;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// Above what the sampler writes.
const MAX_DEPTH: usize = 2048;

/// A stack's position in its file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SampledStack(pub u32);

/// A stack without the frames from the call into OpenCL inwards.
#[derive(Clone, Copy, Default)]
pub(super) struct Seen {
    pub stack: Option<SampledStack>,
    /// It had such frames.
    pub is_cut: bool,
}

#[derive(Default)]
pub(super) struct Thread {
    pub pid: u32,
    pub tid: u32,
    pub name: String,
    pub is_foreign: bool,
    /// Each holds from the tick with this position on.
    pub changes: Vec<(usize, Option<State>, Option<Seen>)>,
    pub snapshots: Vec<(u64, Seen)>,
}

struct Node {
    callers: Option<SampledStack>,
    frame: u32,
    seen: Seen,
}

#[derive(Default)]
pub struct SampleFile {
    pub host: String,
    pub period_ns: u64,
    /// What could not be sampled or read, and the remedy.
    pub lacks: Vec<String>,
    /// What sampling cost. It is not known while that goes on.
    pub cpu_ns: Option<u64>,
    pub(super) ticks: Vec<u64>,
    pub(super) threads: Vec<Thread>,
    modules: Vec<Module>,
    written: Vec<host::Frame>,
    /// For each of those: there are several where calls are inlined.
    frames: Vec<Vec<Frame>>,
    nodes: Vec<Node>,
}

impl SampleFile {
    /// Keeps what comes before any damage. Its stacks have no frames until [`Self::named`].
    pub fn read(path: &Path) -> Self {
        let mut file = Self::default();
        if let Err(cause) = host::read(path, |line| file.add(line)) {
            let name = path.file_name().unwrap_or_default().display();
            file.lacks.push(format!("the rest of {name} cannot be read: {cause}"));
        }
        file
    }

    fn seen(&self, stack: u32) -> Option<Seen> {
        Some(self.nodes.get(stack as usize)?.seen)
    }

    fn add(&mut self, line: Line) -> Option<()> {
        match line {
            Line::Start { host, period_ns } => (self.host, self.period_ns) = (host, period_ns),
            Line::Module { path, build_id, stamp } => {
                self.modules.push(Module { path, build_id, stamp })
            }
            Line::Frame(host::Frame::Native(module, _))
                if module as usize >= self.modules.len() =>
            {
                return None;
            }
            Line::Frame(frame) => self.written.push(frame),
            Line::Stack(callers, frame) => {
                let outer = callers.map_or(Some(Seen::default()), |it| self.seen(it))?;
                let enters_opencl = match *self.written.get(frame as usize)? {
                    host::Frame::Native(module, _) => {
                        is_tracers(self.modules[module as usize].name().rsplit('/').next()?)
                    }
                    host::Frame::Python { .. } => false,
                };
                let seen = match outer.is_cut || enters_opencl {
                    true => Seen { is_cut: true, ..outer },
                    false => {
                        Seen { stack: Some(SampledStack(self.nodes.len() as u32)), is_cut: false }
                    }
                };
                self.nodes.push(Node { callers: callers.map(SampledStack), frame, seen });
            }
            Line::Thread { pid, tid, name } => {
                self.threads.push(Thread { pid, tid, name, ..Thread::default() })
            }
            Line::Foreign(thread) => self.threads.get_mut(thread as usize)?.is_foreign = true,
            Line::Tick(ns) => self
                .ticks
                .push(Some(ns).filter(|ns| self.ticks.last() <= Some(ns) && *ns < 1 << 62)?),
            Line::Change(thread, state, stack) => {
                let seen = stack.map_or(Some(None), |it| self.seen(it).map(Some))?;
                self.threads.get_mut(thread as usize)?.changes.push((
                    self.ticks.len().checked_sub(1)?,
                    state,
                    seen,
                ));
            }
            Line::Snapshot(thread, ns, stack) => {
                let seen = self.seen(stack)?;
                let snapshots = &mut self.threads.get_mut(thread as usize)?.snapshots;
                snapshots.push((ns.max(snapshots.last().map_or(0, |it| it.0)), seen));
            }
            Line::Lacks(what) => self.lacks.push(what),
            Line::End { cpu_ns } => self.cpu_ns = Some(cpu_ns),
        }
        Some(())
    }

    /// The innermost first.
    fn path(&self, stack: Option<SampledStack>) -> impl Iterator<Item = SampledStack> {
        std::iter::successors(stack, |it| self.nodes[it.0 as usize].callers).take(MAX_DEPTH)
    }

    /// Those that the stacks of the processes `pids` need names for.
    pub fn addresses(&self, pids: &[u32]) -> BTreeMap<&Module, BTreeSet<u64>> {
        let (mut visited, mut addresses) =
            (FxHashSet::default(), BTreeMap::<_, BTreeSet<_>>::new());
        for thread in self.threads.iter().filter(|it| !it.is_foreign && pids.contains(&it.pid)) {
            let waits = thread.changes.iter().filter_map(|it| it.2);
            for seen in waits.chain(thread.snapshots.iter().map(|it| it.1)) {
                for stack in self.path(seen.stack).take_while(|&it| visited.insert(it)) {
                    if let host::Frame::Native(module, address) =
                        self.written[self.nodes[stack.0 as usize].frame as usize]
                    {
                        addresses
                            .entry(&self.modules[module as usize])
                            .or_default()
                            .insert(address);
                    }
                }
            }
        }
        addresses
    }

    /// Gives the frames the names that are kept in `folders`.
    pub fn named(mut self, folders: &[PathBuf]) -> Self {
        let kept = |module: &Module| {
            KeptSymbols::read(folders.iter().map(|it| it.join(module.file_name())))
        };
        let symbols: Vec<_> = self.modules.iter().map(kept).collect();
        let frames = |frame| match frame {
            host::Frame::Native(module, address) => {
                symbols[module as usize].frames(&self.modules[module as usize], address)
            }
            host::Frame::Python { function, file, line } => {
                let line = Some(line).filter(|&line| line > 0);
                vec![Frame { function: Some(function), file: Some(file), line, ..Frame::default() }]
            }
        };
        self.frames = std::mem::take(&mut self.written).into_iter().map(frames).collect();
        self
    }

    pub fn stack(&self, stack: Option<SampledStack>) -> Stack<&Frame> {
        let own = |it: SampledStack| self.frames.get(self.nodes[it.0 as usize].frame as usize);
        let mut frames: Vec<_> =
            self.path(stack).filter_map(own).flatten().take(MAX_DEPTH).collect();
        frames.truncate(ownership::without_plumbing(&frames).end);
        Stack { site: ownership::site(&frames), frames }
    }
}
