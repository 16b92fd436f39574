//! What only a program's calls say about its objects: which are alive, and the kernels' arguments.

use super::lease::{Freed, Lease};
use super::programs::{Programs, Recipe};
use super::tuning;
use crate::base::call::Call;
use crate::base::{lock, memory};
use crate::stages::scope::Patterns;
use clscope_api::cl::*;
use clscope_api::{Class, Id, Kind, Param};
use clscope_trace::capture::{Home, Memory};
use rustc_hash::FxBuildHasher;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;
use std::sync::{Arc, Mutex};

/// An object that can be an argument. Its entry outlives it, so that a stale handle is known as one.
#[derive(Clone, Copy)]
struct Object {
    kind: Kind,
    generation: u64,
    /// The program's own.
    references: u64,
    /// Of a buffer.
    bytes: u64,
}

#[derive(Clone)]
pub enum Value {
    Bytes(Vec<u8>),
    /// A size with no value.
    Size(u64),
    Pointer(u64),
    Object {
        kind: Kind,
        handle: u64,
        generation: u64,
    },
    Released,
}

#[derive(Clone)]
pub struct Kernel {
    pub name: String,
    pub program: u64,
    /// Of its name, its program's code and its options.
    pub fingerprint: u64,
    pub recipe: Option<Arc<Recipe>>,
    pub arguments: Vec<Option<Value>>,
    /// What `clSetKernelExecInfo` was last given, by name.
    pub declared: BTreeMap<u32, Vec<u8>>,
}

#[derive(Clone)]
pub struct Allocation {
    pub context: u64,
    pub size: u64,
    pub memory: Memory,
    /// The function that copies from it.
    pub copy: Id,
    pub lease: Lease,
}

/// Shared and unified memory, by address.
#[derive(Clone, Default)]
pub struct Allocations(pub BTreeMap<u64, Allocation>);

impl Allocations {
    /// The start of the allocation that `address` is in, or just past.
    pub fn holding(&self, address: u64) -> Option<u64> {
        let (&start, allocation) = self.0.range(..=address).next_back()?;
        (address - start <= allocation.size).then_some(start)
    }
}

/// All that is known of a launch as it is made.
pub struct LaunchState {
    pub kernel: Kernel,
    pub allocations: Allocations,
    /// A command may be waiting for the program itself to go on.
    pub has_open_user_events: bool,
}

#[derive(Default)]
pub struct Objects {
    objects: BTreeMap<u64, Object>,
    generations: u64,
    /// Those that are wanted.
    kernels: BTreeMap<u64, Kernel>,
    allocations: Allocations,
    open_user_events: BTreeSet<u64>,
    batched: BTreeSet<String>,
}

fn is_followed(kind: Kind) -> bool {
    matches!(kind, Kind::Memory | Kind::Sampler | Kind::Queue | Kind::Accelerator)
}

/// Follows a call that has succeeded.
pub fn learn(
    known: &Mutex<Objects>,
    programs: &Programs,
    wanted: &Patterns,
    call: &Call,
) -> Option<()> {
    match call.function.yields {
        Some(Kind::Kernel) => {
            let kernels = call.yielded().into_iter();
            kernels.for_each(|kernel| _ = new_kernel(known, programs, wanted, call, kernel));
            Some(())
        }
        made => lock(known).learn(call, made.filter(|_| call.result != 0)),
    }
}

fn new_kernel(
    known: &Mutex<Objects>,
    programs: &Programs,
    wanted: &Patterns,
    call: &Call,
    handle: u64,
) -> Option<()> {
    lock(known).kernels.remove(&handle);
    let objects = [handle];
    // SAFETY: the driver has just returned the kernel.
    let query = unsafe { call.loader().query(Id::clGetKernelInfo, &objects) };
    let (name, program) = (query.text(CL_KERNEL_FUNCTION_NAME)?, query.word(CL_KERNEL_PROGRAM)?);
    let recipe = programs.recipe(program);
    tuning::adopt(call.loader(), handle, &name, program, recipe.as_deref());
    if wanted.matches(&name) {
        let arguments = vec![None; query.int(CL_KERNEL_NUM_ARGS)? as usize];
        let fingerprint =
            FxBuildHasher.hash_one((&name, recipe.as_deref().map(Recipe::fingerprint)));
        let kernels = &mut lock(known).kernels;
        let original = kernels.get(&call.named(Param::source_kernel)).cloned();
        let fresh =
            || Kernel { name, program, fingerprint, recipe, arguments, declared: BTreeMap::new() };
        kernels.insert(handle, original.unwrap_or_else(fresh));
    }
    Some(())
}

impl Objects {
    /// A hash of a kernel's plain arguments, and of the sizes of its memory.
    pub fn variant(&self, kernel: u64) -> u64 {
        let arguments =
            self.kernels.get(&kernel).into_iter().flat_map(|it| it.arguments.iter().flatten());
        let word = |value: &Value| match *value {
            Value::Bytes(ref bytes) => FxBuildHasher.hash_one(bytes),
            Value::Size(size) => size,
            Value::Object { handle, .. } => self.objects.get(&handle).map_or(0, |it| it.bytes),
            Value::Pointer(address) => {
                let start = self.allocations.holding(address);
                start.map_or(0, |start| self.allocations.0[&start].size - (address - start))
            }
            Value::Released => 0,
        };
        FxBuildHasher.hash_one(Vec::from_iter(arguments.map(word)))
    }

    /// Follows a release before it is made: afterwards another thread may have the handle.
    /// Returns the allocations that the call frees.
    pub fn forget(&mut self, call: &Call) -> Vec<Freed> {
        let mut addresses = Vec::new();
        match call.function.class {
            Class::Release => {
                let object = self.objects.get_mut(&call.given[0]);
                if let Some(object) =
                    object.filter(|object| Some(object.kind) == call.function.subject())
                {
                    object.references = object.references.saturating_sub(1);
                }
            }
            Class::Free => {
                let address = call.named(Param::svm_pointer) | call.named(Param::ptr);
                let allocation = self.allocations.0.get(&address);
                addresses
                    .extend(allocation.filter(|it| it.context == call.given[0]).map(|_| address));
            }
            // With a callback, the program frees the memory itself.
            Class::Command(clscope_api::Work::Free) if call.named(Param::pfn_free_func) == 0 => {
                addresses = memory::read_words(call.named(Param::svm_pointers), call.arg(1u8))
                    .unwrap_or_default();
            }
            _ if call.function.acts_as == Id::clSetUserEventStatus => {
                self.open_user_events.remove(&call.given[0]);
            }
            _ => {}
        }
        let take = |address| {
            let Allocation { context, lease, .. } = self.allocations.0.remove(&address)?;
            Some(Freed { context, address, lease })
        };
        addresses.into_iter().filter_map(take).collect()
    }

    fn learn(&mut self, call: &Call, made: Option<Kind>) -> Option<()> {
        match (call.function.class, made) {
            // Those from other APIs count too, and stay open.
            (Class::Create, Some(Kind::Event)) => _ = self.open_user_events.insert(call.result),
            (Class::Create, Some(kind)) if is_followed(kind) => {
                self.generations += 1;
                let bytes = call.named(Param::size);
                let object = Object { kind, generation: self.generations, references: 1, bytes };
                self.objects.insert(call.result, object);
            }
            (Class::Retain, _) if call.function.subject().is_some_and(is_followed) => {
                self.objects.get_mut(&call.given[0])?.references += 1;
            }
            (Class::Allocate, _) if call.result != 0 => {
                self.allocations.0.insert(call.result, allocation(call));
            }
            (Class::SetArgument, _) if self.kernels.contains_key(&call.given[0]) => {
                let value = self.value(call);
                let arguments = &mut self.kernels.get_mut(&call.given[0])?.arguments;
                *arguments.get_mut(call.named(Param::arg_index) as usize)? = value;
            }
            _ if call.function.acts_as == Id::clSetKernelExecInfo => {
                let kernel = self.kernels.get_mut(&call.given[0])?;
                let bytes = memory::read(call.given[3], call.given[2] as usize)?;
                kernel.declared.insert(call.named(Param::param_name) as u32, bytes);
            }
            _ => {}
        }
        Some(())
    }

    fn value(&self, call: &Call) -> Option<Value> {
        let address = call.named(Param::arg_value);
        if call.function.position(Param::arg_size).is_none() {
            return Some(Value::Pointer(address));
        }
        if address == 0 {
            return Some(Value::Size(call.named(Param::arg_size)));
        }
        let size = call.named(Param::arg_size) as usize;
        // SAFETY: the call has succeeded, so the driver has read these bytes.
        let bytes = unsafe { std::slice::from_raw_parts(address as *const u8, size) }.to_vec();
        let handle = bytes[..].try_into().map_or(0, u64::from_ne_bytes);
        Some(match self.objects.get(&handle) {
            // A dead object's address may since have gone to an allocation.
            Some(object) if object.references > 0 || self.allocations.holding(handle).is_none() => {
                Value::Object { kind: object.kind, handle, generation: object.generation }
            }
            _ => Value::Bytes(bytes),
        })
    }

    /// The wanted kernel with this handle, if the queue is one that may be asked about.
    pub fn launchable(&self, queue: u64, kernel: u64) -> Option<&Kernel> {
        let queue = self.objects.get(&queue)?;
        self.kernels.get(&kernel).filter(|_| queue.kind == Kind::Queue && queue.references > 0)
    }

    pub fn launch_state(&self, kernel: u64) -> Option<LaunchState> {
        let mut kernel = self.kernels.get(&kernel)?.clone();
        for value in kernel.arguments.iter_mut().flatten() {
            if let Value::Object { handle, generation, .. } = *value
                && !(self.objects.get(&handle))
                    .is_some_and(|object| object.generation == generation && object.references > 0)
            {
                *value = Value::Released;
            }
        }
        Some(LaunchState {
            kernel,
            allocations: self.allocations.clone(),
            has_open_user_events: !self.open_user_events.is_empty(),
        })
    }

    /// The name of a wanted kernel, the first time that it goes into a command buffer.
    pub fn first_batched(&mut self, kernel: u64) -> Option<String> {
        let name = &self.kernels.get(&kernel)?.name;
        self.batched.insert(name.clone()).then(|| name.clone())
    }
}

fn allocation(call: &Call) -> Allocation {
    let address = call.result;
    let usm = |home| (Memory::Usm { address, home }, Id::clEnqueueMemcpyINTEL);
    let svm = |copy| (Memory::Svm { address, flags: call.named(Param::flags) }, copy);
    let (memory, copy) = match call.function.id {
        Id::clHostMemAllocINTEL => usm(Home::Host),
        Id::clDeviceMemAllocINTEL => usm(Home::Device),
        Id::clSharedMemAllocINTEL => usm(Home::Shared),
        Id::clSVMAllocARM => svm(Id::clEnqueueSVMMemcpyARM),
        Id::clSVMAllocAMD => svm(Id::clEnqueueSVMMemcpyAMD),
        _ => svm(Id::clEnqueueSVMMemcpy),
    };
    let (context, size) = (call.named(Param::context), call.named(Param::size));
    Allocation { context, size, memory, copy, lease: Lease::default() }
}
