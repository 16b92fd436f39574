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

pub(crate) use identity::{Detail, NOW};
pub(crate) use ids::{ContextId, Listed, PlatformId, ProgramId, QueueId};

use identity::Objects;
use memory::Memory;

#[derive(Default)]
pub(crate) struct Model {
    pub objects: Objects,
    pub catalog: Catalog,
    pub memory: Memory,
    locals: local_arguments::Tracker,
}
