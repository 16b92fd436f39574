//! Perfetto's trace processor finds in both timeline formats what the trace holds.

use super::TIMELINES;
use super::readers::{export, perfetto};
use crate::support::{Case, Json, program};
use serde_json::{Value, json};

fn span(name: &Value, times: &Value) -> Value {
    let [start_ns, end_ns] = [&times["start_ns"], &times["end_ns"]].map(Json::number);
    json!([name, start_ns, end_ns - start_ns])
}

/// The commands among `calls`, in the order of starting.
fn commands(calls: &[Value]) -> Value {
    let ran = calls.iter().filter(|call| call["command"].is_object());
    let command = |call: &Value| {
        span(call["command"].get("kernel").unwrap_or(&call["name"]), &call["command"])
    };
    let mut commands: Vec<_> = ran.map(command).collect();
    commands.sort_by_key(|span| (span[1].number(), span[2].number()));
    commands.into()
}

const COMMANDS: &str =
    "select name, ts, dur from slice where category != 'call' and depth = 0 order by ts, dur";

#[test]
fn slices_flows_and_counters_are_those_of_the_trace() {
    let case = Case::on_pocl();
    let recorded = case.record(&[], program("exported"), &["fan_out"]);
    let listed = recorded.calls(&[]);
    let queries = [
        "select s.name, ts, dur from slice s join thread_track t on track_id = t.id
         join thread using (utid) join process using (upid)
         where category = 'call' and thread.name = 'exported' and tid = pid
         and process.name like '%exported fan_out' order by ts",
        COMMANDS,
        "with ends as (select s.id, o.category, o.name from slice s
             join slice o on o.track_id = s.track_id and o.depth = 0
             and s.ts between o.ts and o.ts + o.dur)
         select a.category as a, a.name as b, b.category as c, b.name as d from flow
         join ends a on a.id = slice_out join ends b on b.id = slice_in order by 1, 4",
        "select cast(value as int) as bytes from counter join counter_track t on track_id = t.id
         where t.name like 'Device memory%' order by ts",
        "select value > 0 as moving from counter join counter_track t on track_id = t.id
         where t.name like 'Bandwidth of queue#3%' order by ts",
        "select s.name, key, display_value from slice s join args using (arg_set_id)
         where key like '%.status' or category != 'call' and (key like '%.bytes' or key like '%.global')
         order by s.name",
        "select count(distinct track_id) as tracks from slice",
    ];
    for format in TIMELINES {
        let [calls, ran, flows, memory, bandwidth, mut args, tracks] =
            perfetto(&export(&recorded.trace, format), queries);
        let wanted: Value = listed.iter().map(|call| span(&call["name"], call)).collect();
        assert_eq!(calls, wanted, "{format}");
        assert_eq!(ran, commands(&listed), "{format}");
        let (launch, write) = ("clEnqueueNDRangeKernel", "clEnqueueWriteBuffer");
        let wanted = json!([
            ["call", launch, "kernel", "bump"],
            ["call", write, "write", write],
            ["call", launch, "kernel", "spin"],
            ["kernel", "spin", "kernel", "bump"],
            ["kernel", "spin", "write", write],
        ]);
        assert_eq!(flows, wanted, "{format}");
        assert_eq!(memory, json!([[4096], [4096 + (1 << 20)], [4096]]), "{format}");
        assert_eq!([bandwidth, tracks], [json!([[1], [0]]), json!([[4]])], "{format}");
        for arg in args.as_array_mut().unwrap() {
            arg[1] = arg[1].as_str().unwrap().rsplit('.').next().into();
        }
        let wanted = json!([
            ["bump", "global", "64"],
            [write, "bytes", "4096"],
            ["clGetDeviceInfo", "status", "CL_INVALID_VALUE"],
            ["spin", "global", "64"],
        ]);
        assert_eq!(args, wanted, "{format}");
    }
}

#[test]
fn commands_that_overlap_on_one_queue_keep_their_times() {
    let case = Case::on_pocl().with("POCL_MAX_PTHREAD_COUNT", "4");
    let recorded = case.record(&[], program("exported"), &["overlapping"]);
    for format in TIMELINES {
        let [ran] = perfetto(&export(&recorded.trace, format), [COMMANDS]);
        assert_eq!(ran, commands(&recorded.calls(&[])), "{format}");
    }
}

#[test]
fn the_hosts_samples_nest_under_their_callers() {
    let (case, fixture) =
        (Case::on_pocl(), crate::support::tests_folder().join("fixtures/host-1.trace"));
    let copy = case.path("copy");
    case.bare("cp", &["-r", fixture.to_str().unwrap(), "copy"]).assert_status(0);
    let query = "select distinct p.name as caller, s.name as name from slice s join slice p on p.id = s.parent_id
                 where s.category = 'sample' and s.name in ('crunch', 'sleeping') order by 1, 2";
    for format in TIMELINES {
        let [pairs] = perfetto(&export(&copy, format), [query]);
        assert_eq!(
            pairs,
            json!([["prepare", "crunch"], ["rest", "sleeping"], ["start_up", "crunch"]]),
            "{format}"
        );
    }
}
