//! A program's text stays text.

use super::TIMELINES;
use super::readers::{export, in_all_tables, perfetto};
use crate::support::{Case, Json, Ran, library, program};
use serde_json::{Value, json};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

/// Each with whether CSV puts an apostrophe before it.
const TEXTS: [(&[u8], bool); 8] = [
    (b"a \"quoted\", comma\r\nand \\ line", false),
    (b"</script><b onclick='x'>&amp;", false),
    (b"'); DROP TABLE calls; --", true),
    (b"=HYPERLINK(\"x\")", true),
    (b" @SUM(1+1)", true),
    (b"-DN=1+1", true),
    (b"bad \xff\xfe bytes, \xc3\xa9 \xf0\x9f\x94\xa5", false),
    (b"\x1b[2J\x01", false),
];

#[test]
fn names_options_and_arguments_come_back_as_they_were() {
    let case = Case::on_pocl().with("OPENCL_LAYERS", library("any_name", &[]));
    let (mut command, trace) = case.recorder(&[], program("exported"), &["named"]);
    Ran::of(command.args(TEXTS.map(|text| OsStr::from_bytes(text.0)))).assert_status(0);
    let texts = TEXTS.map(|text| String::from_utf8_lossy(text.0));
    let column: Value = texts.iter().map(|text| json!([text])).collect();
    let guarded = texts.iter().zip(TEXTS).map(|(text, (_, is_guarded))| {
        json!([format!("{}{text}", if is_guarded { "'" } else { "" })])
    });
    let guarded: Value = guarded.collect();
    let ends_with_all = |command: &Value| {
        assert!(command[0][0].as_str().unwrap().ends_with(&texts.join(" ")), "{command}");
    };

    let queries = [
        "select kernel from commands order by call",
        "select options from builds where options is not null",
        "select args from calls where name = 'clCreateKernel' order by call limit 99 offset 2",
        "select command from processes",
    ];
    for (format, [kernels, options, args, command]) in in_all_tables(&trace, queries) {
        let wanted = if format == "csv" { &guarded } else { &column };
        assert_eq!([&kernels, &options], [wanted; 2], "{format}");
        let name = |row: &Value| {
            json!([serde_json::from_str::<Value>(row[0].as_str().unwrap()).unwrap()["kernel_name"]])
        };
        assert_eq!(args.items().iter().map(name).collect::<Value>(), column, "{format}");
        ends_with_all(&command);
    }

    let queries = [
        "select name from slice where category = 'kernel' order by ts",
        "select string_value from slice join args using (arg_set_id)
         where key like '%.options' order by ts",
        "select name from process where name is not null",
    ];
    for format in TIMELINES {
        // The trace processor leaves these two of JSON's escapes as they are.
        let [kernels, options, command] = perfetto(&export(&trace, format), queries).map(|rows| {
            let json =
                rows.to_string().replace(r"\\u001b", r"\u001b").replace(r"\\u0001", r"\u0001");
            serde_json::from_str::<Value>(&json).unwrap()
        });
        assert_eq!([&kernels, &options], [&column; 2], "{format}");
        ends_with_all(&command);
    }

    let path = trace.to_str().unwrap();
    let ran = case.clscope(&["diff", path, path, "--all"]);
    assert!(!ran.assert_printed("\\u{1b}[2J").stdout.contains(['\x1b', '\x01', '\r']));
}
