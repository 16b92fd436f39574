//! The names of a file's functions, from all of its symbol tables.

use lzma_rust2::XzReader;
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};
use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

const MAX_UNPACKED_BYTES: u64 = 256 << 20;

/// By start: the end and the name of each function. A stripped file has gaps between them.
#[derive(Default)]
pub struct Symbols(BTreeMap<u64, (u64, String)>);

impl Symbols {
    pub fn of(path: &Path) -> Self {
        let mut symbols = Self::default();
        crate::file::with_file(path, |file| {
            symbols.add(file);
            // Red Hat's tools, which build most Python wheels, keep the stripped symbols here.
            let packed = file.section_by_name(".gnu_debugdata")?.data().ok()?;
            let mut unpacked = Vec::new();
            XzReader::new(packed, false)
                .take(MAX_UNPACKED_BYTES)
                .read_to_end(&mut unpacked)
                .ok()?;
            object::File::parse(&*unpacked).ok().map(|file| symbols.add(&file))
        });
        symbols
    }

    fn add<'a>(&mut self, file: &impl Object<'a>) {
        let all = file.dynamic_symbols().chain(file.symbols());
        for symbol in all.filter(|it| it.kind() == SymbolKind::Text && it.size() > 0) {
            let Ok(name) = symbol.name() else { continue };
            let end = symbol.address().saturating_add(symbol.size());
            self.0.entry(symbol.address()).or_insert_with(|| (end, name.into()));
        }
    }

    pub fn at(&self, address: u64) -> Option<&str> {
        let (_, (end, name)) = self.0.range(..=address).next_back()?;
        (address < *end).then_some(name)
    }
}
