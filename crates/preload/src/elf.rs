//! The dynamic linker's view of a loaded 64-bit object.

use core::ffi::{CStr, c_char, c_int, c_void};
use core::slice;
use libc::{Elf64_Phdr, Elf64_Sym, PF_R, PF_W, PT_DYNAMIC, PT_LOAD, dl_phdr_info};

const DT_PLTRELSZ: u64 = 2;
const DT_HASH: u64 = 4;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_RELA: u64 = 7;
const DT_RELASZ: u64 = 8;
const DT_JMPREL: u64 = 23;
const DT_GNU_HASH: u64 = 0x6fff_fef5;
const STT_FUNC: u8 = 2;

#[repr(C)]
pub struct Relocation {
    pub offset: usize,
    /// The type in the low half, the symbol's index in the high half.
    pub info: u64,
    addend: i64,
}

/// An object that stays mapped while this exists.
#[derive(Clone, Copy)]
pub struct Object {
    pub base: usize,
    path: *const c_char,
    pub segments: &'static [Elf64_Phdr],
    dynamic: *const [u64; 2],
}

/// Calls `visit` under the dynamic linker's lock, until it returns true.
fn iterate(mut visit: &mut dyn FnMut(&dl_phdr_info) -> bool) {
    unsafe extern "C" fn step(info: *mut dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: libc passes a valid `info`, and the closure given below.
        unsafe { (*visit.cast::<&mut dyn FnMut(&dl_phdr_info) -> bool>())(&*info).into() }
    }
    // SAFETY: `step` takes the argument for what it is.
    unsafe { libc::dl_iterate_phdr(Some(step), (&raw mut visit).cast()) };
}

/// How many objects have ever been loaded.
pub fn loads() -> u64 {
    let mut loads = 0;
    iterate(&mut |info| {
        loads = info.dlpi_adds;
        true
    });
    loads
}

pub fn for_each(mut visit: impl FnMut(&Object)) {
    iterate(&mut |info| {
        Object::new(info).iter().for_each(&mut visit);
        false
    });
}

/// Unlike in [`for_each`], `visit` may load libraries.
pub fn for_each_matching(wanted: impl Fn(&Object) -> bool, visit: impl Fn(&Object)) {
    let mut found = [None; 16];
    let mut slots = found.iter_mut();
    for_each(|object| {
        if wanted(object)
            && let Some(slot) = slots.next()
        {
            *slot = Some(*object);
        }
    });
    found.iter().flatten().for_each(visit);
}

impl Object {
    fn new(info: &dl_phdr_info) -> Option<Self> {
        // SAFETY: these are the object's mapped program headers.
        let segments = unsafe { slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) };
        let base = info.dlpi_addr as usize;
        let dynamic = segments.iter().find(|segment| segment.p_type == PT_DYNAMIC)?;
        let dynamic = base.wrapping_add(dynamic.p_vaddr as usize) as *const _;
        Some(Self { base, path: info.dlpi_name, segments, dynamic })
    }

    pub fn path(&self) -> &CStr {
        // SAFETY: the dynamic linker's name for an object is a C string.
        unsafe { CStr::from_ptr(self.path) }
    }

    fn entry(&self, tag: u64) -> Option<usize> {
        // SAFETY: the dynamic section ends with a zero tag.
        let entries = (0..).map(|index| unsafe { self.dynamic.add(index).read() });
        entries
            .take_while(|entry| entry[0] != 0)
            .find(|entry| entry[0] == tag)
            .map(|entry| entry[1] as usize)
    }

    /// glibc relocates these entries in place, unless the section is read-only.
    fn table<T>(&self, tag: u64) -> Option<*mut T> {
        self.entry(tag).map(|address| if self.contains(address) { address } else { self.base.wrapping_add(address) } as *mut T)
    }

    pub fn segment_at(&self, kind: u32, address: usize) -> Option<&Elf64_Phdr> {
        let offset = address.wrapping_sub(self.base) as u64;
        let holds = |segment: &&Elf64_Phdr| offset.wrapping_sub(segment.p_vaddr) < segment.p_memsz;
        self.segments.iter().filter(|segment| segment.p_type == kind).find(holds)
    }

    pub fn contains(&self, address: usize) -> bool {
        self.segment_at(PT_LOAD, address).is_some()
    }

    pub fn has_constant(&self, bytes: &[u8]) -> bool {
        let constant = |segment: &&Elf64_Phdr| {
            segment.p_type == PT_LOAD && segment.p_flags & (PF_R | PF_W) == PF_R
        };
        self.segments.iter().filter(constant).any(|segment| {
            let start = self.base.wrapping_add(segment.p_vaddr as usize) as *const u8;
            // SAFETY: the segment is mapped and readable.
            crate::host::contains(
                unsafe { slice::from_raw_parts(start, segment.p_filesz as usize) },
                bytes,
            )
        })
    }

    pub fn symbols(&self) -> Option<Symbols> {
        Some(Symbols {
            table: self.table(DT_SYMTAB)?,
            names: self.table(DT_STRTAB)?,
            base: self.base,
        })
    }

    /// The indices of the symbols that may be called `name`, or of all that may be defined.
    fn candidates(&self, name: Option<&CStr>, mut visit: impl FnMut(usize)) {
        // SAFETY: the indices stay within the hash tables that the dynamic linker itself walks.
        unsafe {
            if let Some(table) = self.table::<u32>(DT_GNU_HASH) {
                let [count, first, bloom_words] =
                    table.cast::<[u32; 3]>().read().map(|word| word as usize);
                let buckets = table.add(4 + 2 * bloom_words);
                let hash = |name: &CStr| {
                    name.to_bytes().iter().fold(5381u32, |hash, &byte| {
                        hash.wrapping_mul(33).wrapping_add(byte.into())
                    })
                };
                let only = name.and_then(|name| (hash(name) as usize).checked_rem(count));
                for bucket in only.map_or(0..count, |bucket| bucket..bucket + 1) {
                    let mut index = buckets.add(bucket).read() as usize;
                    while index != 0 {
                        visit(index);
                        let last = buckets.add(count + index - first).read() & 1 == 1;
                        index = if last { 0 } else { index + 1 };
                    }
                }
            } else if let Some(table) = self.table::<u32>(DT_HASH) {
                (1..table.add(1).read() as usize).for_each(visit);
            }
        }
    }

    /// The address of the function `name`, if this object defines it.
    pub fn address_of(&self, name: &CStr) -> Option<usize> {
        let (symbols, mut found) = (self.symbols()?, None);
        self.candidates(Some(name), |index| {
            if found.is_none() && symbols.name(index) == name {
                found = symbols.function(index);
            }
        });
        found
    }

    pub fn for_each_symbol(&self, visit: impl FnMut(usize)) {
        self.candidates(None, visit);
    }

    fn relocations_in(&self, table: u64, size: u64) -> &[Relocation] {
        match self.table::<Relocation>(table).zip(self.entry(size)) {
            // SAFETY: the dynamic section gives the table's place and size.
            Some((start, size)) => unsafe {
                slice::from_raw_parts(start, size / size_of::<Relocation>())
            },
            None => &[],
        }
    }

    /// Those of calls, which may be bound only when they are first made.
    pub fn lazy_relocations(&self) -> &[Relocation] {
        self.relocations_in(DT_JMPREL, DT_PLTRELSZ)
    }

    pub fn relocations(&self) -> impl Iterator<Item = &Relocation> {
        self.relocations_in(DT_RELA, DT_RELASZ).iter().chain(self.lazy_relocations())
    }
}

/// An object's dynamic symbols. Indices come from its own hash table or relocations.
pub struct Symbols {
    table: *mut Elf64_Sym,
    names: *mut c_char,
    base: usize,
}

impl Symbols {
    fn get(&self, index: usize) -> Elf64_Sym {
        // SAFETY: the index is one of this object's.
        unsafe { self.table.add(index).read() }
    }

    pub fn name(&self, index: usize) -> &CStr {
        // SAFETY: a symbol's name is a C string in the string table.
        unsafe { CStr::from_ptr(self.names.add(self.get(index).st_name as usize)) }
    }

    /// The symbol's address, if it is a function that the object defines.
    pub fn function(&self, index: usize) -> Option<usize> {
        let symbol = self.get(index);
        let defined = symbol.st_shndx != 0 && symbol.st_info & 0xf == STT_FUNC;
        defined.then(|| self.base.wrapping_add(symbol.st_value as usize))
    }

    /// Where the symbol's offset from the object's base is stored.
    pub fn value_slot(&self, index: usize) -> usize {
        self.table.wrapping_add(index) as usize + core::mem::offset_of!(Elf64_Sym, st_value)
    }
}
