//! Ranks that share a trace also share its symbols and its call sites.

use crate::support::{Case, Json, binary, program, report};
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
