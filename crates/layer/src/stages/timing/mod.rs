//! The device-timing stage: profiling on every queue and an event on every command, both hidden.

mod collector;
mod hiding;
mod pending;
mod queues;
mod sampling;

use crate::base::call::Call;
use crate::base::exit;
use crate::stages::record::Recording;
use clscope_api::{Class, Function, Id, Role, Work, for_each_param};
use clscope_sys::thread::keeping_errno;
use clscope_trace::Timing;
use clscope_trace::write::Recorder;
use collector::{COLLECTOR, Collector};
use pending::Pending;
use queues::{Edit, Queue};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// What the stage decided before the real call.
#[derive(Clone, Copy)]
pub enum Intent {
    Nothing,
    Queue(Edit),
    /// `injected` says that the program asked for no event, so that the event is ours alone.
    Command {
        queue: Queue,
        timing: Timing,
        injected: bool,
    },
}

pub fn start(recorder: &'static Recorder) -> std::io::Result<()> {
    Collector::start(recorder).map(|collector| COLLECTOR.set(collector))
}

/// Collects for the last time. False if that has been done.
pub fn finish() -> bool {
    COLLECTOR.get().is_some_and(Collector::finish)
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
pub fn before(call: &mut Call, recording: bool) -> Intent {
    match call.function.class {
        Class::Command(work) if recording => prepare_command(call, work),
        _ if queues::is_constructor(call.function.acts_as) => {
            call.aside(|call| Intent::Queue(queues::enable_profiling(call)))
        }
        _ => {
            hiding::before(call);
            Intent::Nothing
        }
    }
}

#[inline(always)]
fn prepare_command(call: &mut Call, work: Work) -> Intent {
    // A command buffer's event says when it has finished, though not how long it took.
    let queue =
        if work == Work::Batch { Some(Queue::UNKNOWN) } else { queues::profiled(call.given[0]) };
    let (Some(queue), Some(position)) = (queue, event_position(call.function)) else {
        return Intent::Nothing;
    };
    let injected = call.given[position] == 0;
    if injected && call.function.acts_as == Id::clEnqueueMarker {
        // Without an event this call is an error, and must stay one.
        return Intent::Nothing;
    }
    let timing =
        if work == Work::Kernel { sampling::decide(call.given[1]) } else { Timing::Always };
    if timing != Timing::Skipped {
        call.ask_for_event(position);
    }
    Intent::Command { queue, timing, injected }
}

/// Hides what we did, and says whether the command will be timed.
#[inline(always)]
pub fn after(call: &mut Call, intent: Intent) -> Timing {
    match intent {
        Intent::Command { timing, .. }
            if call.succeeded() && (timing == Timing::Skipped || call.event().is_some()) =>
        {
            return timing;
        }
        Intent::Command { .. } => {}
        Intent::Queue(edit) => call.aside(|call| queues::register(call, edit)),
        Intent::Nothing => {
            sampling::after(call);
            hiding::after(call);
        }
    }
    Timing::Off
}

/// Passes a command's event to the collector. Its call has been written, so that its completion
/// comes later in the trace.
#[inline(always)]
pub fn hand_over(call: &Call, intent: Intent, timing: Timing, recording: Option<Recording>) {
    if let (Intent::Command { queue, injected, .. }, Timing::Always | Timing::Sampled) =
        (intent, timing)
        && let Some(event) = call.event()
    {
        let loader = call.loader();
        // SAFETY: the driver has just returned the event, and the program has not seen it yet.
        keeping_errno(|| unsafe {
            match recording.and_then(|it| Some((it, it.lane.id()?, COLLECTOR.get()?))) {
                Some((Recording { start, end, .. }, lane, collector)) => {
                    // The queue may come from another loader, and the program may close this one.
                    loader.pin();
                    if !injected {
                        loader.status(Id::clRetainEvent, &[event]);
                    }
                    collector.add(Pending { event, queue, loader, lane, start, end });
                    precede_driver_at_exit();
                }
                None if injected => _ = loader.status(Id::clReleaseEvent, &[event]),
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
        exit::register_handler();
    }
}

/// The device of a queue that the program has made.
pub fn device_of(queue: u64) -> Option<u64> {
    queues::profiled(queue).map(|queue| queue.device)
}
