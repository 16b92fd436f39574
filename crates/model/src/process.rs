//! One process of a trace, ready to be walked.

use crate::call::Known;
use crate::host::Samples;
use crate::index::{History, Index, Store};
use crate::stacks::{Addresses, KeptSymbols, Module, Stacks};
use crate::walk::{DeviceClocks, Observer, Reach, Walk, Windowed, World};
use crate::{Model, Spans};
use clscope_trace::read::{self, Damage, Record};
use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

/// What all readers of one log share.
#[derive(Default)]
pub(crate) struct Shared {
    index: OnceLock<Index>,
    /// Set once the index's file has been looked for.
    looked: OnceLock<()>,
    clocks: OnceLock<DeviceClocks>,
    pub(crate) samples: OnceLock<Samples>,
    /// The model that a forked child starts with, serialized.
    pub(crate) inherited: OnceLock<Option<Vec<u8>>>,
}

pub struct Process {
    pub(crate) raw: Arc<read::Process>,
    pub functions: Vec<Known>,
    /// The trace's window on this process's clock. `None` for all of the run.
    pub window: Option<Spans>,
    pub(crate) index_path: PathBuf,
    pub(crate) result_folders: Vec<PathBuf>,
    pub(crate) shared: Arc<Shared>,
}

impl std::ops::Deref for Process {
    type Target = read::Process;

    fn deref(&self) -> &read::Process {
        &self.raw
    }
}

impl Process {
    /// Where its index is kept.
    pub fn index_path(&self) -> &std::path::Path {
        &self.index_path
    }

    /// The index, if there is one without reading the log.
    pub fn known_index(&self) -> Option<&Index> {
        self.shared.looked.get_or_init(|| {
            Index::open(&self.index_path, self)
                .into_iter()
                .for_each(|index| _ = self.shared.index.set(index));
        });
        self.shared.index.get()
    }

    /// The index. If its file is missing, stale or damaged, it is made in memory.
    pub fn index(&self) -> &Index {
        let build = || Index::build(self, self.first_model(), &self.functions, Store::in_memory());
        self.known_index().unwrap_or_else(|| self.shared.index.get_or_init(build))
    }

    /// Makes the index in `store`, and uses it from then on.
    pub fn make_index(&self, store: Store) -> io::Result<()> {
        let index = Index::build(self, self.first_model(), &self.functions, store);
        index.finish(self.fingerprint.ok_or(io::ErrorKind::ResourceBusy)?)?;
        let _ = self.shared.index.set(index);
        Ok(())
    }

    fn first_model(&self) -> Model {
        let bytes = self.shared.inherited.get().and_then(Option::as_ref);
        bytes.and_then(|bytes| borsh::from_slice(bytes).ok()).unwrap_or_default()
    }

    pub(crate) fn start(&self) -> Walk<'_> {
        let fitted = || self.shared.clocks.get_or_init(|| DeviceClocks::of(self));
        let clocks = self.known_index().map_or_else(fitted, Index::clocks);
        Walk::new(
            self,
            self.first_model(),
            &self.functions,
            clocks,
            Stacks::kept_in(self.result_folders.clone()),
        )
    }

    /// A walk whose next record is the first at or after `ns`.
    pub fn seek(&self, ns: u64) -> (Walk<'_>, History) {
        let resumed = self.known_index().and_then(|index| index.resume(self.start(), ns));
        let (mut walk, mut history) = resumed.unwrap_or_else(|| (self.start(), History::default()));
        walk.advance(ns, &mut history);
        (walk, history)
    }

    /// Walks the window, or else all of the process. The damage is that of the whole log.
    pub fn walk(&self, observer: &mut impl Observer) -> (World, Damage) {
        if let Some(spans) = &self.window {
            return self.walk_spans(spans, observer);
        }
        let mut walk = self.start();
        walk.finish(observer);
        let damage = walk.cursor.damage();
        (walk.world, damage)
    }

    pub fn walk_spans(&self, spans: &Spans, observer: &mut dyn Observer) -> (World, Damage) {
        let whole = self.index().whole();
        let from_ns = if observer.reach() == Reach::Window { spans.hull().start } else { 0 };
        let (mut walk, history) = self.seek(from_ns);
        history.replay(&mut walk.world, observer);
        let mut windowed = Windowed::new(observer, spans, &walk.world);
        walk.each_in_progress(|call| windowed.enter(&walk.world, call));
        walk.finish(&mut windowed);
        walk.world.untraced_calls.clone_from(&whole.untraced_calls);
        (walk.world, whole.damage)
    }

    /// Those of a module's `addresses` for which no symbols are kept.
    pub fn unresolved(&self, module: &Module, addresses: &BTreeSet<u64>) -> BTreeSet<u64> {
        let kept = KeptSymbols::read(
            self.result_folders.iter().map(|folder| folder.join(module.file_name())),
        );
        addresses.iter().copied().filter(|&address| kept.get(address).is_none()).collect()
    }

    /// The addresses that its stacks need names for.
    pub fn addresses(&self) -> Addresses {
        let mut addresses = Addresses::default();
        match self.known_index() {
            Some(index) => index.each_definition(usize::MAX, |note| addresses.learn(note)),
            None => {
                self.records().visit_all(|_, record| {
                    if let Record::Note(note) = record {
                        addresses.learn(&note);
                    }
                });
            }
        }
        addresses
    }
}
