//! Call stacks: from the notes of a process to frames with names and lines.

mod frame;

pub use frame::Frame;

use rustc_hash::FxHashMap;
use serde::Serialize;
use std::num::NonZeroU32;

/// Names a stack of one process. Two ids may have the same frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StackId(pub NonZeroU32);

struct Stack {
    /// Positions in `Stacks::frames`, innermost first.
    frames: Vec<u32>,
    /// The position in `frames` of the user's own.
    site: Option<usize>,
}

/// The stacks that a process has defined so far. A stack is defined before its first use.
#[derive(Default)]
pub struct Stacks {
    frames: Vec<Frame>,
    stacks: FxHashMap<StackId, Stack>,
}

impl Stacks {
    /// Innermost first. There are none if the stack's definition is lost.
    pub fn frames(
        &self,
        id: StackId,
    ) -> impl DoubleEndedIterator<Item = &Frame> + ExactSizeIterator {
        let positions = self.stacks.get(&id).map_or(&[][..], |stack| &stack.frames);
        positions.iter().map(|&position| &self.frames[position as usize])
    }

    /// The user's own frame: the innermost that is no binding's or library's.
    pub fn site(&self, id: StackId) -> Option<&Frame> {
        self.frames(id).nth(self.site_position(id)?)
    }

    /// Where [`Self::site`] is among [`Self::frames`].
    pub fn site_position(&self, id: StackId) -> Option<usize> {
        self.stacks.get(&id)?.site
    }
}

/// The commands of one name that one stack enqueued: a tip of the flame graph.
#[derive(Debug, Serialize)]
pub struct DeviceStack {
    /// The kernel, or for another command the OpenCL function.
    pub name: String,
    pub count: u64,
    pub timed: u64,
    /// Device time.
    pub total_ns: u64,
    /// Innermost first.
    pub stack: Vec<Frame>,
}
