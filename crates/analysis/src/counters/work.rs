//! When each device ran what: the spans that samples are laid over.

use clscope_api::work_items;
use clscope_model::command::Command;
use clscope_model::walk::{Observer, Reach, World};
use clscope_model::{Device, DeviceId, Direction, Kernel, KernelId, Outcome, Trace};
use clscope_trace::samples::{Header, Source};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum What {
    /// `kernel` is a position in [`Work::kernels`]; `pid` and `call_ns` name the call.
    Launch {
        kernel: usize,
        items: u32,
        pid: u32,
        call_ns: u64,
    },
    /// A copy to or from the host, which a GPU makes beside its kernels.
    HostTransfer,
    Other,
}

#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub start_ns: u64,
    pub end_ns: u64,
    pub what: What,
}

/// One process's use of a device.
pub struct Use {
    pub host: String,
    pub rank: Option<u32>,
    pub device: Device,
    spans: Vec<Span>,
}

/// A kernel on the devices of one name, and its timed launches.
pub struct KernelUse {
    pub kernel: Kernel,
    pub device: Device,
    pub launches: u64,
    pub total_ns: u64,
    pub work_items: u64,
}

#[derive(Default)]
pub struct Work {
    pub uses: Vec<Use>,
    pub kernels: Vec<KernelUse>,
    positions: FxHashMap<(Kernel, Option<String>), usize>,
}

struct Collector {
    pid: u32,
    /// Until [`Work::add`], a launch names its kernel by the position in the catalog.
    spans: FxHashMap<DeviceId, Vec<Span>>,
}

fn items(command: &Command) -> u32 {
    work_items(command.shape.global()).try_into().unwrap_or(u32::MAX)
}

impl Observer for Collector {
    /// The samples cover the whole run, and any command may have disturbed a kernel of the window.
    fn reach(&self) -> Reach {
        Reach::Whole
    }

    fn completed_outside(&mut self, world: &World, command: &Command, outcome: Outcome) {
        self.completed(world, &Command { kernel: None, ..command.clone() }, outcome);
    }

    fn completed(&mut self, world: &World, command: &Command, outcome: Outcome) {
        let (Some(times), Some(device)) = (outcome.times(), command.device(&world.model)) else {
            return;
        };
        let what = match (command.kernel, command.direction) {
            (Some(KernelId(kernel)), _) => What::Launch {
                kernel,
                items: items(command),
                pid: self.pid,
                call_ns: command.id.start_ns,
            },
            (_, Some(Direction::HostToDevice | Direction::DeviceToHost)) => What::HostTransfer,
            _ if command.is_work() => What::Other,
            _ => return,
        };
        // Sums of times and offsets then stay far from the ends of their types.
        if times.end_ns < 1 << 62 {
            let span = Span { start_ns: times.start_ns, end_ns: times.end_ns, what };
            self.spans.entry(device).or_default().push(span);
        }
    }
}

impl Work {
    /// Replaces the uses by those of `trace`. Kernels add up, as passes are traces of their own.
    pub fn read(&mut self, trace: &Trace) {
        self.uses.clear();
        let processes = trace.each_process(|log, process| {
            let mut collector = Collector { pid: process.info.pid, spans: FxHashMap::default() };
            let (world, _) = process.walk(&mut collector);
            (log.to_owned(), process.info.clone(), world.model.catalog, collector.spans)
        });
        let mut processes: Vec<_> = processes.into_iter().flatten().collect();
        processes.sort_by(|a, b| a.0.cmp(&b.0));
        for (_, info, catalog, devices) in processes {
            for (device, mut spans) in devices {
                let device = catalog.devices[device].clone();
                self.add(&catalog.kernels, &device, &mut spans);
                self.uses.push(Use { host: info.host.clone(), rank: info.rank, device, spans });
            }
        }
    }

    fn add(&mut self, catalog: &[Kernel], device: &Device, spans: &mut [Span]) {
        let mut known = vec![None; catalog.len()];
        for span in spans {
            let What::Launch { kernel, items, .. } = &mut span.what else { continue };
            *kernel = *known[*kernel].get_or_insert_with(|| {
                let kernel = catalog[*kernel].clone();
                *self.positions.entry((kernel.clone(), device.name.clone())).or_insert_with(|| {
                    let device = device.clone();
                    self.kernels.push(KernelUse {
                        kernel,
                        device,
                        launches: 0,
                        total_ns: 0,
                        work_items: 0,
                    });
                    self.kernels.len() - 1
                })
            });
            let used = &mut self.kernels[*kernel];
            used.launches += 1;
            used.work_items = used.work_items.saturating_add((*items).into());
            used.total_ns = used.total_ns.saturating_add(span.end_ns - span.start_ns);
        }
    }

    /// The spans of `uses`, in the order of their starts.
    pub fn spans(uses: &[&Use]) -> Vec<Span> {
        let mut spans: Vec<_> = uses.iter().flat_map(|used| &used.spans).copied().collect();
        spans.sort_by_key(|span| span.start_ns);
        spans
    }
}

impl Use {
    /// Whether the source of `header`, one of `all`, watches this device.
    pub fn is_watched_by<'a>(
        &self,
        header: &Header,
        mut all: impl Iterator<Item = &'a Header>,
    ) -> bool {
        let device = &self.device;
        self.host == header.host
            && match (header.source, &header.gpu, &device.uuid) {
                (Source::Perf, ..) => device.is_cpu() && self.rank == header.rank,
                (_, None, _) => device.has(clscope_api::Quirk::NvidiaCounters, None),
                (_, Some(gpu), Some(uuid)) => gpu.uuid == *uuid,
                (_, Some(gpu), None) => {
                    let is_twin = |other: &Header| {
                        let twin = other.gpu.as_ref().filter(|_| other.host == header.host);
                        twin.is_some_and(|twin| twin.name == gpu.name && twin.uuid != gpu.uuid)
                    };
                    device.name.as_ref() == Some(&gpu.name) && !all.any(is_twin)
                }
            }
    }
}
