//! Call stacks: from the notes of a process to frames with names and lines.

mod frame;
pub(crate) mod ownership;
mod symbols;

pub use crate::call::StackId;
pub use frame::Frame;
pub use symbols::{KeptSymbols, Location, Module, Resolved};

use crate::call::text;
use clscope_trace::read::Note;
use clscope_trace::{NoteKind, PYTHON_MODULE};
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;
use std::ops::Range;
use std::path::PathBuf;
use std::rc::Rc;

/// Above what the layer writes, even with every frame's inlined calls.
const MAX_FRAMES: usize = 2048;

#[derive(Default, PartialEq, Eq, Hash, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "Stack"))]
pub struct Stack<F = Frame> {
    /// Innermost first.
    pub frames: Vec<F>,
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
    /// Where the symbols are kept.
    folders: Vec<PathBuf>,
    missing: BTreeSet<String>,
    frames: Vec<Frame>,
    stacks: FxHashMap<StackId, Definition>,
    /// Each thread numbers a module anew, so several numbers lead to one position in `modules`.
    numbers: FxHashMap<u64, usize>,
    positions: FxHashMap<Module, usize>,
    modules: Vec<(Module, KeptSymbols)>,
    /// The frames of a module's address: several where calls are inlined.
    native: FxHashMap<(Option<usize>, u64), Range<u32>>,
    python: FxHashMap<Frame, u32>,
}

impl Stacks {
    pub fn kept_in(folders: Vec<PathBuf>) -> Self {
        Self { folders, ..Self::default() }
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
        self.missing.clone()
    }

    #[inline(never)]
    pub fn learn(&mut self, note: &Note) {
        match (note.kind, note.words) {
            (NoteKind::Module, &[number, len, changed_ns, ..]) => {
                let module = Module::new(note.bytes, [len, changed_ns]);
                let position = *self.positions.entry(module).or_insert_with_key(|module| {
                    let files = self.folders.iter().map(|folder| folder.join(module.file_name()));
                    self.modules.push((module.clone(), KeptSymbols::read(files)));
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
            match module.map(|position| &self.modules[position]) {
                Some((module, kept)) => {
                    self.missing.extend(kept.get(address).is_none().then(|| module.name()));
                    self.frames.extend(kept.frames(module, address));
                }
                None => self.frames.push(Frame { address: Some(address), ..Frame::default() }),
            }
            start..self.frames.len() as u32
        };
        self.native.entry((module, address)).or_insert_with(resolve).clone()
    }
}

/// The native addresses in the stacks of one process.
#[derive(Default)]
pub struct Addresses {
    numbers: FxHashMap<u64, Module>,
    pub by_module: BTreeMap<Module, BTreeSet<u64>>,
}

impl Addresses {
    pub fn learn(&mut self, note: &Note) {
        match (note.kind, note.words) {
            (NoteKind::Module, &[number, len, changed_ns, ..]) => {
                self.numbers.insert(number, Module::new(note.bytes, [len, changed_ns]));
            }
            (NoteKind::Stack, [_, pairs @ ..]) => {
                for [number, address] in
                    pairs.as_chunks().0.iter().filter(|pair| pair[0] != PYTHON_MODULE)
                {
                    let Some(module) = self.numbers.get(number) else { continue };
                    self.by_module.entry(module.clone()).or_default().insert(*address);
                }
            }
            _ => {}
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
            let mut stacks = Stacks::default();
            for (kind, words, bytes) in &notes {
                stacks.learn(&Note { kind: *kind, tid: 1, words, bytes });
            }
            for id in (1..5).filter_map(NonZeroU32::new).map(StackId) {
                prop_assert_eq!(stacks.site(id).is_some(), stacks.frames(id).len() > 0);
            }
        }
    }
}
