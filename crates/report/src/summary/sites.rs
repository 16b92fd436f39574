//! Time by line of the program.

use crate::table::Table;
use crate::units::{UNKNOWN, at_least, count, duration, kernel_names, plain, share};
use clscope_analysis::summary::{CallSite, Summary};
use clscope_model::stacks::Frame;

/// `solver.py:41 in step`, or `step (app+0x11a4)`: what says most comes first, as the end gets cut.
fn label(site: &Frame, width: usize) -> String {
    if site.line.is_none() {
        return plain(&site.to_string(), width);
    }
    let function = site.function.as_ref().filter(|function| *function != "<module>");
    let function = function.map_or_else(String::new, |function| format!(" in {function}"));
    plain(&format!("{}{function}", site.place()), width)
}

/// ` at solver.py:41`, or nothing without stacks.
pub fn at<'a>(sites: impl IntoIterator<Item = &'a Frame>) -> String {
    let mut sites = sites.into_iter();
    let Some(first) = sites.next() else { return String::new() };
    let more = match sites.count() {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    format!(" at {}{more}", plain(&first.place(), 48))
}

/// `, launched at solver.py:41` for the kernel at this position, or nothing without stacks.
pub fn launched(summary: &Summary, kernel: usize) -> String {
    let sites =
        summary.call_sites.iter().filter(|row| row.kernel == Some(kernel)).map(|row| &row.site);
    Some(at(sites))
        .filter(|at| !at.is_empty())
        .map_or_else(String::new, |at| format!(", launched{at}"))
}

/// The lines that cost the most, on the device or on the host.
pub fn table(summary: &Summary, limit: usize, width: usize) -> Table {
    let mut sites: Vec<_> = summary.call_sites.iter().collect();
    let all = sites.iter().filter_map(|site| site.total_ns).fold(0, u64::saturating_add);
    sites.sort_by_key(|site| std::cmp::Reverse(site.host_ns.max(site.total_ns.unwrap_or(0))));
    let names =
        kernel_names(summary.call_sites.iter().map(|it| &it.name), width.saturating_sub(12));
    let row = |site: &CallSite| {
        let (device, part) = match site.total_ns {
            None if site.commands == 0 => ("-".into(), "-".into()),
            None => (UNKNOWN.into(), UNKNOWN.into()),
            Some(ns) if site.estimated => (format!("≈ {}", duration(ns)), share(ns, all)),
            Some(ns) => {
                (format!("{}{}", at_least(site.timed, site.commands), duration(ns)), share(ns, all))
            }
        };
        let name = names[&*site.name].clone();
        vec![
            label(&site.site, width),
            name,
            count(site.count),
            device,
            part,
            duration(site.host_ns),
        ]
    };
    Table::new(
        &["Call sites", "", ">count", ">device", ">share", ">host"],
        sites.into_iter().map(row),
        limit,
    )
}

/// What keeps the sites from being lines.
pub fn caveats(summary: &Summary) -> Vec<String> {
    let missing = &summary.missing_modules;
    let mut notes: Vec<_> = missing
        .iter()
        .map(|module| {
            format!(
                "Frames in {module} have no names: the file has changed, or is not on this machine"
            )
        })
        .collect();
    let sites = || summary.call_sites.iter().map(|row| &row.site);
    if sites().all(|site| site.line.is_none())
        && let Some(module) =
            sites().filter_map(|site| site.module.as_ref()).find(|module| !missing.contains(module))
    {
        notes.push(format!(
            "{module} has no line numbers: build it with -g, or install its debug symbols"
        ));
    }
    notes
}
