//! What a rule is, what it is shown, and what it gives back.

use super::Severity;
use super::coverage::Needs;
use super::memory::{Access, Memory};
use super::order::{Order, Stamp};
use super::schedule::{Op, Schedule};
use crate::call::{Call, Known, words};
use crate::model::{Catalog, Device, Model, Name};
use crate::resources::Resolver;
use clscope_api::{Kind, Role, Scalar};
use clscope_trace::read::Value;
use rustc_hash::FxHashMap;
use std::hash::Hash;

pub struct Spec {
    pub name: &'static str,
    pub finds: &'static str,
    pub needs: Needs,
    /// It passes over commands whose device times are unknown.
    pub uses_times: bool,
    pub new: fn() -> Box<dyn Rule>,
}

pub fn boxed<R: Rule + Default + 'static>() -> Box<dyn Rule> {
    Box::<R>::default()
}

#[allow(unused_variables)]
pub trait Rule {
    /// Whether `call` is to see the function's calls.
    fn wants(&self, function: &Known) -> bool {
        false
    }
    /// A call has returned, or never will.
    fn call(&mut self, scene: &Scene, event: &Event) {}
    /// Nothing can use the memory with this `Store::id` any more.
    fn freed(&mut self, store: u64) {}
    /// The next commands, now that their times are known.
    fn schedule(&mut self, scene: &Scene, schedule: &Schedule) {}
    fn finish(self: Box<Self>, scene: &Scene) -> Vec<Draft>;
}

/// A call, as a finding cites it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Site {
    pub function: usize,
    pub tid: u32,
    /// The source line under `--stacks`, by a number that is the same for the same line.
    pub place: Option<u32>,
    pub start_ns: u64,
    pub end_ns: u64,
}

impl Site {
    pub fn duration_ns(&self) -> u64 {
        self.end_ns.saturating_sub(self.start_ns)
    }
}

/// A call, with what the trackers made of it.
pub struct Event<'a> {
    pub call: &'a Call<'a>,
    pub site: Site,
    pub enqueued: Option<Enqueued<'a>>,
    pub wait: Option<Wait>,
}

#[derive(Clone, Copy)]
pub struct Enqueued<'a> {
    pub op: &'a Op,
    pub stamp: &'a Stamp,
    pub accesses: &'a [Access],
}

/// The host waited for commands: in a wait, in a blocking command, or by polling.
#[derive(Clone, Copy)]
pub struct Wait {
    /// For polling, from the first poll on.
    pub site: Site,
    pub polls: u64,
    /// The in-order queue and its command, if all that the wait achieved was to know that this
    /// command has finished: nothing came of it that the host or another queue could use.
    pub only_for: Option<(usize, u64)>,
}

impl Event<'_> {
    pub fn succeeded(&self) -> bool {
        self.call.end_ns.is_some() && !self.call.failed()
    }

    /// Gives `visit` each object that the call was given.
    pub fn objects(&self, mut visit: impl FnMut(Kind, u64)) {
        let params = self.call.known.row.map_or(&[][..], |row| row.params);
        for (position, param) in params.iter().enumerate() {
            let kind = match param.role {
                Role::Value(Scalar::Handle(kind)) | Role::In(Scalar::Handle(kind), _) => kind,
                Role::WaitList(_) => Kind::Event,
                _ => continue,
            };
            match self.call.raw.value(position) {
                Value::Word(handle) => visit(kind, handle),
                list => words(list).iter().for_each(|&handle| visit(kind, handle)),
            }
        }
    }
}

/// The process, as far as it has been read.
pub struct Scene<'a> {
    pub model: &'a Model,
    pub functions: &'a [Known],
    pub memory: &'a Memory<'a>,
    pub order: &'a Order,
    pub resolver: &'a Resolver<'a>,
    /// No call has been left out so far.
    pub sees_every_call: bool,
    /// Known in `finish`.
    pub wall_ns: u64,
}

impl Scene<'_> {
    pub fn catalog(&self) -> &Catalog {
        &self.model.catalog
    }

    pub fn function(&self, site: &Site) -> &str {
        &self.functions[site.function].signature.name
    }

    pub fn kernel(&self, kernel: usize) -> &str {
        &self.catalog().kernels[kernel].name
    }

    pub fn device(&self, device: Option<usize>) -> Option<&Device> {
        Some(&self.catalog().devices[device?])
    }

    /// `kernel blur`, or the function of another command.
    pub fn command(&self, site: &Site, kernel: Option<usize>) -> String {
        match kernel {
            Some(kernel) => format!("kernel {}", self.kernel(kernel)),
            None => self.function(site).into(),
        }
    }

    /// How grave a loss of this much time is. `None` if it is not worth a word.
    pub fn weigh(&self, ns: u64) -> Option<Severity> {
        match ns {
            5_000_000.. if ns >= self.wall_ns / 20 => Some(Severity::Warning),
            100_000.. if ns >= self.wall_ns / 1000 => Some(Severity::Note),
            _ => None,
        }
    }
}

/// The repeats of one fault. The call, object and kernel are those of the first.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub first: Site,
    pub object: Option<Name>,
    pub kernel: Option<usize>,
    pub count: u64,
    pub bytes: u64,
    pub saving_ns: Option<u64>,
    pub cost_ns: Option<u64>,
}

impl Tally {
    pub fn at(first: Site) -> Self {
        Self { first, ..Self::default() }
    }

    pub fn of(op: &Op) -> Self {
        Self { object: op.object, kernel: op.command.kernel, ..Self::at(op.call) }
    }

    pub fn add_bytes(&mut self, bytes: u64) {
        self.bytes = self.bytes.saturating_add(bytes);
    }

    pub fn add_saving(&mut self, ns: u64) {
        self.saving_ns = Some(self.saving_ns.unwrap_or(0).saturating_add(ns));
    }

    pub fn add_cost(&mut self, ns: u64) {
        self.cost_ns = Some(self.cost_ns.unwrap_or(0).saturating_add(ns));
    }

    pub fn object_name(&self) -> String {
        self.object.map_or("memory".into(), |name| name.to_string())
    }

    pub fn draft(self, severity: Severity, message: String, fix: impl Into<String>) -> Draft {
        Draft { tally: self, severity, message, fix: fix.into(), detail: None }
    }
}

/// Tallies by what makes faults the same, each with whatever else its rule keeps.
pub struct Tallies<K, X = ()>(FxHashMap<K, (Tally, X)>);

impl<K, X> Default for Tallies<K, X> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<K: Hash + Eq, X> Tallies<K, X> {
    /// Counts a repeat. `first` describes the fault if it is new.
    pub fn count(&mut self, key: K, first: impl FnOnce() -> (Tally, X)) -> &mut (Tally, X) {
        let entry = self.0.entry(key).or_insert_with(first);
        entry.0.count += 1;
        entry
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get_mut(&mut self, key: &K) -> Option<&mut (Tally, X)> {
        self.0.get_mut(key)
    }

    pub fn drafts(self, mut draft: impl FnMut(K, Tally, X) -> Option<Draft>) -> Vec<Draft> {
        self.0.into_iter().filter_map(|(key, (tally, more))| draft(key, tally, more)).collect()
    }
}

pub struct Draft {
    pub tally: Tally,
    pub severity: Severity,
    pub message: String,
    pub fix: String,
    pub detail: Option<String>,
}
