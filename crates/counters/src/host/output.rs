//! Writes each module, frame and stack once, and gives it its number.

use clscope_trace::host::{Frame, Line, Writer};
use rustc_hash::{FxHashMap, FxHashSet};

/// Past this many stacks they are forgotten, and written again when they next occur.
const MAX_KNOWN: usize = 1 << 20;

/// A path, a build id and a stamp.
type ModuleKey = (Vec<u8>, Vec<u8>, [u64; 2]);

pub struct Output {
    writer: Writer,
    modules: FxHashMap<ModuleKey, u32>,
    frames: FxHashMap<Frame, u32>,
    stacks: FxHashMap<(Option<u32>, u32), u32>,
    stack_count: u32,
    thread_count: u32,
    said: FxHashSet<String>,
}

impl Output {
    pub fn new(writer: Writer) -> Self {
        let (modules, frames, stacks, stack_count, thread_count, said) = Default::default();
        Self { writer, modules, frames, stacks, stack_count, thread_count, said }
    }

    pub fn add(&mut self, line: Line) {
        self.writer.add(&line);
    }

    pub fn flush(&mut self) -> std::io::Result<()> {
        self.writer.flush()
    }

    pub fn lacks(&mut self, what: String) {
        if self.said.insert(what.clone()) {
            self.add(Line::Lacks(what));
        }
    }

    pub fn thread(&mut self, pid: u32, tid: u32, name: String) -> u32 {
        self.add(Line::Thread { pid, tid, name });
        self.thread_count += 1;
        self.thread_count - 1
    }

    pub fn module(&mut self, path: Vec<u8>, build_id: Vec<u8>, stamp: [u64; 2]) -> u32 {
        let next = self.modules.len() as u32;
        *self.modules.entry((path, build_id, stamp)).or_insert_with_key(|(path, build_id, _)| {
            self.writer.add(&Line::Module {
                path: path.clone(),
                build_id: build_id.clone(),
                stamp,
            });
            next
        })
    }

    pub fn frame(&mut self, frame: Frame) -> u32 {
        let next = self.frames.len() as u32;
        *self.frames.entry(frame).or_insert_with_key(|frame| {
            self.writer.add(&Line::Frame(frame.clone()));
            next
        })
    }

    /// `frames` has the innermost first.
    pub fn stack(&mut self, frames: &[u32]) -> Option<u32> {
        if self.stacks.len() > MAX_KNOWN {
            self.stacks.clear();
        }
        frames.iter().rfold(None, |callers, &frame| {
            Some(*self.stacks.entry((callers, frame)).or_insert_with(|| {
                self.writer.add(&Line::Stack(callers, frame));
                self.stack_count += 1;
                self.stack_count - 1
            }))
        })
    }
}
