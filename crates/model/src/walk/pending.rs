//! Commands whose outcome is still to come.
//!
//! Outcomes mostly come in the order of the calls, so a command is hashed only once it is overtaken.

use crate::command::{Command, CommandId};
use borsh::{BorshDeserialize, BorshSerialize};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;

#[derive(Default, BorshSerialize, BorshDeserialize)]
pub struct Pending {
    in_order: VecDeque<Command>,
    overtaken: FxHashMap<CommandId, Command>,
    /// Only a damaged trace has two commands with one id.
    displaced: Vec<Command>,
}

impl Pending {
    #[inline(always)]
    pub(super) fn push(&mut self, command: Command) {
        self.in_order.push_back(command);
    }

    /// Brings the command to the front, if it is here.
    #[inline(always)]
    pub(super) fn seek(&mut self, id: CommandId) -> bool {
        self.is_next(id) || self.overtake(id)
    }

    fn is_next(&self, id: CommandId) -> bool {
        self.in_order.front().is_some_and(|next| next.id == id)
    }

    #[inline(never)]
    fn overtake(&mut self, id: CommandId) -> bool {
        if let Some(command) = self.overtaken.remove(&id) {
            self.in_order.push_front(command);
        }
        while !self.is_next(id) {
            let Some(next) = self.in_order.pop_front() else { return false };
            self.displaced.extend(self.overtaken.insert(next.id, next));
        }
        true
    }

    #[inline(always)]
    pub(super) fn front(&self) -> Option<&Command> {
        self.in_order.front()
    }

    #[inline(always)]
    pub(super) fn drop_front(&mut self) {
        self.in_order.pop_front();
    }

    pub fn count(&self) -> usize {
        self.in_order.len() + self.overtaken.len()
    }

    /// When the earliest was enqueued.
    pub fn oldest_ns(&self) -> Option<u64> {
        self.in_order.iter().chain(self.overtaken.values()).map(|one| one.id.start_ns).min()
    }

    /// In the order of their ids.
    pub(super) fn into_list(self) -> Vec<Command> {
        let mut all = self.displaced;
        all.extend(self.overtaken.into_values().chain(self.in_order));
        all.sort_by_key(|command| command.id);
        all
    }
}
