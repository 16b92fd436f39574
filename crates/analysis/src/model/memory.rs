//! The device memory that a process holds.

use super::{NOW, Name};
use serde::Serialize;
use std::collections::btree_map::{BTreeMap, Entry};
use std::rc::Rc;

/// How many of the largest allocations are kept by name.
const LARGEST: usize = 100;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Allocation {
    pub id: Name,
    pub bytes: u64,
}

/// What the program asked for. A driver may add padding, or allocate later or never.
#[derive(Clone, Debug, Default, Serialize)]
pub struct MemoryUse {
    pub peak_bytes: u64,
    /// How many allocations made up the peak.
    pub peak_count: u64,
    pub allocations: u64,
    pub unreleased_bytes: u64,
    pub unreleased_count: u64,
    pub largest: Vec<Allocation>,
}

/// A memory object's bytes. A sub-buffer shares its parent's, and keeps them allocated.
#[derive(Default)]
pub struct Storage {
    pub bytes: Option<Rc<u64>>,
    pub element_size: Option<u64>,
}

/// Shared or unified memory.
pub struct Region {
    pub name: Name,
    pub bytes: u64,
    pub on_device: bool,
    /// When the call that allocated it returned.
    pub born_ns: u64,
}

#[derive(Default)]
pub struct Memory {
    pub usage: MemoryUse,
    regions: BTreeMap<u64, Region>,
}

impl Memory {
    pub fn allocate(&mut self, id: Name, bytes: u64) -> Rc<u64> {
        let usage = &mut self.usage;
        usage.allocations += 1;
        usage.unreleased_count += 1;
        usage.unreleased_bytes = usage.unreleased_bytes.saturating_add(bytes);
        if usage.unreleased_bytes > usage.peak_bytes {
            (usage.peak_bytes, usage.peak_count) = (usage.unreleased_bytes, usage.unreleased_count);
        }
        let rank = usage.largest.partition_point(|other| other.bytes >= bytes);
        if rank < LARGEST {
            usage.largest.truncate(LARGEST - 1);
            usage.largest.insert(rank, Allocation { id, bytes });
        }
        Rc::new(bytes)
    }

    fn free(&mut self, bytes: u64) {
        self.usage.unreleased_count -= 1;
        self.usage.unreleased_bytes = self.usage.unreleased_bytes.saturating_sub(bytes);
    }

    pub fn release(&mut self, storage: &mut Storage) {
        if let Some(bytes) = storage.bytes.take().and_then(Rc::into_inner) {
            self.free(bytes);
        }
    }

    pub fn allocate_region(&mut self, address: u64, region: Region) {
        self.free_region(address, NOW);
        if region.on_device {
            self.allocate(region.name, region.bytes);
        }
        self.regions.insert(address, region);
    }

    /// Frees what `address` meant at `time_ns`. Before a call that frees has returned, another
    /// thread may be given the address again.
    pub fn free_region(&mut self, address: u64, time_ns: u64) {
        if let Entry::Occupied(entry) = self.regions.entry(address)
            && entry.get().born_ns <= time_ns
            && let Region { on_device: true, bytes, .. } = entry.remove()
        {
            self.free(bytes);
        }
    }

    /// The region that holds `address`, and the offset into it.
    pub fn region(&self, address: u64) -> Option<(&Region, u64)> {
        let (start, region) = self.regions.range(..=address).next_back()?;
        Some((region, address - start)).filter(|&(_, offset)| offset < region.bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_free_that_returns_late_spares_the_next_owner_of_its_address() {
        let mut memory = Memory::default();
        let region =
            |bytes, born_ns| Region { name: Name::default(), bytes, on_device: true, born_ns };
        memory.allocate_region(0x1000, region(100, 1));
        memory.allocate_region(0x1000, region(200, 6));
        memory.free_region(0x1000, 5);
        assert_eq!((memory.usage.unreleased_bytes, memory.usage.peak_bytes), (200, 200));
        memory.free_region(0x1000, 7);
        assert_eq!(memory.usage.unreleased_bytes, 0);
    }
}
