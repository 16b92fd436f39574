//! The programs of the worked example have the faults that it shows.

use crate::support::{Case, Json, python, tests_folder};
use serde_json::Value;

#[test]
fn the_fix_removes_its_finding_and_keeps_the_result() {
    let case = Case::on_pocl();
    let [slow, fixed] = ["heat_slow.py", "heat.py"].map(|name| {
        let script = tests_folder().join("../../../docs/examples").join(name);
        let recorded = case.record(&["--stacks"], python(), &[script.to_str().unwrap()]);
        assert_eq!(recorded.ran.stdout, "15.8165\n");
        let mut check: Value =
            serde_json::from_str(&recorded.read("check", &["--json"]).stdout).unwrap();
        check["findings"].take()
    });
    let line =
        |findings: &Value, rule| findings.one("rule", rule)["first"]["source"]["line"].number();
    assert_eq!(line(&slow, "small-transfers"), 24);
    assert_eq!(line(&fixed, "work-group-size"), 24);
    assert!(fixed.items().iter().all(|finding| finding["rule"] != "small-transfers"));
}
