//! Which bytes each command touches: memory objects, their parts, mappings and kernels' arguments.

use super::parameters::{self, Mode, Parameter};
use crate::Trace;
use crate::call::{Call, number, words};
use crate::command::Command;
use crate::model::{Code, Detail, Model, Name};
use clscope_api::{Class, Id, Kind, Returns, Role, Scalar, Work, cl};
use clscope_trace::read::Value;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::cell::{Cell, RefCell};
use std::hash::BuildHasher;
use std::ops::Range;
use std::rc::Rc;

/// Above any driver's limit, so that a damaged index allocates nothing.
const MAX_ARGUMENTS: u64 = 4096;
const MAX_MAPPINGS: usize = 64;

/// An allocation, which sub-buffers share.
#[derive(Default)]
pub struct Store {
    pub id: u64,
    /// It was made with contents.
    pub filled: bool,
    /// The host, another API or a recorded command may touch it without a call that says so.
    pub shared: Cell<bool>,
    /// Commands of several queues have used it.
    pub crosses_queues: Cell<bool>,
    pub mappings: RefCell<Vec<Mapping>>,
    queue: Cell<Option<usize>>,
    views: Cell<u32>,
}

#[derive(Clone)]
pub struct Mapping {
    pub address: u64,
    pub range: Range<u64>,
    pub exact: bool,
    pub writes: bool,
}

/// A memory object, or an allocation of shared virtual memory.
pub struct View {
    pub name: Name,
    /// For shared virtual memory, its address.
    pub handle: u64,
    pub is_pointer: bool,
    pub store: Rc<Store>,
    /// Its bytes within the store. All numbers, where its size is not known.
    pub range: Range<u64>,
    pub flags: u64,
    /// When the program let go of its last reference.
    pub released_ns: Cell<Option<u64>>,
}

pub struct Access {
    pub view: Rc<View>,
    /// Bytes of the store, outside which it touches none.
    pub range: Range<u64>,
    /// It touches every byte of the range.
    pub exact: bool,
    pub mode: Mode,
}

pub fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}

pub fn covers(outer: &Range<u64>, inner: &Range<u64>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

#[derive(Clone, Default)]
pub enum Argument {
    #[default]
    Unset,
    /// A hash of the value.
    Plain(u64),
    Local(u64),
    Memory(Rc<View>, Range<u64>),
}

#[derive(Clone, Default)]
pub struct KernelObject {
    pub arguments: Vec<Argument>,
    /// It was made before recording began, or can reach memory that no argument names.
    pub opaque: bool,
}

type Parameters = Option<Rc<[Parameter]>>;

pub struct Memory<'t> {
    trace: &'t Trace,
    views: FxHashMap<u64, Rc<View>>,
    /// By the address at which they start.
    regions: FxHashMap<u64, Rc<View>>,
    kernels: FxHashMap<u64, KernelObject>,
    stores: u64,
    /// By position in the catalog, and by source and name, since programs are built again.
    parameters: RefCell<FxHashMap<usize, Parameters>>,
    parsed: RefCell<FxHashMap<(Code, String), Parameters>>,
}

impl<'t> Memory<'t> {
    pub fn new(trace: &'t Trace) -> Self {
        let (views, regions, kernels, parameters, parsed) = Default::default();
        Self { trace, views, regions, kernels, stores: 0, parameters, parsed }
    }

    pub fn view(&self, handle: u64) -> Option<&Rc<View>> {
        self.views.get(&handle)
    }

    pub fn kernel(&self, handle: u64) -> Option<&KernelObject> {
        self.kernels.get(&handle)
    }

    /// Calls were missed, so a handle may now mean another object.
    pub fn forget(&mut self) {
        self.views.clear();
        self.kernels.clear();
    }

    pub fn parameters(&self, model: &Model, kernel: usize) -> Parameters {
        let parse = || {
            let entry = &model.catalog.kernels[kernel];
            let program = model.catalog.program(entry.program?)?;
            let code = entry.code.as_ref().filter(|_| program.origin == Some("source"))?;
            let read = || {
                let source = code.read(self.trace)?;
                parameters::of(&String::from_utf8_lossy(&source), &entry.name).map(Rc::from)
            };
            let key = (code.clone(), entry.name.clone());
            let list = self.parsed.borrow_mut().entry(key).or_insert_with(read).clone()?;
            let count = model.catalog.argument_counts.get(&kernel);
            count.is_none_or(|&count| count == list.len() as u64).then_some(list)
        };
        self.parameters.borrow_mut().entry(kernel).or_insert_with(parse).clone()
    }

    /// Applies a call that succeeded and is no command. Returns the store that it freed.
    #[inline]
    pub fn apply(&mut self, model: &Model, call: &Call) -> Option<u64> {
        let row = call.known.row?;
        match row.class {
            Class::SetArgument => self.set_argument(model, call),
            Class::Create => self.create(model, call),
            Class::Release if row.id == Id::clReleaseMemObject => return self.release(model, call),
            Class::Free => {
                let address = call.word("svm_pointer").or(call.word("ptr"))?;
                return self.regions.remove(&address).map(|view| view.store.id);
            }
            Class::Record => self.give_up(call),
            Class::Other if row.name.starts_with("clSetKernelExecInfo") => {
                self.kernels.get_mut(&call.word("kernel")?)?.opaque = true
            }
            _ => {}
        }
        None
    }

    fn set_argument(&mut self, model: &Model, call: &Call) {
        let (Value::Word(kernel), Value::Word(index @ ..MAX_ARGUMENTS)) =
            (call.raw.value(0), call.raw.value(1))
        else {
            return;
        };
        let mut opaque = false;
        let argument = match (call.raw.value(2), call.known.signature.params.len()) {
            (Value::Word(address), 3) => match self.region(model, address) {
                // How far a kernel reaches from a pointer is not known.
                Some((view, at)) => Argument::Memory(view, at..at.saturating_add(1)),
                None => {
                    opaque = address != 0;
                    Argument::Plain(address)
                }
            },
            (Value::Word(size), 4) => match call.raw.value(3) {
                Value::Bytes(bytes) => {
                    let handle = number(bytes).filter(|_| size == 8);
                    match handle.and_then(|handle| self.views.get(&handle)) {
                        Some(view) => Argument::Memory(view.clone(), view.range.clone()),
                        None => Argument::Plain(FxBuildHasher.hash_one(bytes)),
                    }
                }
                _ => Argument::Local(size),
            },
            _ => Argument::Plain(0),
        };
        let unseen = || KernelObject { opaque: true, ..KernelObject::default() };
        let object = self.kernels.entry(kernel).or_insert_with(unseen);
        if object.arguments.len() <= index as usize {
            object.arguments.resize(index as usize + 1, Argument::Unset);
        }
        object.arguments[index as usize] = argument;
        object.opaque |= opaque;
    }

    fn create(&mut self, model: &Model, call: &Call) {
        let handle = call.raw.result();
        match call.returns() {
            Returns::Value(Scalar::Handle(Kind::Memory)) => _ = self.create_view(model, call),
            Returns::Value(Scalar::Handle(Kind::Kernel)) => {
                let original = call.word("source_kernel").and_then(|kernel| self.kernel(kernel));
                self.kernels.insert(handle, original.cloned().unwrap_or_default());
            }
            // An argument with this value is now a sampler or a queue.
            Returns::Value(_) => _ = self.views.remove(&handle),
            _ => self.kernels.extend(
                call.words("kernels").iter().map(|&kernel| (kernel, KernelObject::default())),
            ),
        }
    }

    fn new_store(&mut self, filled: bool, shared: bool) -> Rc<Store> {
        self.stores += 1;
        Rc::new(Store { id: self.stores, filled, shared: shared.into(), ..Store::default() })
    }

    fn create_view(&mut self, model: &Model, call: &Call) -> Option<()> {
        const PARENT_IN_DESCRIPTION: usize = 8;
        let (handle, flags) = (call.raw.result(), call.word("flags").unwrap_or(0));
        let name = model.objects.name(Kind::Memory, handle, u64::MAX)?;
        let parent = call.word("buffer").and_then(|parent| self.views.get(&parent));
        let (store, range, flags) = match (parent, call.words("buffer_create_info")) {
            (Some(parent), &[origin, size]) => {
                const ACCESS: u64 =
                    cl::CL_MEM_READ_WRITE | cl::CL_MEM_READ_ONLY | cl::CL_MEM_WRITE_ONLY;
                let inherited = if flags & ACCESS == 0 { u64::MAX } else { !ACCESS };
                let range = origin..origin.saturating_add(size);
                (parent.store.clone(), range, flags | parent.flags & inherited)
            }
            _ => {
                let base = call.words("image_desc").get(PARENT_IN_DESCRIPTION).filter(|&&m| m != 0);
                if let Some(base) = base.and_then(|base| self.views.get(base)) {
                    base.store.shared.set(true);
                }
                let is_own = call.word("host_ptr").is_some()
                    && base.is_none()
                    && flags & cl::CL_MEM_USE_HOST_PTR == 0
                    && call.words("properties").first().is_none_or(|&key| key == 0);
                let store = self.new_store(flags & cl::CL_MEM_COPY_HOST_PTR != 0, !is_own);
                (store, 0..call.word("size").unwrap_or(u64::MAX), flags)
            }
        };
        store.views.set(store.views.get() + 1);
        let view =
            View { name, handle, is_pointer: false, store, range, flags, released_ns: None.into() };
        self.views.insert(handle, Rc::new(view));
        Some(())
    }

    fn release(&mut self, model: &Model, call: &Call) -> Option<u64> {
        let handle = call.word("memobj")?;
        let object = model.objects.get(Kind::Memory, handle, call.raw.start_ns())?;
        let view = self.views.get(&handle).filter(|view| view.name == object.name)?;
        if object.references != 0 || view.released_ns.replace(call.end_ns).is_some() {
            return None;
        }
        view.store.views.set(view.store.views.get() - 1);
        (view.store.views.get() == 0).then_some(view.store.id)
    }

    /// The shared virtual memory at `address`, and the offset into it.
    fn region(&mut self, model: &Model, address: u64) -> Option<(Rc<View>, u64)> {
        let (region, offset) = model.memory.region(address)?;
        let (name, start) = (region.name, address - offset);
        if self.regions.get(&start).is_none_or(|view| view.name != name) {
            let flags = if region.on_device { 0 } else { cl::CL_MEM_ALLOC_HOST_PTR };
            let store = self.new_store(false, true);
            let view = View {
                name,
                handle: start,
                is_pointer: true,
                store,
                range: 0..u64::MAX,
                flags,
                released_ns: None.into(),
            };
            self.regions.insert(start, Rc::new(view));
        }
        Some((self.regions[&start].clone(), offset))
    }

    /// Marks all memory that the call names, as what it does with it cannot be followed.
    fn give_up(&self, call: &Call) {
        let share = |view: &Rc<View>| view.store.shared.set(true);
        for (position, param) in call.known.row.iter().flat_map(|row| row.params).enumerate() {
            match (param.role, call.raw.value(position)) {
                (Role::Value(Scalar::Handle(Kind::Memory)), Value::Word(handle)) => {
                    self.view(handle).into_iter().for_each(share)
                }
                (Role::In(Scalar::Handle(Kind::Memory), _), list) => {
                    words(list).iter().filter_map(|&handle| self.view(handle)).for_each(share)
                }
                (Role::Value(Scalar::Handle(Kind::Kernel)), Value::Word(handle)) => {
                    for argument in self.kernel(handle).iter().flat_map(|kernel| &kernel.arguments)
                    {
                        if let Argument::Memory(view, _) = argument {
                            share(view);
                        }
                    }
                }
                _ => {}
            }
        }
    }

    /// Lists what a command touches, sources first. Returns whether that may not be all.
    pub fn touch(
        &mut self,
        model: &Model,
        call: &Call,
        command: &Command,
        accesses: &mut Vec<Access>,
    ) -> bool {
        accesses.clear();
        let is_whole = match command.work {
            Work::Marker | Work::Barrier | Work::Migrate => true,
            Work::Kernel => self.launch(model, call, command, accesses),
            Work::Unmap => self.unmap(call, accesses).is_some(),
            Work::Read | Work::Write | Work::Copy | Work::Fill | Work::Memcpy | Work::Map => {
                self.transfer(model, call, command, accesses)
            }
            _ => {
                self.give_up(call);
                false
            }
        };
        for store in accesses.iter().map(|access| &access.view.store) {
            if store.queue.replace(command.queue).is_some_and(|last| Some(last) != command.queue) {
                store.crosses_queues.set(true);
            }
        }
        !is_whole
    }

    fn launch(&self, model: &Model, call: &Call, command: &Command, out: &mut Vec<Access>) -> bool {
        let Some(kernel) = call.word("kernel").and_then(|kernel| self.kernel(kernel)) else {
            return false;
        };
        let parameters = command.kernel.and_then(|kernel| self.parameters(model, kernel));
        for (index, argument) in kernel.arguments.iter().enumerate() {
            let Argument::Memory(view, range) = argument else { continue };
            let mode = match parameters.as_ref().and_then(|list| Some(list.get(index)?.mode)) {
                Some(mode @ (Mode::Read | Mode::Write)) => mode,
                _ if view.flags & cl::CL_MEM_READ_ONLY != 0 => Mode::Read,
                Some(Mode::LikelyRead) => Mode::LikelyRead,
                _ if view.flags & cl::CL_MEM_WRITE_ONLY != 0 => Mode::Write,
                _ => Mode::MayWrite,
            };
            out.push(Access { view: view.clone(), range: range.clone(), exact: false, mode });
        }
        !kernel.opaque
    }

    fn transfer(
        &mut self,
        model: &Model,
        call: &Call,
        command: &Command,
        out: &mut Vec<Access>,
    ) -> bool {
        let map_flags = call.word("map_flags").unwrap_or(0);
        let own_mode = match command.work {
            Work::Read => Mode::Read,
            Work::Map if map_flags == cl::CL_MAP_READ => Mode::Read,
            _ => Mode::Write,
        };
        let mut is_whole = true;
        for (position, param) in call.known.row.iter().flat_map(|row| row.params).enumerate() {
            let Value::Word(word) = call.raw.value(position) else { continue };
            let (offset, mode) = match param.name {
                "src_buffer" | "src_image" | "src_ptr" => ("src_offset", Mode::Read),
                "dst_buffer" | "dst_image" | "dst_ptr" => ("dst_offset", Mode::Write),
                "buffer" | "image" => ("offset", own_mode),
                "svm_ptr" if command.work == Work::Fill => ("offset", own_mode),
                _ => continue,
            };
            let (view, offset) = match param.role {
                Role::Value(Scalar::Address) => match self.region(model, word) {
                    Some((view, offset)) => (view, Some(offset)),
                    None => continue,
                },
                _ => match self.view(word) {
                    Some(view) => (view.clone(), call.word(offset)),
                    None => {
                        is_whole = false;
                        continue;
                    }
                },
            };
            let (range, exact) = match (offset, command.bytes) {
                (Some(offset), Some(bytes)) => {
                    let start = view.range.start.saturating_add(offset);
                    (start..start.saturating_add(bytes), true)
                }
                // A rectangle or a part of an image is not followed, unless it is the whole.
                (_, bytes) => {
                    let is_all = bytes.is_some() && bytes == size_of(model, &view, word);
                    (view.range.clone(), is_all)
                }
            };
            let mut mappings = view.store.mappings.borrow_mut();
            if command.work == Work::Map && mappings.len() < MAX_MAPPINGS {
                let (address, writes) = (call.raw.result(), mode == Mode::Write);
                mappings.push(Mapping { address, range: range.clone(), exact, writes });
            }
            drop(mappings);
            out.push(Access { view, range, exact, mode });
        }
        is_whole
    }

    fn unmap(&self, call: &Call, out: &mut Vec<Access>) -> Option<()> {
        let (view, address) = (self.view(call.word("memobj")?)?, call.word("mapped_ptr")?);
        let mut mappings = view.store.mappings.borrow_mut();
        let position = mappings.iter().position(|mapping| mapping.address == address)?;
        let Mapping { range, exact, writes, .. } = mappings.remove(position);
        // Programs leave the end of a mapping for reading unordered, and nothing comes of it.
        out.extend(writes.then(|| Access { view: view.clone(), range, exact, mode: Mode::Write }));
        Some(())
    }
}

fn size_of(model: &Model, view: &View, handle: u64) -> Option<u64> {
    match &model.objects.get(Kind::Memory, handle, u64::MAX)?.detail {
        _ if view.range.end != u64::MAX => Some(view.range.end - view.range.start),
        Detail::Memory(storage) => storage.bytes.as_deref().copied(),
        _ => None,
    }
}
