//! The executable and the libraries of another process.
//!
//! Their unwind tables are read from its memory, so it does not matter whether their files are there.

use super::memory::Memory;
use super::output::Output;
use clscope_sys::memory::PAGE;
use clscope_sys::processes;
use framehop::{ExplicitModuleSectionInfo, Unwinder, x86_64::UnwinderX86_64};
use gimli::{BaseAddresses, EhFrame, EhFrameHdr, LittleEndian, UnwindSection};
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, ProgramHeader};
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

const MAX_TABLE_BYTES: u64 = 128 << 20;

/// A module's code, as it is mapped.
#[derive(PartialEq, Eq)]
pub struct Mapped {
    pub file: PathBuf,
    addresses: Range<u64>,
    /// Where the start of its file is.
    base: u64,
}

pub struct Module {
    pub number: u32,
    /// What is added to an address in the file to get the address in memory.
    pub bias: u64,
    pub name: Vec<u8>,
    tables: Option<Tables>,
}

/// `.eh_frame_hdr` and `.eh_frame`, each with its address in the file.
struct Tables {
    index: (u64, Arc<[u8]>),
    entries: (u64, Arc<[u8]>),
}

#[derive(Default)]
pub struct Modules {
    /// By where their code starts. A module is read when a stack first leads through it.
    all: BTreeMap<u64, (Mapped, Option<Module>)>,
    pub unwinder: UnwinderX86_64<Arc<[u8]>>,
}

impl Mapped {
    pub fn name(&self) -> &[u8] {
        self.file.file_name().unwrap_or_default().as_encoded_bytes()
    }

    fn read(&self, memory: &Memory, output: &mut Output) -> Option<Module> {
        let (start, endian) = (memory.bytes(self.base, PAGE as usize)?, object::LittleEndian);
        let headers = FileHeader64::parse(&*start).ok()?.program_headers(endian, &*start).ok()?;
        let of_type = |kind| headers.iter().filter(move |it| it.p_type(endian) == kind);
        let span = |it: &elf::ProgramHeader64<_>| {
            it.p_vaddr(endian)..it.p_vaddr(endian).wrapping_add(it.p_memsz(endian))
        };
        let bias =
            self.base.wrapping_sub(of_type(elf::PT_LOAD).next()?.p_vaddr(endian) / PAGE * PAGE);
        let copy = |addresses: Range<u64>| {
            let len = addresses.end.checked_sub(addresses.start)?.min(MAX_TABLE_BYTES);
            Some((
                addresses.start,
                Arc::<[u8]>::from(memory.bytes(addresses.start.wrapping_add(bias), len as usize)?),
            ))
        };
        let tables = || {
            let index = copy(span(of_type(elf::PT_GNU_EH_FRAME).next()?))?;
            let bases = BaseAddresses::default().set_eh_frame_hdr(index.0);
            let first = EhFrameHdr::new(&index.1, LittleEndian)
                .parse(&bases, 8)
                .ok()?
                .eh_frame_ptr()
                .direct()
                .ok()?;
            let segment = of_type(elf::PT_LOAD).map(span).find(|it| it.contains(&first))?;
            Some(Tables { entries: copy(first..segment.end)?, index })
        };
        let build_id = of_type(elf::PT_NOTE).find_map(|header| {
            let (_, bytes) = copy(span(header))?;
            let notes = object::read::elf::NoteIterator::<FileHeader64<_>>::new(
                endian,
                header.p_align(endian),
                &bytes,
            );
            let mut notes = notes.ok()?.map_while(Result::ok);
            let id = notes.find(|it| {
                it.name() == elf::ELF_NOTE_GNU && it.n_type(endian) == elf::NT_GNU_BUILD_ID
            })?;
            Some(id.desc().to_vec())
        });
        let file = self.file.metadata().ok().filter(|_| build_id.is_none());
        let stamp = file.map_or([0; 2], |file| [file.len(), clscope_sys::fs::changed_ns(&file)]);
        let number = output.module(
            self.file.as_os_str().as_encoded_bytes().into(),
            build_id.unwrap_or_default(),
            stamp,
        );
        Some(Module { number, bias, name: self.name().into(), tables: tables() })
    }
}

impl Module {
    /// Where the function that holds `address` starts.
    pub fn function_start(&self, address: u64) -> Option<u64> {
        let Tables { index, entries } = self.tables.as_ref()?;
        let bases = BaseAddresses::default().set_eh_frame_hdr(index.0).set_eh_frame(entries.0);
        let index = EhFrameHdr::new(&index.1, LittleEndian).parse(&bases, 8).ok()?;
        let (entries, address) =
            (EhFrame::new(&entries.1, LittleEndian), address.wrapping_sub(self.bias));
        let entry = index
            .table()?
            .fde_for_address(&entries, &bases, address, EhFrame::cie_from_offset)
            .ok()?;
        Some(entry.initial_address().wrapping_add(self.bias))
    }

    fn for_unwinder(&self, addresses: Range<u64>) -> Option<framehop::Module<Arc<[u8]>>> {
        let Tables { index, entries } = self.tables.as_ref()?;
        let span = |(start, bytes): &(u64, Arc<[u8]>)| {
            Some(*start..start.saturating_add(bytes.len() as u64))
        };
        let sections = ExplicitModuleSectionInfo {
            eh_frame_hdr_svma: span(index),
            eh_frame_hdr: Some(index.1.clone()),
            eh_frame_svma: span(entries),
            eh_frame: Some(entries.1.clone()),
            ..Default::default()
        };
        Some(framehop::Module::new(String::new(), addresses, self.bias, sections))
    }
}

impl Modules {
    /// Returns whether anything has changed.
    pub fn refresh(&mut self, tid: u32) -> bool {
        let Ok(mappings) = processes::named_mappings(tid) else { return false };
        let (mut old, mut start, mut is_new) = (std::mem::take(&mut self.all), None, false);
        for mapping in mappings {
            if mapping.offset == 0
                && !(mapping.is_code
                    && start.as_ref().is_some_and(|(file, _)| *file == mapping.file))
            {
                start = Some((mapping.file.clone(), mapping.addresses.start));
            }
            let Some(&(_, base)) =
                start.as_ref().filter(|(file, _)| mapping.is_code && *file == mapping.file)
            else {
                continue;
            };
            let mapped = Mapped { file: mapping.file, addresses: mapping.addresses, base };
            let at = mapped.addresses.start;
            let known =
                old.get(&at).is_some_and(|it| it.0 == mapped).then(|| old.remove(&at)).flatten();
            is_new |= known.is_none();
            self.all.insert(at, known.unwrap_or((mapped, None)));
        }
        old.keys().for_each(|&start| self.unwinder.remove_module(start));
        is_new || !old.is_empty()
    }

    pub fn mapped(&self) -> impl Iterator<Item = (u64, &Mapped)> {
        self.all.iter().map(|(&start, (mapped, _))| (start, mapped))
    }

    pub fn has_code_at(&self, address: u64) -> bool {
        self.all
            .range(..=address)
            .next_back()
            .is_some_and(|(_, it)| it.0.addresses.contains(&address))
    }

    pub fn holding(
        &mut self,
        address: u64,
        memory: &Memory,
        output: &mut Output,
    ) -> Option<&Module> {
        let (_, (mapped, module)) = self
            .all
            .range_mut(..=address)
            .next_back()
            .filter(|(_, it)| it.0.addresses.contains(&address))?;
        if module.is_none() {
            *module = mapped.read(memory, output);
            self.unwinder.add_module(
                module.as_ref()?.for_unwinder(mapped.addresses.clone()).unwrap_or_else(|| {
                    framehop::Module::new(
                        String::new(),
                        mapped.addresses.clone(),
                        mapped.base,
                        ExplicitModuleSectionInfo::default(),
                    )
                }),
            );
        }
        module.as_ref()
    }
}
