//! Tells an observer which calls are in a window, and ends the walk soon after it.

use super::observer::{Observer, Reach};
use super::world::World;
use crate::call::Call;
use crate::command::Command;
use crate::{Outcome, Spans};
use clscope_trace::read::Note;

pub struct Windowed<'a> {
    observer: &'a mut dyn Observer,
    spans: &'a Spans,
    end_ns: u64,
    /// The calls and commands that began before `end_ns`, and have not ended.
    open: usize,
    has_passed_end: bool,
}

impl<'a> Windowed<'a> {
    /// `world` is where the walk starts.
    pub fn new(observer: &'a mut dyn Observer, spans: &'a Spans, world: &World) -> Self {
        let end_ns = if observer.reach() == Reach::Whole { u64::MAX } else { spans.hull().end };
        Self { observer, spans, end_ns, open: world.pending.count(), has_passed_end: false }
    }

    /// Counts something that began at `start_ns` as opened or ended. Returns whether it is in the window.
    fn count(&mut self, world: &World, start_ns: u64, change: isize) -> bool {
        self.has_passed_end = world.now_ns >= self.end_ns;
        if start_ns < self.end_ns {
            self.open = self.open.saturating_add_signed(change);
        }
        self.spans.contains(start_ns)
    }
}

impl Observer for Windowed<'_> {
    fn enter(&mut self, world: &World, call: &Call) {
        match self.count(world, call.raw.start_ns(), 1) {
            true => self.observer.enter(world, call),
            false => self.observer.enter_outside(world, call),
        }
    }

    fn leave(&mut self, world: &World, call: &Call, command: Option<&Command>) {
        // A command stays open in its call's place.
        match self.count(world, call.raw.start_ns(), if command.is_some() { 0 } else { -1 }) {
            true => self.observer.leave(world, call, command),
            false => self.observer.leave_outside(world, call, command),
        }
    }

    fn in_flight(&mut self, world: &World, call: &Call) {
        if call.raw.start_ns() < self.end_ns {
            self.observer.in_flight(world, call);
        }
    }

    fn completed(&mut self, world: &World, command: &Command, outcome: Outcome) {
        match self.count(world, command.id.start_ns, -1) {
            true => self.observer.completed(world, command, outcome),
            false => self.observer.completed_outside(world, command, outcome),
        }
    }

    fn note(&mut self, world: &World, note: &Note) {
        self.observer.note(world, note);
    }

    fn sized(&mut self, world: &World, handle: u64, allocation: crate::Allocation) {
        self.observer.sized(world, handle, allocation);
    }

    fn is_satisfied(&self) -> bool {
        self.observer.is_satisfied()
            || self.has_passed_end && self.open == 0 && !self.observer.is_waiting()
    }
}
