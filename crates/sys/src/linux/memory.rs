//! Mappings, and reads through pointers that may be wild.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::ptr::{NonNull, null_mut};

/// No page is smaller, so a read up to a multiple of this succeeds or fails whole.
pub const PAGE: u64 = 4096;

/// Reads our own memory through the kernel, so that a bad pointer is an error and not a crash.
pub fn read_into(address: u64, out: &mut [u8]) -> bool {
    let local = libc::iovec { iov_base: out.as_mut_ptr().cast(), iov_len: out.len() };
    let remote = libc::iovec { iov_base: address as _, iov_len: out.len() };
    // SAFETY: `local` is writable, and the kernel checks `remote`. The thread's id serves even
    // after the main thread has gone.
    let read = unsafe {
        libc::process_vm_readv(libc::syscall(libc::SYS_gettid) as _, &local, 1, &remote, 1, 0)
    };
    if read < 0 && io::Error::last_os_error().raw_os_error() != Some(libc::EFAULT) {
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

fn map(
    len: usize,
    flags: i32,
    file: Option<(&File, usize)>,
    advice: i32,
) -> io::Result<NonNull<u8>> {
    let (descriptor, offset) = file.map_or((-1, 0), |(file, offset)| (file.as_raw_fd(), offset));
    let protection = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: a new mapping at an address of the kernel's choice disturbs nothing, and the advice
    // covers just that mapping.
    unsafe {
        let start = libc::mmap(null_mut(), len, protection, flags, descriptor, offset as _);
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        libc::madvise(start, len, advice);
        NonNull::new(start.cast()).ok_or_else(|| io::ErrorKind::OutOfMemory.into())
    }
}

/// Maps a part of `file` for good. A forked child does not inherit the mapping.
pub fn map_file(file: &File, offset: usize, len: usize) -> io::Result<NonNull<u8>> {
    map(len, libc::MAP_SHARED, Some((file, offset)), libc::MADV_DONTFORK)
}

/// Zeroed memory that is never freed. A forked child does not inherit it.
pub fn map_zeroes(len: usize) -> io::Result<NonNull<u8>> {
    map(len, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, None, libc::MADV_DONTFORK)
}

/// Zeroed memory for a `T`, which is never freed. From Linux 4.14 on, a forked child finds it
/// zeroed again.
pub fn wiped_on_fork<T>() -> Option<NonNull<T>> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    map(size_of::<T>(), flags, None, libc::MADV_WIPEONFORK).ok().map(NonNull::cast)
}
