//! What notes between a call's entry and its exit add to it.

use crate::NoteKind;
use borsh::{BorshDeserialize, BorshSerialize};
use std::num::NonZeroU32;

#[derive(Clone, Copy, Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct Annotations {
    /// The number of a stack that an earlier note has defined.
    pub stack: Option<NonZeroU32>,
    /// The hash of the host's bytes that the call writes.
    pub transfer_hash: Option<u64>,
}

impl Annotations {
    pub(super) fn add(&mut self, kind: NoteKind, words: &[u64]) {
        match (kind, words.first()) {
            (NoteKind::CallStack, Some(&id)) => {
                self.stack = u32::try_from(id).ok().and_then(NonZeroU32::new)
            }
            (NoteKind::TransferHash, hash) => self.transfer_hash = hash.copied(),
            _ => {}
        }
    }
}
