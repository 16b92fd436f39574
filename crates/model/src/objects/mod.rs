//! The objects of one process, kept up to date as its calls go by.

mod catalog;
mod facts;
mod identity;
mod ids;
mod local_arguments;
mod memory;
mod update;

pub use catalog::{
    Binary, Build, BuildLog, Catalog, Code, Context, Device, Kernel, KernelLimits, Origin,
    Platform, Program, Queue,
};
pub use identity::Name;
pub use ids::{DeviceId, KernelId};
pub use local_arguments::LocalArguments;
pub use memory::{Allocation, MemoryUse};

pub use identity::{Detail, NOW};
pub use ids::{ContextId, Listed, PlatformId, ProgramId, QueueId};

use borsh::{BorshDeserialize, BorshSerialize};
use identity::Objects;
use memory::Memory;

#[derive(Default, BorshSerialize, BorshDeserialize)]
pub struct Model {
    pub objects: Objects,
    pub catalog: Catalog,
    pub memory: Memory,
    /// It rises with every change, and `changed_ns` is when a call last made one.
    pub changes: u64,
    pub changed_ns: u64,
    locals: local_arguments::LocalSizes,
}

impl Model {
    /// What a forked child knows: the names, and none of the costs or duties.
    pub(crate) fn into_inherited(mut self) -> Self {
        self.objects.disown();
        self.memory.disown();
        self.catalog.programs.iter_mut().for_each(|program| program.builds.clear());
        self.catalog.limits.values_mut().for_each(|limits| limits.build = None);
        self
    }
}
