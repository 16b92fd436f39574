//! What the host's samples say, as text.

use crate::table::Table;
use crate::units::{duration, plain, share};
use clscope_analysis::host::{Activity, HostProfile, state_words};

/// What took the most of `own_ns`, the time outside OpenCL.
pub fn leading(profile: &HostProfile, own_ns: u64) -> Option<String> {
    let first = profile.idle.first().filter(|it| it.wall_ns >= own_ns / 20)?;
    Some(format!("{} {}", duration(first.wall_ns.min(own_ns)), plain(&first.phrase(), 160)))
}

/// Its place, and the function that it was in, each cut to `width`.
pub fn places(activity: &Activity, width: usize) -> [String; 2] {
    [activity.place(), activity.callee_place().unwrap_or_default()].map(|it| plain(&it, width))
}

pub fn idle(profile: &HostProfile, limit: usize, width: usize) -> Table {
    let rows = profile.idle.iter().map(|it| {
        let [place, callee] = places(it, width);
        vec![
            place,
            duration(it.wall_ns),
            share(it.wall_ns, profile.idle_ns),
            state_words(it.state).into(),
            callee,
        ]
    });
    let title = if profile.knows_idleness { "Own code, device idle" } else { "Own code" };
    Table::new(&[title, ">time", ">share", "state", "mostly in"], rows, limit)
}

pub fn functions(profile: &HostProfile) -> Table {
    let rows = profile.functions.iter().filter(|it| it.self_ns > 0).map(|it| {
        let path = it.file.as_deref().or(it.module.as_deref()).unwrap_or_default();
        let line = it.line.map(|line| format!(":{line}")).unwrap_or_default();
        vec![
            plain(it.function.as_deref().unwrap_or("code without symbols"), usize::MAX),
            duration(it.self_ns),
            share(it.self_ns, profile.own_ns),
            duration(it.total_ns),
            plain(&format!("{}{line}", path.rsplit('/').next().unwrap_or_default()), usize::MAX),
        ]
    });
    Table::new(&["Host functions", ">self", ">share", ">total", ""], rows, usize::MAX)
}
