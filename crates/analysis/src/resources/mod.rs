//! What each kernel uses of a device, and the occupancy that this allows.

mod assembled;
mod launches;
mod resolver;
pub mod words;

pub use assembled::{Assembled, Assembly};
pub use launches::{KernelOnDevice, LaunchGroup};
pub use resolver::{Resolver, model_of};

pub(crate) use launches::LaunchTotals;

use clscope_api::work_items;
use clscope_hardware::{Change, Demand, MAX_GROUP_SIZE, Model, Occupancy};
use clscope_model::{Code, LocalArguments, Shape};
use serde::Serialize;

/// A kernel as it was compiled for one device.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Resources {
    /// As compilers spell it, where there is a model of it.
    pub architecture: Option<&'static str>,
    /// Of a work-item; on Intel, of a wave.
    pub registers: Option<u32>,
    /// The work-items of a wave. Intel calls this the SIMD width.
    pub wave_size: Option<u32>,
    pub scalar_registers: Option<u32>,
    pub spill_bytes: Option<u64>,
    pub spilled_scalar_registers: Option<u32>,
    /// Without what a launch's arguments add.
    pub local_bytes: Option<u64>,
    pub private_bytes: Option<u64>,
    pub max_group_size: Option<u64>,
    pub preferred_multiple: Option<u64>,
    pub required_group_size: Option<[u64; 3]>,
    pub arguments: Option<Vec<String>>,
    /// Who counted the registers.
    pub counted_by: Option<String>,
    /// That was not the compiler that the program ran with, so its count may differ.
    pub approximate: bool,
    /// On Arm, the share of a compute unit's warps that the driver says the kernel can have.
    pub driver_occupancy: Option<f64>,
    /// Why no launch has an occupancy.
    pub no_occupancy: Option<&'static str>,
    #[serde(skip)]
    pub model: Option<Model>,
    #[serde(skip)]
    pub built: Built,
    #[serde(skip)]
    local_arguments: Option<u32>,
}

/// What went into the build of a kernel, and what came out.
#[derive(Clone, Debug, Default)]
pub struct Built {
    /// Its program was made from the one source itself, with no link or binary between.
    pub is_from_source: bool,
    pub sources: Vec<Code>,
    pub il: Option<Code>,
    pub log: Option<String>,
    pub binary: Option<Code>,
}

/// Two builds of one kernel need not give the same bytes or log, so only figures are compared.
impl PartialEq for Built {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// A theoretical occupancy, with what it assumes and what would raise it.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Estimate {
    #[serde(flatten)]
    pub demand: Demand,
    #[serde(flatten)]
    pub occupancy: Occupancy,
    /// The smallest first.
    pub changes: Vec<Change>,
}

impl Estimate {
    /// No change goes above `max_group_size`; with 0, none touches the group's size.
    pub fn of(model: &Model, demand: Demand, max_group_size: u32) -> Self {
        let changes = model.changes(demand, max_group_size);
        Self { demand, occupancy: model.occupancy(demand), changes }
    }
}

/// What a launch adds to its kernel's resources.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Request {
    /// `None` where the driver chose.
    group_size: Option<u64>,
    local_arguments: LocalArguments,
}

fn narrow(number: u64) -> u32 {
    number.try_into().unwrap_or(u32::MAX)
}

impl Request {
    pub fn new(shape: &Shape, local_arguments: LocalArguments) -> Self {
        Self { group_size: shape.local().map(work_items), local_arguments }
    }
}

impl Resources {
    /// The work-items of a group, unless the driver chose them.
    pub fn group_size(&self, request: Request) -> Option<u64> {
        request.group_size.or(self.required_group_size.map(|sizes| work_items(&sizes)))
    }

    /// The local memory of a group, with that of its arguments.
    pub fn group_local_bytes(&self, request: Request) -> Option<u64> {
        let added = request.local_arguments.bytes(self.local_arguments)?;
        Some(self.local_bytes?.saturating_add(added))
    }

    /// Where the driver chose the group's size, this is for the best that it could have chosen.
    pub fn estimate(&self, request: Request) -> Option<Estimate> {
        let model = self.model.as_ref()?;
        let group_size = self.group_size(request).map(narrow);
        let demand = Demand {
            group_size: group_size.unwrap_or(1),
            registers: self.registers?,
            scalar_registers: self.scalar_registers.unwrap_or(0),
            local_bytes: narrow(self.group_local_bytes(request)?),
        };
        let most = self.max_group_size.map_or(MAX_GROUP_SIZE, narrow).max(demand.group_size);
        Some(match group_size {
            None => Estimate::of(model, model.at_best(demand, most), 0),
            Some(_) if self.required_group_size.is_some() => Estimate::of(model, demand, 0),
            Some(_) => Estimate::of(model, demand, most),
        })
    }
}
