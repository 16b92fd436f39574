//! AMD's code objects from version 3 on: ELF files with a note that describes each kernel.

use super::{KernelCode, Kernels};
use object::LittleEndian;
use object::elf::{EM_AMDGPU, FileHeader64};
use object::read::elf::{FileHeader, SectionHeader};
use object::{Object, ObjectSection, ObjectSymbol};
use rmpv::ValueRef;

const METADATA_NOTE: u32 = 32;
/// The metadata nests four deep, and the reader counts each level twice.
const MAX_DEPTH: usize = 32;
/// In a kernel's descriptor: the offset of `COMPUTE_PGM_RSRC1`, and its bit for paired CUs.
const FIRST_SETTINGS: u64 = 48;
const PAIRED_CUS: u32 = 1 << 29;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CodeObject {
    /// Such as `gfx942:xnack-`. Version 3 does not say.
    pub target: Option<String>,
    pub kernels: Kernels,
}

pub(super) fn is_code_object(bytes: &[u8]) -> bool {
    super::elf::header(bytes).is_some_and(|header| header.e_machine(LittleEndian) == EM_AMDGPU)
}

fn metadata(bytes: &[u8]) -> Option<ValueRef<'_>> {
    let header: &FileHeader64<_> = super::elf::header(bytes).filter(|_| is_code_object(bytes))?;
    for section in header.section_headers(LittleEndian, bytes).ok()? {
        let Ok(Some(mut notes)) = section.notes(LittleEndian, bytes) else { continue };
        while let Ok(Some(note)) = notes.next() {
            if note.name() == b"AMDGPU" && note.n_type(LittleEndian).0 == METADATA_NOTE {
                return rmpv::decode::read_value_ref_with_max_depth(&mut note.desc(), MAX_DEPTH)
                    .ok();
            }
        }
    }
    None
}

fn field<'v, 'a>(map: &'v ValueRef<'a>, key: &str) -> Option<&'v ValueRef<'a>> {
    let ValueRef::Map(entries) = map else { return None };
    entries.iter().find(|(name, _)| text(name) == Some(key)).map(|(_, value)| value)
}

fn text<'v>(value: &'v ValueRef) -> Option<&'v str> {
    match value {
        ValueRef::String(string) => string.as_str(),
        _ => None,
    }
}

fn items<'v, 'a>(map: &'v ValueRef<'a>, key: &str) -> &'v [ValueRef<'a>] {
    match field(map, key) {
        Some(ValueRef::Array(items)) => items,
        _ => &[],
    }
}

/// The kernels whose descriptors leave CUs unpaired. Only newer metadata repeats this.
fn unpaired(bytes: &[u8]) -> Option<std::collections::BTreeSet<&str>> {
    let file = object::File::parse(bytes).ok()?;
    let names = file.symbols().chain(file.dynamic_symbols()).filter_map(|symbol| {
        let name = symbol.name().ok()?.strip_suffix(".kd")?;
        let section = file.section_by_index(symbol.section_index()?).ok()?;
        let word = section.data_range(symbol.address().checked_add(FIRST_SETTINGS)?, 4).ok()??;
        (u32::from_le_bytes(word.try_into().ok()?) & PAIRED_CUS == 0).then_some(name)
    });
    Some(names.collect())
}

fn kernel(entry: &ValueRef) -> KernelCode {
    let number = |key| field(entry, key)?.as_u64();
    let count = |key| u32::try_from(number(key)?).ok();
    let of_kind = |argument: &ValueRef, start: &str| {
        field(argument, ".value_kind").and_then(text).is_some_and(|kind| kind.starts_with(start))
    };
    let arguments = items(entry, ".args").iter().filter(|argument| !of_kind(argument, "hidden_"));
    let name = |argument| field(argument, ".name").and_then(text).map(String::from);
    let local = arguments.clone().filter(|argument| of_kind(argument, "dynamic_shared_pointer"));
    KernelCode {
        registers: count(".vgpr_count"),
        scalar_registers: count(".sgpr_count"),
        spill_bytes: count(".vgpr_spill_count").map(|registers| u64::from(registers) * 4),
        spilled_scalar_registers: count(".sgpr_spill_count"),
        local_bytes: number(".group_segment_fixed_size"),
        private_bytes: number(".private_segment_fixed_size"),
        wave_size: count(".wavefront_size"),
        cu_mode: false,
        has_barrier: false,
        local_arguments: Some(local.count() as u32),
        argument_names: arguments.map(name).collect(),
    }
}

pub fn read(bytes: &[u8]) -> Option<CodeObject> {
    let (metadata, unpaired) = (metadata(bytes)?, unpaired(bytes).unwrap_or_default());
    let kernels = items(&metadata, "amdhsa.kernels").iter().filter_map(|entry| {
        let name = field(entry, ".name").and_then(text)?;
        Some((name.into(), KernelCode { cu_mode: unpaired.contains(name), ..kernel(entry) }))
    });
    let triple = field(&metadata, "amdhsa.target").and_then(text);
    let target = triple.and_then(|triple| Some(triple.split_once("--")?.1.into()));
    Some(CodeObject { target, kernels: kernels.collect() })
}
