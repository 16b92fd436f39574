//! The rules. Each is a module, and a line in a list.

mod allocation_churn;
mod blocking_write;
mod compile_time;
mod costly_line;
mod debug_build;
mod deprecated_call;
mod failed_call;
mod host_memory;
mod idle_device;
mod launch_bound;
mod leak;
mod low_occupancy;
mod needless_sync;
mod race;
mod rebuild;
mod redundant_transfer;
mod register_spill;
mod reported;
mod shared_kernel;
mod slow_transfer;
mod small_transfers;
mod unflushed_callback;
mod uninitialized_read;
mod use_after_release;
mod work_group_size;

use super::rule::Spec;

pub fn all() -> impl Iterator<Item = &'static Spec> {
    BUGS.iter().chain(&reported::SPECS).chain(ADVICE)
}

static BUGS: &[Spec] = &[
    failed_call::SPEC,
    use_after_release::SPEC,
    race::SPEC,
    uninitialized_read::SPEC,
    host_memory::SPEC,
    shared_kernel::SPEC,
    unflushed_callback::SPEC,
];

pub static ADVICE: &[Spec] = &[
    leak::SPEC,
    idle_device::SPEC,
    needless_sync::SPEC,
    blocking_write::SPEC,
    redundant_transfer::SPEC,
    small_transfers::SPEC,
    slow_transfer::SPEC,
    launch_bound::SPEC,
    work_group_size::SPEC,
    low_occupancy::SPEC,
    register_spill::SPEC,
    costly_line::SPEC,
    debug_build::SPEC,
    rebuild::SPEC,
    compile_time::SPEC,
    allocation_churn::SPEC,
    deprecated_call::SPEC,
];

/// What every rule uses.
mod prelude {
    pub use crate::Severity;
    pub use crate::coverage::Needs;
    pub use crate::memory::StoreId;
    pub use crate::places::{Caller, Place, Site};
    pub use crate::rule::*;
    pub use crate::schedule::{Op, Schedule};
    pub use crate::tally::{Draft, Tallies, Tally};
    pub use clscope_api::{Class, Id, Kind, Work, cl, work_items};
    pub use clscope_model::call::Known;
    pub use clscope_model::units::{bytes, count, counted, duration, sizes};
    pub(crate) use clscope_model::{ContextId, DeviceId, KernelId, NOW, ProgramId, QueueId};
    pub use clscope_model::{Device, Name};
    pub use rustc_hash::FxHashMap;
}
