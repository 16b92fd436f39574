//! What a rule is, and what it is shown.

use super::Severity;
use super::coverage::Needs;
use super::memory::{Access, Memory, StoreId};
use super::order::{Order, Stamp};
use super::places::Site;
use super::schedule::{Op, Schedule};
use super::tally::Draft;
use super::waits::Wait;
use crate::call::{Call, Known};
use crate::model::{Catalog, Device, DeviceId, KernelId, Model};
use crate::resources::Resolver;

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
    /// Nothing can use this memory any more.
    fn freed(&mut self, store: StoreId) {}
    /// The next commands, now that their times are known.
    fn schedule(&mut self, scene: &Scene, schedule: &Schedule) {}
    fn finish(self: Box<Self>, scene: &Scene) -> Vec<Draft>;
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

    pub fn kernel(&self, kernel: KernelId) -> &str {
        &self.catalog().kernels[kernel].name
    }

    pub fn device(&self, device: Option<DeviceId>) -> Option<&Device> {
        Some(&self.catalog().devices[device?])
    }

    /// `kernel blur`, or the function of another command.
    pub fn command(&self, site: &Site, kernel: Option<KernelId>) -> String {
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
