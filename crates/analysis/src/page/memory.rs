//! Memory in use over time, and the lives of the largest objects.

use super::track::{Place, Role, Slice, Track};
use crate::call::Call;
use crate::model::{Model, Name};
use clscope_api::{Class, Kind};
use rustc_hash::FxHashMap;
use serde::Serialize;

/// How many objects of a process are listed.
const MOST: usize = 200;

#[derive(Serialize)]
pub struct Life {
    id: Name,
    bytes: u64,
    call: Place,
    created_ns: u64,
    released_ns: Option<u64>,
    #[serde(skip)]
    handle: u64,
}

pub struct Memory {
    track: Track,
    /// Since when the bytes in use have been what they are.
    level: Option<(u64, u64)>,
    allocations: u64,
    lives: Vec<Life>,
    /// By handle, the position of each listed object that is yet to be released.
    live: FxHashMap<u64, usize>,
}

impl Memory {
    pub fn new() -> Self {
        let (lives, live) = Default::default();
        Self { track: Track::new(Role::Memory), level: None, allocations: 0, lives, live }
    }

    #[inline(never)]
    pub fn after(&mut self, model: &Model, call: &Call, at: Place, now_ns: u64) {
        let usage = &model.memory.usage;
        let before = self.level.map_or(0, |level| level.1);
        if usage.unreleased_bytes != before {
            self.step(now_ns);
            self.level = Some((now_ns, usage.unreleased_bytes));
        }
        let is_new =
            std::mem::replace(&mut self.allocations, usage.allocations) < usage.allocations;
        let (handle, object) =
            (call.raw.result(), |handle| model.objects.get(Kind::Memory, handle, now_ns));
        let made = match call.known.class {
            Class::Create if is_new => object(handle).map(|object| object.name),
            Class::Allocate if is_new => model.memory.region(handle).map(|found| found.0.name),
            _ => None,
        };
        if let Some((id, bytes)) = made.zip(call.word("size")) {
            self.trim(2 * MOST);
            self.live.insert(handle, self.lives.len());
            let (created_ns, released_ns) = (call.raw.start_ns(), None);
            self.lives.push(Life { id, bytes, call: at, created_ns, released_ns, handle });
        }
        let released = call.word("memobj").filter(|&handle| {
            let object = model.objects.get(Kind::Memory, handle, call.raw.start_ns());
            call.known.class == Class::Release && object.is_some_and(|it| it.references <= 0)
        });
        for handle in released.into_iter().chain(call.freed()) {
            if let Some(position) = self.live.remove(&handle) {
                self.lives[position].released_ns = Some(now_ns);
            }
        }
    }

    fn step(&mut self, end_ns: u64) {
        if let Some((start_ns, value)) = self.level {
            self.track.push(Slice { start_ns, end_ns, value });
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
        (self.level.map(|_| self.track), self.lives)
    }
}
