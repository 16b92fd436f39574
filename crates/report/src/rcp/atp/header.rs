//! The lines of `NAME=VALUE` that an `.atp` file starts with.

use crate::export::format::Source;
use crate::rcp::{Session, device_word, escaped};
use clscope_analysis::summary::Summary;
use std::io::{self, Write};

/// Keys of ours, which lead back to the trace.
pub const TRACE_KEY: &str = "ClscopeTrace";
pub const START_KEY: &str = "ClscopeStart";

/// Tells a trace from a later one in its folder.
pub fn start_ns(summary: &Summary) -> u64 {
    summary.processes.first().map_or(0, |process| process.start_ns)
}

pub fn write(source: &Source, session: &Session, out: &mut impl Write) -> io::Result<()> {
    let mut line = |key: &str, value: &str| writeln!(out, "{key}={}", escaped(value, "", 1 << 16));
    line("TraceFileVersion", "3.2")?;
    session.header().iter().try_for_each(|(key, value)| line(key, value))?;
    line("UserTimer", "False")?;
    line(TRACE_KEY, &std::path::absolute(source.trace.path())?.to_string_lossy())?;
    line(START_KEY, &start_ns(source.summary).to_string())?;
    let settings = source.summary.scope.settings.iter();
    let skipped = settings.filter(|setting| setting.option.ends_with("skip-function"));
    line("CLExcludedAPIs", &skipped.map(|setting| &*setting.value).collect::<Vec<_>>().join(","))?;

    let mut described = Vec::new();
    for catalog in source.summary.processes.iter().map(|process| &process.catalog) {
        for device in &catalog.devices {
            let name = device_word(Some(device));
            if described.contains(&name) {
                continue;
            }
            let platform = catalog.platform_of(device);
            for (key, value) in [
                ("Platform Vendor", platform.and_then(|platform| platform.vendor.as_ref())),
                ("Platform Name", platform.and_then(|platform| platform.name.as_ref())),
                ("Platform Version", platform.and_then(|platform| platform.version.as_ref())),
                ("CLDriver Version", device.driver_version.as_ref()),
                ("CLRuntime Version", device.version.as_ref()),
            ] {
                if let Some(value) = value {
                    line(&format!("Device {name} {key} "), &format!(" {value}"))?;
                }
            }
            described.push(name);
        }
    }
    Ok(())
}
