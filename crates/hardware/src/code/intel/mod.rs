//! The binaries of Intel's GPUs. Each is an ELF file, with a description of its kernels in one of two forms.
//!
//! Both give memory for a whole hardware thread, which runs `simd_size` work-items.

mod patch_tokens;
mod ze_info;

use super::Kernels;
use object::LittleEndian;
use object::read::elf::{FileHeader, SectionHeader};

const ZE_INFO: u32 = 0xff00_0011;
const DEVICE_BINARY: u32 = 0xff00_0005;

fn section(bytes: &[u8], kind: u32) -> Option<&[u8]> {
    let sections = super::elf::header(bytes)?.section_headers(LittleEndian, bytes).ok()?;
    let found = sections.iter().find(|it| it.sh_type(LittleEndian).0 == kind)?;
    found.data(LittleEndian, bytes).ok()
}

pub(super) fn is_binary(bytes: &[u8]) -> bool {
    section(bytes, ZE_INFO).or(section(bytes, DEVICE_BINARY)).is_some()
}

pub fn read(bytes: &[u8]) -> Option<Kernels> {
    match section(bytes, ZE_INFO) {
        Some(text) => ze_info::read(&String::from_utf8_lossy(text)),
        None => patch_tokens::read(section(bytes, DEVICE_BINARY)?),
    }
}
