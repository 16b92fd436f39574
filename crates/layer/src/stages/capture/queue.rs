//! The queue that a captured launch is on.

use crate::base::loader::Loader;
use clscope_api::Id;
use clscope_api::cl::*;

/// A queue, for as long as the program is in a call that enqueues on it.
#[derive(Clone, Copy)]
pub struct Queue {
    pub loader: &'static Loader,
    pub handle: u64,
    pub context: u64,
    pub device: u64,
    pub platform: u64,
    pub in_order: bool,
}

impl Queue {
    /// # Safety
    /// The queue must be live while the result is used.
    pub unsafe fn of(loader: &'static Loader, handle: u64) -> Option<Self> {
        loader.pin();
        // SAFETY: the caller's contract, and a queue keeps its device.
        let ask = |id, object, name| unsafe { loader.query(id, &[object]).word(name) };
        let about = |name| ask(Id::clGetCommandQueueInfo, handle, name);
        let device = about(CL_QUEUE_DEVICE)?;
        Some(Self {
            loader,
            handle,
            context: about(CL_QUEUE_CONTEXT)?,
            device,
            platform: ask(Id::clGetDeviceInfo, device, CL_DEVICE_PLATFORM)?,
            in_order: about(CL_QUEUE_PROPERTIES)? & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0,
        })
    }
}
