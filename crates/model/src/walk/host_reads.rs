//! Withdraws the hash of a write whose bytes may not have been there yet.
//!
//! A write that does not block is hashed when it is enqueued. If a read into the same memory is
//! still under way then, the device will be sent other bytes.

use crate::Direction;
use crate::call::Call;
use crate::command::{Command, CommandId};
use borsh::{BorshDeserialize, BorshSerialize};
use clscope_api::{Id, Param};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// With more reads under way than this, any write is taken to overlap one.
const MAX_COMPARED: usize = 1024;

#[derive(Default, BorshSerialize, BorshDeserialize)]
pub struct HostReads {
    /// Each read's queue, and the memory that it fills.
    under_way: FxHashMap<CommandId, (Option<u64>, Range<u64>)>,
}

/// With rows and slices the end is not worked out, and is taken to be far.
fn extent(call: &Call, direction: Direction) -> Range<u64> {
    let start = call.host_address(direction).unwrap_or(0);
    start..start.saturating_add(call.word(Param::size).unwrap_or(u64::MAX))
}

impl HostReads {
    pub fn enqueued(&mut self, call: &Call, command: &mut Command) {
        let Some(direction) = command.direction.filter(|_| !call.blocks()) else { return };
        if direction == Direction::DeviceToHost {
            self.under_way
                .insert(command.id, (call.word(Param::command_queue), extent(call, direction)));
        } else if command.hash.is_some() {
            let source = extent(call, direction);
            let overlaps =
                |(_, read): &(_, Range<u64>)| read.start < source.end && source.start < read.end;
            if self.under_way.len() > MAX_COMPARED || self.under_way.values().any(overlaps) {
                command.hash = None;
            }
        }
    }

    pub fn completed(&mut self, id: CommandId) {
        self.under_way.remove(&id);
    }

    /// Completions are recorded a little late, so `clFinish` is the earlier news.
    pub fn returned(&mut self, call: &Call) {
        if call.id() == Some(Id::clFinish) && !call.failed() {
            let (queue, start_ns) = (call.word(Param::command_queue), call.raw.start_ns());
            self.under_way.retain(|id, read| read.0 != queue || id.start_ns > start_ns);
        }
    }
}
