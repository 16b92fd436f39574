//! The objects that are few enough to keep after they are released.

use super::{ContextId, DeviceId, KernelId, Name, PlatformId, ProgramId};
use crate::Status;
use borsh::{BorshDeserialize, BorshSerialize};
use clscope_api::{Driver, Quirk};
use clscope_trace::BlobId;
use rustc_hash::FxHashMap;
use serde::Serialize;

#[derive(Clone, Debug, Default, Serialize, BorshSerialize, BorshDeserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Platform {
    pub id: Name,
    pub name: Option<String>,
    pub vendor: Option<String>,
    pub version: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, BorshSerialize, BorshDeserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Device {
    pub id: Option<Name>,
    pub name: Option<String>,
    /// On AMD, where `name` is only the architecture.
    pub board_name: Option<String>,
    pub vendor: Option<String>,
    #[borsh(deserialize_with = "read_type")]
    pub r#type: Option<&'static str>,
    pub version: Option<String>,
    pub driver_version: Option<String>,
    pub platform: Option<Name>,
    /// The device that this one is a part of.
    pub parent: Option<Name>,
    pub compute_units: Option<u64>,
    pub clock_mhz: Option<u64>,
    pub max_work_group_size: Option<u64>,
    pub global_memory_bytes: Option<u64>,
    pub local_memory_bytes: Option<u64>,
    pub unified_memory: Option<bool>,
    /// In 32 hexadecimal digits.
    pub uuid: Option<String>,
    /// NVIDIA's major and minor number.
    #[serde(skip)]
    pub compute_capability: [Option<u64>; 2],
    /// Intel's `CL_DEVICE_IP_VERSION_INTEL`, and the execution units of a subslice.
    #[serde(skip)]
    pub intel_version: Option<u64>,
    #[serde(skip)]
    pub units_per_subslice: Option<u64>,
    /// The warps that one of Arm's compute units can hold.
    #[serde(skip)]
    pub max_waves: Option<u64>,
    #[serde(skip)]
    pub max_work_item_sizes: Vec<u64>,
    #[serde(skip)]
    pub max_allocation_bytes: Option<u64>,
    /// What a sub-buffer's origin must be a multiple of.
    #[serde(skip)]
    pub base_alignment_bytes: Option<u64>,
}

impl Device {
    pub fn is_cpu(&self) -> bool {
        self.r#type == Some("cpu")
    }

    pub fn is_gpu(&self) -> bool {
        self.r#type == Some("gpu")
    }

    /// Without its platform, only the quirks of the device's vendor are known.
    pub fn has(&self, quirk: Quirk, platform: Option<&Platform>) -> bool {
        let platform = platform.and_then(|platform| platform.name.as_deref()).unwrap_or_default();
        Driver {
            platform,
            vendor: self.vendor.as_deref().unwrap_or_default(),
            is_cpu: self.is_cpu(),
        }
        .has(quirk)
    }
}

fn read_type(reader: &mut impl std::io::Read) -> std::io::Result<Option<&'static str>> {
    bool::deserialize_reader(reader)?.then(|| super::identity::read_word(reader)).transpose()
}

/// What a driver says of a kernel on a device.
#[derive(Clone, Copy, Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct KernelLimits {
    pub max_group: Option<u64>,
    pub preferred_multiple: Option<u64>,
    pub required_group: Option<[u64; 3]>,
    pub local_bytes: Option<u64>,
    pub private_bytes: Option<u64>,
    pub spill_bytes: Option<u64>,
    /// The warps of it that one of Arm's compute units can hold.
    pub max_waves: Option<u64>,
    /// The position, among its program's builds, of the one that made it.
    pub build: Option<usize>,
}

#[derive(Clone, Debug, Default, Serialize, BorshSerialize, BorshDeserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Context {
    pub id: Name,
    pub devices: Vec<Name>,
}

#[derive(Clone, Debug, Default, Serialize, BorshSerialize, BorshDeserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Queue {
    pub id: Name,
    pub context: Option<Name>,
    pub device: Option<Name>,
    pub out_of_order: bool,
    /// The program itself asked for profiling.
    pub profiling: bool,
    #[serde(skip)]
    pub device_index: Option<DeviceId>,
}

/// A file in the trace's `blobs` folder.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, BorshSerialize, BorshDeserialize,
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Code {
    pub blob: String,
    pub bytes: u64,
}

impl From<BlobId> for Code {
    fn from(id: BlobId) -> Self {
        Self { blob: id.file_name(), bytes: id.len }
    }
}

impl Code {
    /// Its bytes, if they are there and intact.
    pub fn read(&self, trace: &clscope_trace::read::Trace) -> Option<Vec<u8>> {
        trace.blob(BlobId { hash: u128::from_str_radix(&self.blob, 16).ok()?, len: self.bytes })
    }
}

/// What a build made for one device.
#[derive(Clone, Debug, Serialize, BorshSerialize, BorshDeserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Binary {
    pub device: Option<Name>,
    #[serde(flatten)]
    pub code: Code,
    /// On NVIDIA, the blob that says how the driver assembled it.
    #[serde(skip)]
    pub assembly: Option<Code>,
}

#[derive(Clone, Debug, Serialize, BorshSerialize, BorshDeserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct BuildLog {
    pub device: Option<Name>,
    pub text: String,
}

#[derive(Clone, Debug, Serialize, BorshSerialize, BorshDeserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Build {
    pub function: String,
    #[serde(skip)]
    pub start_ns: u64,
    pub options: Option<String>,
    pub status: Status,
    /// How long the call took. With a callback, the build may have gone on after it.
    pub total_ns: u64,
    pub callback: bool,
    pub logs: Vec<BuildLog>,
    pub binaries: Vec<Binary>,
}

impl Build {
    pub fn binary_for(&self, device: Option<Name>) -> Option<&Binary> {
        self.binaries.iter().find(|binary| binary.device == device)
    }
}

/// What a program was made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "String", inline))]
pub enum Origin {
    Source,
    Binary,
    Il,
    BuiltIn,
    Linked,
}

impl Origin {
    pub fn word(self) -> &'static str {
        match self {
            Self::Source => "source",
            Self::Binary => "binary",
            Self::Il => "il",
            Self::BuiltIn => "built_in",
            Self::Linked => "linked",
        }
    }
}

impl Serialize for Origin {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.word())
    }
}

#[derive(Clone, Debug, Default, Serialize, BorshSerialize, BorshDeserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Program {
    pub id: Name,
    pub origin: Option<Origin>,
    pub code: Vec<Code>,
    pub builds: Vec<Build>,
    /// For a program made from binaries, the device of each.
    #[serde(skip)]
    pub code_devices: Vec<Option<Name>>,
    /// The programs that were linked to make it.
    pub inputs: Vec<Name>,
    #[serde(skip)]
    pub context: Option<ContextId>,
}

/// A kernel of a program, however many kernel objects stand for it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, BorshSerialize, BorshDeserialize)]
pub struct Kernel {
    pub name: String,
    pub program: Option<Name>,
    pub code: Option<Code>,
    pub options: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, BorshSerialize, BorshDeserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Catalog {
    pub platforms: Vec<Platform>,
    pub devices: Vec<Device>,
    pub contexts: Vec<Context>,
    pub queues: Vec<Queue>,
    pub programs: Vec<Program>,
    #[serde(skip)]
    pub kernels: Vec<Kernel>,
    #[serde(skip)]
    kernel_index: FxHashMap<Kernel, KernelId>,

    #[serde(skip)]
    pub argument_counts: FxHashMap<KernelId, u64>,
    #[serde(skip)]
    pub argument_names: FxHashMap<KernelId, Vec<String>>,

    #[serde(skip)]
    pub limits: FxHashMap<(KernelId, DeviceId), KernelLimits>,
    /// It rises with every change.
    #[serde(skip)]
    pub changes: u64,
}

impl Catalog {
    pub fn program(&self, id: Name) -> Option<&Program> {
        self.programs.get(id.listed::<ProgramId>()?.0)
    }

    pub fn has_quirk(&self, device: &Device, quirk: Quirk) -> bool {
        device.has(quirk, self.platform_of(device))
    }

    /// How many parts the device has that each take whole work-groups, if that is known.
    pub fn group_units(&self, device: &Device) -> Option<u64> {
        match device.compute_units? {
            1 if self.has_quirk(device, Quirk::GuessesComputeUnits) => None,
            units if self.has_quirk(device, Quirk::CountsExecutionUnits) => {
                units.checked_div(device.units_per_subslice?).filter(|&it| it > 0)
            }
            units => Some(units),
        }
    }

    pub fn platform_of(&self, device: &Device) -> Option<&Platform> {
        self.platforms.get(device.platform?.listed::<PlatformId>()?.0)
    }

    pub fn devices_of(&self, context: ContextId) -> impl Iterator<Item = DeviceId> {
        self.contexts[context].devices.iter().filter_map(|id| id.listed())
    }

    pub fn parent_of(&self, device: DeviceId) -> Option<DeviceId> {
        self.devices[device].parent?.listed()
    }

    /// The sources that a program was made from, through any links and any binary made here.
    pub fn sources_of(&self, id: Name) -> Vec<&Code> {
        let (mut sources, mut seen) = (Vec::new(), std::collections::BTreeSet::new());
        let mut pending = vec![id];
        while let Some(program) = pending.pop().and_then(|id| self.program(id)) {
            sources.extend(program.code.iter().filter(|_| program.origin == Some(Origin::Source)));
            let made_it = |other: &&Program| {
                let mut binaries = other.builds.iter().flat_map(|build| &build.binaries);
                binaries.any(|binary| program.code.contains(&binary.code))
            };
            let is_binary = program.origin == Some(Origin::Binary);
            let maker = is_binary.then(|| self.programs.iter().find(made_it)).flatten();
            let inputs = program.inputs.iter().copied().chain(maker.map(|maker| maker.id));
            pending.extend(inputs.filter(|&input| seen.insert(input)));
        }
        sources
    }

    /// A sub-device that was not asked has the limits of its parent.
    pub fn limits_on(&self, kernel: KernelId, device: DeviceId) -> KernelLimits {
        let known = |device| self.limits.get(&(kernel, device)).copied();
        known(device).or_else(|| known(self.parent_of(device)?)).unwrap_or_default()
    }

    /// The kernel `name` of a program, as that was last built.
    pub fn kernel(&mut self, program: Option<ProgramId>, name: String) -> KernelId {
        let program = program.map(|index| &self.programs[index]);
        let kernel = Kernel {
            name,
            program: program.map(|program| program.id),
            code: program.and_then(|program| program.code.first().cloned()),
            options: program.and_then(|program| program.builds.last()?.options.clone()),
        };
        *self.kernel_index.entry(kernel).or_insert_with_key(|kernel| {
            self.changes += 1;
            self.kernels.push(kernel.clone());
            KernelId(self.kernels.len() - 1)
        })
    }
}
