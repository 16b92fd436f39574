//! The program's memory. It is read through the kernel, so that a bad pointer is an error, not a crash.

use super::lock;
use clscope_api::{PropertyShape, property_shape};
use clscope_sys::memory::PAGE;
pub use clscope_sys::memory::read_into;
use std::collections::BTreeSet;
use std::sync::Mutex;

pub fn read(address: u64, len: usize) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(len).ok()?;
    bytes.resize(len, 0);
    (len == 0 || read_into(address, &mut bytes)).then_some(bytes)
}

pub fn words_of(bytes: &[u8]) -> Vec<u64> {
    bytes.as_chunks().0.iter().map(|&word| u64::from_ne_bytes(word)).collect()
}

pub fn bytes_of(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_ne_bytes()).collect()
}

pub fn read_words(address: u64, count: u64) -> Option<Vec<u64>> {
    const MAX_WORDS: u64 = 1 << 20;
    read(address, (count <= MAX_WORDS).then_some(count)? as usize * 8).map(|bytes| words_of(&bytes))
}

/// A C string without its terminator.
pub fn read_text(mut address: u64) -> Option<Vec<u8>> {
    let mut text = Vec::new();
    loop {
        let page = read(address, (PAGE - address % PAGE) as usize)?;
        if let Some(end) = page.iter().position(|&byte| byte == 0) {
            text.extend_from_slice(&page[..end]);
            return Some(text);
        }
        address += page.len() as u64;
        text.extend(page);
    }
}

/// A property list without its terminator.
pub fn read_properties(address: u64) -> Option<Vec<u64>> {
    const MAX_WORDS: usize = 1024;
    let mut words = Vec::new();
    let next = |words: &mut Vec<u64>| {
        let word = read_words(address.wrapping_add(words.len() as u64 * 8), 1)?[0];
        words.push(word);
        (words.len() < MAX_WORDS).then_some(word)
    };
    loop {
        match next(&mut words) {
            Some(0) => {
                words.pop();
                return Some(words);
            }
            Some(key) => match property_shape(key) {
                PropertyShape::Value => _ = next(&mut words)?,
                PropertyShape::List(end) => while next(&mut words)? != end {},
            },
            None => return None,
        }
    }
}

/// The address of a terminated copy of `text` that is kept for good: a build can outlast its call.
pub fn keep(mut text: Vec<u8>) -> u64 {
    static KEPT: Mutex<BTreeSet<&[u8]>> = Mutex::new(BTreeSet::new());
    text.push(0);
    let mut kept = lock(&KEPT);
    let copy = kept.get(&text[..]).copied().unwrap_or_else(|| text.leak());
    kept.insert(copy);
    copy.as_ptr() as u64
}
