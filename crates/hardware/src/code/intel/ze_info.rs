//! The YAML in a zebin's section `.ze_info`.

use crate::code::{KernelCode, Kernels};
use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::{Yaml, YamlLoader};

/// From this version on, spills are told apart from private arrays.
const SEPARATE_SPILLS: (u32, u32) = (1, 39);
const MAX_DEPTH: usize = 16;

/// The loader copies what an alias names, and nests calls as deep as the text. Intel's has neither.
fn is_plain(text: &str) -> bool {
    let (mut parser, mut depth) = (Parser::new_from_str(text), 0);
    loop {
        match parser.next_token() {
            Ok((Event::StreamEnd, _)) => return true,
            Ok((Event::SequenceStart(..) | Event::MappingStart(..), _)) if depth == MAX_DEPTH => {
                return false;
            }
            Ok((Event::SequenceStart(..) | Event::MappingStart(..), _)) => depth += 1,
            Ok((Event::SequenceEnd | Event::MappingEnd, _)) => depth -= 1,
            Ok((Event::Alias(_), _)) | Err(_) => return false,
            Ok(_) => {}
        }
    }
}

fn items(list: &Yaml) -> &[Yaml] {
    list.as_vec().map_or(&[], Vec::as_slice)
}

fn count(value: &Yaml) -> Option<u32> {
    value.as_i64()?.try_into().ok()
}

fn kernel(entry: &Yaml, separates_spills: bool) -> Option<KernelCode> {
    let environment = &entry["execution_env"];
    let width = count(&environment["simd_size"]).filter(|&width| width > 0)?;
    let per_item = |bytes: u32| u64::from(bytes.div_ceil(width));
    let stated = |key| per_item(count(&environment[key]).unwrap_or(0));
    let buffers = |kind| {
        let all = items(&entry["per_thread_memory_buffers"]).iter();
        let bytes =
            |it: &Yaml| match (count(&it["size"]).unwrap_or(0), it["is_simt_thread"].as_bool()) {
                (bytes, Some(true)) => bytes.into(),
                (bytes, _) => per_item(bytes),
            };
        all.filter(|it| it["type"].as_str() == Some(kind)).map(bytes).sum::<u64>()
    };
    let (spill_bytes, private_bytes) = match (separates_spills, buffers("scratch")) {
        (true, _) => (Some(stated("spill_size")), buffers("global").max(stated("private_size"))),
        (false, scratch) => ((scratch == 0).then_some(0), buffers("global") + scratch),
    };
    let is_local = |it: &&Yaml| it["addrspace"].as_str() == Some("local");
    Some(KernelCode {
        registers: count(&environment["grf_count"]),
        wave_size: Some(width),
        spill_bytes,
        private_bytes: Some(private_bytes),
        local_bytes: Some(count(&environment["slm_size"]).unwrap_or(0).into()),
        has_barrier: count(&environment["barrier_count"]) > Some(0),
        local_arguments: Some(
            items(&entry["payload_arguments"]).iter().filter(is_local).count() as u32
        ),
        ..KernelCode::default()
    })
}

pub fn read(text: &str) -> Option<Kernels> {
    let text = Some(text.trim_end_matches('\0')).filter(|text| is_plain(text))?;
    let document = YamlLoader::load_from_str(text).ok()?.into_iter().next()?;
    let version = document["version"].as_str().and_then(|text| {
        let (major, minor) = text.split_once('.')?;
        major.parse().ok().zip(minor.parse().ok())
    });
    let named = |entry: &Yaml| {
        Some((entry["name"].as_str()?.into(), kernel(entry, version >= Some(SEPARATE_SPILLS))?))
    };
    Some(items(&document["kernels"]).iter().filter_map(named).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spills_count_for_one_work_item_and_only_where_they_are_told_from_arrays() {
        let figures = |version| {
            let text = format!(
                "version: '{version}'\nkernels:\n- name: k\n  execution_env: \
                 {{simd_size: 16, grf_count: 256, spill_size: 4096, private_size: 1024}}\n  \
                 per_thread_memory_buffers: [{{type: scratch, size: 8192}}]"
            );
            let kernel = read(&text).unwrap().remove("k").unwrap();
            (kernel.spill_bytes, kernel.private_bytes)
        };
        assert_eq!([figures("1.39"), figures("1.20")], [(Some(256), Some(64)), (None, Some(512))]);
        assert_eq!([read("a: &x [1]\nb: *x"), read(&"- ".repeat(100_000))], [None, None]);
    }
}
