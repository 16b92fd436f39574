//! Snapshots of a running thread, which the kernel takes from its timer's interrupt.

use super::Registers;
use perf_event::data::Record;
use perf_event::events::Software;
use perf_event::{Builder, Clock, SampleFlag};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::time::Duration;

/// The innermost part of a stack, which changes too soon to be read afterwards.
const STACK_BYTES: u32 = 12 << 10;
const BUFFER_BYTES: usize = 64 << 10;
/// The frame pointer, the stack pointer and the program counter, on x86-64.
const REGISTERS: u64 = 0b111 << 6;

pub struct Snapshot<'a> {
    pub time_ns: u64,
    pub registers: Registers,
    /// From the stack pointer up.
    pub stack: &'a [u8],
}

pub enum Event<'a> {
    Snapshot(Snapshot<'a>),
    /// The thread has mapped code.
    Mapped,
}

pub struct Running {
    sampler: perf_event::Sampler,
    has_ended: bool,
}

impl Running {
    /// Takes a snapshot after every `period_ns` that the thread has run. That includes its time in
    /// the kernel if this user may watch the kernel. `None` if the thread has ended.
    pub fn new(tid: u32, period_ns: u64) -> io::Result<Option<Self>> {
        if !super::CAN_UNWIND {
            return Err(ErrorKind::Unsupported.into());
        }
        let mut builder = Builder::new(Software::CPU_CLOCK);
        builder
            .observe_pid(tid as _)
            .enabled(true)
            .sample(SampleFlag::TIME | SampleFlag::REGS_USER | SampleFlag::STACK_USER)
            .sample_period(period_ns)
            .sample_regs_user(REGISTERS)
            .sample_stack_user(STACK_BYTES)
            .clockid(Clock::MONOTONIC)
            .mmap(true)
            .wakeup_events(1);
        let counter = match builder
            .include_kernel()
            .build()
            .or_else(|_| builder.exclude_kernel(true).build())
        {
            Err(error) if error.raw_os_error() == Some(libc::ESRCH) => return Ok(None),
            counter => counter?,
        };
        // Mapping fails only past the limit of locked memory.
        let sampler = counter.sampled(BUFFER_BYTES).map_err(|_| ErrorKind::OutOfMemory)?;
        Ok(Some(Self { sampler, has_ended: false }))
    }

    pub fn drain(&mut self, mut visit: impl FnMut(Event)) {
        while let Some(record) = self.sampler.next_record() {
            match record.parse_record() {
                Ok(Record::Sample(sample)) => {
                    if let Some(&[fp, sp, pc]) = sample.regs_user().map(|it| &*it.regs) {
                        visit(Event::Snapshot(Snapshot {
                            time_ns: sample.time().unwrap_or(0),
                            registers: Registers { pc, sp, fp: Some(fp) },
                            stack: sample.stack_user().unwrap_or_default(),
                        }));
                    }
                }
                Ok(Record::Mmap(_) | Record::Lost(_)) => visit(Event::Mapped),
                _ => {}
            }
        }
    }
}

/// Returns when one of them has a snapshot, or after `timeout`.
pub fn wait_for_any<'a>(all: impl Iterator<Item = &'a mut Running>, timeout: Duration) {
    let mut all: Vec<_> = all.filter(|it| !it.has_ended).collect();
    let poll = |it: &&mut Running| libc::pollfd {
        fd: it.sampler.as_raw_fd(),
        events: libc::POLLIN,
        revents: 0,
    };
    let mut polls: Vec<_> = all.iter().map(poll).collect();
    let timeout =
        libc::timespec { tv_sec: timeout.as_secs() as _, tv_nsec: timeout.subsec_nanos().into() };
    // SAFETY: the list has the stated length, and no signal mask is given.
    unsafe { libc::ppoll(polls.as_mut_ptr(), polls.len() as _, &timeout, std::ptr::null()) };
    for (running, poll) in all.iter_mut().zip(polls) {
        running.has_ended = poll.revents & libc::POLLHUP != 0;
    }
}
