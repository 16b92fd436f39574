//! The rules. Each is a module, and a line in `ALL`.

mod allocation_churn;
mod blocking_write;
mod deprecated_call;
mod failed_call;
mod idle_device;
mod launch_bound;
mod leak;
mod low_occupancy;
mod needless_sync;
mod race;
mod rebuild;
mod redundant_transfer;
mod register_spill;
mod slow_transfer;
mod small_transfers;
mod uninitialized_read;
mod use_after_release;
mod work_group_size;

pub static ALL: &[super::rule::Spec] = &[
    failed_call::SPEC,
    leak::SPEC,
    use_after_release::SPEC,
    race::SPEC,
    uninitialized_read::SPEC,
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
    rebuild::SPEC,
    allocation_churn::SPEC,
    deprecated_call::SPEC,
];

/// What every rule uses.
mod prelude {
    pub use crate::call::Known;
    pub use crate::findings::Severity;
    pub use crate::findings::coverage::Needs;
    pub use crate::findings::memory::StoreId;
    pub use crate::findings::places::{Caller, Place, Site};
    pub use crate::findings::rule::*;
    pub use crate::findings::schedule::{Op, Schedule};
    pub use crate::findings::tally::{Draft, Tallies, Tally};
    pub(crate) use crate::model::NOW;
    pub(crate) use crate::model::{ContextId, DeviceId, KernelId, ProgramId, QueueId};
    pub use crate::model::{Device, Name};
    pub use crate::units::{bytes, count, counted, duration, sizes};
    pub use clscope_api::work_items;
    pub use clscope_api::{Class, Id, Kind, Work, cl};
    pub use rustc_hash::FxHashMap;
}
