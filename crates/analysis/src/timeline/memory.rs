//! Memory in use over time, and the lives of the largest objects.

use super::track::{Role, Slice, Track};
use borsh::{BorshDeserialize, BorshSerialize};
use clscope_api::{Class, Kind, Param};
use clscope_model::call::Call;
use clscope_model::index::Store;
use clscope_model::threads::Place;
use clscope_model::{Allocation, Model, Name};
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::ops::Range;

/// How many objects of a process are listed.
const MOST: usize = 200;

#[derive(Serialize, BorshSerialize, BorshDeserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Life {
    id: Name,
    bytes: u64,
    call: Place,
    created_ns: u64,
    released_ns: Option<u64>,
    #[serde(skip)]
    handle: u64,
}

pub struct Memory<'a> {
    store: &'a Store,
    track: Track,
    shown: Range<u64>,
    /// Since when the bytes in use have been what they are.
    level: Option<(u64, u64)>,
    allocations: u64,
    lives: Vec<Life>,
    /// By handle, the position of each listed object that is yet to be released.
    live: FxHashMap<u64, usize>,
    /// By handle, the call and the start of the call that created an object whose size is yet to come.
    awaiting_size: FxHashMap<u64, (Place, u64)>,
}

impl<'a> Memory<'a> {
    pub fn new(store: &'a Store, shown: Range<u64>) -> Self {
        let (lives, live, awaiting_size) = Default::default();
        Self {
            store,
            track: Track::new(Role::Memory),
            shown,
            level: None,
            allocations: 0,
            lives,
            live,
            awaiting_size,
        }
    }

    /// A call outside the window has no place. It changes the level, but its object is not listed.
    #[inline(never)]
    pub fn after(&mut self, model: &Model, call: &Call, at: Option<Place>, now_ns: u64) {
        let is_new = self.follow(model, now_ns);
        let (handle, object) =
            (call.raw.result(), |handle| model.objects.get(Kind::Memory, handle, now_ns));
        let made = match call.known.class {
            Class::Create if is_new => object(handle).map(|object| object.name),
            Class::Allocate if is_new => model.memory.region(handle).map(|found| found.0.name),
            _ => None,
        };
        if let (Some(id), Some(bytes), Some(at)) = (made, call.word(Param::size), at) {
            self.list(handle, Allocation { id, bytes }, (at, call.raw.start_ns()));
        } else if let Some(at) = at.filter(|_| model.awaits_size(call)) {
            self.awaiting_size.insert(handle, (at, call.raw.start_ns()));
        }
        let released = call.word(Param::memobj).filter(|&handle| {
            let object = model.objects.get(Kind::Memory, handle, call.raw.start_ns());
            call.known.class == Class::Release && object.is_some_and(|it| it.references <= 0)
        });
        for handle in released.into_iter().chain(call.freed()) {
            if let Some(position) = self.live.remove(&handle) {
                self.lives[position].released_ns = Some(now_ns);
            }
        }
    }

    pub fn sized(&mut self, model: &Model, handle: u64, allocation: Allocation, now_ns: u64) {
        self.follow(model, now_ns);
        if let Some(origin) = self.awaiting_size.remove(&handle) {
            self.list(handle, allocation, origin);
        }
    }

    /// Takes the model's level, and says whether there has been an allocation since the last time.
    fn follow(&mut self, model: &Model, now_ns: u64) -> bool {
        let usage = &model.memory.usage;
        if usage.unreleased_bytes != self.level.map_or(0, |level| level.1) {
            self.step(now_ns);
            self.level = Some((now_ns, usage.unreleased_bytes));
        }
        std::mem::replace(&mut self.allocations, usage.allocations) < usage.allocations
    }

    fn list(
        &mut self,
        handle: u64,
        Allocation { id, bytes }: Allocation,
        (call, created_ns): (Place, u64),
    ) {
        self.trim(2 * MOST);
        self.live.insert(handle, self.lives.len());
        self.lives.push(Life { id, bytes, call, created_ns, released_ns: None, handle });
    }

    fn step(&mut self, end_ns: u64) {
        let Some((start_ns, value)) = self.level else { return };
        if let Some(slice) = (Slice { start_ns, end_ns, value }).within(&self.shown) {
            self.track.push(slice, self.store);
        }
    }

    /// Keeps the largest, if there are more than `allowed`.
    fn trim(&mut self, allowed: usize) {
        if self.lives.len() > allowed {
            self.lives.sort_by_key(|life| std::cmp::Reverse(life.bytes));
            self.lives.truncate(MOST);
            let live = self.lives.iter().enumerate().filter(|(_, life)| life.released_ns.is_none());
            self.live = live.map(|(position, life)| (life.handle, position)).collect();
        }
    }

    pub fn finish(mut self, end_ns: u64) -> (Option<Track>, Vec<Life>) {
        self.step(end_ns);
        self.trim(MOST);
        (Some(self.track).filter(|track| !track.is_empty()), self.lives)
    }
}
