//! The device-timing stage: profiling on every queue and an event on every command, both hidden.

mod collector;
mod hiding;
mod pending;
mod queues;
mod sampling;

pub use collector::Collector;

use crate::call::Call;
use crate::guard::keeping_errno;
use crate::process::{self, Process};
use crate::record::Recording;
use clscope_api::{Class, Function, Id, Role, Work, for_each_param};
use clscope_trace::Timing;
use pending::Pending;
use queues::{Edit, Queue};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// What the stage decided before the real call.
#[derive(Clone, Copy)]
pub enum Plan {
    Nothing,
    Queue(Edit),
    Command { queue: Queue, timing: Timing, lent: bool },
}

#[inline(always)]
pub fn event_position(function: &Function) -> Option<usize> {
    let mut found = None;
    for_each_param!(function, |position, role| {
        if matches!(role, Role::EventOut) {
            found = Some(position);
        }
    });
    found
}

#[inline(always)]
pub fn before(call: &mut Call, recording: bool) -> Plan {
    match call.function.class {
        Class::Command(work) if recording => plan_command(call, work),
        _ if queues::is_constructor(call.function.acts_as) => {
            call.aside(|call| Plan::Queue(queues::enable_profiling(call)))
        }
        _ => {
            hiding::before(call);
            Plan::Nothing
        }
    }
}

#[inline(always)]
fn plan_command(call: &mut Call, work: Work) -> Plan {
    // A command buffer's event says when it has finished, though not how long it took.
    let queue =
        if work == Work::Batch { Some(Queue::UNKNOWN) } else { queues::profiled(call.given[0]) };
    let (Some(queue), Some(position)) = (queue, event_position(call.function)) else {
        return Plan::Nothing;
    };
    let lent = call.given[position] == 0;
    if lent && call.function.acts_as == Id::clEnqueueMarker {
        // Without an event this call is an error, and must stay one.
        return Plan::Nothing;
    }
    let timing =
        if work == Work::Kernel { sampling::decide(call.given[1]) } else { Timing::Always };
    if timing != Timing::Skipped {
        call.ask_for_event(position);
    }
    Plan::Command { queue, timing, lent }
}

/// Hides what we did, and says whether the command will be timed.
#[inline(always)]
pub fn after(call: &mut Call, plan: Plan) -> Timing {
    match plan {
        Plan::Command { timing, .. }
            if call.succeeded() && (timing == Timing::Skipped || call.event().is_some()) =>
        {
            return timing;
        }
        Plan::Command { .. } => {}
        Plan::Queue(edit) => call.aside(|call| queues::register(call, edit)),
        Plan::Nothing => {
            sampling::after(call);
            hiding::after(call);
        }
    }
    Timing::Off
}

/// Passes a command's event to the collector. Its call has been written, so that its completion
/// comes later in the trace.
#[inline(always)]
pub fn hand_over(call: &Call, plan: Plan, timing: Timing, recording: Option<Recording>) {
    if let (Plan::Command { queue, lent, .. }, Timing::Always | Timing::Sampled) = (plan, timing)
        && let Some(event) = call.event()
    {
        let loader = call.loader();
        // SAFETY: the driver has just returned the event, and the program has not seen it yet.
        keeping_errno(|| unsafe {
            match recording
                .filter(|recording| recording.lane.is_recording())
                .zip(Process::started())
            {
                Some((Recording { lane, start, end }, process)) => {
                    // The queue may come from another loader, and the program may close this one.
                    loader.pin();
                    if !lent {
                        loader.status(Id::clRetainEvent, &[event]);
                    }
                    let lane = lane.with(|lane| lane.id());
                    process.collector.add(Pending { event, queue, loader, lane, start, end });
                    precede_driver_at_exit();
                }
                None if lent => _ = loader.status(Id::clReleaseEvent, &[event]),
                None => {}
            }
        });
    }
    hiding::after_wait(call);
}

/// By its first command, a driver has registered the exit handlers that ours must precede.
#[inline(always)]
fn precede_driver_at_exit() {
    static REGISTERED: AtomicBool = AtomicBool::new(false);
    if !REGISTERED.load(Relaxed) && !REGISTERED.swap(true, Relaxed) {
        process::register_exit_handler();
    }
}

/// The device of a queue that the program has made.
pub fn device_of(queue: u64) -> Option<u64> {
    queues::profiled(queue).map(|queue| queue.device)
}
