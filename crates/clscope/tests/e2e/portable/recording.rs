//! Calls, objects and device times are what the program did.

use crate::support::{Case, Json, Recorded, program};
use serde_json::{Value, json};

fn work(args: &[&str]) -> (Case, Recorded) {
    let case = Case::portable();
    let recorded = case.record(&[], program("work"), args);
    (case, recorded)
}

#[track_caller]
fn assert_in_order(call: &Value) {
    let command = &call["command"];
    let times = [
        &call["start_ns"],
        &command["queued_ns"],
        &command["submit_ns"],
        &command["start_ns"],
        &command["end_ns"],
    ];
    assert!(times.map(Json::number).is_sorted(), "{call}");
}

#[test]
fn every_launch_is_timed_though_the_program_asked_for_no_event() {
    let (_case, recorded) = work(&["launches", "30000"]);
    assert_eq!(recorded.ran.stdout, "bumped 30000\n");
    let report = recorded.report();
    assert_eq!(report["complete"], true);
    assert_eq!([&report.kernel("bump")["count"], &report.kernel("bump")["timed"]], [30_000; 2]);
    assert_eq!(report.count_of("clGetEventProfilingInfo") + report.count_of("clReleaseEvent"), 0);
    let launches = recorded.calls(&["-f", "clEnqueueNDRangeKernel"]);
    assert_eq!(launches.len(), 30_000);
    launches.iter().for_each(assert_in_order);
    assert!(launches.iter().all(|call| call["args"]["event"].is_null()));
}

#[test]
fn times_are_the_drivers_own_and_on_the_hosts_clock() {
    const CLOCK_ERROR_NS: u64 = 20_000;
    let (_case, recorded) = work(&["own_times"]);
    let own = recorded.ran.numbers("launch");
    let kernel = recorded.report().kernel("spin").clone();
    assert_eq!(kernel["total_ns"], own.iter().map(|launch| launch[2]).sum::<u64>());
    let mut durations: Vec<_> = own.iter().map(|launch| launch[2]).collect();
    durations.sort();
    assert_eq!(kernel["median_ns"], (durations[24] + durations[25]) / 2);
    for (call, own) in recorded.calls(&["-f", "clEnqueueNDRangeKernel"]).iter().zip(own) {
        assert_in_order(call);
        assert!(own[0] <= call["start_ns"].number() + CLOCK_ERROR_NS, "{call} {own:?}");
        assert!(call["command"]["end_ns"].number() <= own[1] + CLOCK_ERROR_NS, "{call} {own:?}");
    }
}

#[test]
fn transfers_have_their_bytes_and_maps_are_timed() {
    let (_case, recorded) = work(&["transfers"]);
    let report = recorded.report();
    let image_bytes = 8 * 4 * 16;
    for (direction, count, bytes) in [
        ("host_to_device", 3, 65_536 + 128 + image_bytes),
        ("device_to_host", 1, 1000),
        ("device_to_device", 1, 1024),
    ] {
        let row = report["transfers"].one("direction", direction);
        assert_eq!(
            [&row["count"], &row["timed"], &row["bytes"]],
            [count, count, bytes],
            "{direction}"
        );
    }
    assert_eq!(report["other_commands"].one("kind", "map")["bytes"], 512);
    assert_eq!([&report["commands"]["count"], &report["commands"]["timed"]], [8; 2]);
    recorded.calls(&["-f", "clEnqueue*"]).iter().for_each(assert_in_order);
    let image = &recorded.calls(&["-f", "clCreateImage"])[0];
    assert_eq!(image["result"], "image#1");
    assert_eq!(
        image["args"]["image_format"],
        json!({"image_channel_order": "CL_RGBA", "image_channel_data_type": "CL_FLOAT"})
    );
    assert_eq!(image["args"]["image_desc"]["image_width"], 8);
}

#[test]
fn queues_made_in_any_way_are_timed_and_shown_as_asked_for() {
    let (_case, recorded) = work(&["queues"]);
    let report = recorded.report();
    assert_eq!(report.kernel("bump")["timed"], 9);
    let made = recorded.calls(&["-f", "clCreateCommandQueueWithProperties"]);
    let properties: Vec<_> =
        made.iter().map(|call| call["args"]["properties"].clone()).take(4).collect();
    let flags = |flags: Value| json!({ "CL_QUEUE_PROPERTIES": flags });
    assert_eq!(
        properties,
        [Value::Null, json!({}), flags(json!(0)), flags(json!("CL_QUEUE_PROFILING_ENABLE"))]
    );
    assert_eq!(report["processes"][0]["queues"].one("id", "queue#6")["out_of_order"], true);
}

#[test]
fn kernels_of_one_name_stay_apart_and_polled_ones_are_kept() {
    let (_case, recorded) = work(&["same_name"]);
    let report = recorded.report();
    for (options, count) in [("-DFACTOR=2", 3), ("-DFACTOR=3", 6)] {
        let kernel = report["kernels"].one("options", options);
        assert_eq!(kernel["name"], "twin");
        assert_eq!([&kernel["count"], &kernel["timed"]], [count; 2]);
    }
    recorded.ran.assert_said("twin (program#2)").assert_said("twin (program#3)");
}

#[test]
fn a_read_is_not_blamed_for_its_kernel_and_idle_time_is_named() {
    let (_case, recorded) = work(&["read_behind_kernel"]);
    let report = recorded.report();
    let host = &report["host_time"];
    let overlap = |call: &Value, command: &Value| {
        call["end_ns"]
            .number()
            .min(command["end_ns"].number())
            .saturating_sub(call["start_ns"].number().max(command["start_ns"].number()))
    };
    let calls = recorded.calls(&["-f", "clEnqueue*"]);
    let behind_kernels: u64 =
        calls.chunks(2).map(|pair| overlap(&pair[1], &pair[0]["command"])).sum();
    assert!(host["waiting_for_kernels_ns"].number() >= behind_kernels, "{host}");
    let in_reads = report["calls"].one("name", "clEnqueueReadBuffer")["total_ns"].number();
    assert!(host["transferring_ns"].number() <= in_reads - behind_kernels, "{host}");
    assert!(host["own_code_ns"].number() >= 500_000_000);
    assert_eq!(
        host.as_object().unwrap().values().map(Json::number).sum::<u64>(),
        report["wall_ns"]
    );
    assert!(report["devices"][0]["longest_idle_ns"].number() >= 499_000_000);
}

#[test]
fn peak_memory_counts_a_parent_while_its_sub_buffer_lives() {
    let (_case, recorded) = work(&["memory"]);
    let report = recorded.report();
    assert_eq!(report["peak_memory_bytes"], 4096 + (1 << 20) + (2 << 20));
    assert_eq!(report["processes"][0]["memory"]["unreleased_bytes"], 4096);
    let released: Vec<_> = recorded
        .calls(&["-f", "clReleaseMemObject"])
        .iter()
        .map(|call| call["args"]["memobj"].clone())
        .collect();
    assert_eq!(released, ["buffer#2", "buffer#4", "buffer#5", "buffer#6", "buffer#3"]);
}

#[test]
fn failures_keep_their_status_arguments_source_and_log() {
    let (_case, recorded) = work(&["mistakes"]);
    let failed = Value::from(recorded.calls(&["--failed"]));
    let buffer = failed.one("name", "clCreateBuffer");
    assert!(buffer["status"].as_str().unwrap().starts_with("CL_INVALID_"), "{buffer}");
    assert_eq!(buffer["args"]["flags"], "CL_MEM_READ_ONLY|0x4000000000000");
    let launch = &failed.one("name", "clEnqueueNDRangeKernel")["args"];
    assert_eq!(
        [&launch["global_work_size"], &launch["local_work_size"]],
        [&json!([64]), &json!([48])]
    );
    assert_eq!(failed.one("name", "clGetDeviceInfo")["args"]["param_name"], 0x7777);

    let report = recorded.report();
    assert_eq!(report["calls"].one("name", "clBuildProgram")["errors"], 1);
    let broken = report["processes"][0]["programs"].one("id", "program#2");
    assert_eq!(broken["builds"][0]["options"], "-DQUOTED=\"x\"");
    assert!(broken["builds"][0]["logs"][0]["text"].as_str().unwrap().contains("undeclared_name"));
    let source = recorded.trace.join("blobs").join(broken["code"][0]["blob"].as_str().unwrap());
    assert_eq!(
        std::fs::read_to_string(source).unwrap(),
        "kernel void broken() { undeclared_name = 1; }"
    );
    recorded.ran.assert_said("CL_INVALID_WORK_GROUP_SIZE");
}

#[test]
fn wait_lists_are_kept_when_overwritten_or_very_long() {
    let (_case, recorded) = work(&["wait_lists"]);
    let second = &recorded.calls(&["-f", "clEnqueueNDRangeKernel"])[1]["args"];
    assert_eq!(
        [&second["event_wait_list"], &second["event"]],
        [&json!(["event#1"]), &json!("event#2")]
    );
    let awaited: Vec<_> = (2..=20_001).map(|number| format!("event#{number}")).collect();
    assert_eq!(recorded.calls(&["-f", "clWaitForEvents"])[0]["args"]["event_list"], json!(awaited));
}

#[test]
fn a_sample_counts_every_launch_and_estimates_the_total() {
    let case = Case::portable();
    let recorded = case.record(&["--sample", "20"], program("work"), &["launches", "8010"]);
    let kernel = recorded.report().kernel("bump").clone();
    assert_eq!(kernel["count"], 8010);
    // Ten are certain, and 400 ± 19.5 are drawn; this allows over seven deviations.
    assert!((260..560).contains(&kernel["timed"].number()), "{kernel}");
    let launches = recorded.calls(&["-f", "clEnqueueNDRangeKernel"]);
    let duration = |call: &Value| {
        Some(call["command"]["end_ns"].as_u64()? - call["command"]["start_ns"].number())
    };
    let certain: u64 = launches[..10].iter().map(|call| duration(call).unwrap()).sum();
    let drawn: Vec<_> = launches[10..].iter().filter_map(duration).collect();
    let expected = certain + drawn.iter().sum::<u64>() * 8000 / drawn.len() as u64;
    assert!(kernel["total_ns"].number().abs_diff(expected) <= 1, "{kernel} {expected}");
    assert!(kernel["estimated"] == true && kernel["total_error_ns"].is_u64());
    recorded.ran.assert_said(" ±");
}
