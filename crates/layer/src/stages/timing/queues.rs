//! Turns profiling on in each new queue, and remembers how, so that it can be hidden.

use crate::base::call::{Call, PROPERTY_WORDS};
use crate::base::features::HIDDEN_PROFILING;
use crate::base::handle_map::HandleMap;
use crate::base::{calling, memory};
use clscope_api::cl::*;
use clscope_api::{Id, Quirk, coded};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64};

/// The position of the properties among the arguments of every constructor.
const PROPERTIES: usize = 2;
/// The flags that go with profiling: out of order, and Intel's for no synchronisation and for running on
/// the calling thread. The host enqueues nothing on a device's own queue, and Qualcomm's recordable
/// queue refuses profiling.
const HARMLESS_FLAGS: u64 = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | 1 << 29 | 1 << 31;

coded! {
    /// What we did to a queue's properties.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub enum Edit {
        None = 0,
        BitAdded = 1,
        PairAdded = 2,
        ListAdded = 3,
    }
}

#[derive(Default)]
pub struct Entry {
    device: AtomicU64,
    /// As the driver has them.
    pub flags: AtomicU64,
    edit: AtomicU8,
    status_flushes: AtomicBool,
    /// The program believes that profiling is off.
    pub hidden: AtomicBool,
}

impl Entry {
    pub fn edit(&self) -> Edit {
        Edit::from_code(self.edit.load(Relaxed).into()).unwrap_or(Edit::None)
    }
}

pub static QUEUES: HandleMap<Entry> = HandleMap::new();

/// What the collector needs to know of a command's queue.
#[derive(Clone, Copy)]
pub struct Queue {
    pub handle: u64,
    pub device: u64,
    pub in_order: bool,
    /// See [`Quirk::StatusQueryFlushes`].
    pub status_flushes: bool,
}

impl Queue {
    /// For a command whose times are not to be asked for.
    pub const UNKNOWN: Self = Self { handle: 0, device: 0, in_order: false, status_flushes: false };
}

#[inline(always)]
pub fn profiled(handle: u64) -> Option<Queue> {
    let entry = QUEUES.get(handle)?;
    let flags = entry.flags.load(Relaxed);
    let in_order = flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0;
    (flags & CL_QUEUE_PROFILING_ENABLE != 0).then(|| Queue {
        handle,
        device: entry.device.load(Relaxed),
        in_order,
        status_flushes: entry.status_flushes.load(Relaxed),
    })
}

#[inline(always)]
pub fn is_constructor(id: Id) -> bool {
    use Id::*;
    matches!(
        id,
        clCreateCommandQueue
            | clCreateCommandQueueWithProperties
            | clCreatePerfCountersCommandQueueINTEL
    )
}

/// The position of the flags in a list of queue properties.
pub fn flags_position(list: &[u64]) -> Option<usize> {
    list.chunks_exact(2)
        .position(|pair| pair[0] == u64::from(CL_QUEUE_PROPERTIES))
        .map(|pair| 2 * pair + 1)
}

pub fn enable_profiling(call: &mut Call) -> Edit {
    let wanted = |flags: u64| flags & !HARMLESS_FLAGS == 0;
    let given = call.given[PROPERTIES];
    if call.function.acts_as == Id::clCreatePerfCountersCommandQueueINTEL {
        // Without profiling this call is an error, and must stay one.
        return Edit::None;
    }
    if call.function.acts_as == Id::clCreateCommandQueue {
        if !wanted(given) {
            return Edit::None;
        }
        call.replace_arg(PROPERTIES, given | CL_QUEUE_PROFILING_ENABLE);
        return Edit::BitAdded;
    }
    let list = if given == 0 { Some(Vec::new()) } else { memory::read_properties(given) };
    let Some(mut list) = list.filter(|list| list.len() + 3 <= PROPERTY_WORDS) else {
        return Edit::None;
    };
    let edit = match flags_position(&list) {
        Some(position) if !wanted(list[position]) => return Edit::None,
        Some(position) => {
            list[position] |= CL_QUEUE_PROFILING_ENABLE;
            Edit::BitAdded
        }
        None => {
            list.extend([CL_QUEUE_PROPERTIES.into(), CL_QUEUE_PROFILING_ENABLE]);
            if given == 0 { Edit::ListAdded } else { Edit::PairAdded }
        }
    };
    let value = call.copy_list(&list);
    call.replace_arg(PROPERTIES, value);
    edit
}

pub fn register(call: &mut Call, mut edit: Edit) {
    if call.result == 0 && edit != Edit::None {
        // The refusal may be of what we added. The program's own request decides.
        call.replace_arg(PROPERTIES, call.given[PROPERTIES]);
        // SAFETY: these are the program's arguments.
        call.result = unsafe {
            calling::invoke(call.binding.real, calling::arity(call.function), &call.driver_args())
        };
        call.learn_status();
        edit = Edit::None;
    }
    if call.result == 0 {
        return;
    }
    let (loader, queue) = (call.loader(), [call.result]);
    loader.pin();
    // SAFETY: the driver has just returned the queue.
    let flags =
        unsafe { loader.query(Id::clGetCommandQueueInfo, &queue) }.word(CL_QUEUE_PROPERTIES);
    let entry = QUEUES.entry(call.result);
    entry.device.store(call.driver_arg(1), Relaxed);
    entry.flags.store(flags.unwrap_or(CL_QUEUE_PROFILING_ENABLE), Relaxed);
    // SAFETY: the driver has just accepted the device.
    let flushes = unsafe { loader.has_quirk(call.driver_arg(1), Quirk::StatusQueryFlushes) };
    entry.status_flushes.store(flushes, Relaxed);
    entry.edit.store(edit as u8, Relaxed);
    entry.hidden.store(edit != Edit::None, Relaxed);
    if edit != Edit::None {
        HIDDEN_PROFILING.turn_on();
    }
}
