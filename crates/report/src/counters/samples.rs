//! The samples as CSV.

use clscope_analysis::counters::Counters;
use clscope_model::Trace;
use std::io::{self, Write};

/// A row for each counter in each sample.
pub fn write_samples(trace: &Trace, mut out: impl Write) -> io::Result<()> {
    let mut outcome = writeln!(out, "host,device,counter,start_ns,end_ns,value");
    Counters::with_samples(std::slice::from_ref(trace), |header, device, samples| {
        let cell = |text: &str| {
            let mut cell = Vec::new();
            let _ = crate::export::csv::quoted(&mut cell, text);
            String::from_utf8_lossy(&cell).into_owned()
        };
        let place = format!("{},{}", cell(&header.host), cell(device));
        let names: Vec<_> = header.counters.iter().map(|counter| cell(&counter.name)).collect();
        for (start_ns, end_ns, row) in samples.rows() {
            for (name, value) in names.iter().zip(row).filter(|(_, value)| value.is_finite()) {
                if outcome.is_ok() {
                    outcome = writeln!(out, "{place},{name},{start_ns},{end_ns},{value}");
                }
            }
        }
    });
    outcome.and_then(|()| out.flush())
}
