//! What the launcher does while the program runs.

use super::earlier;
use super::strays::Search;
use clscope_sys::clock::thread_cpu_ns;
use clscope_trace::read::{Stray, Trace};
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// The pause between looks grows with the run's age, within these bounds. Starting a driver takes
/// longer than the longest.
const SHORTEST_PAUSE: Duration = Duration::from_micros(500);
const LONGEST_PAUSE: Duration = Duration::from_millis(20);
/// In a long run, looking takes no more than one part in this many of a processor.
const SHARE: u64 = 100;

pub struct Watch {
    stop: Sender<()>,
    thread: JoinHandle<Vec<Stray>>,
}

impl Watch {
    /// The calling thread must have blocked the signals that it relays.
    pub fn start(pid: u32, trace: PathBuf) -> Option<Self> {
        let (stop, stopped) = mpsc::channel();
        let watch = move || {
            let (began, mut search) = (Instant::now(), Search::default());
            let mut has_earlier = earlier::is_kept(&trace);
            loop {
                search.look(pid);
                if has_earlier && Trace::open(&trace).is_ok_and(|it| !it.logs().is_empty()) {
                    earlier::discard(&trace);
                    has_earlier = false;
                }
                let age = began.elapsed();
                // It starts with a second of credit, so that a short program is looked at often.
                let paid_up = Duration::from_nanos(thread_cpu_ns() * SHARE);
                let owed = paid_up.saturating_sub(age + Duration::from_secs(1));
                let pause = (age / 8).clamp(SHORTEST_PAUSE, LONGEST_PAUSE).max(owed);
                if stopped.recv_timeout(pause) != Err(RecvTimeoutError::Timeout) {
                    return search.into_strays();
                }
            }
        };
        Some(Self { stop, thread: thread::Builder::new().spawn(watch).ok()? })
    }

    pub fn finish(self) -> Vec<Stray> {
        drop(self.stop);
        self.thread.join().unwrap_or_default()
    }
}
