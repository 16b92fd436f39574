//! The tables hold what `calls` and `report` say, in every format.

use super::readers::{duckdb, export, in_all_tables};
use crate::support::{Case, Json, program};
use serde_json::{Value, json};

#[test]
fn calls_commands_dependencies_and_memory_are_those_of_the_trace() {
    let case = Case::on_pocl();
    let recorded = case.record(&[], program("exported"), &["fan_out"]);
    let (listed, report) = (recorded.calls(&[]), recorded.report());
    let row = |call: &Value| {
        let (args, ran) = (call["args"].to_string(), &call["command"]);
        let own = ["name", "tid", "start_ns", "end_ns", "status"].map(|key| &call[key]);
        json!([own[0], own[1], own[2], own[3], own[4], args, ran["start_ns"], ran["end_ns"]])
    };
    let queries = [
        "select c.name, tid, c.start_ns as a, c.end_ns as b, status, args, m.start_ns, m.end_ns
         from calls c left join commands m using (call) order by call",
        "select name, kind, queue, device, direction, bytes, global_x, global_y, local_x, state
         from commands order by call",
        "select coalesce(m.name, c.name), coalesce(n.name, a.name) from dependencies d
         join calls c on c.call = d.call left join commands m on m.call = d.call
         join calls a on a.call = awaited_call left join commands n on n.call = awaited_call
         order by d.call, awaited_call",
        "select bytes, objects from memory order by time_ns",
        "select name, count, total_ns from kernels where name = 'spin'",
        "select pid, ending, exit_status, (select count(*) from problems),
         (select count(*) from calls where failed), (select count(*) from queues),
         (select name from threads), (select name from devices) as device from processes",
    ];
    for (format, [calls, commands, waits, memory, kernels, process]) in
        in_all_tables(&recorded.trace, queries)
    {
        assert_eq!(calls, listed.iter().map(row).collect::<Value>(), "{format}");
        let write = "clEnqueueWriteBuffer";
        let wanted = json!([
            ["spin", "kernel", "queue#1", "device#1", null, null, 64, null, null, "timed"],
            ["bump", "kernel", "queue#2", "device#1", null, null, 64, null, null, "timed"],
            [
                write,
                "write",
                "queue#3",
                "device#1",
                "host_to_device",
                4096,
                null,
                null,
                null,
                "timed"
            ],
        ]);
        assert_eq!(commands, wanted, "{format}");
        let wanted = json!([
            ["spin", "clCreateUserEvent"],
            ["bump", "spin"],
            [write, "spin"],
            ["clWaitForEvents", "bump"],
            ["clWaitForEvents", write],
        ]);
        assert_eq!(waits, wanted, "{format}");
        assert_eq!(memory, json!([[4096, 1], [4096 + (1 << 20), 2], [4096, 1]]), "{format}");
        assert_eq!(kernels, json!([["spin", 1, report.kernel("spin")["total_ns"]]]), "{format}");
        let (pid, device) = (&report["processes"][0]["pid"], &report["devices"][0]["name"]);
        assert_eq!(process, json!([[pid, "exited", 0, 0, 1, 3, "exported", device]]), "{format}");
    }
}

#[test]
fn what_a_killed_run_never_finished_is_null_and_said() {
    let case = Case::on_pocl();
    let recorded = case.try_record(&[], program("exported"), &["killed"]);
    let queries = [
        "select name, duration_ns, status from calls where end_ns is null",
        "select name, state, start_ns, duration_ns from commands",
        "select kind, ending, exit_status from problems join processes using (pid)",
    ];
    for (format, answers) in in_all_tables(&recorded.trace, queries) {
        let wanted = [
            json!([["clBuildProgram", null, null]]),
            json!([["bump", "unfinished", null, null]]),
            json!([["killed", "killed", 137]]),
        ];
        assert_eq!(answers, wanted, "{format}");
    }
    let ran = recorded.read("export", &["--format", "chrome", "-o", "-"]);
    ran.assert_status(0).assert_said("was killed by SIGKILL").assert_printed(r#""returned":false"#);
}

#[test]
fn a_long_table_is_written_in_row_groups_and_loses_no_row() {
    const CALLS: u64 = 130_000;
    let case = Case::on_pocl();
    let recorded = case.record(&[], program("work"), &["set_arguments", &CALLS.to_string()]);
    let queries = [
        "select num_row_groups from parquet_file_metadata('calls.parquet')",
        "select count(*), count(distinct call), count(distinct args)
         from 'calls.parquet' where name = 'clSetKernelArg'",
    ];
    // The fixture sets four arguments itself, one of them as the scene does.
    let wanted = [json!([[2]]), json!([[CALLS + 4, CALLS + 4, CALLS + 3]])];
    assert_eq!(duckdb(&export(&recorded.trace, "parquet"), &queries), wanted);
}
