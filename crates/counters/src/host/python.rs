//! A thread's Python frames, read from outside while it may be running.
//!
//! Nothing that is read can be trusted: a frame may have ended, and its memory been used again.

use super::lines::line_at;
use super::memory::Memory;
use super::output::Output;
use clscope_sys::python::*;
use clscope_sys::remote::PTHREAD_TID;
use clscope_trace::{folder, host};
use object::{Object, ObjectSymbol, ReadCache};
use rustc_hash::FxHashMap;
use std::path::Path;

const MAX_FRAMES: usize = 512;
const MAX_THREADS: usize = 1024;
const MAX_TABLE_BYTES: u64 = 1 << 20;
const MAX_CODES: usize = 1 << 16;
/// The start of a code object, which has all that is read from it.
const CODE_BYTES: usize = 144;

pub struct Frame {
    /// In the output.
    pub number: u32,
    /// An address in the native frame that runs this one.
    pub anchor: Option<u64>,
}

struct Code {
    function: String,
    file: String,
    line_table: Vec<u8>,
    /// The numbers of its frames, by the offset of the instruction.
    frames: FxHashMap<i64, u32>,
}

pub struct Interpreter {
    minor: u32,
    layout: Layout,
    runtime: u64,
    code_type: u64,
    /// By its address and what it points to, since code that is freed leaves its address to other code.
    codes: FxHashMap<[u64; 5], Code>,
    /// By thread.
    states: FxHashMap<u32, u64>,
}

impl Interpreter {
    /// `Ok(None)` if the file is no interpreter, and an error if it is one that cannot be read.
    pub fn in_file(path: &Path, bias: u64, memory: &mut Memory) -> Result<Option<Self>, ()> {
        let Ok(cache) = folder::open_plain(path).map(ReadCache::new) else { return Ok(None) };
        let Ok(file) = object::File::parse(&cache) else { return Ok(None) };
        let symbols: FxHashMap<_, _> = (file.dynamic_symbols().filter(|it| it.is_definition()))
            .filter_map(|it| Some((it.name_bytes().ok()?, it.address().wrapping_add(bias))))
            .collect();
        let symbol = |name: &str| symbols.get(name.as_bytes()).copied();
        let Some((runtime, code_type)) = symbol("_PyRuntime").zip(symbol("PyCode_Type")) else {
            return Ok(None);
        };
        // Before 3.11, only the file's name has the version.
        let minor = match symbol("Py_Version") {
            Some(address) => memory.get(address).map(|[_, _, minor, _]: [u8; 4]| minor.into()),
            None => path
                .to_str()
                .and_then(|it| it.rsplit_once("python3.")?.1.split('.').next()?.parse().ok()),
        };
        let is_usual = OTHER_BUILDS.iter().all(|name| !symbols.contains_key(name.to_bytes()));
        let (minor, layout) =
            minor.filter(|_| is_usual).and_then(|it| Some((it, Layout::of(it)?))).ok_or(())?;
        let (codes, states) = Default::default();
        Ok(Some(Self { minor, layout, runtime, code_type, codes, states }))
    }

    fn state_of(&mut self, tid: u32, memory: &mut Memory) -> Option<u64> {
        let Threads { path, is_indirect, pthread } = self.layout.threads;
        let is_own = |state, memory: &mut Memory| {
            let id = memory
                .field(state, pthread)
                .and_then(|it| memory.get(it.checked_add(PTHREAD_TID)?));
            id.map(u32::from_ne_bytes) == Some(tid)
        };
        if let Some(&state) = self.states.get(&tid).filter(|&&state| is_own(state, memory)) {
            return Some(state);
        }
        let mut state = path.into_iter().try_fold(self.runtime, |object, offset| {
            let offset = if is_indirect { memory.field(self.runtime, offset)? } else { offset };
            memory.field(object, offset)
        })?;
        // The newest comes first. A thread that is being started has its creator's id for a moment.
        let mut found = None;
        for _ in 0..MAX_THREADS {
            found = Some(state).filter(|&state| is_own(state, memory)).or(found);
            let Some(next @ 1..) = memory.field(state, NEXT_THREAD) else { break };
            state = next;
        }
        self.states.insert(tid, found?);
        found
    }

    /// The innermost first. `None` if the thread has changed them meanwhile.
    pub fn frames(
        &mut self,
        tid: u32,
        memory: &mut Memory,
        output: &mut Output,
    ) -> Option<Vec<Frame>> {
        let Some(state) = self.state_of(tid, memory) else { return Some(Vec::new()) };
        let layout = self.layout;
        let (mut native, mut frame) = match layout.top {
            Top::Direct(offset) => (0, memory.field(state, offset)?),
            Top::Indirect(outer, inner) => {
                memory.field(state, outer).and_then(|it| Some((it, memory.field(it, inner)?)))?
            }
        };
        // The links are followed first, as they change soonest.
        let (mut found, mut anchored) = (Vec::<(u64, u64, Option<u64>)>::new(), 0);
        for _ in 0..MAX_FRAMES {
            if frame == 0 {
                break;
            }
            let mut byte = |at| Some(memory.get::<1>(frame.checked_add(at)?)?[0]);
            let (is_native, is_entry) = match layout.entry {
                Entry::Unknown => (false, false),
                Entry::Flag(at, _) => (false, byte(at)? != 0),
                Entry::Owner(at) => (byte(at)? >= NATIVE_OWNER, false),
            };
            if !is_native {
                let (Position::Counted(at, _) | Position::Pointer(at, _)) = layout.position;
                found.push((
                    memory.field(frame, layout.code)? & !TAGS,
                    memory.field(frame, at)?,
                    None,
                ));
            }
            let anchor = match layout.entry {
                Entry::Flag(_, link) if is_entry => {
                    memory.field(native, link).map(|outer| std::mem::replace(&mut native, outer))
                }
                _ => is_native.then_some(frame),
            };
            if anchor.is_some() {
                found[anchored..].iter_mut().for_each(|it| it.2 = anchor);
                anchored = found.len();
            }
            frame = memory.field(frame, layout.previous)?;
        }
        let (mut frames, mut numbers) = (Vec::new(), FxHashMap::default());
        for (code, position, anchor) in found {
            let number = *numbers
                .entry((code, position))
                .or_insert_with(|| self.frame(code, position, memory, output));
            frames.extend(number?.map(|number| Frame { number, anchor }));
        }
        Some(frames)
    }

    fn string(&self, address: u64, memory: &mut Memory) -> Option<String> {
        let (start, width) =
            self.layout.characters_of(memory.field(address, STRING_STATE)? as u8)?;
        let len = memory.field(address, LENGTH)?.min(MAX_CHARACTERS as u64) as usize;
        Some(text(&memory.bytes(address.checked_add(start)?, len * width)?, width))
    }

    /// The inner `None` is for the interpreter's trampoline around `__init__`.
    fn frame(
        &mut self,
        code: u64,
        position: u64,
        memory: &mut Memory,
        output: &mut Output,
    ) -> Option<Option<u32>> {
        let (layout, start) = (self.layout, memory.bytes(code, CODE_BYTES)?);
        let word = |at: u64| Some(u64::from_ne_bytes(*start.get(at as usize..)?.first_chunk()?));
        let (name, file, table) =
            (word(layout.name)?, word(layout.file)?, word(layout.line_table)?);
        let first_line =
            word(layout.first_line).filter(|_| word(TYPE) == Some(self.code_type))? as u32;
        if name == file {
            return Some(None);
        }
        let key = [code, name, file, table, first_line.into()];
        if !self.codes.contains_key(&key) {
            let len = memory.field(table, LENGTH).filter(|&len| len <= MAX_TABLE_BYTES)?;
            let new = Code {
                function: self.string(name, memory)?,
                file: self.string(file, memory)?,
                line_table: memory.bytes(table.checked_add(BYTES_DATA)?, len as usize)?,
                frames: FxHashMap::default(),
            };
            if self.codes.len() >= MAX_CODES {
                self.codes.clear();
            }
            self.codes.insert(key, new);
        }
        let offset = match layout.position {
            Position::Counted(_, unit) => i64::from(position as i32) * i64::from(unit),
            Position::Pointer(_, first) => position.wrapping_sub(code).wrapping_sub(first) as i64,
        };
        let Code { function, file, line_table, frames } = self.codes.get_mut(&key)?;
        Some(Some(*frames.entry(offset).or_insert_with(|| {
            let line = line_at(self.minor, line_table, first_line.into(), offset).unwrap_or(0);
            output.frame(host::Frame::Python {
                function: function.clone(),
                file: file.clone(),
                line,
            })
        })))
    }
}
