//! The executable and the libraries that are loaded in this process.

use super::fork_gate;
use libc::{Elf64_Phdr, dl_phdr_info};
use std::ffi::{CStr, c_int, c_void};
use std::path::PathBuf;

pub use fork_gate::guard_against_forks;

/// A module that is loaded, because the calling thread is running its code.
#[derive(Clone, Copy)]
pub struct Loaded<'a> {
    /// What is added to an address in the file to get the address in memory.
    pub bias: u64,
    name: &'a CStr,
    headers: &'a [Elf64_Phdr],
}

/// Visits the loaded modules until `visit` gives something.
fn find<T, F: FnMut(&dl_phdr_info) -> Option<T>>(visit: F) -> Option<T> {
    unsafe extern "C" fn step<T, F: FnMut(&dl_phdr_info) -> Option<T>>(
        info: *mut dl_phdr_info,
        _size: usize,
        state: *mut c_void,
    ) -> c_int {
        // SAFETY: `state` is the pair below, and `info` is valid for the call.
        let ((visit, found), info) = unsafe { (&mut *state.cast::<(F, Option<T>)>(), &*info) };
        *found = visit(info);
        found.is_some().into()
    }
    let mut state = (visit, None);
    // SAFETY: `step` gets the type of state that it expects.
    fork_gate::inside(|| unsafe {
        libc::dl_iterate_phdr(Some(step::<T, F>), (&raw mut state).cast())
    });
    state.1
}

impl<'a> Loaded<'a> {
    /// # Safety
    /// Whatever module holds `address` must stay loaded for `'a`.
    pub unsafe fn holding(address: u64) -> Option<Self> {
        find(|info| {
            // SAFETY: the dynamic linker's descriptions live as long as their modules.
            let module = unsafe {
                Self {
                    bias: info.dlpi_addr,
                    name: if info.dlpi_name.is_null() {
                        c""
                    } else {
                        CStr::from_ptr(info.dlpi_name)
                    },
                    headers: std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()),
                }
            };
            module.segment(address).map(|_| module)
        })
    }

    fn start(self, header: &Elf64_Phdr) -> u64 {
        self.bias.wrapping_add(header.p_vaddr)
    }

    fn segment(self, address: u64) -> Option<&'a Elf64_Phdr> {
        self.headers.iter().find(|header| {
            header.p_type == libc::PT_LOAD
                && address.wrapping_sub(self.start(header)) < header.p_memsz
        })
    }

    /// The bytes from `address` to the end of its segment.
    pub(super) fn bytes_from(self, address: u64) -> Option<&'a [u8]> {
        let segment = self.segment(address).filter(|segment| segment.p_flags & libc::PF_R != 0)?;
        let len = self.start(segment) + segment.p_memsz - address;
        // SAFETY: the segment is mapped and readable, and callers read only tables that are constant.
        Some(unsafe { std::slice::from_raw_parts(address as *const u8, len as usize) })
    }

    /// The contents of each header of this type.
    pub(super) fn parts(self, kind: u32) -> impl Iterator<Item = &'a [u8]> {
        let headers = self.headers.iter().filter(move |header| header.p_type == kind);
        headers.filter_map(move |header| {
            self.bytes_from(self.start(header))?.get(..header.p_memsz as usize)
        })
    }

    pub fn build_id(self) -> Option<&'a [u8]> {
        const NT_GNU_BUILD_ID: usize = 3;
        self.parts(libc::PT_NOTE).find_map(|mut notes| {
            loop {
                let word = |index: usize| {
                    Some(u32::from_ne_bytes(*notes.as_chunks().0.get(index)?) as usize)
                };
                let (name_len, len, kind) = (word(0)?, word(1)?, word(2)?);
                let start = 12 + name_len.next_multiple_of(4);
                if kind == NT_GNU_BUILD_ID && notes.get(12..start)? == b"GNU\0" {
                    return notes.get(start..start + len);
                }
                notes = notes.get(start + len.next_multiple_of(4)..)?;
            }
        })
    }

    /// Tells this module from the others that are loaded now.
    pub fn key(self) -> usize {
        self.headers.as_ptr() as usize
    }

    /// Whether this is the module that the calling code is linked into.
    pub fn is_own(self) -> bool {
        self.segment(unload_count as *const () as u64).is_some()
    }

    /// The name that the dynamic linker knows it by.
    pub fn name(self) -> PathBuf {
        super::os_string(self.name.to_bytes()).into()
    }

    /// A path that still holds after the process has ended. `address` is in the module.
    pub fn path(self, address: u64) -> PathBuf {
        // The executable has no name, and a relative one is from a folder that may have been left.
        let name = self.name();
        let mapped = || {
            let mut all = super::processes::mappings("thread-self").ok()?.into_iter();
            Some(all.find(|mapping| mapping.addresses.contains(&address))?.file)
        };
        let is_lasting = name.is_absolute() && !name.starts_with("/proc");
        (!is_lasting).then(mapped).flatten().unwrap_or(name)
    }
}

/// How many modules the process has unloaded so far.
pub fn unload_count() -> u64 {
    find(|info| Some(info.dlpi_subs)).unwrap_or(0)
}
