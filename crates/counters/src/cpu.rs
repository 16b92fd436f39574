//! The CPU's counters, through `perf_event_open`, for the program and all that it starts.

use crate::choice::{COMPUTE, Definition, MEMORY};
use crate::{Choice, Destination};
use clscope_sys::perf::{Counter, Event, Hardware, Software, remedy};
use clscope_trace::samples::{Kind, Remark, Source, Unit, name};
use std::io;
use std::sync::mpsc::{Sender, channel};
use std::thread::JoinHandle;

const INTERVAL_NS: u64 = 1_000_000;
/// Each reading interrupts the program's threads.
const MIN_INTERVAL_NS: u64 = 100_000;

const fn count(
    set: &'static str,
    name: &'static str,
    title: &'static str,
    event: Event,
) -> Definition<Event> {
    Definition::new(set, name, title, (Kind::Total, Unit::Count), event)
}

const TIME: (Kind, Unit) = (Kind::Total, Unit::Nanoseconds);

#[rustfmt::skip]
pub(crate) static EVENTS: [Definition<Event>; 9] = [
    Definition::new(COMPUTE, name::CPU_TIME, "CPU time", TIME, Event::Software(Software::TASK_CLOCK)),
    count(COMPUTE, "cpu_cycles", "Cycles", Event::Hardware(Hardware::CPU_CYCLES)),
    count(COMPUTE, "cpu_instructions", "Instructions", Event::Hardware(Hardware::INSTRUCTIONS)),
    count(COMPUTE, "branch_misses", "Branch misses", Event::Hardware(Hardware::BRANCH_MISSES)),
    count(MEMORY, "cache_references", "Cache references", Event::Hardware(Hardware::CACHE_REFERENCES)),
    count(MEMORY, "cache_misses", "Cache misses", Event::Hardware(Hardware::CACHE_MISSES)),
    count(MEMORY, name::PAGE_FAULTS, "Page faults", Event::Software(Software::PAGE_FAULTS)),
    count(COMPUTE, "context_switches", "Context switches", Event::Scheduler(Software::CONTEXT_SWITCHES)),
    count(COMPUTE, "migrations", "Migrations between cores", Event::Scheduler(Software::CPU_MIGRATIONS)),
];

/// The names of the counters that this user can read on this machine, or why there are none.
pub(crate) fn available() -> Result<Vec<&'static str>, String> {
    EVENTS[0].how.open().map_err(|error| remedy(&error))?;
    Ok(EVENTS.iter().filter(|event| event.how.open().is_ok()).map(|event| event.name).collect())
}

/// Counters that the next program which this thread starts will drive.
pub struct Armed {
    counters: Vec<(&'static Definition<Event>, Counter)>,
    missing: Vec<(&'static Definition<Event>, io::Error)>,
    /// What was asked for and only a GPU has.
    beyond: String,
}

/// Samples until it is dropped.
pub struct Sampling(Option<(Sender<()>, JoinHandle<()>)>);

impl Armed {
    pub fn new(choice: &Choice) -> Self {
        let beyond = choice.beyond(&EVENTS).join(", ");
        let mut armed = Self { counters: Vec::new(), missing: Vec::new(), beyond };
        let is_wanted =
            |event: &&Definition<_>| choice.wants(event) || event.name == name::CPU_TIME;
        for event in EVENTS.iter().filter(is_wanted) {
            match event.how.open() {
                Ok(counter) => armed.counters.push((event, counter)),
                Err(error) => armed.missing.push((event, error)),
            }
        }
        armed
    }

    fn lacks(&self) -> impl Iterator<Item = String> {
        let lacks = |test: fn(Event) -> bool| self.missing.iter().any(|(it, _)| test(it.how));
        let hardware = lacks(|event| matches!(event, Event::Hardware(_))).then_some(
            "this machine does not count some hardware events, as virtual machines often do not",
        );
        let scheduler = lacks(|event| matches!(event, Event::Scheduler(_))).then_some(
            "counting context switches needs `sudo sysctl kernel.perf_event_paranoid=1`",
        );
        let beyond = (!self.beyond.is_empty()).then(|| format!("a CPU has no {}", self.beyond));
        hardware.into_iter().chain(scheduler).map(String::from).chain(beyond)
    }

    /// The thread that this starts has the caller's signal mask.
    pub fn start(mut self, to: &Destination, interval_ns: Option<u64>) -> Sampling {
        if self.counters.is_empty() {
            if let Some((_, error)) = self.missing.first() {
                to.excuse(Source::Perf, None, remedy(error));
            }
            return Sampling(None);
        }
        let interval_ns = interval_ns.unwrap_or(INTERVAL_NS).max(MIN_INTERVAL_NS);
        let counters = self.counters.iter().map(|(it, _)| it.counter(it.how.origin())).collect();
        let Ok(mut stream) = to.open(Source::Perf, None, interval_ns, counters) else {
            return Sampling(None);
        };
        self.lacks().for_each(|lack| stream.remark(Remark::Lacks(lack)));
        let (sender, stop) = channel();
        let mut scaled = vec![Scaled::default(); self.counters.len()];
        let read = move || {
            let counters = self.counters.iter_mut().zip(&mut scaled);
            counters.map(|((_, counter), scaled)| scaled.read(counter)).collect()
        };
        let poll = move || stream.poll(interval_ns, stop, read, |values| values[0] == 0.0);
        Sampling(std::thread::Builder::new().spawn(poll).ok().map(|thread| (sender, thread)))
    }
}

impl Drop for Sampling {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.0.take() {
            drop(sender);
            let _ = thread.join();
        }
    }
}

/// With more events than registers, the kernel counts each for part of the time. An interval is then
/// scaled up by itself, as the program may have done something else in the others.
#[derive(Clone, Default)]
struct Scaled {
    last: [u64; 3],
    sum: f64,
}

impl Scaled {
    fn read(&mut self, counter: &mut Counter) -> f64 {
        counter.read().map_or(f64::NAN, |now| self.add(now))
    }

    fn add(&mut self, now: [u64; 3]) -> f64 {
        let [count, enabled, running] = [0, 1, 2].map(|i| now[i].saturating_sub(self.last[i]));
        self.last = now;
        if running == 0 && enabled > 0 {
            return f64::NAN;
        }
        self.sum += count as f64 * (enabled as f64 / running.max(1) as f64).max(1.0);
        self.sum
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_event_that_shared_a_register_is_scaled_or_unknown() {
        let mut scaled = super::Scaled::default();
        assert_eq!(scaled.add([100, 10, 10]), 100.0);
        assert_eq!(scaled.add([150, 20, 15]), 200.0);
        assert!(scaled.add([150, 30, 15]).is_nan());
        assert_eq!(scaled.add([160, 40, 25]), 210.0);
    }
}
