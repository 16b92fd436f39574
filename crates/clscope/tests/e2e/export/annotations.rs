//! Call stacks and markers reach every format.

use super::TIMELINES;
use super::readers::{export, in_all_tables, perfetto};
use crate::support::{Case, program, source};
use serde_json::json;
use std::fs;

#[test]
fn a_command_leads_to_its_line() {
    let case = Case::on_pocl();
    let recorded = case.record(&["--stacks"], program("exported"), &["fan_out"]);
    let text = fs::read_to_string(source("exported.c")).unwrap();
    let line = text.lines().position(|line| line.contains("clEnqueueWriteBuffer")).unwrap() + 1;
    let query = "select function_name, line from commands join stacks using (process, stack)
                 where kind = 'write' and is_site and file like '%exported.c'";
    for (format, [site]) in in_all_tables(&recorded.trace, [query]) {
        assert_eq!(site, json!([["fan_out", line]]), "{format}");
    }
    let query =
        "select category, string_value, exists(select 1 from args a where key like '%.stack'
                     and a.arg_set_id = slice.arg_set_id and a.string_value like '%main%') as whole
                 from slice join args using (arg_set_id)
                 where name = 'clEnqueueWriteBuffer' and key like '%.site' order by ts";
    let site = format!("fan_out (exported.c:{line})");
    for format in TIMELINES {
        let [sites] = perfetto(&export(&recorded.trace, format), [query]);
        assert_eq!(sites, json!([["call", site, 1], ["write", site, 0]]), "{format}");
    }
    let folded = fs::read_to_string(export(&recorded.trace, "folded")).unwrap();
    assert_eq!(folded.lines().filter(|stack| stack.contains("fan_out")).count(), 3, "{folded}");

    let plain = case.record(&[], program("exported"), &["fan_out"]);
    plain.read("export", &["-f", "folded", "-o", "-"]).assert_status(2).assert_said("--stacks");
}
