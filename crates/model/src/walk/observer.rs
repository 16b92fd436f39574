//! What a walk tells of a process.

use super::world::World;
use crate::Allocation;
use crate::Outcome;
use crate::call::Call;
use crate::command::Command;
use clscope_trace::read::Note;

/// How much of a process an observer must see, where the trace has a window.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// The walk may seek to the window. It then repeats the notes that still hold, and enters the
    /// calls that are in progress.
    Window,
    /// All that comes before the window too.
    History,
    Whole,
}

/// Sees only the calls that are in scope. Where the trace has a window, a call that began outside it
/// goes to the methods for `outside`, and so does its command.
#[allow(unused_variables)]
pub trait Observer {
    fn enter(&mut self, world: &World, call: &Call) {}
    /// The call has returned, and the model shows what it did; or it never will return.
    /// `command` is what it enqueued, whose outcome follows at once or later.
    fn leave(&mut self, world: &World, call: &Call, command: Option<&Command>) {}
    /// Precedes `leave` for a call that was in progress where the recording ends.
    fn in_flight(&mut self, world: &World, call: &Call) {}
    fn completed(&mut self, world: &World, command: &Command, outcome: Outcome) {}
    fn note(&mut self, world: &World, note: &Note) {}
    /// The size of the memory object with this handle has become known. That of an image comes only
    /// after the call that creates it.
    fn sized(&mut self, world: &World, handle: u64, allocation: Allocation) {}
    /// A note that defines a module or a stack. The world has taken it in.
    fn definition(&mut self, note: &Note) {}

    fn enter_outside(&mut self, world: &World, call: &Call) {}
    fn leave_outside(&mut self, world: &World, call: &Call, command: Option<&Command>) {}
    fn completed_outside(&mut self, world: &World, command: &Command, outcome: Outcome) {}
    fn reach(&self) -> Reach {
        Reach::Window
    }
    /// True keeps the walk going after the window has ended.
    fn is_waiting(&self) -> bool {
        false
    }
    /// True ends the walk.
    fn is_satisfied(&self) -> bool {
        false
    }
}

/// Two observers of one walk. Neither can end it early.
impl<A: Observer, B: Observer> Observer for (&mut A, &mut B) {
    #[inline(always)]
    fn enter(&mut self, world: &World, call: &Call) {
        self.0.enter(world, call);
        self.1.enter(world, call);
    }

    #[inline(always)]
    fn leave(&mut self, world: &World, call: &Call, command: Option<&Command>) {
        self.0.leave(world, call, command);
        self.1.leave(world, call, command);
    }

    fn in_flight(&mut self, world: &World, call: &Call) {
        self.0.in_flight(world, call);
        self.1.in_flight(world, call);
    }

    #[inline(always)]
    fn completed(&mut self, world: &World, command: &Command, outcome: Outcome) {
        self.0.completed(world, command, outcome);
        self.1.completed(world, command, outcome);
    }

    fn note(&mut self, world: &World, note: &Note) {
        self.0.note(world, note);
        self.1.note(world, note);
    }

    fn sized(&mut self, world: &World, handle: u64, allocation: Allocation) {
        self.0.sized(world, handle, allocation);
        self.1.sized(world, handle, allocation);
    }

    fn enter_outside(&mut self, world: &World, call: &Call) {
        self.0.enter_outside(world, call);
        self.1.enter_outside(world, call);
    }

    fn leave_outside(&mut self, world: &World, call: &Call, command: Option<&Command>) {
        self.0.leave_outside(world, call, command);
        self.1.leave_outside(world, call, command);
    }

    fn completed_outside(&mut self, world: &World, command: &Command, outcome: Outcome) {
        self.0.completed_outside(world, command, outcome);
        self.1.completed_outside(world, command, outcome);
    }

    fn reach(&self) -> Reach {
        self.0.reach().max(self.1.reach())
    }
}
