//! Files: their owners, permissions and identities.

use std::ffi::CString;
use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::{
    DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt, chown,
};
use std::path::{Path, PathBuf};

/// Options that create a file which only its owner can read.
pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.read(true).write(true).create(true).mode(0o600);
    options
}

/// Creates `path` and its parents, for their owner alone.
pub fn private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// The permissions of a folder that only its owner can enter.
pub fn owner_only() -> Permissions {
    Permissions::from_mode(0o700)
}

/// The permissions of a library that every user can load.
pub fn executable_by_all() -> Permissions {
    Permissions::from_mode(0o755)
}

/// Whether this user owns the file, and nobody else can write to it.
pub fn is_only_ours(file: &Metadata) -> bool {
    // SAFETY: this call is always sound.
    file.uid() == unsafe { libc::geteuid() } && file.mode() & 0o022 == 0
}

/// Whether the program in `file` would run as another user or group.
pub fn changes_owner(file: &Metadata) -> bool {
    // SAFETY: these calls are always sound.
    let (user, group) = unsafe { (libc::getuid(), libc::getgid()) };
    file.mode() & libc::S_ISUID != 0 && file.uid() != user
        || file.mode() & libc::S_ISGID != 0 && file.gid() != group
}

/// Gives `file` the owner and permissions of the file that it replaces, as far as we may.
pub fn inherit_permissions(file: &Path, earlier: &Metadata) -> io::Result<()> {
    const GROUP_BITS: u32 = 0o070;
    let has_group = chown(file, None, Some(earlier.gid())).is_ok();
    let mode = earlier.mode() & 0o777 & if has_group { !0 } else { !GROUP_BITS };
    fs::set_permissions(file, Permissions::from_mode(mode))?;
    let _ = chown(file, Some(earlier.uid()), None);
    Ok(())
}

/// What two names or descriptors of one file have in common.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FileId(pub(super) u64, pub(super) u64);

impl FileId {
    pub fn of(file: &Metadata) -> Self {
        Self(file.dev(), file.ino())
    }
}

/// When a file was last written, in nanoseconds since the Unix epoch.
pub fn changed_ns(file: &Metadata) -> u64 {
    (file.mtime() as u64).wrapping_mul(1_000_000_000).wrapping_add(file.mtime_nsec() as u64)
}

fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_encoded_bytes())?)
}

fn check_access(path: &Path, mode: libc::c_int) -> io::Result<()> {
    // SAFETY: the path is a C string.
    match unsafe { libc::access(c_path(path)?.as_ptr(), mode) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

pub fn check_writable(path: &Path) -> io::Result<()> {
    check_access(path, libc::W_OK)
}

/// Fails as an attempt to run the file would.
pub fn check_executable(path: &Path) -> io::Result<()> {
    check_access(path, libc::X_OK)?;
    if path.is_dir() { Err(io::Error::from_raw_os_error(libc::EISDIR)) } else { Ok(()) }
}

/// Whether the file system of `folder` refuses to run code.
pub fn is_noexec(folder: &Path) -> io::Result<bool> {
    let mut status = MaybeUninit::uninit();
    // SAFETY: the path is a C string, and on success the call fills `status`.
    unsafe {
        match libc::statvfs(c_path(folder)?.as_ptr(), status.as_mut_ptr()) {
            0 => Ok(status.assume_init().f_flag & libc::ST_NOEXEC != 0),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

/// A file that is in no folder, and that no child inherits.
pub fn in_memory(name: &str) -> io::Result<File> {
    let name = CString::new(name)?;
    // SAFETY: the name is a C string, and the new descriptor has no other owner. The C library has
    // no function for this before version 2.27.
    unsafe {
        match libc::syscall(libc::SYS_memfd_create, name.as_ptr(), libc::MFD_CLOEXEC) {
            -1 => Err(io::Error::last_os_error()),
            descriptor => Ok(File::from_raw_fd(descriptor as _)),
        }
    }
}

/// A path by which other processes can open `file` for as long as we keep it open.
pub fn path_for_others(file: &File) -> PathBuf {
    format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd()).into()
}

/// The folder, without links, in which each of our descriptors has its number as a name.
pub fn descriptor_folder() -> Option<PathBuf> {
    fs::canonicalize("/proc/self/fd").ok()
}

/// Takes an exclusive lock. A mapping of the file keeps it even if the descriptor is closed.
pub fn lock_with_mapping(file: &File) {
    // SAFETY: the descriptor is open.
    unsafe { libc::flock(file.as_raw_fd(), libc::LOCK_EX) };
}

/// Takes disk space now. A store to a mapped hole on a full disk would raise SIGBUS.
pub fn allocate(file: &File, offset: usize, len: usize) -> io::Result<()> {
    // SAFETY: the descriptor is open.
    match unsafe { libc::posix_fallocate(file.as_raw_fd(), offset as _, len as _) } {
        0 => Ok(()),
        errno => Err(io::Error::from_raw_os_error(errno)),
    }
}

pub fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

/// The system's number for the error, or that of a general failure to write.
pub fn error_number(error: &io::Error) -> i32 {
    error.raw_os_error().unwrap_or(libc::EIO)
}
