//! Reads the program's memory through the kernel, so that a bad pointer is an error, not a crash.

use clscope_api::{PropertyShape, property_shape};

/// No page is smaller, so a read up to a multiple of this succeeds or fails whole.
const PAGE: u64 = 4096;

pub fn read_into(address: u64, out: &mut [u8]) -> bool {
    let local = libc::iovec { iov_base: out.as_mut_ptr().cast(), iov_len: out.len() };
    let remote = libc::iovec { iov_base: address as _, iov_len: out.len() };
    // SAFETY: `local` is writable, and the kernel checks `remote`. The thread's id serves even
    // after the main thread has gone.
    let read = unsafe {
        libc::process_vm_readv(libc::syscall(libc::SYS_gettid) as _, &local, 1, &remote, 1, 0)
    };
    if read < 0 && std::io::Error::last_os_error().raw_os_error() != Some(libc::EFAULT) {
        return read_through_pipe(address, out);
    }
    read == out.len() as isize
}

/// For sandboxes that forbid `process_vm_readv`.
fn read_through_pipe(mut address: u64, out: &mut [u8]) -> bool {
    let mut ends = [0; 2];
    // SAFETY: `ends` and each `piece` are writable, the kernel checks `address`, and a piece fits
    // in a pipe.
    unsafe {
        if libc::pipe2(ends.as_mut_ptr(), libc::O_CLOEXEC) != 0 {
            return false;
        }
        let copied = out.chunks_mut(PAGE as usize).all(|piece| {
            let len = piece.len();
            let written = libc::write(ends[1], address as _, len);
            address = address.wrapping_add(PAGE);
            written == len as isize
                && libc::read(ends[0], piece.as_mut_ptr().cast(), len) == written
        });
        ends.into_iter().for_each(|end| _ = libc::close(end));
        copied
    }
}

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
