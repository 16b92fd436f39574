//! Another process's memory, as one sample sees it.

use clscope_sys::memory::PAGE;
use clscope_sys::remote;
use rustc_hash::FxHashMap;

/// Reads whole pages and keeps them, which is quicker than reading words, and more nearly at one moment.
pub struct Memory<'a> {
    tid: u32,
    /// An address, and what was there at the moment of a snapshot.
    snapshot: (u64, &'a [u8]),
    pages: FxHashMap<u64, Option<Vec<u8>>>,
}

impl<'a> Memory<'a> {
    pub fn new(tid: u32, snapshot: (u64, &'a [u8])) -> Self {
        Self { tid, snapshot, pages: FxHashMap::default() }
    }

    /// They are not kept.
    pub fn bytes(&self, address: u64, len: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0; len];
        remote::read(self.tid, address, &mut bytes).ok().map(|()| bytes)
    }

    pub fn get<const N: usize>(&mut self, address: u64) -> Option<[u8; N]> {
        let in_snapshot = self.snapshot.1.get(address.wrapping_sub(self.snapshot.0) as usize..);
        if let Some(&bytes) = in_snapshot.and_then(<[u8]>::first_chunk) {
            return Some(bytes);
        }
        let start = address / PAGE * PAGE;
        if !self.pages.contains_key(&start) {
            self.pages.insert(start, self.bytes(start, PAGE as usize));
        }
        let rest = &self.pages[&start].as_ref()?[(address - start) as usize..];
        rest.first_chunk().copied().or_else(|| self.bytes(address, N)?.try_into().ok())
    }

    pub fn word(&mut self, address: u64) -> Option<u64> {
        self.get(address).map(u64::from_ne_bytes)
    }

    /// A word of an object. `None` if the object is null or cannot be read.
    pub fn field(&mut self, object: u64, offset: u64) -> Option<u64> {
        self.word(object.checked_add(offset).filter(|_| object != 0)?)
    }
}
