//! Finds the machine code inside a CPU driver's binary. PoCL and Intel each wrap ordinary ELF
//! files in a container of their own.

use object::LittleEndian;
use object::elf::{EM_AARCH64, EM_X86_64, ET_DYN, ET_EXEC, ET_REL, FileHeader64};
use object::read::elf::FileHeader;

pub(super) fn header(bytes: &[u8]) -> Option<&FileHeader64<LittleEndian>> {
    FileHeader64::parse(bytes).ok().filter(|header| header.is_little_endian())
}

/// The length of the file that `bytes` start with, if it is code for a CPU.
fn cpu_file_len(bytes: &[u8]) -> Option<usize> {
    let header = header(bytes)?;
    let is_code = [ET_REL, ET_EXEC, ET_DYN].contains(&header.e_type(LittleEndian))
        && [EM_X86_64, EM_AARCH64].contains(&header.e_machine(LittleEndian));
    let sections = header.section_headers(LittleEndian, bytes).ok().filter(|_| is_code)?;
    // Linkers and compilers put the table of sections last.
    let len = header.e_shoff(LittleEndian) as usize + size_of_val(sections);
    (!sections.is_empty()).then_some(len)
}

/// Whether `file` is the one that PoCL made for `kernel`.
pub fn is_pocls_for(file: &[u8], kernel: &str) -> bool {
    let symbol = format!("_pocl_kernel_{kernel}_workgroup\0");
    file.windows(symbol.len()).any(|window| window == symbol.as_bytes())
}

/// The ELF files with code for a CPU that lie anywhere in `bytes`.
pub fn cpu_files(mut bytes: &[u8]) -> Vec<&[u8]> {
    let mut files = Vec::new();
    while let Some(start) = bytes.windows(4).position(|magic| magic == b"\x7fELF") {
        let len = cpu_file_len(&bytes[start..]);
        files.extend(len.map(|len| &bytes[start..start + len]));
        bytes = &bytes[start + len.unwrap_or(4)..];
    }
    files
}
