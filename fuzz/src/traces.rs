//! The readers of a trace's files, and all that is computed from what they read.

use crate::{Target, files, fixture};
use clscope_analysis::Filter;
use clscope_analysis::counters::Counters;
use clscope_analysis::summary::Summary;
use clscope_analysis::timeline::Timeline;
use clscope_findings::Findings;
use clscope_model::{Trace, Window};
use clscope_report::export::{FORMATS, Source, Writer};
use clscope_report::summary::{Brief, Report};
use clscope_trace::frame::{Anchor, CODEC_STORED, HEADER_LEN, Header, Label, kind};
use std::fs;
use std::os::unix::fs::FileExt;
use std::path::Path;
use tempfile::TempDir;

const BLOCK_LEN: u64 = 64 << 10;

fn empty_trace() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("FORMAT"), "clscope trace 1\n").unwrap();
    folder
}

/// A trace with the files of a fixture, but for those with the extension `without`.
fn copy_of(name: &str, without: &str) -> TempDir {
    let (copy, original) = (empty_trace(), fixture(name));
    std::os::unix::fs::symlink(original.join("blobs"), copy.path().join("blobs")).unwrap();
    for file in fs::read_dir(original).unwrap().map(|entry| entry.unwrap().path()) {
        if file.extension().is_some_and(|extension| extension != without) {
            fs::copy(&file, copy.path().join(file.file_name().unwrap())).unwrap();
        }
    }
    copy
}

/// Reads a trace as the commands do, and says whether it has a call.
fn read_everything(folder: &Path) -> bool {
    let Ok(mut trace) = Trace::open(folder) else { return false };
    let stores = (Default::default(), Default::default());
    let Ok((timeline, Ok(summary))) = Timeline::with_summary(&trace, stores.0, stores.1) else {
        return false;
    };
    let summary = summary.with_steady_state(&trace);
    Report { summary: &summary, counters: None }.to_string();
    Brief { summary: &summary, counters: None, findings: None, next: None }.to_string();
    serde_json::to_vec(&(&summary, &timeline)).unwrap();
    if let Ok(findings) = Findings::of(&trace, &Default::default()) {
        clscope_report::findings::Text { findings: &findings, all: true }.to_string();
    }
    let all = Filter {
        function: &|_| true,
        threads: &[],
        processes: &[],
        span: 0..=u64::MAX,
        failed: false,
    };
    let _ = clscope_analysis::list(&trace, &all, &mut |line| {
        !clscope_report::calls::Text(line).to_string().is_empty()
    });
    if let Some(Writer::Stream(write)) = FORMATS.first().map(|format| &format.writer) {
        let _ = write(&Source { trace: &trace, summary: &summary }, &mut std::io::sink());
    }
    let middle = Window {
        from_ns: Some(summary.wall_ns / 2),
        to_ns: Some(summary.wall_ns / 8 * 7),
        range: None,
    };
    if trace.restrict(middle).is_ok() {
        let _ = (Summary::of(&trace), Findings::of(&trace, &Default::default()));
    }
    !summary.calls.is_empty()
}

/// A file's frames, each with its payload as it was before compression.
fn frames_of(mut file: &[u8]) -> Vec<(Label, Vec<u8>)> {
    let next = || {
        let header = Header::decode(file)?;
        let stored;
        (stored, file) = file[HEADER_LEN..].split_at(header.stored_len as usize);
        let payload = if header.codec == CODEC_STORED {
            stored.into()
        } else {
            zstd::decode_all(stored).unwrap()
        };
        Some((header.label, payload))
    };
    std::iter::from_fn(next).collect()
}

/// A fuzzer cannot guess checksums. So an input is frames without them: a kind, a lane, a
/// sequence number, an anchor, a length and the payload.
fn without_checksums(file: &[u8]) -> Vec<u8> {
    // The reader knows this build's signatures, and a seed without them is short.
    let frames = frames_of(file).into_iter().filter(|(_, payload)| payload.len() < 16 << 10);
    let plain = |(Label { kind, lane, sequence, anchor, .. }, payload): (Label, Vec<u8>)| {
        let head = [kind, lane as u8, sequence as u8];
        let (tick, ns, len) =
            (anchor.tick.to_le_bytes(), anchor.ns.to_le_bytes(), payload.len() as u16);
        [&head[..], &tick, &ns, &len.to_le_bytes(), &payload].concat()
    };
    frames.flat_map(plain).collect()
}

fn take<const N: usize>(input: &mut &[u8]) -> Option<[u8; N]> {
    input.split_off(..N)?.try_into().ok()
}

fn take_payload<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let len = usize::from(u16::from_le_bytes(take(input)?));
    input.split_off(..len.min(input.len()))
}

fn frame(label: Label, payload: &[u8]) -> Vec<u8> {
    [&Header::of(label, CODEC_STORED, payload, payload.len()).encode(), payload].concat()
}

fn with_checksums(mut input: &[u8]) -> Vec<u8> {
    let next = || {
        let [kind, lane, sequence] = take(&mut input)?;
        let [tick, ns] = [take(&mut input)?, take(&mut input)?].map(u64::from_le_bytes);
        let label = Label {
            kind,
            lane: lane.into(),
            sequence: sequence.into(),
            table: 0,
            anchor: Anchor { tick, ns },
        };
        Some(frame(label, take_payload(&mut input)?))
    };
    std::iter::from_fn(next).flatten().collect()
}

fn logs() -> Vec<Vec<u8>> {
    files(&fixture("format-1.trace"), ".log")
}

/// The frames with which the fixture's first log describes its process and its functions.
fn preamble() -> &'static [u8] {
    static PREAMBLE: std::sync::LazyLock<Vec<u8>> = std::sync::LazyLock::new(|| {
        frames_of(&logs()[0])
            .iter()
            .take(2)
            .flat_map(|(label, payload)| frame(*label, payload))
            .collect()
    });
    &PREAMBLE
}

fn read_log(bytes: &[u8], pool: impl FnOnce(&Path)) -> bool {
    let trace = empty_trace();
    fs::write(trace.path().join("host-1-0.log"), bytes).unwrap();
    pool(&trace.path().join("host-1-0.pool"));
    read_everything(trace.path())
}

/// Finding frames in a log, after any damage.
pub const FRAMES: Target =
    Target { name: "frames", run: |input| read_log(input, |_| {}), seeds: logs };

/// What is inside intact frames.
pub const LOG: Target = Target {
    name: "log",
    run: |input| read_log(&[preamble(), &with_checksums(input)].concat(), |_| {}),
    seeds: || logs().iter().map(|log| without_checksums(log)).collect(),
};

/// An input is the used start of each block, after its length.
pub const POOL: Target = Target {
    name: "pool",
    run: |mut input| {
        read_log(preamble(), |path| {
            let pool = fs::File::create(path).unwrap();
            for (index, block) in (0..8).zip(std::iter::from_fn(|| take_payload(&mut input))) {
                pool.set_len((index + 1) * BLOCK_LEN).unwrap();
                pool.write_all_at(block, index * BLOCK_LEN).unwrap();
            }
        })
    },
    seeds: || {
        let as_pool = |log: &Vec<u8>| {
            let frames = frames_of(log);
            let of_kind = |kind| frames.iter().filter(move |(label, _)| label.kind == kind);
            let chunks = of_kind(kind::CHUNK).map(|(label, records)| {
                let mut block = [records.len() as u32, label.lane, label.sequence]
                    .map(u32::to_le_bytes)
                    .concat();
                block.resize(64, 0);
                [block, records.clone()].concat()
            });
            let blocks = of_kind(kind::STATUS_BLOCK)
                .map(|(_, status_block)| status_block.clone())
                .chain(chunks);
            blocks
                .flat_map(|block| [&(block.len() as u16).to_le_bytes(), &block[..]].concat())
                .collect()
        };
        logs().iter().map(as_pool).collect()
    },
};

pub const COUNTERS: Target = Target {
    name: "counters",
    run: |input| {
        let trace = copy_of("counters-gpu.trace", "counters");
        fs::write(trace.path().join("host-1-cupti-0.counters"), with_checksums(input)).unwrap();
        let counters = Counters::of(&Trace::open(trace.path()).unwrap());
        counters.is_some_and(|counters| serde_json::to_vec(&counters).is_ok())
    },
    seeds: || {
        files(&fixture("counters-gpu.trace"), ".counters")
            .iter()
            .map(|it| without_checksums(it))
            .collect()
    },
};

pub const HOST: Target = Target {
    name: "host",
    run: |input| {
        let trace = copy_of("host-1.trace", "host");
        fs::write(trace.path().join("host-1.host"), input).unwrap();
        read_everything(trace.path())
    },
    seeds: || files(&fixture("host-1.trace"), ".host"),
};

pub const CAPTURE: Target = Target {
    name: "capture",
    run: |input| {
        let trace = copy_of("capture-1.trace", "capture");
        let path = trace.path().join("host-1-0.0.capture");
        fs::write(&path, input).unwrap();
        clscope_replay::Capture::open(&path).is_ok_and(|capture| capture.source().is_ok())
    },
    seeds: || files(&fixture("capture-1.trace"), ".capture"),
};

pub const PROFILE: Target = Target {
    name: "profile",
    run: |input| {
        let profile = serde_json::from_slice(input);
        profile
            .is_ok_and(|it| !clscope_analysis::explain::Kernel::with_code(&it).0.lines.is_empty())
    },
    seeds: || files(&fixture("explain-gpu.trace"), ".profile"),
};
