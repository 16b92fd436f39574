//! Keeps shared and unified memory allocated while a capture reads it.
//!
//! A capture may read allocations that its kernel never touches, such as all those that a kernel
//! with indirect access could reach. The program is free to release them at any moment, on any
//! thread. So such a free is postponed until our copies have finished.

use super::queue::Queue;
use crate::base::call::Call;
use crate::base::loader::Loader;
use crate::base::lock;
use clscope_api::cl::CL_SUCCESS;
use clscope_api::{Id, Param};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

/// How long a blocking free waits for a capture.
const TIMEOUT: Duration = Duration::from_secs(2);

/// A claim on one allocation. The table of live allocations has one, and so has each capture.
#[derive(Clone, Default)]
pub struct Lease(Arc<OnceLock<Free>>);

/// A function that frees an allocation of a context.
#[derive(Clone, Copy)]
struct Freer {
    loader: &'static Loader,
    id: Id,
    real: usize,
}

/// A call that frees memory, and is made when this is dropped.
struct Free {
    freer: Freer,
    /// We hold a reference to it.
    context: u64,
    address: u64,
}

impl Drop for Free {
    fn drop(&mut self) {
        let Freer { loader, id, real } = self.freer;
        // SAFETY: the program has asked for this call, and the reference to the context is ours.
        unsafe {
            loader.call_at(real, id, &[self.context, self.address]);
            loader.status(Id::clReleaseContext, &[self.context]);
        }
    }
}

/// An allocation that the program is about to free.
pub struct Freed {
    pub context: u64,
    pub address: u64,
    pub lease: Lease,
}

impl Freed {
    fn is_being_read(&self) -> bool {
        Arc::strong_count(&self.lease.0) > 1
    }

    /// Whoever gives up the last lease makes the call, which may be this thread.
    fn free_when_unread(self, freer: Freer) {
        let Self { context, address, lease } = self;
        freer.loader.pin();
        // SAFETY: a live allocation has a live context.
        unsafe { freer.loader.status(Id::clRetainContext, &[context]) };
        let _ = lease.0.set(Free { freer, context, address });
    }

    /// Answers the program's call in the driver's place, if a capture still needs the memory.
    /// `poll` lets the captures whose copies have finished give up their leases.
    pub fn postpone(self, call: &mut Call, poll: impl Fn()) {
        let blocks = call.function.id == Id::clMemBlockingFreeINTEL;
        let began = Instant::now();
        while blocks && self.is_being_read() && began.elapsed() < TIMEOUT {
            std::thread::sleep(Duration::from_micros(200));
            poll();
        }
        if !self.is_being_read() {
            return;
        }
        // A blocking free could hang whichever thread made it later, so that memory is kept.
        if !blocks {
            let (loader, id, real) = (call.loader(), call.function.id, call.binding.real);
            self.free_when_unread(Freer { loader, id, real });
        }
        call.answer(CL_SUCCESS, 0);
    }
}

/// What an enqueued free is to release when it runs, by address.
static ENQUEUED: Mutex<BTreeMap<u64, (Freer, Freed)>> = Mutex::new(BTreeMap::new());

/// Has an enqueued free call us, if a capture needs any of its memory. With a callback of its
/// own, the program frees the memory by calls that come to [`Freed::postpone`].
pub fn postpone_enqueued(call: &mut Call, freed: Vec<Freed>) -> Option<()> {
    extern "C" fn run(_queue: u64, count: u32, addresses: *const u64, _: u64) {
        // SAFETY: the driver passes the list that the program gave it.
        let addresses = unsafe { std::slice::from_raw_parts(addresses, count as usize) };
        crate::base::guard::guarded(|| {
            for address in addresses {
                let due = lock(&ENQUEUED).remove(address);
                due.into_iter().for_each(|(freer, freed)| freed.free_when_unread(freer));
            }
        });
    }
    if !freed.iter().any(Freed::is_being_read) {
        return None;
    }
    let id = match call.function.id {
        Id::clEnqueueSVMFreeARM => Id::clSVMFreeARM,
        Id::clEnqueueSVMFreeAMD => Id::clSVMFreeAMD,
        _ => Id::clSVMFree,
    };
    let loader = call.loader();
    // SAFETY: the queue is as valid as the program's own call needs, and keeps its platform.
    let real = unsafe { loader.address_on(Queue::of(loader, call.given[0])?.platform, id) }?;
    let freer = Freer { loader, id, real };
    lock(&ENQUEUED).extend(freed.into_iter().map(|it| (it.address, (freer, it))));
    call.replace_arg(call.function.position(Param::pfn_free_func)?, run as *const () as u64);
    Some(())
}
