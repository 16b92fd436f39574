//! Which executable or library holds an address, remembered until any is unloaded.

use super::{fork_gate, python};
use crate::thread::ThreadLane;
use clscope_trace::NoteKind;
use libc::{Elf64_Phdr, dl_phdr_info};
use rustc_hash::FxHashMap;
use std::ffi::{CStr, OsStr, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// What is known of one address of code.
#[derive(Clone, Copy, Default)]
pub struct Place {
    /// The module's number in the trace; 0 for our own code, and for code outside any module.
    pub module: u32,
    pub is_interpreter: bool,
    /// As the module's file counts it.
    pub address: u64,
    #[cfg(target_arch = "x86_64")]
    pub rule: super::rules::Rule,
}

#[derive(Default)]
pub struct Modules {
    /// How many modules the process had unloaded when these were filled.
    unloads: u64,
    places: FxHashMap<u64, Place>,
    /// By the address of a module's headers: what all its places share.
    modules: FxHashMap<usize, Place>,
    /// Numbers by description, so that a module keeps its number when the others are forgotten.
    numbers: FxHashMap<(Vec<u8>, [u64; 2]), u32>,
}

/// A module that is loaded, because the calling thread is running its code.
#[derive(Clone, Copy)]
pub struct Loaded<'a> {
    bias: u64,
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
    unsafe fn holding(address: u64) -> Option<Self> {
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
    pub fn bytes_from(self, address: u64) -> Option<&'a [u8]> {
        let segment = self.segment(address).filter(|segment| segment.p_flags & libc::PF_R != 0)?;
        let len = self.start(segment) + segment.p_memsz - address;
        // SAFETY: the segment is mapped and readable, and callers read only tables that are constant.
        Some(unsafe { std::slice::from_raw_parts(address as *const u8, len as usize) })
    }

    /// The contents of each header of this type.
    pub fn parts(self, kind: u32) -> impl Iterator<Item = &'a [u8]> {
        let headers = self.headers.iter().filter(move |header| header.p_type == kind);
        headers.filter_map(move |header| {
            self.bytes_from(self.start(header))?.get(..header.p_memsz as usize)
        })
    }

    fn build_id(self) -> Option<&'a [u8]> {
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

    /// The executable has no name, and a relative one is from a folder that may have been left.
    fn path(self, address: u64) -> Vec<u8> {
        let name = self.name.to_bytes();
        let is_lasting = name.starts_with(b"/") && !name.starts_with(b"/proc/");
        (!is_lasting).then(|| mapped_file(address)).flatten().unwrap_or_else(|| name.into())
    }
}

fn mapped_file(address: u64) -> Option<Vec<u8>> {
    let maps = std::fs::read("/proc/thread-self/maps").ok()?;
    maps.split(|&byte| byte == b'\n').find_map(|line| {
        let mut columns = line.splitn(6, |&byte| byte == b' ');
        let (start, end) = str::from_utf8(columns.next()?).ok()?.split_once('-')?;
        let range = u64::from_str_radix(start, 16).ok()?..u64::from_str_radix(end, 16).ok()?;
        let path = columns.nth(4)?.trim_ascii_start();
        range.contains(&address).then(|| path.strip_suffix(b" (deleted)").unwrap_or(path).into())
    })
}

impl Modules {
    /// Forgets all addresses if a module has been unloaded: another may now be in its place.
    pub fn refresh(&mut self) {
        let unloads = find(|info| Some(info.dlpi_subs)).unwrap_or(0);
        if std::mem::replace(&mut self.unloads, unloads) != unloads {
            self.places.clear();
            self.modules.clear();
        }
    }

    /// `address` must be in an instruction that the calling thread is executing or will return from.
    #[inline]
    pub fn place(&mut self, address: u64, lane: ThreadLane) -> Place {
        self.places.get(&address).copied().unwrap_or_else(|| self.learn(address, lane))
    }

    #[cold]
    fn learn(&mut self, address: u64, lane: ThreadLane) -> Place {
        // SAFETY: code that this thread is in the middle of stays loaded.
        let Some(loaded) = (unsafe { Loaded::holding(address) }) else { return Place::default() };
        let key = loaded.headers.as_ptr() as usize;
        let module =
            self.modules.get(&key).copied().unwrap_or_else(|| self.describe(loaded, address, lane));
        self.modules.insert(key, module);
        let place = Place {
            address: address.wrapping_sub(loaded.bias),
            #[cfg(target_arch = "x86_64")]
            rule: super::rules::Rule::at(loaded, address),
            ..module
        };
        self.places.insert(address, place);
        place
    }

    fn describe(&mut self, loaded: Loaded, address: u64, lane: ThreadLane) -> Place {
        static NUMBERED: AtomicU32 = AtomicU32::new(0);
        if loaded.segment(mapped_file as *const () as u64).is_some() {
            return Place::default();
        }
        let mut bytes = loaded.path(address);
        let name = bytes.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        let is_library = name.starts_with(b"libpython");
        let is_interpreter = is_library || name.starts_with(b"python");
        if is_library {
            python::look_in(Some(loaded.name));
        }
        let build_id = loaded.build_id().unwrap_or_default();
        let file = build_id.is_empty().then(|| std::fs::metadata(OsStr::from_bytes(&bytes)).ok());
        let [len, changed] = file
            .flatten()
            .map_or([0; 2], |file| [file.len(), clscope_trace::folder::changed_ns(&file)]);
        bytes.push(0);
        bytes.extend(build_id);
        let module =
            *self.numbers.entry((bytes, [len, changed])).or_insert_with_key(|(bytes, _)| {
                let number = NUMBERED.fetch_add(1, Relaxed) + 1;
                lane.write(|lane| {
                    lane.note(NoteKind::Module, &[number.into(), len, changed], bytes)
                });
                number
            });
        Place { module, is_interpreter, ..Place::default() }
    }
}
