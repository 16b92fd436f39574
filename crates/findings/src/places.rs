//! Where in the program a call was made.

use clscope_model::stacks::{Frame, StackId, Stacks};
use rustc_hash::FxHashMap;

/// A source line, which many stacks may share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place(u32);

#[derive(Default)]
pub struct Places {
    by_stack: FxHashMap<StackId, Option<Place>>,
    by_frame: FxHashMap<Frame, Place>,
    frames: Vec<Frame>,
}

impl Places {
    pub fn of(&mut self, stacks: &Stacks, stack: StackId) -> Option<Place> {
        *self.by_stack.entry(stack).or_insert_with(|| {
            let frame = stacks.site(stack)?;
            Some(*self.by_frame.entry(frame.clone()).or_insert_with(|| {
                self.frames.push(frame.clone());
                Place(self.frames.len() as u32 - 1)
            }))
        })
    }

    pub fn frame(&self, place: Place) -> &Frame {
        &self.frames[place.0 as usize]
    }
}

/// A function and the line that calls it: what makes most faults the same.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Caller {
    function: usize,
    place: Option<Place>,
}

/// A call, as a finding cites it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Site {
    pub function: usize,
    pub tid: u32,
    /// Known under `--stacks`.
    pub place: Option<Place>,
    pub start_ns: u64,
    pub end_ns: u64,
}

impl Site {
    pub fn caller(&self) -> Caller {
        Caller { function: self.function, place: self.place }
    }

    pub fn duration_ns(&self) -> u64 {
        self.end_ns.saturating_sub(self.start_ns)
    }
}
