//! One capture, from just before its launch until its memory is in the trace.
//!
//! Where it can, the launching thread waits: for the inputs before the launch, so that a kernel
//! which crashes the program is captured, and for the outputs after it. Otherwise later calls
//! find the copies done, and `gates` keeps the program from overtaking them.

use super::choice::{Chooser, Sizes};
use super::copies::{Copies, Event};
use super::gates::{self, wait_list};
use super::layout::Layout;
use super::objects::{Kernel, LaunchState};
use super::queue::Queue;
use crate::base::call::Call;
use crate::base::settings::Settings;
use crate::base::{lock, memory};
use crate::stages::timing;
use clscope_api::cl::*;
use clscope_api::{Id, Param};
use clscope_sys::thread::on_own_stack;
use clscope_trace::capture::{self, Content, Device, Launch, Manifest};
use clscope_trace::write::Recorder;
use clscope_trace::{BlobId, folder};
use std::sync::{Arc, Mutex};
use std::time::Duration;

const TIMEOUT: Duration = Duration::from_secs(2);
/// Copies are given the time that they would take at 100 MB/s.
const NS_PER_BYTE: u64 = 10;

/// A capture's manifest.
pub struct File {
    kernel: String,
    number: u64,
    suffix: String,
}

impl File {
    pub fn new(kernel: String, number: u64, serial: u64) -> Self {
        Self { kernel, number, suffix: format!("{serial}.{}", folder::CAPTURE) }
    }

    fn write(&self, outcome: Content, recorder: &Recorder) {
        let (kernel, number, pid) = (self.kernel.clone(), self.number, std::process::id());
        let manifest = Manifest { kernel, number, pid, outcome };
        recorder.replace_file(self.suffix.clone(), Some(manifest.to_json()));
    }

    pub fn refuse(&self, problem: String, recorder: &Recorder) {
        self.write(Content::Problem(problem), recorder);
    }
}

/// Where a capture's memory goes.
#[derive(Clone, Copy)]
pub struct Storage<'a> {
    pub recorder: &'a Recorder,
    /// It has the budget, if there is one.
    pub chooser: Option<&'a Mutex<Chooser>>,
}

impl Storage<'_> {
    /// `None` if there is no room.
    fn store(self, contents: &[u8]) -> Option<BlobId> {
        let packed = on_own_stack("pack", || capture::pack(contents))?.ok()?;
        let is_paid = self.chooser.is_none_or(|it| lock(it).pay_for(BlobId::of(&packed)));
        is_paid.then(|| self.recorder.store_blob(packed))
    }
}

pub struct PendingCapture {
    file: File,
    /// An error ends the capture, but not before the copies that are under way.
    subject: Result<Subject, String>,
    before: Copies,
    after: Copies,
    stored_before: bool,
    may_wait: bool,
    /// The launch's wait list, where it had to be longer.
    waits: Vec<u64>,
    /// Nobody else has asked for the launch's event.
    injected_event: bool,
    /// The launch's event, if the program has it. We hold no reference to it.
    event: Option<u64>,
}

struct Subject {
    queue: Queue,
    layout: Layout,
    launch: Launch,
    /// The bytes that the budget has left for it, if there is one.
    room: Option<u64>,
}

// SAFETY: OpenCL's objects may be used from any thread, and so may the loader's table.
unsafe impl Send for PendingCapture {}

impl PendingCapture {
    /// `call` is a launch on a live queue.
    pub fn start(
        call: &mut Call,
        launch_state: LaunchState,
        file: File,
        room: Option<u64>,
        storage: Storage,
    ) -> Self {
        let recorder = storage.recorder;
        let mut capture = Self {
            file,
            may_wait: !launch_state.has_open_user_events,
            subject: Subject::of(call, launch_state, room, recorder),
            before: Copies::after(wait_list(call).unwrap_or_default()),
            after: Copies::default(),
            stored_before: false,
            waits: Vec::new(),
            injected_event: false,
            event: None,
        };
        let read = capture.read_inputs();
        capture.fail_on(read);
        let Ok(subject) = &capture.subject else { return capture };
        if !subject.queue.in_order {
            if let Some(last) = &capture.before.last {
                capture.waits = gates::also_wait_for(call, [last.handle]);
            }
            if let Some(position) = timing::event_position(call.function)
                && call.driver_arg(position) == 0
            {
                call.ask_for_event(position);
                capture.injected_event = true;
            }
        }
        if !capture.store_inputs(storage) {
            capture.file.refuse("it never ran: it was still waiting at the end".into(), recorder);
        }
        capture
    }

    pub fn has_failed(&self) -> bool {
        self.subject.is_err()
    }

    fn fail_on(&mut self, result: Result<(), String>) {
        if let Err(problem) = result {
            self.subject = Err(problem);
        }
    }

    /// Reads the regions, and then any that those point into.
    fn read_inputs(&mut self) -> Result<(), String> {
        let Ok(subject) = &mut self.subject else { return Ok(()) };
        while self.before.len() < subject.layout.regions.len() {
            let known = self.before.len();
            subject.read(&mut self.before)?;
            if self.may_wait {
                self.before.wait(&subject.queue, subject.timeout());
            }
            let arrived = self.before.contents().into_iter().flatten().skip(known);
            arrived.for_each(|contents| subject.layout.add_pointees(contents));
        }
        subject.layout.release_others();
        self.may_wait &= self.before.status() == CL_COMPLETE;
        Ok(())
    }

    /// Follows the real call. `None` if nothing is left to do.
    pub fn launched(mut self, call: &Call, storage: Storage) -> Option<Self> {
        let recorder = storage.recorder;
        if !call.succeeded() {
            recorder.replace_file(self.file.suffix, None);
            return None;
        }
        self.event = call.event().filter(|_| call.named(Param::event) != 0);
        if let Ok(subject) = &self.subject {
            let unordered = call.event().filter(|_| !subject.queue.in_order);
            self.after = Copies::after(unordered.into_iter().collect());
            let read = subject.read(&mut self.after);
            if self.may_wait {
                self.after.wait(&subject.queue, subject.timeout());
            }
            self.fail_on(read);
        }
        if let Some(event) = call.event().filter(|_| self.injected_event) {
            // SAFETY: the reference is ours.
            unsafe { call.loader().status(Id::clReleaseEvent, &[event]) };
        }
        if let Err(problem) = &self.subject {
            self.file.refuse(problem.clone(), recorder);
        }
        (!self.advance(storage)).then_some(self)
    }

    /// The launch's event, the event of our last copy, and how long that may take after the first.
    pub fn gate(&self) -> Option<(u64, &Arc<Event>, Duration)> {
        Some((self.event?, self.after.last.as_ref()?, self.subject.as_ref().ok()?.timeout()))
    }

    /// Stores what has arrived. True once nothing more will.
    pub fn advance(&mut self, storage: Storage) -> bool {
        let statuses = [self.before.status(), self.after.status()];
        if statuses[0] < CL_COMPLETE && self.subject.is_ok() {
            let problem = "it never ran: a command that it waited for failed";
            self.file.refuse(problem.into(), storage.recorder);
            self.subject = Err(problem.into());
        }
        if self.store_inputs(storage) && statuses == [CL_COMPLETE; 2] {
            self.store_outputs(storage);
        }
        statuses.iter().all(|&status| status <= CL_COMPLETE)
    }

    fn store_inputs(&mut self, storage: Storage) -> bool {
        if !self.stored_before
            && let (Ok(subject), Some(contents)) = (&mut self.subject, self.before.contents())
        {
            let Subject { layout, launch, .. } = subject;
            launch.regions = layout.regions.clone();
            for (region, contents) in launch.regions.iter_mut().zip(contents) {
                region.before = storage.store(contents);
            }
            if contents.iter().any(|contents| layout.points_outside(contents)) {
                launch.caveats.push(UNDECLARED.into());
            }
            self.stored_before = true;
            if launch.regions.iter().all(|region| region.before.is_some()) {
                subject.save(&self.file, storage.recorder);
            } else {
                let problem = "there was no room to store its memory";
                self.file.refuse(problem.into(), storage.recorder);
                self.subject = Err(problem.into());
            }
        }
        self.stored_before
    }

    fn store_outputs(&mut self, storage: Storage) -> Option<()> {
        let subject = self.subject.as_mut().ok()?;
        let pairs = self.before.contents()?.iter().zip(self.after.contents()?);
        for (region, (before, after)) in subject.launch.regions.iter_mut().zip(pairs) {
            region.after =
                if before == after { region.before } else { Some(storage.store(after)?) };
        }
        subject.launch.finished = true;
        subject.save(&self.file, storage.recorder);
        Some(())
    }
}

const UNDECLARED: &str = "Its memory points into allocations that were not captured; \
                          declare them with clSetKernelExecInfo";

impl Subject {
    fn of(
        call: &Call,
        mut launch_state: LaunchState,
        room: Option<u64>,
        recorder: &Recorder,
    ) -> Result<Self, String> {
        const UNCLEAR: &str = "the driver does not describe its queue";
        let loader = call.loader();
        // SAFETY: the program holds the queue, which keeps its device and platform.
        let queue = unsafe { Queue::of(loader, call.given[0]) }.ok_or(UNCLEAR)?;
        let (device, platform) = ([queue.device], [queue.platform]);
        // SAFETY: as above.
        let (device, platform) = unsafe {
            (
                loader.query(Id::clGetDeviceInfo, &device),
                loader.query(Id::clGetPlatformInfo, &platform),
            )
        };
        let (offset, Sizes { global, local }) = sizes(call).ok_or("its sizes cannot be read")?;
        let recipe = launch_state.kernel.recipe.as_ref().ok_or("it is built into the device")?;
        launch_state.allocations.0.retain(|_, allocation| allocation.context == queue.context);
        let has_version_1_2 = device.has_version(CL_DEVICE_VERSION, 1, 2);
        let layout =
            Layout::of(loader, has_version_1_2, &launch_state.kernel, launch_state.allocations)?;
        let launch = Launch {
            device: Device {
                platform: platform.text(CL_PLATFORM_NAME).ok_or(UNCLEAR)?.trim().into(),
                name: device.text(CL_DEVICE_NAME).ok_or(UNCLEAR)?.trim().into(),
            },
            program: recipe.store(queue.device, recorder).ok_or("its program has no code")?,
            offset,
            global,
            local,
            arguments: layout.arguments.clone(),
            regions: Vec::new(),
            finished: false,
            caveats: caveats(&queue, &launch_state.kernel),
        };
        Ok(Self { queue, layout, launch, room })
    }

    fn timeout(&self) -> Duration {
        TIMEOUT + Duration::from_nanos(self.layout.bytes().saturating_mul(NS_PER_BYTE))
    }

    /// Enqueues the copies that `copies` lacks.
    fn read(&self, copies: &mut Copies) -> Result<(), String> {
        let (bytes, limit) = (self.layout.bytes(), Settings::get().capture_limit);
        if bytes > limit {
            return Err(format!("it uses {bytes} bytes, and --capture-limit is {limit}"));
        }
        if let Some(room) = self.room.filter(|&room| bytes > room) {
            return Err(format!("it uses {bytes} bytes, and --disk-budget had {room} left for it"));
        }
        let mut rest = self.layout.regions.iter().zip(&self.layout.origins).skip(copies.len());
        // SAFETY: the program is in the call that launches a kernel on this memory.
        rest.try_for_each(|(region, origin)| unsafe {
            copies.read(&self.queue, origin, region.size)
        })
    }

    fn save(&self, file: &File, recorder: &Recorder) {
        match recorder.stop_cause() {
            Some(cause) => file.refuse(format!("the recording stopped because {cause}"), recorder),
            None => file.write(Content::Launch(Box::new(self.launch.clone())), recorder),
        }
    }
}

/// The offset and the sizes of a launch.
pub fn sizes(call: &Call) -> Option<(Option<Vec<u64>>, Sizes)> {
    if call.function.acts_as == Id::clEnqueueTask {
        return Some((None, Sizes { global: vec![1], local: Some(vec![1]) }));
    }
    let dimensions = Some(call.named(Param::work_dim)).filter(|count| (1..=3).contains(count))?;
    let read = |name| match call.named(name) {
        0 => Some(None),
        address => memory::read_words(address, dimensions).map(Some),
    };
    let global = read(Param::global_work_size)?.unwrap_or_else(|| vec![0; dimensions as usize]);
    Some((read(Param::global_work_offset)?, Sizes { global, local: read(Param::local_work_size)? }))
}

fn caveats(queue: &Queue, kernel: &Kernel) -> Vec<String> {
    let (device, build) = ([queue.device], [kernel.program, queue.device]);
    // SAFETY: the queue keeps the device, and the kernel that is being launched keeps its program.
    let (device, build) = unsafe {
        (
            queue.loader.query(Id::clGetDeviceInfo, &device),
            queue.loader.query(Id::clGetProgramBuildInfo, &build),
        )
    };
    let has_variables = device.has_version(CL_DEVICE_VERSION, 2, 0)
        && device.word(CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE) > Some(0)
        && build.word(CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE) > Some(0);
    let system = kernel.declared.get(&CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM);
    let all = [
        (has_variables, "The values of its program-scope variables were not captured"),
        (
            system.is_some_and(|flag| flag.iter().any(|&byte| byte != 0)),
            "Any system memory that it reaches through pointers was not captured",
        ),
    ];
    all.into_iter().filter(|(holds, _)| *holds).map(|(_, caveat)| caveat.into()).collect()
}
