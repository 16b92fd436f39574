//! The summary's tables.

use super::headline::Part;
use crate::table::Table;
use crate::units::{
    UNKNOWN, at_least, bandwidth, bytes, count, counted, duration, kernel_label, kernel_names,
    or_unknown, plain, share, sizes,
};
use clscope_analysis::summary::{DeviceSummary, KernelSummary, Summary, Totals};
use clscope_model::Origin;

const BAR_WIDTH: u128 = 30;

fn bar(part: u64, whole: u64) -> String {
    let eighths = (u128::from(part.min(whole)) * BAR_WIDTH * 8 / u128::from(whole.max(1))) as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

/// The largest `parts`, and any other with a tenth of the time.
pub fn host_time(summary: &Summary, parts: usize) -> Table {
    let whole = summary.host_time.total_ns();
    let row = |(part, ns): (Part, u64)| {
        vec![part.label().into(), duration(ns), share(ns, whole), bar(ns, whole)]
    };
    let title = if summary.processes.len() > 1 { "Host time, all processes" } else { "Host time" };
    Table::new(
        &[title, ">", ">", ""],
        Part::all(&summary.host_time)
            .into_iter()
            .enumerate()
            .filter(|&(at, (_, ns))| at < parts || ns > whole / 10)
            .map(|(_, part)| row(part)),
        usize::MAX,
    )
}

/// Tells objects of different processes apart.
fn owner(summary: &Summary, pid: u32, rank: Option<u32>) -> String {
    match rank {
        _ if summary.processes.len() < 2 => String::new(),
        Some(rank) if summary.ranks.len() == summary.processes.len() => format!("[rank {rank}] "),
        _ => format!("[{pid}] "),
    }
}

pub fn devices(summary: &Summary, limit: usize) -> Table {
    let row = |row: &DeviceSummary| {
        let DeviceSummary { pid, rank, device, wall_ns, busy } = row;
        let id = format!(
            "{}{}",
            owner(summary, *pid, *rank),
            or_unknown(device.id, |id| id.to_string())
        );
        let label = match (device.parent, device.compute_units) {
            (Some(parent), Some(units)) => {
                format!("└ {id}, {} of {parent}", counted(units, "unit", "units"))
            }
            _ => {
                let name = device.name.as_deref().unwrap_or(UNKNOWN);
                let board = device.board_name.as_ref().map(|board| format!("{board} ({name})"));
                format!("{id} {}", plain(board.as_deref().unwrap_or(name), 44))
            }
        };
        if busy.commands == 0 {
            return vec![label];
        }
        let at_least = at_least(busy.timed, busy.commands);
        let idle = match (busy.longest_idle_ns, busy.timed == busy.commands) {
            (Some(ns), _) => duration(ns),
            (None, true) if !summary.scope.narrowed => "-".into(),
            (None, _) => UNKNOWN.into(),
        };
        let share = or_unknown(busy.busy_ns, |ns| format!("{at_least}{}", share(ns, *wall_ns)));
        vec![
            label,
            or_unknown(busy.busy_ns, |ns| format!("{at_least}{}", duration(ns))),
            share,
            idle,
        ]
    };
    Table::new(
        &["Devices", ">busy", ">of wall", ">longest idle"],
        summary.devices.iter().map(row),
        limit,
    )
}

fn shapes(kernel: &KernelSummary) -> String {
    let Some(shape) = kernel.shapes.first() else { return UNKNOWN.into() };
    let more = if kernel.shapes.len() > 1 { ", …" } else { "" };
    format!(
        "{} / {}{more}",
        sizes(&shape.global),
        shape.local.as_deref().map_or("auto".into(), sizes)
    )
}

pub fn kernels(summary: &Summary, limit: usize, width: usize) -> Table {
    let all = summary.kernel_ns();
    let mut names = std::collections::HashMap::<_, usize>::new();
    summary.kernels.iter().for_each(|kernel| *names.entry(&kernel.name).or_default() += 1);
    let short = kernel_names(summary.kernels.iter().map(|it| &it.name), width);
    let row = |kernel: &KernelSummary| {
        let program = kernel.program.filter(|_| names[&kernel.name] > 1);
        let name = kernel_label(
            &short[&*kernel.name],
            program,
            if program.is_some() { width - 8 } else { width },
        );
        let total = |ns| match (kernel.estimated, kernel.total_error_ns) {
            (true, Some(error)) => format!("{} ±{}", duration(ns), share(error, ns)),
            (true, None) => format!("{} ±{UNKNOWN}", duration(ns)),
            (false, _) => format!("{}{}", at_least(kernel.timed, kernel.count), duration(ns)),
        };
        vec![
            name,
            count(kernel.count),
            or_unknown(kernel.total_ns, total),
            or_unknown(kernel.total_ns, |ns| share(ns, all)),
            or_unknown(kernel.median_ns, duration),
            or_unknown(kernel.p95_ns, duration),
            shapes(kernel),
        ]
    };
    let columns = ["Kernels", ">count", ">total", ">share", ">median", ">p95", "global / local"];
    Table::new(&columns, summary.kernels.iter().map(row), limit)
}

pub fn transfers(summary: &Summary, limit: usize) -> Table {
    let copies = summary.transfers.iter().map(|row| (row.direction.word(), row.totals, true));
    let others = summary.other_commands.iter().filter(|row| row.work.moves_data());
    let others = others.map(|row| (row.kind, row.totals, row.has_bandwidth));
    let mut rows: Vec<_> = copies.chain(others).collect();
    rows.sort_by_key(|(_, totals, _)| std::cmp::Reverse(totals.total_ns));
    let row = |(label, totals, has_rate): (&str, Totals, bool)| {
        let rate =
            if has_rate { or_unknown(totals.bytes_per_second(), bandwidth) } else { "-".into() };
        let at_least = at_least(totals.timed, totals.count);
        let time = or_unknown(totals.total_ns, |ns| format!("{at_least}{}", duration(ns)));
        vec![
            label.replace('_', " "),
            count(totals.count),
            totals.bytes.map_or("-".into(), bytes),
            time,
            rate,
        ]
    };
    Table::new(
        &["Transfers", ">count", ">bytes", ">total", ">bandwidth"],
        rows.into_iter().map(row),
        limit,
    )
}

pub fn ranges(summary: &Summary, limit: usize, width: usize) -> Table {
    let ranges = summary.ranges.iter().map(|range| {
        let at_least = at_least(range.timed, range.commands);
        let device = or_unknown(range.device_ns, |ns| format!("{at_least}{}", duration(ns)));
        vec![
            plain(&range.name, width),
            count(range.count),
            format!("{}{}", if range.open > 0 { "≥ " } else { "" }, duration(range.host_ns)),
            device,
            count(range.commands),
        ]
    });
    let marks = summary
        .marks
        .iter()
        .map(|mark| vec![format!("{} (mark)", plain(&mark.name, width)), count(mark.count)]);
    Table::new(&["Ranges", ">count", ">host", ">device", ">commands"], ranges.chain(marks), limit)
}

pub fn calls(summary: &Summary, limit: usize) -> Table {
    let rows = summary.calls.iter().map(|calls| {
        vec![
            plain(&calls.name, 48),
            count(calls.count),
            duration(calls.total_ns),
            duration(calls.total_ns / calls.count.max(1)),
        ]
    });
    Table::new(&["Calls", ">count", ">total", ">mean"], rows, limit)
}

pub fn errors(summary: &Summary) -> Table {
    let rows = summary.errors.iter().map(|error| {
        let status = error.status.map_or("returned null".into(), |status| status.to_string());
        let whose = if error.in_command { "the command failed: " } else { "" };
        let at = super::sites::at(&error.sites);
        vec![plain(&error.name, 48), count(error.count), format!("{whose}{status}{at}")]
    });
    Table::new(&["Errors", ">count", ""], rows, usize::MAX)
}

pub fn programs(summary: &Summary) -> Table {
    let mut rows = Vec::new();
    for process in &summary.processes {
        for program in &process.catalog.programs {
            let id = format!("{}{}", owner(summary, process.pid, process.rank), program.id);
            rows.extend(program.builds.iter().map(|build| {
                let log = build
                    .logs
                    .iter()
                    .flat_map(|log| log.text.lines())
                    .find(|line| !line.trim().is_empty());
                vec![
                    id.clone(),
                    program.origin.map_or(UNKNOWN, Origin::word).into(),
                    program.code.first().map_or("-".into(), |code| format!("blobs/{}", code.blob)),
                    duration(build.total_ns),
                    build.status.to_string(),
                    plain(build.options.as_deref().unwrap_or_default(), 40),
                    plain(log.unwrap_or_default(), 80),
                ]
            }));
        }
    }
    Table::new(&["Builds", "from", "code", ">time", "status", "options", "log"], rows, usize::MAX)
}

pub fn allocations(summary: &Summary) -> Table {
    let mut all: Vec<_> = summary
        .processes
        .iter()
        .flat_map(|process| process.memory.largest.iter().map(move |one| (process, one)))
        .collect();
    all.sort_by_key(|(_, allocation)| std::cmp::Reverse(allocation.bytes));
    let rows = all.into_iter().take(10).map(|(process, one)| {
        vec![format!("{}{}", owner(summary, process.pid, process.rank), one.id), bytes(one.bytes)]
    });
    Table::new(&["Largest memory objects", ">bytes"], rows, usize::MAX)
}
