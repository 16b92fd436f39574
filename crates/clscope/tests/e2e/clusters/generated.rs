//! A trace of 1,000 ranks on 125 hosts, made from two real logs, and the manual's queries on it.

use super::ranked;
use crate::export::readers::{duckdb, export, manual_queries, perfetto};
use crate::support::{Case, Json, report};
use clscope_trace::frame::{Framer, HEADER_LEN, Header, kind};
use clscope_trace::read::Trace;
use serde_json::{Value, json};
use std::fs;
use std::path::PathBuf;

const RANKS: u64 = 1000;
const PER_HOST: u64 = 8;
/// It launches 50 times, and the others 10.
const STRAGGLER: u64 = 617;
const LAUNCHES: u64 = 10 * RANKS + 40;
/// Each host was booted this much later than the one before.
const BOOT_GAP_NS: u64 = 1_000_000_000;

/// `log` as if this rank had written it. Every host has the same process ids.
fn as_rank(log: &[u8], rank: u64, started_ns: u64) -> (String, Vec<u8>) {
    let (host, pid) = (format!("node{:03}", rank / PER_HOST), 5000 + rank % PER_HOST);
    let epoch_offset_ns = 1_700_000_000_000_000_000 + rank / PER_HOST * BOOT_GAP_NS;
    let numbers = [
        ("pid", pid),
        ("rank", rank),
        ("started_ns", started_ns),
        ("epoch_offset_ns", epoch_offset_ns),
    ];
    let texts = numbers.map(|(key, number)| [key.into(), number.to_string()]);
    let texts =
        texts.into_iter().flatten().chain(["host", &host, "argument", "solver"].map(String::from));
    let info: Vec<_> =
        texts.flat_map(|text| [vec![text.len() as u8], text.into()].concat()).collect();
    let (mut rest, mut bytes) = (log, Vec::new());
    while let Some(header) = Header::decode(rest) {
        let frame = rest.split_off(..HEADER_LEN + header.stored_len as usize).unwrap();
        match header.label.kind {
            kind::PROCESS => {
                bytes.extend(Framer::new().unwrap().frame(header.label, &info).unwrap())
            }
            _ => bytes.extend(frame),
        }
    }
    (format!("{host}-{pid}-0.log"), bytes)
}

fn generate(ranks: impl Iterator<Item = u64>) -> (Case, PathBuf) {
    let case = Case::on_pocl();
    let [usual, slow] = ["0", "4"].map(|rank| {
        let recorded = case.record(
            &[],
            "env",
            &[&format!("SLURM_PROCID={rank}"), ranked().to_str().unwrap(), "task", rank],
        );
        let trace = Trace::open(&recorded.trace).unwrap();
        let log = &trace.logs()[0];
        (fs::read(log).unwrap(), trace.process(log).unwrap().info.started_ns)
    });
    let job = case.path("job");
    clscope_trace::folder::prepare(&job).unwrap();
    for rank in ranks {
        let (log, started_ns) = if rank == STRAGGLER { &slow } else { &usual };
        let (name, bytes) = as_rank(log, rank, *started_ns);
        fs::write(job.join(name), bytes).unwrap();
    }
    (case, job)
}

#[test]
fn a_thousand_ranks_are_read_and_the_manuals_queries_agree_with_the_report() {
    let (case, job) = generate(0..RANKS);
    let report = report(&job);
    assert_eq!(report["complete"], true, "{:#}", report["problems"]);
    let ranks = report["processes"].items().iter().map(|process| process["rank"].number());
    assert!(ranks.eq(0..RANKS));
    let bump = report.kernel("bump");
    assert_eq!(bump["timed"], LAUNCHES);
    assert_eq!(report["clocks"]["hosts"].items().len() as u64, RANKS / PER_HOST);
    let text = case.clscope(&["report", "job"]);
    assert!(text.assert_status(0).stdout.lines().count() < 60, "{}", text.stdout);

    let answers: [Value; 6] =
        duckdb(&export(&job, "parquet"), &manual_queries("clusters.md")).try_into().unwrap();
    let [_views, kernels, ranks, imbalance, waiting, starts] = answers;
    assert_eq!(kernels[0].items()[..3], [json!("bump"), json!(LAUNCHES), bump["total_ns"].clone()]);
    assert_eq!(ranks.items().len() as u64, RANKS);
    let straggler = ranks.items().iter().find(|row| row[0] == STRAGGLER).unwrap();
    assert_eq!([&straggler[1], &straggler[2]], [&json!("node077"), &json!(50)]);
    let most_ns = ranks[0][3].as_f64().unwrap();
    let ratio = most_ns * RANKS as f64 / bump["total_ns"].as_f64().unwrap();
    assert!((imbalance[0][1].as_f64().unwrap() / ratio - 1.0).abs() < 1e-9, "{imbalance}");
    let reported = report["imbalance"]["kernel"]["max_over_mean"].as_f64().unwrap();
    assert!((reported / ratio - 1.0).abs() < 0.01, "{}", report["imbalance"]);
    assert_eq!(report["ranks"][STRAGGLER as usize]["kernel_ns"], straggler[3]);
    let waited_ns: u64 = waiting.items().iter().map(|row| row[1].number()).sum();
    assert_eq!(waited_ns, report["calls"].one("name", "clFinish")["total_ns"]);
    let last_host = starts.items().iter().find(|row| row[0] == RANKS - 1).unwrap();
    assert_eq!(last_host[1], (RANKS / PER_HOST - 1) * BOOT_GAP_NS);
}

#[test]
fn hosts_share_one_timeline_though_their_process_ids_repeat() {
    let (_case, job) = generate([0, PER_HOST, 2 * PER_HOST].into_iter());
    let query =
        "select process.name, count(*) as calls, min(ts) - (select min(ts) from slice) as lag
        from slice join thread_track t on track_id = t.id join thread using (utid)
        join process using (upid) where slice.name = 'clEnqueueNDRangeKernel'
        or slice.name = (select name from slice order by ts limit 1) group by upid order by lag";
    for format in ["perfetto", "chrome"] {
        let [processes] = perfetto(&export(&job, format), [query]);
        let wanted = json!([
            ["rank 0 on node000: solver", 11, 0],
            ["rank 8 on node001: solver (process 5000)", 11, BOOT_GAP_NS],
            ["rank 16 on node002: solver (process 5000)", 11, 2 * BOOT_GAP_NS],
        ]);
        assert_eq!(processes, wanted, "{format}");
    }
}
