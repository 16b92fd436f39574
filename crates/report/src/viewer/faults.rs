//! The piece `faults`: the sources in which `clscope sanitize` has found faults.

use super::{Site, to_json};
use serde::Serialize;

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub(crate) struct FaultySource<'a> {
    file: &'a str,
    text: &'a str,
    /// Their positions in the piece `findings`.
    findings: Vec<usize>,
}

pub fn piece(site: &Site) -> Result<Vec<u8>, String> {
    let mut sources = Vec::<FaultySource>::new();
    for (position, finding) in site.findings()?.findings.iter().enumerate() {
        let Some((place, text)) =
            finding.kernel_source.as_ref().zip(finding.source_text.as_deref())
        else {
            continue;
        };
        match sources.iter_mut().find(|it| (it.file, it.text) == (&place.file, text)) {
            Some(source) => source.findings.push(position),
            None => {
                sources.push(FaultySource { file: &place.file, text, findings: vec![position] })
            }
        }
    }
    Ok(to_json(&sources))
}
