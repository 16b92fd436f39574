//! Keeps the program from seeing the profiling flag and the events that we hold.
//!
//! A held event keeps its queue, context, kernel and buffers alive on some drivers. So wherever the
//! program could tell, we first let go of every event that has finished.

use super::collector::COLLECTOR;
use super::queues::{Edit, QUEUES, flags_position};
use crate::base::call::Call;
use crate::base::features::{EAGER_RELEASE, HIDDEN_PROFILING};
use crate::base::memory;
use clscope_api::cl::*;
use clscope_api::{Class, Id, Kind, Param, Role, for_each_param};
use clscope_sys::thread::keeping_errno;
use std::sync::atomic::Ordering::Relaxed;

#[cold]
#[inline(never)]
fn settle() {
    keeping_errno(|| COLLECTOR.get().map(|collector| collector.settle()));
}

#[inline(always)]
pub fn before(call: &mut Call) {
    use Id::*;
    let function = call.function;
    match function.acts_as {
        clGetEventInfo if call.query_name() == CL_EVENT_REFERENCE_COUNT => {
            call.aside(event_references)
        }
        clGetEventProfilingInfo if HIDDEN_PROFILING.is_on() => call.aside(refuse_profiling),
        clGetCommandQueueInfo if call.query_name() == CL_QUEUE_PROPERTIES_ARRAY => {
            call.aside(properties_array)
        }
        clSetCommandQueueProperty => call.aside(keep_profiling),
        clGetCommandQueueInfo
        | clGetContextInfo
        | clGetMemObjectInfo
        | clGetKernelInfo
        | clGetProgramInfo
        | clGetSamplerInfo
        | clGetDeviceInfo
        | clGetCommandBufferInfoKHR => {
            if let CL_QUEUE_REFERENCE_COUNT
            | CL_CONTEXT_REFERENCE_COUNT
            | CL_MEM_REFERENCE_COUNT
            | CL_KERNEL_REFERENCE_COUNT
            | CL_PROGRAM_REFERENCE_COUNT
            | CL_SAMPLER_REFERENCE_COUNT
            | CL_DEVICE_REFERENCE_COUNT
            | CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR = call.query_name()
            {
                settle();
            }
        }
        clSetMemObjectDestructorCallback
        | clSetContextDestructorCallback
        | clSetProgramReleaseCallback => EAGER_RELEASE.turn_on(),
        // Memory must come free when it would have.
        clReleaseMemObject | clReleaseCommandQueue | clReleaseContext => settle(),
        // A program that still has kernels cannot be built again.
        clBuildProgram | clCompileProgram => {
            keeping_errno(|| COLLECTOR.get().map(|collector| collector.settle_all()));
        }
        _ => match (function.class, function.yields) {
            (Class::Allocate, _) | (Class::Create, Some(Kind::Memory)) => settle(),
            (Class::Release, _) if EAGER_RELEASE.is_on() => settle(),
            _ => {}
        },
    }
}

#[inline(always)]
pub fn after(call: &mut Call) {
    match call.function.acts_as {
        Id::clGetCommandQueueInfo
            if call.query_name() == CL_QUEUE_PROPERTIES && call.succeeded() =>
        {
            // SAFETY: the query has succeeded.
            call.aside(|call| unsafe { clear_flag(call.given[0], call.given[3]) });
        }
        Id::clSetCommandQueueProperty if call.succeeded() => call.aside(follow_properties),
        _ => {}
    }
}

/// Collects after a call that has waited, or that may have shown the program a finished command.
#[inline(always)]
pub fn after_wait(call: &Call) {
    let mut waited = call.function.class == Class::Wait;
    for_each_param!(call.function, |position, role| {
        waited |= matches!(role, Role::Blocking) && call.arg(position) != 0;
    });
    if (waited || call.function.acts_as == Id::clGetEventInfo) && EAGER_RELEASE.is_on() {
        settle();
    } else if waited {
        let queue = (call.function.acts_as != Id::clWaitForEvents).then_some(call.given[0]);
        keeping_errno(|| COLLECTOR.get().map(|collector| collector.after_wait(queue)));
    }
}

fn is_hidden(queue: u64) -> bool {
    QUEUES.get(queue).is_some_and(|entry| entry.hidden.load(Relaxed))
}

/// Clears the profiling bit in the flags that the driver has just written for `queue`.
///
/// # Safety
/// `flags` must be 0, or the address that the driver has written them to.
unsafe fn clear_flag(queue: u64, flags: u64) {
    if flags != 0 && is_hidden(queue) {
        let flags = flags as *mut u64;
        // SAFETY: the caller's contract.
        unsafe { flags.write_unaligned(flags.read_unaligned() & !CL_QUEUE_PROFILING_ENABLE) };
    }
}

fn event_references(call: &mut Call) {
    let (event, loader) = ([call.given[0]], call.loader());
    // SAFETY: the query is made only for an event that we hold.
    let count =
        || unsafe { loader.query(Id::clGetEventInfo, &event) }.int(CL_EVENT_REFERENCE_COUNT);
    if let Some(count) =
        COLLECTOR.get().and_then(|collector| collector.if_held(event[0], count)).flatten()
    {
        call.answer_query(&(count - 1).to_ne_bytes());
    }
}

fn refuse_profiling(call: &mut Call) {
    let event = [call.given[0]];
    // SAFETY: this query needs the event to be as valid as the program's own does.
    let query = unsafe { call.loader().query(Id::clGetEventInfo, &event) };
    if event[0] != 0 && query.word(CL_EVENT_COMMAND_QUEUE).is_some_and(is_hidden) {
        call.answer(CL_PROFILING_INFO_NOT_AVAILABLE, 0);
    }
}

fn properties_array(call: &mut Call) {
    let queue = [call.given[0]];
    let Some(edit) =
        QUEUES.get(queue[0]).map(|entry| entry.edit()).filter(|&edit| edit != Edit::None)
    else {
        return;
    };
    // SAFETY: this is the program's own query, into our memory.
    let list = unsafe { call.loader().query(Id::clGetCommandQueueInfo, &queue) }
        .words(CL_QUEUE_PROPERTIES_ARRAY);
    let Some(mut list) = list else { return };
    match (edit, flags_position(&list)) {
        (_, None) => return,
        (Edit::ListAdded, _) => list.clear(),
        (Edit::PairAdded, Some(0..=1)) if list.len() == 3 => {
            list = answer_for_empty_list(call).unwrap_or(vec![0])
        }
        (Edit::PairAdded, Some(flags)) => drop(list.drain(flags - 1..=flags)),
        (_, Some(flags)) => list[flags] &= !CL_QUEUE_PROFILING_ENABLE,
    }
    call.answer_query(&memory::bytes_of(&list));
}

/// Drivers differ on whether a queue made with an empty list has one, so we ask such a queue.
fn answer_for_empty_list(call: &Call) -> Option<Vec<u64>> {
    let (loader, queue, empty) = (call.loader(), [call.given[0]], [0u64]);
    // SAFETY: the program's queue has just answered a query, and the other is ours.
    unsafe {
        let [context, device] = [CL_QUEUE_CONTEXT, CL_QUEUE_DEVICE]
            .map(|name| loader.query(Id::clGetCommandQueueInfo, &queue).word(name));
        let twin = [loader
            .call(
                Id::clCreateCommandQueueWithProperties,
                &[context?, device?, empty.as_ptr() as u64, 0],
            )
            .filter(|&twin| twin != 0)?];
        let answer =
            loader.query(Id::clGetCommandQueueInfo, &twin).words(CL_QUEUE_PROPERTIES_ARRAY);
        loader.status(Id::clReleaseCommandQueue, &twin);
        answer
    }
}

/// OpenCL 1.0 lets a program switch profiling off.
fn keep_profiling(call: &mut Call) {
    if call.named(Param::enable) == 0 {
        call.replace_arg(1, call.driver_arg(1) & !CL_QUEUE_PROFILING_ENABLE);
    }
}

fn follow_properties(call: &mut Call) {
    let (queue, flags, enable) = (call.given[0], call.given[1], call.named(Param::enable) != 0);
    // SAFETY: only a call that has succeeded is followed.
    unsafe { clear_flag(queue, call.named(Param::old_properties)) };
    let Some(entry) = QUEUES.get(queue) else { return };
    if enable {
        entry.flags.fetch_or(flags, Relaxed);
    } else {
        entry.flags.fetch_and(!call.driver_arg(1), Relaxed);
    }
    if flags & CL_QUEUE_PROFILING_ENABLE != 0 {
        entry.hidden.store(!enable, Relaxed);
        if !enable {
            HIDDEN_PROFILING.turn_on();
        }
    }
}
