//! What a call put on a queue, and what became of it.

use crate::Status;
use crate::call::{Call, StackId, word, words};
use crate::objects::{Detail, DeviceId, KernelId, Listed, LocalArguments, Model, QueueId};
use borsh::{BorshDeserialize, BorshSerialize};
use clscope_api::{Id, Kind, Param, Work};
use clscope_trace::Timing;
use serde::Serialize;
use std::hash::{Hash, Hasher};

/// A command's life on the host's clock. It runs for exactly as long as the driver said, unless it
/// `was_held`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Times {
    pub queued_ns: u64,
    pub submit_ns: u64,
    pub start_ns: u64,
    pub end_ns: u64,
    /// How long before its start the driver was compiling.
    #[serde(skip)]
    pub compile_ns: u64,
    /// The driver's times for it are those of its compiler, so it starts at its end, and how long it
    /// ran is not known.
    #[serde(skip)]
    pub was_held: bool,
}

impl Times {
    pub fn compiling(&self) -> std::ops::Range<u64> {
        self.start_ns - self.compile_ns..self.start_ns
    }

    pub fn duration_ns(&self) -> u64 {
        self.end_ns - self.start_ns
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Timed(Times),
    /// It finished, but the driver's times are missing or cannot be true.
    NoTrueTimes,
    Failed(Status),
    /// It had not finished when the recording ended.
    Unfinished,
    /// `--sample` passed it over.
    NotSampled,
    /// It has no event, or its queue would not profile.
    NotTimeable,
}

impl Outcome {
    pub fn word(self) -> &'static str {
        match self {
            Self::Timed(_) => "timed",
            Self::NoTrueTimes => "no_true_times",
            Self::Failed(_) => "failed",
            Self::Unfinished => "unfinished",
            Self::NotSampled => "not_sampled",
            Self::NotTimeable => "not_timeable",
        }
    }

    pub fn times(self) -> Option<Times> {
        match self {
            Self::Timed(times) => Some(times),
            _ => None,
        }
    }

    pub fn duration_ns(self) -> Option<u64> {
        self.times().filter(|times| !times.was_held).map(|times| times.duration_ns())
    }

    pub fn error(self) -> Option<Status> {
        match self {
            Self::Failed(status) => Some(status),
            _ => None,
        }
    }
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    BorshSerialize,
    BorshDeserialize,
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    HostToDevice,
    DeviceToHost,
    DeviceToDevice,
}

impl Direction {
    /// As JSON spells it.
    pub fn word(self) -> &'static str {
        match self {
            Self::HostToDevice => "host_to_device",
            Self::DeviceToHost => "device_to_host",
            Self::DeviceToDevice => "device_to_device",
        }
    }
}

/// A kind of command, as JSON and the exports spell it.
pub fn kind(work: Work) -> &'static str {
    match work {
        Work::Kernel => "kernel",
        Work::Read => "read",
        Work::Write => "write",
        Work::Copy | Work::Memcpy => "copy",
        Work::Native => "native_kernel",
        Work::Batch => "command_buffer",
        Work::Marker => "marker",
        Work::Barrier => "barrier",
        Work::Map => "map",
        Work::Unmap => "unmap",
        Work::Fill => "fill",
        Work::Migrate => "migrate",
        Work::Free => "free",
        Work::Other => "other",
    }
}

/// A launch's sizes. Unused dimensions are 0, as is all of `local` where the driver chose it.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize,
)]
pub struct Shape {
    global: [u64; 3],
    local: [u64; 3],
    dimensions: u8,
}

/// Every launch is hashed, and words are much quicker to hash than arrays.
impl Hash for Shape {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let fold = |[x, y, z]: [u64; 3]| x ^ y.rotate_left(21) ^ z.rotate_left(42);
        (fold(self.global), fold(self.local)).hash(state);
    }
}

impl Shape {
    #[inline(always)]
    fn of(call: &Call) -> Self {
        // `clEnqueueTask` has no sizes.
        let Some(dimensions) = word(call.value(Param::work_dim)) else {
            return Self { global: [1, 0, 0], local: [1, 0, 0], dimensions: 1 };
        };
        let sizes = |which| {
            let given = words(call.value(which));
            let size = |index| given.get(index).copied().unwrap_or(0);
            [size(0), size(1), size(2)]
        };
        let (mut global, local) = (sizes(Param::global_work_size), sizes(Param::local_work_size));
        if global[0] == 0 && call.id() == Some(Id::clEnqueueNDCountKernelINTEL) {
            let groups = sizes(Param::work_group_count);
            global = [0, 1, 2].map(|at| groups[at].saturating_mul(local[at]));
        }
        Self { global, local, dimensions: dimensions.min(3) as u8 }
    }

    pub fn global(&self) -> &[u64] {
        &self.global[..self.dimensions.into()]
    }

    pub fn local(&self) -> Option<&[u64]> {
        (self.local[0] != 0).then(|| &self.local[..self.dimensions.into()])
    }
}

/// Identifies a command by the call that enqueued it.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, BorshSerialize, BorshDeserialize,
)]
pub struct CommandId {
    pub start_ns: u64,
    pub lane: u32,
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct Command {
    pub id: CommandId,
    /// Counts the commands of its process. Unlike `id`, it is unique even in a damaged trace.
    pub number: u64,
    pub function: usize,
    pub work: Work,
    pub timing: Timing,

    pub queue: Option<QueueId>,
    pub kernel: Option<KernelId>,
    /// The kernels that a command buffer launches.
    pub batched: Vec<KernelId>,
    pub shape: Shape,
    /// The local memory that a launch's arguments ask for.
    pub local_arguments: LocalArguments,
    pub direction: Option<Direction>,
    pub bytes: Option<u64>,
    pub stack: Option<StackId>,
    /// Of the bytes that go from the host to the device, under `--hash-transfers`.
    pub hash: Option<u64>,
}

impl Command {
    /// The command of a call that succeeded.
    #[inline(always)]
    pub fn of(call: &Call, work: Work, number: u64, model: &mut Model) -> Self {
        let start_ns = call.raw.start_ns();
        #[inline(always)]
        fn listed<I: Listed>(model: &mut Model, call: &Call, param: Param) -> Option<I> {
            let (handle, start_ns) = (word(call.value(param))?, call.raw.start_ns());
            model.objects.listed(handle, start_ns).or_else(|| {
                model.discover(I::KIND, handle);
                model.objects.listed(handle, start_ns)
            })
        }
        let mut command = Self {
            id: CommandId { start_ns, lane: call.raw.lane },
            number,
            function: call.raw.function(),
            work,
            timing: call.raw.timing(),
            queue: listed(model, call, Param::command_queue),
            kernel: None,
            batched: Vec::new(),
            shape: Shape::default(),
            local_arguments: LocalArguments::default(),
            direction: None,
            bytes: None,
            stack: call.stack(),
            hash: None,
        };
        match work {
            Work::Kernel => {
                (command.kernel, command.shape) =
                    (listed(model, call, Param::kernel), Shape::of(call));
                command.local_arguments = model.local_arguments(call);
            }
            Work::Batch => {
                let batch = call
                    .word(Param::command_buffer)
                    .and_then(|batch| model.objects.get(Kind::CommandBuffer, batch, start_ns));
                if let Some(Detail::Batch { queue, kernels }) = batch.map(|batch| &batch.detail) {
                    let given = call
                        .words(Param::queues)
                        .first()
                        .and_then(|&it| model.objects.listed(it, start_ns));
                    (command.queue, command.batched) = (given.or(*queue), kernels.clone());
                }
            }
            _ if work.moves_data() => {
                (command.direction, command.bytes) =
                    (direction(call, work, model), bytes(call, model));
                if command.direction == Some(Direction::HostToDevice) {
                    command.hash = call.raw.annotations().transfer_hash;
                }
            }
            _ => {}
        }
        command
    }

    /// Whether it keeps a device busy, unlike a marker.
    #[inline]
    pub fn is_work(&self) -> bool {
        self.work.computes() || self.work.moves_data()
    }

    #[inline]
    pub fn device(&self, model: &Model) -> Option<DeviceId> {
        model.catalog.queues[self.queue?].device_index
    }
}

/// Maps and migrations have no direction: whether they copy anything is the driver's secret.
fn direction(call: &Call, work: Work, model: &Model) -> Option<Direction> {
    let on_device = |name| {
        call.word(name)
            .and_then(|address| model.memory.region(address))
            .is_some_and(|found| found.0.on_device)
    };
    let (from_device, to_device) = match work {
        Work::Read => (true, on_device(Param::ptr)),
        Work::Write => (on_device(Param::ptr), true),
        Work::Copy => (true, true),
        Work::Memcpy => (on_device(Param::src_ptr), on_device(Param::dst_ptr)),
        _ => return None,
    };
    match (from_device, to_device) {
        (false, true) => Some(Direction::HostToDevice),
        (true, false) => Some(Direction::DeviceToHost),
        (true, true) => Some(Direction::DeviceToDevice),
        (false, false) => None,
    }
}

fn bytes(call: &Call, model: &Model) -> Option<u64> {
    let region = call.words(Param::region);
    if region.is_empty() {
        return call.word(Param::size);
    }
    let element = match [Param::image, Param::src_image, Param::dst_image]
        .into_iter()
        .find_map(|name| call.word(name))
    {
        None => 1,
        Some(image) => match &model.objects.get(Kind::Memory, image, call.raw.start_ns())?.detail {
            Detail::Memory(storage) => storage.element_size?,
            _ => return None,
        },
    };
    region.iter().try_fold(element, |bytes, &extent| bytes.checked_mul(extent))
}
