//! Host and shared memory that the program changes or frees while OpenCL may still use it.
//!
//! As with races, the order that the program asked for decides, and not how this run happened to go.

mod buffers;
mod faults;
mod shared;
mod transfers;

use super::prelude::*;
use clscope_trace::HostChange;

pub const SPEC: Spec = Spec {
    name: "host-memory",
    finds: "Host or SVM memory changed, freed or shared while in use; a read that nothing waits for",
    needs: Needs::Beginning,
    uses_times: false,
    new: on_calls::<HostMemory>,
};

#[derive(Default)]
struct HostMemory {
    transfers: transfers::Transfers,
    buffers: buffers::Buffers,
    shared: shared::Shared,
    faults: faults::Faults,
}

impl Rule for HostMemory {
    fn wants(&self, function: &Known) -> bool {
        use Id::*;
        matches!(function.class, Class::Command(_) | Class::Wait | Class::Free)
            || matches!(
                function.id(),
                Some(
                    clCreateBuffer
                        | clCreateBufferWithProperties
                        | clGetEventInfo
                        | clGetEventProfilingInfo
                        | clSetEventCallback
                        | clReleaseCommandQueue
                )
            )
    }

    fn call(&mut self, process_view: &ProcessView, event: &Event) {
        let Self { transfers, buffers, shared, faults } = self;
        if event.call.failed() && event.call.known.class != Class::Wait {
            return;
        }
        transfers.call(process_view, event);
        buffers.call(process_view, event, faults);
        shared.call(process_view, event, faults);
    }

    fn host_change(&mut self, process_view: &ProcessView, words: &[u64]) {
        let &[code, address, is_buffer, ..] = words else { return };
        let Some(change) = HostChange::from_code(code) else { return };
        if is_buffer != 0 {
            return self.buffers.changed(process_view, address, change, &mut self.faults);
        }
        let may_be_devices =
            self.buffers.holds(address) || self.shared.may_be_written(process_view, address);
        if change != HostChange::Changed || !may_be_devices {
            self.transfers.changed(process_view, address, change, &mut self.faults);
        }
    }

    fn freed(&mut self, store: StoreId) {
        self.buffers.freed(store);
    }

    fn finish(mut self: Box<Self>, process_view: &ProcessView) -> Vec<Draft> {
        self.transfers.finish(process_view, &mut self.faults);
        self.faults.drafts()
    }
}
