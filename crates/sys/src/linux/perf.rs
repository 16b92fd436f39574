//! The CPU's counters, through `perf_event_open`.

use perf_event::{Builder, ReadFormat};
use std::io::{self, ErrorKind};

pub use perf_event::events::{Hardware, Software};

#[derive(Clone, Copy)]
pub enum Event {
    Hardware(Hardware),
    Software(Software),
    /// Happens only in the kernel, which not every user may watch.
    Scheduler(Software),
}

impl Event {
    /// The counter stays off in this thread, and is on in the programs that it starts.
    pub fn open(self) -> io::Result<Counter> {
        let mut builder = match self {
            Self::Hardware(event) => Builder::new(event),
            Self::Software(event) | Self::Scheduler(event) => Builder::new(event),
        };
        builder
            .inherit(true)
            .enable_on_exec(true)
            .exclude_kernel(!matches!(self, Self::Scheduler(_)))
            .read_format(ReadFormat::TOTAL_TIME_ENABLED | ReadFormat::TOTAL_TIME_RUNNING)
            .build()
            .map(Counter)
    }

    /// The system's name for the event.
    pub fn origin(self) -> String {
        match self {
            Self::Hardware(event) => format!("{event:?}"),
            Self::Software(event) | Self::Scheduler(event) => format!("{event:?}"),
        }
    }
}

pub struct Counter(perf_event::Counter);

impl Counter {
    /// The count, the time for which the counter was on, and the time for which it had a register.
    pub fn read(&mut self) -> io::Result<[u64; 3]> {
        let read = self.0.read_count_and_time()?;
        Ok([read.count, read.time_enabled, read.time_running])
    }
}

/// Why a counter could not be opened, and what to do about it.
pub fn remedy(error: &io::Error) -> String {
    let level = std::fs::read_to_string("/proc/sys/kernel/perf_event_paranoid");
    match level.map(|text| text.trim().parse::<i32>()) {
        Ok(Ok(level @ 3..)) if error.kind() == ErrorKind::PermissionDenied => format!(
            "perf_event_open is refused, as kernel.perf_event_paranoid is {level}; run \
             `sudo sysctl kernel.perf_event_paranoid=2`"
        ),
        _ if error.kind() == ErrorKind::PermissionDenied => {
            "perf_event_open is refused; give the container CAP_PERFMON, and allow the call in its \
             seccomp profile"
                .into()
        }
        _ => format!("perf_event_open failed: {error}; it needs a kernel with CONFIG_PERF_EVENTS"),
    }
}
