//! Ranks that share a trace share its symbols, its call sites and one summary.

use crate::support::{Case, Json, Ran, binary, program, report};
use std::collections::BTreeSet;
use std::fs;

#[test]
fn ranks_add_up_at_one_site_and_resolve_each_address_once() {
    let case = Case::on_pocl().with("PMIX_NAMESPACE", "job");
    let start = |rank: u32| {
        let mut command = case.command(binary());
        command
            .env("PMIX_RANK", rank.to_string())
            .args(["run", "--stacks", "-q", "-o", "job", "--"]);
        command
            .arg(program("stacks"))
            .args(["deep", "2", &(10 * (rank + 1)).to_string()])
            .spawn()
            .unwrap()
    };
    assert!([0, 1, 2].map(start).iter_mut().all(|rank| rank.wait().unwrap().success()));
    let files = fs::read_dir(case.path("job")).unwrap().map(|entry| entry.unwrap().path());
    let symbols = files.filter(|file| file.extension().is_some_and(|end| end == "symbols"));
    let text: String = symbols.map(|file| fs::read_to_string(file).unwrap()).collect();
    assert!(text.contains("descend"));
    assert_eq!(text.lines().count(), text.lines().collect::<BTreeSet<_>>().len());

    let report = report(&case.path("job"));
    let site = report["call_sites"].one("name", "bump");
    let ranks = report["ranks"].items();
    assert_eq!(ranks.iter().map(|rank| &rank["launches"]).collect::<Vec<_>>(), [10, 20, 30]);
    assert_eq!(site["total_ns"], ranks.iter().map(|rank| rank["kernel_ns"].number()).sum::<u64>());
    assert_eq!([&site["count"], &report["device_stacks"].one("name", "bump")["count"]], [60, 60]);
}

#[test]
fn mpichs_ranks_share_a_trace_and_only_the_last_to_end_summarises_it() {
    let case = Case::on_pocl();
    let mpiexec = |ranks: &str, options: &[&str]| {
        let mut command = case.command("mpiexec.hydra");
        command.args(["-launcher", "fork", "-localhost", "127.0.0.1", "-n", ranks]).arg(binary());
        command.args(["run", "-o", "job"]).args(options).arg("--").arg(program("stacks"));
        Ran::of(command.args(["deep", "0", "5"]))
    };
    for (ranks, options) in [(3, &[][..]), (2, &["--force"])] {
        let ran = mpiexec(&ranks.to_string(), options);
        ran.assert_status(0)
            .assert_said(&format!("in {ranks} processes"))
            .assert_said("Imbalance: rank");
        assert_eq!(
            ran.stderr.matches("Clocks: all ranks ran on one host").count(),
            1,
            "{}",
            ran.stderr
        );
        assert_eq!(report(&case.path("job")).kernel("bump")["count"], 5 * ranks);
    }
    mpiexec("1", &[]).assert_status(125).assert_said("replace it with --force");
}

#[test]
fn a_rank_that_records_alone_says_where_its_summary_is() {
    let case = Case::on_pocl().with("PMIX_NAMESPACE", "job").with("OMPI_COMM_WORLD_SIZE", "4");
    case.record(&[], program("stacks"), &["deep", "0", "1"])
        .ran
        .assert_said("holds 1 of 4 ranks so far");
}
