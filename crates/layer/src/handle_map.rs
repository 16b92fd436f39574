//! A map from handles that is read without a lock, and so is also safe to use after a fork.
//!
//! Entries are never removed. A driver reuses its handles, and a new object overwrites the entry.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering::*};

const BUCKET_BITS: u32 = 10;

struct Entry<T> {
    handle: u64,
    value: T,
    next: *mut Entry<T>,
}

pub struct HandleMap<T> {
    buckets: [AtomicPtr<Entry<T>>; 1 << BUCKET_BITS],
}

impl<T: Default + Sync> HandleMap<T> {
    pub const fn new() -> Self {
        Self { buckets: [const { AtomicPtr::new(null_mut()) }; _] }
    }

    fn bucket(&self, handle: u64) -> &AtomicPtr<Entry<T>> {
        &self.buckets[(handle.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - BUCKET_BITS)) as usize]
    }

    pub fn get(&self, handle: u64) -> Option<&T> {
        let mut next = self.bucket(handle).load(Acquire);
        // SAFETY: entries are leaked, and never change once they are linked.
        while let Some(entry) = unsafe { next.as_ref() } {
            if entry.handle == handle {
                return Some(&entry.value);
            }
            next = entry.next;
        }
        None
    }

    /// The handle's entry, added if need be. Of two added at once, the later hides the other.
    pub fn entry(&self, handle: u64) -> &T {
        self.get(handle).unwrap_or_else(|| {
            let entry =
                Box::into_raw(Box::new(Entry { handle, value: T::default(), next: null_mut() }));
            let _ = self.bucket(handle).fetch_update(AcqRel, Acquire, |first| {
                // SAFETY: the entry is not linked yet.
                unsafe { (*entry).next = first };
                Some(entry)
            });
            // SAFETY: the entry is leaked.
            unsafe { &(*entry).value }
        })
    }
}
