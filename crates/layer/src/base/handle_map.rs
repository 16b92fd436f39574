//! A map from handles that is read without a lock, and so is also safe to use after a fork.
//!
//! Entries are never removed. A driver reuses its handles, and a new object overwrites the entry.
//! The map is a tree in which the bits of a handle's hash choose the path, so it is never resized.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering::*};

const ROOT_BITS: u32 = 10;
const BRANCH_BITS: u32 = 2;

type Link<T> = AtomicPtr<Entry<T>>;

struct Entry<T> {
    handle: u64,
    value: T,
    children: [Link<T>; 1 << BRANCH_BITS],
}

pub struct HandleMap<T> {
    roots: [Link<T>; 1 << ROOT_BITS],
}

impl<T: Default + Sync> HandleMap<T> {
    pub const fn new() -> Self {
        Self { roots: [const { AtomicPtr::new(null_mut()) }; _] }
    }

    /// The handle's value, or the empty link where it belongs.
    #[inline]
    fn find(&self, handle: u64) -> Result<&T, &Link<T>> {
        let hash = handle.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let (mut link, mut path) =
            (&self.roots[(hash >> (64 - ROOT_BITS)) as usize], hash << ROOT_BITS);
        // SAFETY: entries are leaked, and their handles never change.
        while let Some(entry) = unsafe { link.load(Acquire).as_ref() } {
            if entry.handle == handle {
                return Ok(&entry.value);
            }
            (link, path) =
                (&entry.children[(path >> (64 - BRANCH_BITS)) as usize], path << BRANCH_BITS);
        }
        Err(link)
    }

    #[inline]
    pub fn get(&self, handle: u64) -> Option<&T> {
        self.find(handle).ok()
    }

    /// The handle's entry, added if need be.
    pub fn entry(&self, handle: u64) -> &T {
        loop {
            let link = match self.find(handle) {
                Ok(value) => return value,
                Err(link) => link,
            };
            let entry = Entry { handle, value: T::default(), children: Default::default() };
            let entry = Box::into_raw(Box::new(entry));
            if link.compare_exchange(null_mut(), entry, AcqRel, Acquire).is_err() {
                // SAFETY: the entry was never linked, so no other thread has seen it.
                drop(unsafe { Box::from_raw(entry) });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::atomic::AtomicU64;

    #[test]
    fn threads_that_add_the_same_handles_share_their_entries() {
        static MAP: HandleMap<AtomicU64> = HandleMap::new();
        let handles = || (0..50_000).map(|index| 0x5555_0000_0000 + 48 * index);
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| handles().for_each(|it| _ = MAP.entry(it).fetch_add(it, Relaxed)));
            }
        });
        assert!(handles().all(|it| MAP.get(it).unwrap().load(Relaxed) == 4 * it));
        assert!(MAP.get(8).is_none());
    }
}
