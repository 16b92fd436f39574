//! Call stacks: from the notes of a process to frames with names and lines.

mod binary;
mod frame;
mod ownership;
mod symbols;

pub use frame::Frame;

use crate::Trace;
use crate::call::text;
use clscope_trace::read::{Note, Record, Run};
use clscope_trace::{NoteKind, PYTHON_MODULE};
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::num::NonZeroU32;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use symbols::Symbols;

/// Above what the layer writes, even with every frame's inlined calls.
const MAX_FRAMES: usize = 2048;

/// Names a stack of one process. Two ids may have the same frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StackId(pub NonZeroU32);

#[derive(Default, PartialEq, Eq, Hash, Serialize)]
pub struct Stack {
    /// Innermost first.
    pub frames: Vec<Frame>,
    /// The position of the user's own frame.
    pub site: Option<usize>,
}

struct Definition {
    /// Positions in `Stacks::frames`, innermost first.
    frames: Vec<u32>,
    /// The position in `frames` of the user's own.
    site: Option<usize>,
    whole: OnceCell<Rc<Stack>>,
}

/// The stacks that a process has defined so far. A stack is defined before its first use.
#[derive(Default)]
pub struct Stacks {
    trace: PathBuf,
    frames: Vec<Frame>,
    stacks: FxHashMap<StackId, Definition>,
    /// Each thread numbers a module anew, so several numbers lead to one position in `modules`.
    numbers: FxHashMap<u64, usize>,
    positions: FxHashMap<binary::Identity, usize>,
    modules: Vec<Symbols>,
    /// The frames of a module's address: several where calls are inlined.
    native: FxHashMap<(Option<usize>, u64), Range<u32>>,
    python: FxHashMap<Frame, u32>,
}

impl Stacks {
    pub(crate) fn in_trace(trace: &Path) -> Self {
        Self { trace: trace.into(), ..Self::default() }
    }

    /// Innermost first. There are none if the stack's definition is lost.
    pub fn frames(
        &self,
        id: StackId,
    ) -> impl DoubleEndedIterator<Item = &Frame> + ExactSizeIterator {
        let positions = self.stacks.get(&id).map_or(&[][..], |stack| &stack.frames);
        positions.iter().map(|&position| &self.frames[position as usize])
    }

    /// A copy that outlives the walk, made once however many calls share it.
    pub fn get(&self, id: StackId) -> Rc<Stack> {
        let Some(stack) = self.stacks.get(&id) else { return Rc::default() };
        let copy = || Stack { frames: self.frames(id).cloned().collect(), site: stack.site }.into();
        stack.whole.get_or_init(copy).clone()
    }

    /// The user's own frame: the innermost that is no binding's or library's.
    pub fn site(&self, id: StackId) -> Option<&Frame> {
        self.frames(id).nth(self.site_position(id)?)
    }

    /// Where [`Self::site`] is among [`Self::frames`].
    pub fn site_position(&self, id: StackId) -> Option<usize> {
        self.stacks.get(&id)?.site
    }

    /// The modules whose frames have no names, because their files have changed or gone.
    pub fn missing_modules(&self) -> BTreeSet<String> {
        self.modules.iter().filter_map(Symbols::missing).collect()
    }

    #[inline(never)]
    pub(crate) fn learn(&mut self, note: &Note) {
        match (note.kind, note.words) {
            (NoteKind::Module, &[number, len, changed_ns, ..]) => {
                let identity = binary::Identity::new(note.bytes, len, changed_ns);
                let position = *self.positions.entry(identity).or_insert_with_key(|identity| {
                    self.modules.push(Symbols::new(&self.trace, identity.clone()));
                    self.modules.len() - 1
                });
                self.numbers.insert(number, position);
            }
            (NoteKind::Stack, &[id, ref pairs @ ..]) => {
                if let Some(id) = u32::try_from(id).ok().and_then(NonZeroU32::new) {
                    let stack = self.define(pairs.as_chunks().0, note.bytes);
                    self.stacks.insert(StackId(id), stack);
                }
            }
            _ => {}
        }
    }

    fn define(&mut self, pairs: &[[u64; 2]], names: &[u8]) -> Definition {
        let mut names = names.split(|&byte| byte == 0).map(text);
        let mut name = || names.next().filter(|name| !name.is_empty());
        let mut positions = Vec::new();
        for &[module, word] in pairs {
            if positions.len() >= MAX_FRAMES {
                break;
            } else if module == PYTHON_MODULE {
                let line = u32::try_from(word).ok().filter(|&line| line != 0);
                let frame = Frame { function: name(), file: name(), line, ..Frame::default() };
                positions.push(*self.python.entry(frame).or_insert_with_key(|frame| {
                    self.frames.push(frame.clone());
                    self.frames.len() as u32 - 1
                }));
            } else {
                positions.extend(self.native(module, word).take(MAX_FRAMES));
            }
        }
        let frames: Vec<_> = positions.iter().map(|&at| &self.frames[at as usize]).collect();
        let kept = ownership::without_plumbing(&frames);
        let site = ownership::site(&frames[kept.clone()]);
        Definition { site, frames: positions[kept].into(), whole: OnceCell::new() }
    }

    fn native(&mut self, number: u64, address: u64) -> Range<u32> {
        let module = self.numbers.get(&number).copied();
        let resolve = || {
            let start = self.frames.len() as u32;
            match module {
                Some(module) => self.frames.extend(self.modules[module].frames(address)),
                None => self.frames.push(Frame { address: Some(address), ..Frame::default() }),
            }
            start..self.frames.len() as u32
        };
        self.native.entry((module, address)).or_insert_with(resolve).clone()
    }
}

/// Resolves the stacks of one launcher's processes and keeps the result in the trace, so that it
/// outlives the program's files.
pub fn keep_symbols(trace: &Trace, run: &Run) {
    // Other ranks' launchers see to their own.
    let others = trace.runs.iter().filter(|other| other.host == run.host && other.pid != run.pid);
    let others: Vec<_> = others.map(|other| other.pid).collect();
    let logs = trace.logs_on(&run.host).filter(|(pid, _)| !others.contains(pid));
    for process in logs.filter_map(|(_, log)| trace.process(log).ok()) {
        if !others.contains(&process.info.parent) {
            let mut stacks = Stacks::in_trace(trace.path());
            process.records().visit(|_, record| {
                if let Record::Note(note) = record {
                    stacks.learn(&note);
                }
                true
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn damaged_notes_give_a_site_exactly_where_they_give_frames(
            notes in prop::collection::vec(
                (
                    prop_oneof![Just(NoteKind::Module), Just(NoteKind::Stack)],
                    prop::collection::vec(prop_oneof![5 => 0..4u64, 1 => any::<u64>()], 0..12),
                    prop::collection::vec(prop_oneof![Just(0), 128..=255u8], 0..12),
                ),
                0..12,
            )
        ) {
            let mut stacks = Stacks::in_trace(Path::new("/nonexistent"));
            for (kind, words, bytes) in &notes {
                stacks.learn(&Note { kind: *kind, tid: 1, words, bytes });
            }
            for id in (1..5).filter_map(NonZeroU32::new).map(StackId) {
                prop_assert_eq!(stacks.site(id).is_some(), stacks.frames(id).len() > 0);
            }
        }
    }
}
