//! The device memory that a process holds.

use super::Name;
use serde::Serialize;
use std::collections::BTreeMap;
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
    bytes: u64,
    pub on_device: bool,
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

    pub fn allocate_region(&mut self, address: u64, name: Name, bytes: u64, on_device: bool) {
        self.free_region(address);
        if on_device {
            self.allocate(name, bytes);
        }
        self.regions.insert(address, Region { name, bytes, on_device });
    }

    pub fn free_region(&mut self, address: u64) {
        if let Some(region) = self.regions.remove(&address).filter(|region| region.on_device) {
            self.free(region.bytes);
        }
    }

    /// The region that holds `address`, and the offset into it.
    pub fn region(&self, address: u64) -> Option<(&Region, u64)> {
        let (start, region) = self.regions.range(..=address).next_back()?;
        Some((region, address - start)).filter(|&(_, offset)| offset < region.bytes)
    }
}
