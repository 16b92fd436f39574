//! Looks at the threads of another process without stopping them.
//!
//! Nothing here attaches to a thread or sends it a signal, so none of its calls is interrupted.

mod running;
mod waiting;

pub use running::{Event, Running, Snapshot, wait_for_any};
pub use waiting::{Position, Thread, Wait};

use std::io;

/// Whether [`Registers`] and [`call_before`] are those of this processor.
pub const CAN_UNWIND: bool = cfg!(target_arch = "x86_64");
/// Where in the structure behind a `pthread_t` glibc keeps the thread's id, on x86-64.
pub const PTHREAD_TID: u64 = 0x2d0;

#[derive(Clone, Copy, Debug)]
pub struct Registers {
    pub pc: u64,
    pub sp: u64,
    /// The system does not tell the frame pointer of a thread that waits.
    pub fp: Option<u64>,
}

pub enum Call {
    Direct { target: u64 },
    Indirect,
}

/// The call that returns to `address`, if the bytes before that can be one.
pub fn call_before(address: u64, bytes: [u8; 8]) -> Option<Call> {
    if let [.., 0xe8, a, b, c, d] = bytes {
        return Some(Call::Direct {
            target: address.wrapping_add_signed(i32::from_le_bytes([a, b, c, d]).into()),
        });
    }
    let is_indirect = |len: usize| bytes[8 - len] == 0xff && bytes[9 - len] >> 3 & 7 == 2;
    [2, 3, 4, 6, 7].into_iter().any(is_indirect).then_some(Call::Indirect)
}

/// Fills all of `out` from the memory of the process or thread `id`.
pub fn read(id: u32, address: u64, out: &mut [u8]) -> io::Result<()> {
    let local = libc::iovec { iov_base: out.as_mut_ptr().cast(), iov_len: out.len() };
    let remote = libc::iovec { iov_base: address as _, iov_len: out.len() };
    // SAFETY: `local` is writable, and the kernel checks `remote`.
    match unsafe { libc::process_vm_readv(id as _, &local, 1, &remote, 1, 0) } {
        ..0 => Err(io::Error::last_os_error()),
        len if len as usize == out.len() => Ok(()),
        _ => Err(io::ErrorKind::UnexpectedEof.into()),
    }
}

/// Why a child's threads or memory cannot be read, and what to do about it.
pub fn remedy(error: &io::Error) -> String {
    let scope = std::fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope");
    match scope.map(|text| text.trim().parse::<u32>()) {
        _ if error.kind() != io::ErrorKind::PermissionDenied => {
            format!("this system does not tell where a thread waits ({error})")
        }
        Ok(Ok(scope @ 2..)) => format!(
            "reading the program's threads is refused, as kernel.yama.ptrace_scope is {scope}; run \
             `sudo sysctl kernel.yama.ptrace_scope=1`"
        ),
        _ => {
            "reading the program's threads is refused; it must not be setuid, and a container may \
              need CAP_SYS_PTRACE"
                .into()
        }
    }
}
