//! The device memory that a process holds.

use super::{NOW, Name};
use borsh::{BorshDeserialize, BorshSerialize};
use serde::Serialize;
use std::collections::btree_map::{BTreeMap, Entry};

/// How many of the largest allocations are kept by name.
const LARGEST: usize = 100;

#[derive(Clone, Copy, Debug, Serialize, BorshSerialize, BorshDeserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Allocation {
    pub id: Name,
    pub bytes: u64,
}

/// What the program asked for. A driver may add padding, or allocate later or never.
#[derive(Clone, Debug, Default, Serialize, BorshSerialize, BorshDeserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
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
#[derive(Default, BorshSerialize, BorshDeserialize)]
pub struct Storage {
    /// `None` if they are unknown or another's, and after the object's last release.
    pub bytes: Option<u64>,
    /// Which of the process's allocations holds them.
    allocation: u64,
    pub element_size: Option<u64>,
}

/// Shared or unified memory.
#[derive(BorshSerialize, BorshDeserialize)]
pub struct Region {
    pub name: Name,
    pub bytes: u64,
    pub on_device: bool,
    /// It is part of the process's use of memory.
    pub is_counted: bool,
    /// When the call that allocated it returned.
    pub born_ns: u64,
}

#[derive(Default, BorshSerialize, BorshDeserialize)]
pub struct Memory {
    pub usage: MemoryUse,
    regions: BTreeMap<u64, Region>,
    /// By allocation, how many objects beyond the first use it.
    sharers: BTreeMap<u64, u64>,
}

impl Memory {
    /// Forgets what is allocated, but not what the regions are called.
    pub(super) fn disown(&mut self) {
        (self.usage, self.sharers) = Default::default();
        self.regions.values_mut().for_each(|region| region.is_counted = false);
    }

    pub fn allocate(&mut self, id: Name, bytes: u64) -> Storage {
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
        Storage { bytes: Some(bytes), allocation: usage.allocations, element_size: None }
    }

    pub fn share(&mut self, parent: &Storage) -> Storage {
        if parent.bytes.is_some() {
            *self.sharers.entry(parent.allocation).or_default() += 1;
        }
        Storage { element_size: None, ..*parent }
    }

    fn free(&mut self, bytes: u64) {
        self.usage.unreleased_count -= 1;
        self.usage.unreleased_bytes = self.usage.unreleased_bytes.saturating_sub(bytes);
    }

    pub fn release(&mut self, storage: &mut Storage) {
        let Some(bytes) = storage.bytes.take() else { return };
        match self.sharers.entry(storage.allocation) {
            Entry::Vacant(_) => self.free(bytes),
            Entry::Occupied(count) if *count.get() == 1 => _ = count.remove(),
            Entry::Occupied(count) => *count.into_mut() -= 1,
        }
    }

    pub fn allocate_region(&mut self, address: u64, region: Region) {
        self.free_region(address, NOW);
        if region.is_counted {
            self.allocate(region.name, region.bytes);
        }
        self.regions.insert(address, region);
    }

    /// Frees what `address` meant at `time_ns`. Before a call that frees has returned, another
    /// thread may be given the address again.
    pub fn free_region(&mut self, address: u64, time_ns: u64) {
        if let Entry::Occupied(entry) = self.regions.entry(address)
            && entry.get().born_ns <= time_ns
            && let Region { is_counted: true, bytes, .. } = entry.remove()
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
        let region = |bytes, born_ns| Region {
            name: Name::default(),
            bytes,
            on_device: true,
            is_counted: true,
            born_ns,
        };
        memory.allocate_region(0x1000, region(100, 1));
        memory.allocate_region(0x1000, region(200, 6));
        memory.free_region(0x1000, 5);
        assert_eq!((memory.usage.unreleased_bytes, memory.usage.peak_bytes), (200, 200));
        memory.free_region(0x1000, 7);
        assert_eq!(memory.usage.unreleased_bytes, 0);
    }
}
