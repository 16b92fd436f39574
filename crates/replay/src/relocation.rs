//! Moves the pointers in a capture's memory to where its allocations are now.

use crate::Error;
use std::collections::BTreeMap;

/// Where each allocation was, with its size and where it is now, if it has an address.
pub struct Relocation(BTreeMap<u64, (u64, Option<u64>)>);

impl FromIterator<(u64, u64, Option<u64>)> for Relocation {
    fn from_iter<I: IntoIterator<Item = (u64, u64, Option<u64>)>>(allocations: I) -> Self {
        Self(allocations.into_iter().map(|(before, size, now)| (before, (size, now))).collect())
    }
}

impl Relocation {
    /// Rewrites every aligned word that pointed into an allocation, or just past its end.
    pub fn apply(&self, mut bytes: Vec<u8>) -> Result<Vec<u8>, Error> {
        let Some((&lowest, _)) = self.0.first_key_value() else { return Ok(bytes) };
        for word in bytes.as_chunks_mut::<8>().0 {
            let address = u64::from_le_bytes(*word);
            if address >= lowest
                && let Some((start, &(size, now))) = self.0.range(..=address).next_back()
                && address - start <= size
            {
                let lacking =
                    "its memory holds pointers, and the device has no shared virtual memory";
                let now =
                    now.ok_or_else(|| Error::Refused(format!("{lacking}; choose another")))?;
                *word = (now + (address - start)).to_le_bytes();
            }
        }
        Ok(bytes)
    }
}
