//! What a rule is, and what it is shown.

use super::Severity;
use super::coverage::Needs;
use super::memory::{Access, Memory, StoreId};
use super::order::{Order, Stamp};
use super::places::Site;
use super::schedule::{Op, Schedule};
use super::tally::Draft;
use super::waits::Wait;
use clscope_analysis::resources::Resolver;
use clscope_model::call::{Call, Known};
use clscope_model::host::{Sample, Samples};
use clscope_model::names::{readable, shortened};
use clscope_model::{Catalog, Device, DeviceId, KernelId, Model};

pub struct Spec {
    pub name: &'static str,
    pub finds: &'static str,
    pub needs: Needs,
    /// It passes over commands whose device times are unknown.
    pub uses_times: bool,
    pub new: fn() -> NewRule,
}

pub enum NewRule {
    OnCalls(Box<dyn Rule>),
    /// It wants no calls, and so can run on the thread that works out the times.
    OnTimes(Box<dyn Rule + Send>),
}

pub fn on_calls<R: Rule + Default + 'static>() -> NewRule {
    NewRule::OnCalls(Box::<R>::default())
}

pub fn on_times<R: Rule + Default + Send + 'static>() -> NewRule {
    NewRule::OnTimes(Box::<R>::default())
}

#[allow(unused_variables)]
pub trait Rule {
    /// Whether `call` is to see the function's calls.
    fn wants(&self, function: &Known) -> bool {
        false
    }
    /// A call has returned, or never will.
    fn call(&mut self, process_view: &ProcessView, event: &Event) {}
    /// The same for a call outside the window. It must not be blamed for anything, but what it did
    /// may clear or convict a call inside.
    fn call_outside(&mut self, process_view: &ProcessView, event: &Event) {}
    /// The words of a note that host memory has changed or gone.
    fn host_change(&mut self, process_view: &ProcessView, words: &[u64]) {}
    /// Nothing can use this memory any more.
    fn freed(&mut self, store: StoreId) {}
    /// The next commands, now that their times are known.
    fn schedule(&mut self, process_view: &Lookup, schedule: &Schedule) {}
    fn finish(self: Box<Self>, process_view: &ProcessView) -> Vec<Draft>;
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

impl Event<'_> {
    pub fn succeeded(&self) -> bool {
        self.call.end_ns.is_some() && !self.call.failed()
    }
}

/// The process, as far as it has been read.
pub struct ProcessView<'a> {
    pub model: &'a Model,
    pub lookup: Lookup<'a>,
    pub memory: &'a Memory<'a>,
    pub order: &'a Order,
    /// No call has been left out so far.
    pub sees_every_call: bool,
    /// These are known in `finish`. The recording goes on to the process's normal exit.
    pub has_exited: bool,
    pub wall_ns: u64,
}

/// The part of a [`ProcessView`] that names and describes things.
pub struct Lookup<'a> {
    pub catalog: &'a Catalog,
    pub functions: &'a [Known],
    pub resolver: &'a Resolver<'a>,
    pub samples: Option<&'a Samples>,
}

impl<'a> std::ops::Deref for ProcessView<'a> {
    type Target = Lookup<'a>;

    fn deref(&self) -> &Lookup<'a> {
        &self.lookup
    }
}

impl Lookup<'_> {
    pub fn catalog(&self) -> &Catalog {
        self.catalog
    }

    pub fn function(&self, site: &Site) -> &str {
        &self.functions[site.function].signature.name
    }

    pub fn kernel(&self, kernel: KernelId) -> &str {
        &self.catalog().kernels[kernel].name
    }

    /// A kernel's name in a message.
    pub fn title(&self, kernel: KernelId) -> String {
        shortened(&[readable(self.kernel(kernel))], 100).concat()
    }

    pub fn samples_during(&self, times: std::ops::Range<u64>) -> &[Sample] {
        self.samples.map_or(&[], |samples| samples.during(times))
    }

    pub fn device(&self, device: Option<DeviceId>) -> Option<&Device> {
        Some(&self.catalog().devices[device?])
    }

    /// `kernel blur`, or the function of another command.
    pub fn command(&self, site: &Site, kernel: Option<KernelId>) -> String {
        match kernel {
            Some(kernel) => format!("kernel {}", self.title(kernel)),
            None => self.function(site).into(),
        }
    }
}

impl ProcessView<'_> {
    /// How grave a loss of this much time is. `None` if it is not worth a word.
    pub fn weigh(&self, ns: u64) -> Option<Severity> {
        match ns {
            5_000_000.. if ns >= self.wall_ns / 20 => Some(Severity::Warning),
            100_000.. if ns >= self.wall_ns / 1000 => Some(Severity::Note),
            _ => None,
        }
    }
}
