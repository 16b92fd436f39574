//! Every launch with what its kernel uses, for the tables that have a line for each.

use super::{MAX_NAME, ThreadIds, device_word, escaped};
use crate::export::Source;
use clscope_analysis::Shape;
use clscope_analysis::counters::Launches;
use clscope_analysis::model::Device;
use clscope_analysis::resources::{self, Estimate, Resources};
use clscope_analysis::rows::{self, ProcessRow, Row, Sink};
use rustc_hash::FxHashMap;
use std::io;
use std::rc::Rc;

/// What RCP writes for a figure that it does not have.
pub(super) const UNKNOWN: &str = "NA";

pub(super) fn figure(value: Option<impl ToString>) -> String {
    value.map_or_else(|| UNKNOWN.into(), |value| value.to_string())
}

/// What the launches of one kernel, with the same sizes and local arguments, have in common.
pub struct Kind {
    pub kernel: String,
    /// Tells kernels of one name apart. It counts from 1.
    pub(super) kernel_number: usize,
    pub(super) device: Device,
    pub(super) shape: Shape,
    pub(super) resources: Resources,
    pub(super) group_size: Option<u64>,
    pub(super) local_bytes: Option<u64>,
    /// Only where the group's size is known, as the files cannot say "at best".
    pub(super) estimate: Option<Estimate>,
}

pub struct Launch {
    pub kind: Rc<Kind>,
    pid: u32,
    start_ns: u64,
    pub(super) thread: u64,
    /// Its call's place among its thread's, from 1.
    pub(super) call_index: u64,
    pub(super) duration_ns: Option<u64>,
}

impl Launch {
    pub fn counters<'a>(&self, sampled: &'a Launches) -> Option<&'a [Option<f64>]> {
        sampled.get(self.pid, self.start_ns)
    }
}

impl Kind {
    /// A name may hold no separator, and may not start a spreadsheet's formula or a comment.
    pub(super) fn kernel_field(&self, separator: char) -> String {
        let name = if self.kernel.is_empty() { "unknown" } else { &self.kernel };
        escaped(name, &format!("{separator},;\"=+-@# <>"), MAX_NAME)
    }

    pub(super) fn device_field(&self) -> String {
        device_word(Some(&self.device))
    }

    pub fn has_occupancy(&self) -> bool {
        self.estimate.is_some()
    }

    pub fn why_no_occupancy(&self) -> &'static str {
        self.resources.no_occupancy.unwrap_or(match self.group_size {
            None => "the driver chose its group size; `clscope report` gives the best it can be",
            Some(_) => "its local memory is unknown",
        })
    }
}

#[derive(Default)]
struct Joiner {
    /// By process id, thread id and the start of the call.
    kinds: FxHashMap<(u32, u32, u64), Rc<Kind>>,
    ids: ThreadIds,
    calls: FxHashMap<u64, u64>,
    /// Positions in `launches`, by call.
    awaited: FxHashMap<u64, usize>,
    launches: Vec<Launch>,
}

impl Sink for Joiner {
    fn row(&mut self, process: &ProcessRow, row: &Row) -> io::Result<()> {
        match row {
            Row::Call(call) => {
                let (pid, start_ns) = (process.summary.pid, call.start_ns);
                let thread = self.ids.of(process, call.tid);
                let call_index = *self.calls.entry(thread).and_modify(|n| *n += 1).or_insert(1);
                if call.has_command
                    && let Some(kind) = self.kinds.remove(&(pid, call.tid, start_ns))
                {
                    self.awaited.insert(call.number, self.launches.len());
                    let duration_ns = None;
                    self.launches.push(Launch {
                        kind,
                        pid,
                        start_ns,
                        thread,
                        call_index,
                        duration_ns,
                    });
                }
            }
            Row::Command(command) => {
                if let Some(index) = self.awaited.remove(&command.call) {
                    self.launches[index].duration_ns =
                        command.fate.times().map(|t| t.duration_ns());
                }
            }
            _ => {}
        }
        Ok(())
    }
}

/// In the order of their calls, process by process.
pub fn launches(source: &Source) -> io::Result<Vec<Launch>> {
    let mut joiner = Joiner::default();
    let (mut kinds, mut numbers) = (FxHashMap::default(), FxHashMap::default());
    resources::each_launch(source.trace, |launch| {
        let resources::Launch { pid, shape, request, resources, .. } = *launch;
        if !numbers.contains_key(launch.kernel) {
            numbers.insert(launch.kernel.clone(), numbers.len() + 1);
        }
        let kernel_number = numbers[launch.kernel];
        let key = (pid, kernel_number, launch.device.id, shape, request);
        let kind = kinds.entry(key).or_insert_with(|| {
            let group_size = resources.group_size(request);
            Rc::new(Kind {
                kernel: launch.kernel.name.clone(),
                kernel_number,
                device: launch.device.clone(),
                shape,
                resources: resources.clone(),
                group_size,
                local_bytes: resources.group_local_bytes(request),
                estimate: group_size.and_then(|_| resources.estimate(request)),
            })
        });
        joiner.kinds.insert((pid, launch.tid, launch.start_ns), Rc::clone(kind));
    });
    rows::stream(source.trace, source.summary, &mut joiner)?;
    Ok(joiner.launches)
}
