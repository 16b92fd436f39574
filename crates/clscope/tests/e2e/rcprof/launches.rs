//! The files that have a line for each launch, and the page of one.

use super::{as_saved, rcprof, read, section};
use crate::resources::{clang, kernels, posing_as};
use crate::support::{Case, Json, report};
use std::collections::BTreeMap;

/// The lines of a table, each by its columns' titles.
#[track_caller]
fn table(text: &str, separator: char) -> Vec<BTreeMap<&str, &str>> {
    let mut lines = text.lines().skip_while(|line| line.starts_with('#'));
    let titles: Vec<_> = lines.next().unwrap().split(separator).map(str::trim).collect();
    let rows = lines.map(|line| line.split(separator).map(str::trim).collect::<Vec<_>>());
    rows.inspect(|row| assert_eq!(row.len(), titles.len(), "{row:?}"))
        .map(|row| titles.iter().copied().zip(row).collect())
        .collect()
}

#[test]
fn each_launch_has_its_call_its_time_and_its_counters() {
    let case = Case::on_pocl();
    case.write("counters", "VALUInsts\ncpu_time\n");
    let options = ["-t", "-p", "-O", "-c", "counters", "-k", "cl", "-o", "app.csv"];
    rcprof(&case, &options, "work", &["read_behind_kernel"])
        .assert_status(0)
        .assert_said("no counter called VALUInsts")
        .assert_said("the occupancy of spin is NA");
    let (atp, csv) = (read(&case, "app.atp"), read(&case, "app.csv"));
    let ((thread, calls), rows) = (section(&atp, "ocl Timestamp").remove(0), table(&csv, ','));
    let mut total_ns = 0;
    for (row, order) in rows.iter().zip(["1", "2"]) {
        assert!(row["Method"].starts_with("spin__k1_pthread_") && row.contains_key("cpu_time"));
        assert_eq!([row["ExecutionOrder"], row["ThreadID"]], [order, &thread.to_string()]);
        assert!(calls[row["CallIndex"].parse::<usize>().unwrap() - 1].contains(" spin {64}"));
        assert_eq!(row["GlobalWorkSize"], "{     64       1       1}");
        assert_eq!([row["WorkGroupSize"], row["VGPRs"]], ["NULL", "NA"]);
        total_ns += row["Time"].replace('.', "").parse::<u64>().unwrap();
    }
    assert_eq!(report(&case.path("app.rcprof.trace")).kernel("spin")["total_ns"], total_ns);
    assert_eq!(table(&read(&case, "app.occupancy"), ',').len(), 2);
    case.bare("grep", &["-r", "void spin", "app.kernels"]).assert_printed("source.cl");
}

#[test]
fn the_kernel_list_and_the_limit_choose_the_lines() {
    let case = Case::on_pocl();
    case.clscope(&["rcprof", "-L", "-o", "counters"]).assert_status(0);
    for saved in as_saved("spin\nabsent\n") {
        case.write("kernels", saved);
        let options =
            ["-pG", "-c", "counters", "-K", "kernels", "-x", "4", "-s", ";", "-o", "app.csv"];
        let ran = rcprof(&case, &options, "scoped", &["both_kernels"]);
        ran.assert_status(0).assert_said("no kernel called absent");
        assert!(!ran.stderr.contains("no counter called"), "{}", ran.stderr);
        let csv = read(&case, "app.csv");
        let rows = table(&csv, ';');
        assert_eq!(rows.len(), 4);
        assert!(
            rows.iter().all(|row| row["Method"].starts_with("spin_") && !row.contains_key("Time"))
        );
    }
}

#[test]
fn a_gpus_launches_have_their_occupancy_and_a_page() {
    let object = Case::on_pocl();
    let object = (object.path("kernels.hsaco"), object);
    clang(kernels(), &object.0, &["-target", "amdgcn-amd-amdhsa", "-mcpu=gfx906"]);
    let case = posing_as("AMD Accelerated Parallel Processing", "gfx906", &object.0);
    let launches = ["source", &kernels(), "", "light:256", "lent:128:30000", "heavy:0"];
    rcprof(&case, &["-O", "-o", "app"], "resources", &launches).assert_status(0);
    let text = read(&case, "app.occupancy");
    assert!(text.starts_with("# ProfilerVersion=5.6.0\n") && text.contains("# KernelCount=3\n"));
    let rows = table(&text, ',');
    let column = |title| rows.iter().map(|row| row[title]).collect::<Vec<_>>();
    // Two groups of two waves fit in 64 KiB, of 40 waves. The driver chose the last one's size.
    assert_eq!(column("Kernel occupancy"), ["100", "10", "NA"]);
    assert_eq!(column("Nbr LDS-limited waves"), ["40", "4", "NA"]);
    assert_eq!(column("Wavefronts per work-group"), ["4", "2", "NA"]);
    assert_eq!(column("Graphics IP Version"), ["9"; 3]);

    let display = |index| {
        case.clscope(&[
            "rcprof",
            "-P",
            "app.occupancy",
            "--occupancyindex",
            index,
            "-o",
            "one.html",
        ])
    };
    display("1").assert_status(0);
    let page = read(&case, "one.html");
    assert!(page.contains("Occupancy is 10% of") && page.contains(" would give 15%"));
    assert_eq!(page.matches("<svg").count(), 4);
    display("3").assert_status(2).assert_said("from 0 to 2");
}

#[test]
fn a_parameter_file_gives_the_page_too() {
    let case = Case::on(&[""; 0]);
    let parameters = "KernelName=<blur>\nDeviceName=Hawaii\nUsedVGPRs=42\nUsedSGPRs=68\n\
        UsedLDS=7040\nWavefrontSize=64\nWorkGroupSize=256\nMaxWavesPerComputeUnit=40\nOccupancy=50\n";
    let display = || case.clscope(&["rcprof", "-P", "parameters", "-o", "one.html"]);
    for saved in as_saved(parameters) {
        case.write("parameters", saved);
        display().assert_status(0);
        let page = read(&case, "one.html");
        assert!(
            page.contains("&lt;blur&gt; on Hawaii")
                && page.contains("40 registers instead of 42 would give 60%")
        );
    }
    case.write("parameters", parameters.replace("=42", "=many"));
    display().assert_status(2).assert_said("UsedVGPRs");
}
