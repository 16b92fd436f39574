//! A file of machine code that a driver has just compiled or loaded.

use crate::binary::Binary;
use crate::file::with_file;
use clscope_model::stacks::Location;
use object::{Object, ObjectSection, ObjectSegment, ObjectSymbol, SectionKind};
use std::ops::Range;
use std::path::Path;

/// How far a file's code has been moved, if `addresses` are mapped from `offset` in it.
pub fn load_bias(path: &Path, addresses: &Range<u64>, offset: u64) -> Option<u64> {
    with_file(path, |file| {
        let mut sections = file.sections().filter(|section| section.kind() == SectionKind::Text);
        let code = sections.find(|section| section.size() > 0)?.address();
        let segment =
            file.segments().find(|it| (it.address()..it.address() + it.size()).contains(&code))?;
        let first = segment.address().wrapping_sub(segment.file_range().0).wrapping_add(offset);
        Some(addresses.start.wrapping_sub(first))
    })
}

/// The address of a symbol, whether or not the file exports it.
pub fn address_of(path: &Path, name: &str) -> Option<u64> {
    with_file(path, |file| {
        let mut symbols = file.dynamic_symbols().chain(file.symbols());
        symbols.find(|it| it.is_definition() && it.name() == Ok(name)).map(|it| it.address())
    })
}

pub fn code_sections(path: &Path) -> Vec<Range<u64>> {
    let ranges = with_file(path, |file| {
        let sections = file.sections().filter(|section| section.kind() == SectionKind::Text);
        Some(sections.map(|it| it.address()..it.address().saturating_add(it.size())).collect())
    });
    ranges.unwrap_or_default()
}

pub struct LineTable(Binary);

impl LineTable {
    pub fn open(path: &Path) -> Option<Self> {
        Some(Self(Binary::new(path, addr2line::Loader::new(path).ok()?)))
    }

    /// The function, file and line of an address, then those of each call that it is inlined in.
    pub fn frames(&self, address: u64) -> Vec<Location> {
        self.0.frames(address)
    }
}
