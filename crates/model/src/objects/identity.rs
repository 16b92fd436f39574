//! Gives objects stable names. Drivers reuse handles, so an object is a handle and a lifetime.

use super::memory::Storage;
use super::{KernelId, Listed, ProgramId, QueueId};
use borsh::{BorshDeserialize, BorshSerialize};
use clscope_api::Kind;
use rustc_hash::FxHashMap;
use std::sync::{Mutex, PoisonError};
use std::{fmt, io};

/// Later than any object's birth: the time at which a handle means its newest object.
pub const NOW: u64 = u64::MAX;

/// A name such as `buffer#3`: the third buffer that its process made.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    BorshSerialize,
    BorshDeserialize,
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "String", inline))]
pub struct Name {
    #[borsh(deserialize_with = "read_word")]
    pub label: &'static str,
    pub number: u64,
}

impl Name {
    /// Where the catalog lists a platform, device, context, queue or program.
    pub(super) fn listed<I: Listed>(self) -> Option<I> {
        (self.number as usize).checked_sub(1).map(I::at)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}#{}", self.label, self.number)
    }
}

impl serde::Serialize for Name {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Reads from a checkpoint one of the few words that the code has as constants.
pub(super) fn read_word(reader: &mut impl io::Read) -> io::Result<&'static str> {
    static WORDS: Mutex<Vec<&str>> = Mutex::new(Vec::new());
    let text = String::deserialize_reader(reader)?;
    let mut words = WORDS.lock().unwrap_or_else(PoisonError::into_inner);
    let known = words.iter().copied().find(|word| *word == text);
    Ok(known.unwrap_or_else(|| {
        words.push(text.leak());
        words[words.len() - 1]
    }))
}

pub fn label(kind: Kind) -> &'static str {
    match kind {
        Kind::Platform => "platform",
        Kind::Device => "device",
        Kind::Context => "context",
        Kind::Queue => "queue",
        Kind::Memory => "buffer",
        Kind::Sampler => "sampler",
        Kind::Program => "program",
        Kind::Kernel => "kernel",
        Kind::Event => "event",
        Kind::CommandBuffer => "command-buffer",
        Kind::MutableCommand => "command",
        Kind::Semaphore => "semaphore",
        Kind::Accelerator => "accelerator",
        Kind::File => "file",
    }
}

#[derive(Default, BorshSerialize, BorshDeserialize)]
pub enum Detail {
    #[default]
    None,
    /// The position in the catalog's list for this kind.
    Listed(Kind, usize),
    /// A kernel of this program, whose name is yet to come.
    UnnamedKernel(Option<ProgramId>),
    Memory(Storage),
    /// A command buffer's queue and its launches.
    Batch {
        queue: Option<QueueId>,
        kernels: Vec<KernelId>,
    },
}

impl From<KernelId> for Detail {
    fn from(kernel: KernelId) -> Self {
        Self::Listed(Kind::Kernel, kernel.0)
    }
}

#[derive(BorshSerialize, BorshDeserialize)]
pub struct Object {
    pub name: Name,
    born_ns: u64,
    /// The program's own references.
    pub references: i64,
    pub detail: Detail,
}

impl Object {
    /// Whether a recorded call made it, so that `references` is its whole count.
    pub fn is_own(&self) -> bool {
        self.born_ns != 0
    }

    /// `None` for an object of another kind.
    pub fn listed<I: Listed>(&self) -> Option<I> {
        match self.detail {
            Detail::Listed(kind, position) if kind == I::KIND => Some(I::at(position)),
            _ => None,
        }
    }
}

/// A call that began before its handle was reused, on another thread, means the previous object.
#[derive(BorshSerialize, BorshDeserialize)]
struct Generations {
    current: Object,
    previous: Option<Object>,
}

#[derive(Default, BorshSerialize, BorshDeserialize)]
pub struct Objects {
    by_handle: FxHashMap<(Kind, u64), Generations>,
    /// The latest name with each label.
    latest: Vec<Name>,
}

impl Objects {
    pub fn next_name(&mut self, label: &'static str) -> Name {
        let index = self.latest.iter().position(|name| name.label == label).unwrap_or_else(|| {
            self.latest.push(Name { label, number: 0 });
            self.latest.len() - 1
        });
        self.latest[index].number += 1;
        self.latest[index]
    }

    /// From now on, no object counts as made by a recorded call.
    pub(super) fn disown(&mut self) {
        self.by_handle.retain(|_, it| it.current.references > 0);
        for Generations { current, previous } in self.by_handle.values_mut() {
            (current.born_ns, *previous) = (0, None);
            if let Detail::Memory(storage) = &mut current.detail {
                storage.bytes = None;
            }
        }
    }

    pub fn insert(&mut self, kind: Kind, handle: u64, name: Name, born_ns: u64, detail: Detail) {
        let current = Object { name, born_ns, references: 1, detail };
        if let Some(generations) = self.by_handle.get_mut(&(kind, handle)) {
            generations.previous = Some(std::mem::replace(&mut generations.current, current));
        } else {
            self.by_handle.insert((kind, handle), Generations { current, previous: None });
        }
    }

    /// What `handle` meant at `time_ns`.
    #[inline]
    pub fn get(&self, kind: Kind, handle: u64, time_ns: u64) -> Option<&Object> {
        let Generations { current, previous } = self.by_handle.get(&(kind, handle))?;
        Some(previous.as_ref().filter(|_| time_ns < current.born_ns).unwrap_or(current))
    }

    pub fn get_mut(&mut self, kind: Kind, handle: u64, time_ns: u64) -> Option<&mut Object> {
        let Generations { current, previous } = self.by_handle.get_mut(&(kind, handle))?;
        Some(previous.as_mut().filter(|_| time_ns < current.born_ns).unwrap_or(current))
    }

    #[inline]
    pub fn listed<I: Listed>(&self, handle: u64, time_ns: u64) -> Option<I> {
        self.get(I::KIND, handle, time_ns)?.listed()
    }

    pub fn name(&self, kind: Kind, handle: u64, time_ns: u64) -> Option<Name> {
        self.get(kind, handle, time_ns).map(|object| object.name)
    }
}
