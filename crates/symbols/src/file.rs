//! Reads an object file without loading all of it.

use clscope_trace::folder;
use object::ReadCache;
use std::path::Path;

pub fn with_file<T>(
    path: &Path,
    read: impl FnOnce(&object::File<&ReadCache<std::fs::File>>) -> Option<T>,
) -> Option<T> {
    let cache = ReadCache::new(folder::open_plain(path).ok()?);
    read(&object::File::parse(&cache).ok()?)
}
