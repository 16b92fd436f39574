//! What is known of a process at one moment of a walk.

use super::compiling::Compiling;
use super::host_reads::HostReads;
use super::pending::Pending;
use crate::Model;
use crate::stacks::Stacks;
use borsh::{BorshDeserialize, BorshSerialize};
use std::collections::BTreeSet;

#[derive(Default, BorshSerialize, BorshDeserialize)]
pub struct World {
    pub model: Model,
    /// An index keeps their definitions once, and not in each checkpoint.
    #[borsh(skip)]
    pub stacks: Stacks,
    pub pending: Pending,
    pub(super) compiling: Compiling,
    /// How many commands there have been.
    pub(super) commands: u64,
    /// The time of the latest record.
    pub now_ns: u64,
    /// Kept only where transfers are hashed.
    pub(super) host_reads: Option<HostReads>,
    /// The driver has given some commands the times of their whole batch.
    pub has_batch_times: bool,
    /// The extension functions that the program called, and that could not be recorded.
    pub untraced_calls: BTreeSet<String>,
}
