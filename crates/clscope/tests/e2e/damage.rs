//! Traces that are old, newer, cut short or corrupt.

use crate::support::{Case, Json, Ran, binary, program, report, tests_folder};
use clscope_analysis::Filter;
use clscope_analysis::summary::Summary;
use clscope_model::Trace;
use clscope_trace::frame::{HEADER_LEN, Header, kind};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

fn file_of(trace: &Path, extension: &str) -> PathBuf {
    let mut files = fs::read_dir(trace).unwrap().map(|entry| entry.unwrap().path());
    files.find(|path| path.extension().is_some_and(|found| found == extension)).unwrap()
}

/// Each frame's offset and header.
fn frames(log: &[u8]) -> Vec<(usize, Header)> {
    let at = |offset: usize| Some((offset, Header::decode(&log[offset..])?));
    std::iter::successors(at(0), |(offset, header)| {
        at(offset + HEADER_LEN + header.stored_len as usize)
    })
    .collect()
}

#[test]
fn format_1_opens_whole() {
    let report = report(&tests_folder().join("fixtures/format-1.trace"));
    assert_eq!(report["complete"], true);
    assert_eq!(report["processes"].items().len(), 2);
    assert_eq!(
        report["calls"].items().iter().map(|calls| calls["count"].number()).sum::<u64>(),
        75
    );
    assert_eq!(report.kernel("spin")["total_ns"], 44229314);
    assert_eq!(report["transfers"].one("direction", "host_to_device")["bytes"], 66_176);
    assert_eq!(report["ranges"].one("name", "frame")["commands"], 9);
    let trace = Trace::open(&tests_folder().join("fixtures/format-1.trace")).unwrap();
    for signature in &trace.process(&trace.logs()[0]).unwrap().signatures {
        let mut rows = clscope_api::Function::named(&signature.name);
        assert!(
            rows.any(|row| clscope_trace::Signature::of(row) == *signature),
            "{} has changed",
            signature.name
        );
    }
}

#[test]
fn what_is_intact_is_read_and_what_is_not_is_said() {
    let case = Case::on_pocl();
    let recorded = case.record(&[], program("work"), &["set_arguments", "100000"]);
    let path = file_of(&recorded.trace, "log");
    let log = fs::read(&path).unwrap();
    let chunks: Vec<_> = frames(&log)
        .into_iter()
        .filter(|(_, header)| header.label.kind == kind::CHUNK && header.label.lane == 1)
        .collect();
    let (middle, after) = (chunks[4].0, chunks[5].0);
    let flipped = |offset: usize| [&log[..offset], &[!log[offset]], &log[offset + 1..]].concat();
    let signatures = frames(&log)[1].0 + HEADER_LEN + 9;
    // A chunk holds under 10,000 of these calls.
    for (damaged, calls, said) in [
        (flipped(middle + HEADER_LEN + 9), 90_000..100_000, "1 of its chunks of records are lost"),
        (flipped(middle + 9), 90_000..100_000, "bytes are unreadable"),
        ([&log[..after - 50], &log[after..]].concat(), 90_000..100_000, "1 of its chunks"),
        (log[..middle + 100].to_vec(), 20_000..40_000, "its end is missing"),
        (flipped(signatures), 100_004..100_005, "its header is lost"),
        (Vec::new(), 0..1, "its end is missing"),
    ] {
        fs::write(&path, damaged).unwrap();
        let report = recorded.report();
        assert!(calls.contains(&report.count_of("clSetKernelArg")), "{said}: {}", report["calls"]);
        assert_eq!(report["complete"], false);
        recorded.read("report", &[]).assert_status(0).assert_printed(said);
    }
}

#[test]
fn a_damaged_word_of_a_pools_header_is_said_and_changes_no_time() {
    let case = Case::on_pocl();
    let script = format!("env $($0 env -o t.trace) {} launches 5", program("work").display());
    case.bare("sh", &["-c", &script, binary().to_str().unwrap()]).assert_status(0);
    let (trace, path) = (case.path("t.trace"), file_of(&case.path("t.trace"), "pool"));
    let (pool, intact) = (fs::read(&path).unwrap(), report(&trace));
    assert_eq!(intact["complete"], true);
    for word in 0..32 {
        let mut bytes = pool.clone();
        bytes[8 * word..][..5].iter_mut().for_each(|byte| *byte = !*byte);
        fs::write(&path, bytes).unwrap();
        let damaged = report(&trace);
        assert_eq!(damaged["complete"], false, "word {word}");
        assert!(
            damaged["wall_ns"].number() <= intact["wall_ns"].number() * 101 / 100,
            "word {word}"
        );
        assert!(
            damaged["overhead"]["setup_ns"].number() <= intact["overhead"]["setup_ns"].number()
        );
        assert_eq!(damaged.kernel("bump")["count"], 5);
    }
}

#[test]
fn only_this_hosts_pools_are_finalized() {
    let case = Case::on_pocl();
    let script = format!("env $($0 env -o t.trace) {} memory", program("work").display());
    case.bare("sh", &["-c", &script, binary().to_str().unwrap()]).assert_status(0);
    let named = |host, extension| case.path(&format!("t.trace/{host}-7-0.{extension}"));
    for extension in ["log", "pool"] {
        let recorded = file_of(&case.path("t.trace"), extension);
        for host in ["node", "node-1"] {
            fs::copy(&recorded, named(host, extension)).unwrap();
        }
    }
    clscope_trace::finalize::fold_pools(&Trace::open(&case.path("t.trace")).unwrap(), "node");
    assert_eq!(["node", "node-1"].map(|host| named(host, "pool").exists()), [false, true]);
}

#[test]
fn a_newer_format_is_refused() {
    let case = Case::on_pocl();
    let recorded = case.record(&[], program("work"), &["memory"]);
    let path = file_of(&recorded.trace, "log");
    let mut log = fs::read(&path).unwrap();
    let newer = Header { version: 2, ..Header::decode(&log).unwrap() };
    log[..HEADER_LEN].copy_from_slice(&newer.encode());
    fs::write(path, log).unwrap();
    recorded
        .read("report", &[])
        .assert_status(2)
        .assert_said("format 2")
        .assert_said("upgrade clscope");
    fs::write(recorded.trace.join("FORMAT"), "clscope trace 7\n").unwrap();
    recorded.read("calls", &[]).assert_status(2).assert_said("format 7");
}

/// A pool has no checksums, so its changed bytes reach the decoders and all that is behind them.
/// `PROPTEST_CASES` and `PROPTEST_RNG_SEED` make a longer search of this.
#[test]
fn no_corruption_makes_a_reader_panic() {
    let case = Case::on_pocl();
    let script = "$0 transfers; $0 mistakes; $0 same_name; $0 memory; $0 queues; kill -KILL 0";
    let (mut command, trace) =
        case.recorder(&[], "sh", &["-c", script, program("work").to_str().unwrap()]);
    Ran::of(command.process_group(0)).assert_status(137);
    let files = fs::read_dir(&trace)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_file());
    let mut files: Vec<_> = files
        .map(|path| (fs::read(&path).unwrap(), path))
        .filter(|(bytes, _)| !bytes.is_empty())
        .collect();
    files.sort_by_key(|(_, path)| path.clone());
    // Most of a pool is unused, so changes aim at the bytes that are set.
    let targets: Vec<Vec<usize>> = files
        .iter()
        .map(|(bytes, _)| (0..bytes.len()).filter(|&at| bytes[at] != 0).collect())
        .collect();

    let given = Config::default();
    let rng_seed =
        if given.rng_seed == RngSeed::Random { RngSeed::Fixed(1) } else { given.rng_seed };
    let change =
        (any::<prop::sample::Index>(), prop_oneof![any::<u8>(), 0..16u8, Just(0xff)], 1..12usize);
    let damage = (
        0..files.len(),
        prop::collection::vec(change, 1..6),
        prop::option::weighted(0.1, any::<prop::sample::Index>()),
    );
    let everything = Filter {
        function: &|_| true,
        threads: &[],
        processes: &[],
        span: 0..=u64::MAX,
        failed: false,
    };
    let outcome = TestRunner::new(Config { rng_seed, failure_persistence: None, ..given }).run(
        &damage,
        |(file, changes, cut)| {
            let (original, path) = &files[file];
            let mut bytes = original.clone();
            for (index, byte, run) in changes {
                bytes[*index.get(&targets[file])..]
                    .iter_mut()
                    .take(if byte == 0xff { run } else { 1 })
                    .for_each(|old| *old = byte);
            }
            bytes.truncate(cut.map_or(usize::MAX, |cut| cut.index(original.len())));
            fs::write(path, bytes).unwrap();
            let read = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                let Ok(opened) = Trace::open(&trace) else { return true };
                let summary = Summary::of(&opened).unwrap();
                let text = clscope_report::summary::Report { counters: None, summary: &summary }
                    .to_string();
                let mut show = |line: &clscope_analysis::Line| {
                    serde_json::to_value(clscope_report::calls::json(line)).unwrap().is_object()
                        && !clscope_report::calls::Text(line).to_string().is_empty()
                };
                clscope_analysis::list(&opened, &everything, &mut show).unwrap();
                // Four of the five processes are untouched.
                !text.is_empty()
                    && summary.processes.len() >= 4
                    && serde_json::to_string(&summary).is_ok()
            }));
            fs::write(path, original).unwrap();
            prop_assert!(matches!(read, Ok(true)), "{}", path.display());
            Ok(())
        },
    );
    outcome.unwrap();
}
