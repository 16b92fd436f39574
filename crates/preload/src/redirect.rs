//! Makes a library's functions resolve to ours, however the program reaches them.
//!
//! Rewriting the library's symbol table redirects all that binds later: lazy calls, libraries yet
//! to be loaded, and `dlsym` on any handle. What is bound already is rewritten where it lies.

use crate::elf::{self, Object};
use core::ffi::CStr;
use core::sync::atomic::{AtomicUsize, Ordering};
use libc::{PF_R, PF_W, PF_X, PROT_EXEC, PROT_READ, PROT_WRITE, PT_GNU_RELRO, PT_LOAD};

/// Redirects each function of `library` whose name starts with `prefix` to `wrap(name, address)`,
/// unless that is 0. `wrap` must give the same answer every time. `None` if a write was refused.
pub fn redirect(
    library: &Object,
    prefix: &[u8],
    wrap: impl Fn(&CStr, usize) -> usize,
) -> Option<()> {
    let symbols = library.symbols()?;
    let mut written = true;
    elf::for_each(|object| {
        let Some(imports) = object.symbols().filter(|_| object.base != library.base) else {
            return;
        };
        for relocation in object.relocations().filter(|relocation| relocation.info >> 32 != 0) {
            let name = imports.name((relocation.info >> 32) as usize);
            let slot = object.base.wrapping_add(relocation.offset);
            if !name.to_bytes().starts_with(prefix) || !slot.is_multiple_of(8) {
                continue;
            }
            // SAFETY: the dynamic linker has written to this aligned word.
            let bound = unsafe { (slot as *const usize).read() };
            if library.address_of(name) == Some(bound) {
                written &= store(object, slot, wrap(name, bound), 0);
            }
        }
    });
    written &= bind_own_calls(library, prefix);
    library.for_each_symbol(|index| {
        let name = symbols.name(index);
        if let Some(address) =
            symbols.function(index).filter(|_| name.to_bytes().starts_with(prefix))
        {
            written &= store(library, symbols.value_slot(index), wrap(name, address), library.base);
        }
    });
    written.then_some(())
}

/// A driver may write one public function in terms of another. Such a call is not the program's, so
/// it is bound now, unless an earlier library could take it.
fn bind_own_calls(library: &Object, prefix: &[u8]) -> bool {
    let is_first = |name| {
        let mut first = None;
        elf::for_each(|object| first = first.or(object.address_of(name).map(|_| object.base)));
        first == Some(library.base)
    };
    let Some(symbols) = library.symbols() else { return true };
    library.lazy_relocations().iter().all(|relocation| {
        let index = (relocation.info >> 32) as usize;
        let (name, slot) = (symbols.name(index), library.base.wrapping_add(relocation.offset));
        // SAFETY: the dynamic linker has written to this aligned word.
        let is_open = || library.contains(unsafe { (slot as *const usize).read() });
        let own = symbols.function(index).filter(|&own| library.contains(own));
        own.filter(|_| name.to_bytes().starts_with(prefix) && is_open() && is_first(name))
            .is_none_or(|own| store(library, slot, own, 0))
    })
}

/// Stores `target`, relative to `base`, in a word of `object` that may be read-only.
fn store(object: &Object, slot: usize, target: usize, base: usize) -> bool {
    if target == 0 {
        return true;
    }
    let Some(segment) = object.segment_at(PT_LOAD, slot) else { return false };
    // SAFETY: `sysconf` has no precondition.
    let page_size = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let page = slot & !(page_size - 1);
    // The dynamic linker protects only the whole pages of the RELRO segment.
    let sealed = object.segment_at(PT_GNU_RELRO, slot).is_some()
        && object.segment_at(PT_GNU_RELRO, page + page_size - 1).is_some();
    let flags = if sealed { PF_R } else { segment.p_flags };
    let protection = [(PF_R, PROT_READ), (PF_W, PROT_WRITE), (PF_X, PROT_EXEC)]
        .iter()
        .fold(0, |all, &(flag, bit)| if flags & flag != 0 { all | bit } else { all });
    // SAFETY: the page is the object's and only gains a permission; the word is aligned.
    unsafe {
        if libc::mprotect(page as _, page_size, protection | PROT_WRITE) != 0 {
            return false;
        }
        AtomicUsize::from_ptr(slot as _).store(target.wrapping_sub(base), Ordering::Release);
        libc::mprotect(page as _, page_size, protection);
    }
    true
}
