//! Call stacks and markers reach every format.

use super::TIMELINES;
use super::readers::{export, in_all_tables, manual_queries, perfetto};
use crate::support::{Case, Json, program, python, source};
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

const MARKED: &str = "
import nvtx, pyopencl
pyopencl.get_platforms()
nvtx.push_range('outer')
loose = nvtx.start_range('loose')
nvtx.push_range('inner')
nvtx.mark('now')
pyopencl.get_platforms()[0].name
nvtx.pop_range()
nvtx.push_range('crossed', domain='other')
nvtx.push_range('crossing')
nvtx.pop_range(domain='other')
nvtx.pop_range()
nvtx.pop_range()
nvtx.end_range(loose)
nvtx.push_range('open')
";

#[test]
fn ranges_keep_their_times_however_they_overlap() {
    let case = Case::on_pocl();
    let recorded = case.record(&[], python(), &["-c", MARKED]);
    let queries = [
        "select name, depth, end_ns - start_ns - duration_ns from ranges order by start_ns",
        "select name from marks",
        "select name, start_ns, duration_ns from ranges where name != 'open' order by start_ns",
    ];
    let tables = in_all_tables(&recorded.trace, queries);
    for (format, [ranges, marks, _]) in &tables {
        let wanted = json!([
            ["outer", 0, 0],
            ["loose", null, 0],
            ["inner", 1, 0],
            ["crossed", 0, 0],
            ["crossing", 1, 0],
            ["open", 0, null],
        ]);
        assert_eq!([ranges, marks], [&wanted, &json!([["now"]])], "{format}");
    }
    let queries = [
        "select name, ts, dur from slice where category = 'range' and name != 'open' order by ts",
        "select distinct s.name from slice s join slice p on p.id = s.parent_id
         where p.name = 'inner' order by 1",
        "select dur > 0 as lasts from slice where name = 'open'",
    ];
    for format in TIMELINES {
        let [ranges, inside, open] = perfetto(&export(&recorded.trace, format), queries);
        assert_eq!(ranges, tables[0].1[2], "{format}");
        assert_eq!(
            inside,
            json!([["clGetPlatformIDs"], ["clGetPlatformInfo"], ["now"]]),
            "{format}"
        );
        assert_eq!(open, json!([[1]]), "{format}");
    }
}

#[test]
fn the_manuals_queries_run() {
    let case = Case::on_pocl();
    let recorded = case.record(&["--stacks"], program("exported"), &["fan_out"]);
    let queries: [String; 3] = manual_queries("exports.md").try_into().unwrap();
    for (format, answers) in in_all_tables(&recorded.trace, queries.each_ref().map(String::as_str))
    {
        assert_eq!(answers.each_ref().map(|rows| rows.items().len()), [2; 3], "{format}");
        assert!(answers[0][0][3].is_u64(), "{format}: {}", answers[0]);
    }
}
