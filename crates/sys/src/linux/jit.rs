//! Code that a library has compiled in memory, and announced through GDB's JIT interface.

use super::memory::read_into;

const MAX_OBJECTS: usize = 10_000;
const MAX_OBJECT_BYTES: u64 = 1 << 30;

/// The symbol that leads to the list. A library need not export it.
pub const DESCRIPTOR: &str = "__jit_debug_descriptor";

fn read(address: u64, len: usize) -> Option<Vec<u8>> {
    let mut bytes = vec![0; len];
    read_into(address, &mut bytes).then_some(bytes)
}

fn words<const N: usize>(address: u64) -> Option<[u64; N]> {
    let bytes = read(address, N * 8)?;
    let words: Vec<_> = bytes.as_chunks().0.iter().map(|&word| u64::from_ne_bytes(word)).collect();
    words.try_into().ok()
}

/// The ELF files in the list of the descriptor at this address. Their sections have the addresses that they run at.
pub fn objects(descriptor: u64) -> Vec<Vec<u8>> {
    let first = words(descriptor).and_then(|[_, _, first]| words(first));
    let entries = std::iter::successors(first, |&[next, _previous, _start, _len]| words(next));
    let contents = |[_, _, start, len]: [u64; 4]| read(start, len.min(MAX_OBJECT_BYTES) as usize);
    entries.take(MAX_OBJECTS).filter_map(contents).collect()
}
