//! The memory that commands can touch: objects, their parts, mappings and kernels' arguments.

mod access;
mod sources;

pub use access::{Access, covers, overlap};

use clscope_api::{Class, Id, Kind, Param, cl};
use clscope_model::call::{Call, Given, SetArgument, handle};
use clscope_model::{Model, NOW, Name, QueueId, Trace};
use rustc_hash::{FxBuildHasher, FxHashMap};
use sources::Sources;
use std::cell::{Cell, RefCell};
use std::hash::BuildHasher;
use std::ops::Range;
use std::rc::Rc;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct StoreId(u64);

/// An allocation, which sub-buffers share.
#[derive(Default)]
pub struct Store {
    pub id: StoreId,
    /// It was made with contents.
    pub filled: bool,
    /// The host, another API or a recorded command may touch it without a call that says so.
    pub shared: Cell<bool>,
    /// Commands of several queues have used it.
    pub crosses_queues: Cell<bool>,
    pub mappings: RefCell<Vec<Mapping>>,
    queue: Cell<Option<QueueId>>,
    views: Cell<u32>,
}

#[derive(Clone)]
pub struct Mapping {
    pub address: u64,
    pub range: Range<u64>,
    pub exact: bool,
    pub writes: bool,
    /// Its map waits for something that the host has yet to do, so it may not have begun.
    pub is_held: bool,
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

#[derive(Clone, Default)]
pub enum Argument {
    #[default]
    Unset,
    /// A hash of the value, and its size.
    Plain(u64, usize),
    Local(u64),
    Memory(Rc<View>, Range<u64>),
}

#[derive(Clone, Default)]
pub struct KernelObject {
    pub arguments: Vec<Argument>,
    /// It was made before recording began, or can reach memory that no argument names.
    pub opaque: bool,
}

pub struct Memory<'t> {
    pub sources: Sources<'t>,
    views: FxHashMap<u64, Rc<View>>,
    /// By the address at which they start.
    regions: FxHashMap<u64, Rc<View>>,
    kernels: FxHashMap<u64, KernelObject>,
    stores: u64,
    freed: Vec<StoreId>,
}

impl KernelObject {
    /// The memory among its arguments.
    pub fn views(&self) -> impl Iterator<Item = &Rc<View>> {
        self.arguments.iter().filter_map(|argument| match argument {
            Argument::Memory(view, _) => Some(view),
            _ => None,
        })
    }
}

impl<'t> Memory<'t> {
    pub fn new(trace: &'t Trace) -> Self {
        let (views, regions, kernels, stores, freed) = Default::default();
        Self { sources: Sources::new(trace), views, regions, kernels, stores, freed }
    }

    pub fn view(&self, handle: u64) -> Option<&Rc<View>> {
        self.views.get(&handle)
    }

    /// The kernel that the call is given.
    pub fn kernel_of(&self, call: &Call) -> Option<&KernelObject> {
        self.kernels.get(&call.word(Param::kernel)?)
    }

    /// A store that nothing can use any more.
    pub fn take_freed(&mut self) -> Option<StoreId> {
        self.freed.pop()
    }

    /// Calls were missed, so a handle may now mean another object.
    pub fn forget(&mut self) {
        self.views.clear();
        self.kernels.clear();
    }

    /// Applies a call that has returned and is no command.
    #[inline]
    pub fn apply(&mut self, model: &Model, call: &Call) {
        match call.known.class {
            _ if call.failed() => {}
            Class::SetArgument => self.set_argument(model, call),
            Class::Create => call.each_made(|kind, handle| self.create(model, call, kind, handle)),
            Class::Release if call.id() == Some(Id::clReleaseMemObject) => {
                _ = self.release(model, call)
            }
            Class::Free => self.free(model, call),
            // It can give a recorded launch any memory.
            _ if call.id() == Some(Id::clUpdateMutableCommandsKHR) => {
                self.views.values().for_each(|view| view.store.shared.set(true));
            }
            Class::Record => self.give_up(call),
            Class::Other if call.id() == Some(Id::clSetKernelExecInfo) => {
                let kernel =
                    call.word(Param::kernel).and_then(|kernel| self.kernels.get_mut(&kernel));
                kernel.into_iter().for_each(|kernel| kernel.opaque = true);
            }
            _ => {}
        }
    }

    fn set_argument(&mut self, model: &Model, call: &Call) {
        let Some(SetArgument { kernel, index, value }) = call.kernel_argument() else { return };
        let mut opaque = false;
        let argument = match value {
            Given::Pointer(address) => match self.region(model, address) {
                // How far a kernel reaches from a pointer is not known.
                Some((view, at)) => Argument::Memory(view, at..at.saturating_add(1)),
                None => {
                    opaque = address != 0;
                    Argument::Plain(address, 0)
                }
            },
            Given::Bytes(bytes) => match handle(bytes).and_then(|handle| self.view(handle)) {
                Some(view) => Argument::Memory(view.clone(), view.range.clone()),
                None => Argument::Plain(FxBuildHasher.hash_one(bytes), bytes.len()),
            },
            Given::Null { size } => Argument::Local(size),
            Given::Unknown => Argument::Plain(0, 0),
        };
        let unseen = || KernelObject { opaque: true, ..KernelObject::default() };
        let object = self.kernels.entry(kernel).or_insert_with(unseen);
        if object.arguments.len() <= index {
            object.arguments.resize(index + 1, Argument::Unset);
        }
        object.arguments[index] = argument;
        object.opaque |= opaque;
    }

    fn create(&mut self, model: &Model, call: &Call, kind: Kind, handle: u64) {
        match kind {
            Kind::Memory => _ = self.create_view(model, call),
            Kind::Kernel => {
                let original =
                    call.word(Param::source_kernel).and_then(|kernel| self.kernels.get(&kernel));
                self.kernels.insert(handle, original.cloned().unwrap_or_default());
            }
            // An argument with this value is now a sampler or a queue.
            _ => _ = self.views.remove(&handle),
        }
    }

    fn number(&mut self, store: Store) -> Rc<Store> {
        self.stores += 1;
        Rc::new(Store { id: StoreId(self.stores), ..store })
    }

    fn create_view(&mut self, model: &Model, call: &Call) -> Option<()> {
        let (handle, flags) = (call.raw.result(), call.word(Param::flags).unwrap_or(0));
        let name = model.objects.name(Kind::Memory, handle, NOW)?;
        let parent = call.word(Param::buffer).and_then(|parent| self.views.get(&parent));
        let (store, range, flags) = match (parent, call.words(Param::buffer_create_info)) {
            (Some(parent), &[origin, size]) => {
                const ACCESS: u64 =
                    cl::CL_MEM_READ_WRITE | cl::CL_MEM_READ_ONLY | cl::CL_MEM_WRITE_ONLY;
                let inherited = if flags & ACCESS == 0 { u64::MAX } else { !ACCESS };
                let range = origin..origin.saturating_add(size);
                (parent.store.clone(), range, flags | parent.flags & inherited)
            }
            _ => {
                let base = call.image_base();
                if let Some(base) = base.and_then(|base| self.view(base)) {
                    base.store.shared.set(true);
                }
                let is_own = call.word(Param::host_ptr).is_some()
                    && base.is_none()
                    && flags & cl::CL_MEM_USE_HOST_PTR == 0
                    && call.words(Param::properties).first().is_none_or(|&key| key == 0);
                let filled = flags & cl::CL_MEM_COPY_HOST_PTR != 0;
                let store =
                    self.number(Store { filled, shared: Cell::new(!is_own), ..Store::default() });
                (store, 0..call.word(Param::size).unwrap_or(u64::MAX), flags)
            }
        };
        store.views.set(store.views.get() + 1);
        let view =
            View { name, handle, is_pointer: false, store, range, flags, released_ns: None.into() };
        self.views.insert(handle, Rc::new(view));
        Some(())
    }

    fn release(&mut self, model: &Model, call: &Call) -> Option<()> {
        let handle = call.word(Param::memobj)?;
        let object = model.objects.get(Kind::Memory, handle, call.raw.start_ns())?;
        let view = self.views.get(&handle).filter(|view| view.name == object.name)?;
        if object.references != 0 || view.released_ns.replace(call.end_ns).is_some() {
            return None;
        }
        view.store.views.set(view.store.views.get() - 1);
        self.freed.extend((view.store.views.get() == 0).then_some(view.store.id));
        Some(())
    }

    fn free(&mut self, model: &Model, call: &Call) {
        // Another thread may have been given the address again.
        let gone = call.freed().filter(|&address| model.memory.region(address).is_none());
        self.freed.extend(gone.filter_map(|address| Some(self.regions.remove(&address)?.store.id)));
    }

    /// The shared virtual memory at `address`, and the offset into it.
    fn region(&mut self, model: &Model, address: u64) -> Option<(Rc<View>, u64)> {
        let (region, offset) = model.memory.region(address)?;
        let (name, start) = (region.name, address - offset);
        if self.regions.get(&start).is_none_or(|view| view.name != name) {
            let flags = if region.on_device { 0 } else { cl::CL_MEM_ALLOC_HOST_PTR };
            let store = self.number(Store { shared: Cell::new(true), ..Store::default() });
            let view = View {
                name,
                handle: start,
                is_pointer: true,
                store,
                range: 0..u64::MAX,
                flags,
                released_ns: None.into(),
            };
            self.freed.extend(self.regions.insert(start, Rc::new(view)).map(|old| old.store.id));
        }
        Some((self.regions[&start].clone(), offset))
    }
}
