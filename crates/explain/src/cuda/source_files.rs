//! Writes a kernel's source to files, where Nsight Compute can find it.

use clscope_analysis::explain::Source;
use clscope_api::source::is_word_char;
use clscope_trace::{BlobId, folder};
use std::collections::BTreeMap;
use std::path::Path;

/// The path of each file that could be written, by its name in the source.
pub fn write(source: &Source, trace: &Path) -> BTreeMap<String, String> {
    let write = |(file, text): (String, String)| {
        let derived = std::path::absolute(trace).ok()?.join(folder::DERIVED);
        let stem: String = Path::new(&file)
            .file_stem()?
            .to_str()?
            .chars()
            .filter(|&c| is_word_char(c))
            .take(80)
            .collect();
        let path = derived.join(format!(
            "{stem}-{:08x}.{}",
            BlobId::of(text.as_bytes()).hash as u32,
            folder::SOURCE
        ));
        folder::private_folder(&derived)
            .and_then(|()| folder::write_whole(&path, text.as_bytes()))
            .ok()?;
        Some((file, path.to_str()?.into()))
    };
    source.files().into_iter().filter_map(write).collect()
}
