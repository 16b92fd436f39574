//! One call in progress, as the stages see and change it.

use super::binding::Binding;
use super::calling::Args;
use super::loader::Loader;
use super::memory;
use clscope_api::{
    Function, Len, MAX_PARAMS, Param, Parameter, Returns, Role, Scalar, cl, for_each_param,
};
use clscope_sys::thread::keeping_errno;
use std::cell::Cell;
use std::mem::MaybeUninit;

/// What an out-parameter of ours holds until the driver writes it.
const UNWRITTEN: u64 = u64::MAX;
const NO_STATUS: i32 = i32::MIN;

/// Room for the property list that replaces the program's.
pub const PROPERTY_WORDS: usize = 64;

/// The driver's arguments, and memory of ours that it writes to. It is apart from [`Call`], which
/// the optimiser can then keep in registers.
pub struct Slots {
    args: [Cell<u64>; MAX_PARAMS],
    status: Cell<i32>,
    event: Cell<u64>,
    count: Cell<u64>,
}

/// Room for a list that replaces the program's. It is apart from [`Slots`], so that nothing copies it.
pub type Scratch = MaybeUninit<[u64; PROPERTY_WORDS]>;

impl Slots {
    #[inline(always)]
    pub fn new(given: &Args) -> Self {
        // SAFETY: a `Cell` has the layout of its value. `map` would not always be inlined.
        let args = unsafe { std::mem::transmute::<Args, [Cell<u64>; MAX_PARAMS]>(*given) };
        Self { args, status: NO_STATUS.into(), event: UNWRITTEN.into(), count: UNWRITTEN.into() }
    }
}

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub function: &'static Function,
    pub binding: &'a Binding,
    /// The arguments as the program gave them.
    pub given: &'a Args,
    slots: &'a Slots,
    scratch: &'a Cell<Scratch>,
    /// A stage has answered in the driver's place.
    answered: bool,
    /// What the program gets back.
    pub result: u64,
    pub status: i32,
}

impl<'a> Call<'a> {
    /// # Safety
    /// `given` must be what the program passed to `function`, and `slots` be made from it. The
    /// methods write through those pointers as the driver would.
    #[inline(always)]
    pub unsafe fn new(
        function: &'static Function,
        binding: &'a Binding,
        given: &'a Args,
        slots: &'a Slots,
        scratch: &'a mut Scratch,
    ) -> Self {
        let scratch = Cell::from_mut(scratch);
        Self { function, binding, given, slots, scratch, answered: false, result: 0, status: 0 }
    }
}

impl Call<'_> {
    #[inline(always)]
    pub fn loader(&self) -> &'static Loader {
        self.binding.loader
    }

    /// The program's argument at `position`, without the undefined half of a 32-bit one.
    #[inline(always)]
    pub fn arg(&self, position: impl Into<usize>) -> u64 {
        let position = position.into();
        match self.function.params[position].role.by_value() {
            Some(scalar) => scalar.defined_bits(self.given[position]),
            None => self.given[position],
        }
    }

    /// The program's argument called `name`, or 0 if the function has none.
    pub fn named(&self, name: Param) -> u64 {
        self.function.position(name).map_or(0, |position| self.arg(position))
    }

    #[inline(always)]
    pub fn succeeded(&self) -> bool {
        self.status == cl::CL_SUCCESS
    }

    #[inline(always)]
    pub fn is_answered(&self) -> bool {
        self.answered
    }

    /// The arguments as the driver gets them.
    #[inline(always)]
    pub fn driver_args(&self) -> Args {
        // SAFETY: a `Cell` has the layout of its value, and no other thread can see these.
        unsafe { self.slots.args.as_ptr().cast::<Args>().read() }
    }

    #[inline(always)]
    pub fn driver_arg(&self, position: usize) -> u64 {
        self.slots.args[position].get()
    }

    /// Changes what the driver gets. The real call is unsafe because it trusts these values.
    #[inline(always)]
    pub fn replace_arg(&mut self, position: usize, value: u64) {
        self.slots.args[position].set(value);
    }

    /// Has the driver write to our memory what the program might not ask for. An event goes there
    /// too, because programs pass one variable as both the wait list and the new event.
    #[inline(always)]
    pub fn redirect_outputs(&mut self) {
        for_each_param!(self.function, |position, role| {
            match role {
                Role::StatusOut => self.replace_arg(position, self.slots.status.as_ptr() as u64),
                Role::EventOut if self.given[position] != 0 => self.ask_for_event(position),
                // With both pointers null the call is an error, and must stay one.
                Role::Answer(_, count) | Role::Out(_, Len::Filled(_, count))
                    if self.given[position] != 0 && self.given[count as usize] == 0 =>
                {
                    self.replace_arg(count.into(), self.slots.count.as_ptr() as u64);
                }
                _ => {}
            }
        });
    }

    #[inline(always)]
    pub fn ask_for_event(&mut self, position: usize) {
        self.replace_arg(position, self.slots.event.as_ptr() as u64);
    }

    /// The address of a terminated copy of `list`, of fewer than [`PROPERTY_WORDS`], that lasts as
    /// long as the call.
    pub fn copy_list(&mut self, list: &[u64]) -> u64 {
        let mut words = [0; PROPERTY_WORDS];
        words[..PROPERTY_WORDS - 1][..list.len()].copy_from_slice(list);
        self.scratch.set(MaybeUninit::new(words));
        self.scratch.as_ptr() as u64
    }

    /// The event that the driver made.
    #[inline(always)]
    pub fn event(&self) -> Option<u64> {
        Some(self.slots.event.get()).filter(|&event| event != UNWRITTEN && event != 0)
    }

    /// What the driver wrote through the count or size pointer at `position`.
    ///
    /// # Safety
    /// The real call must have succeeded, and the parameter point to a number of `width` bytes.
    #[inline(always)]
    pub unsafe fn count_at(&self, position: u8, width: usize) -> Option<u64> {
        let address = self.driver_arg(position.into());
        // SAFETY: the pointer is ours, or one that the driver has just written through.
        unsafe {
            match width {
                _ if address == 0 => None,
                4 => Some((address as *const u32).read_unaligned())
                    .filter(|&count| count != u32::MAX)
                    .map(u64::from),
                _ => Some((address as *const u64).read_unaligned())
                    .filter(|&count| count != UNWRITTEN),
            }
        }
    }

    /// The handles that a call which succeeded has returned, or written to an array.
    pub fn yielded(&self) -> Vec<u64> {
        if let Returns::Value(Scalar::Handle(_)) = self.function.returns {
            return Vec::from_iter(Some(self.result).filter(|&handle| handle != 0));
        }
        let filled = |(param, &address): (&Parameter, &u64)| match param.role {
            Role::Out(Scalar::Handle(_), Len::Filled(capacity, count)) if address != 0 => {
                let count = memory::read(self.driver_arg(count.into()), 4)?.try_into().ok()?;
                let count = Some(u32::from_ne_bytes(count)).filter(|&count| count != u32::MAX)?;
                memory::read_words(address, self.arg(capacity).min(count.into()))
            }
            _ => None,
        };
        self.function.params.iter().zip(self.given).find_map(filled).unwrap_or_default()
    }

    #[inline(always)]
    pub fn learn_status(&mut self) {
        self.status = match self.function.returns {
            Returns::Status => self.result as i32,
            _ => Some(self.slots.status.get()).filter(|&status| status != NO_STATUS).unwrap_or(0),
        };
    }

    /// Gives the program what the driver wrote to our memory, and nothing that it did not.
    #[inline(always)]
    pub fn return_outputs(&self) {
        for_each_param!(self.function, |position, role| {
            let address = self.given[position];
            // SAFETY: the driver would have made the same write.
            unsafe {
                match role {
                    Role::StatusOut if address != 0 && self.slots.status.get() != NO_STATUS => {
                        (address as *mut i32).write_unaligned(self.slots.status.get());
                    }
                    Role::EventOut if address != 0 && self.slots.event.get() != UNWRITTEN => {
                        (address as *mut u64).write_unaligned(self.slots.event.get());
                    }
                    _ => {}
                }
            }
        });
    }

    /// Makes the call end with `status` and, if it returns one, `value`. Before the real call,
    /// this replaces it.
    pub fn answer(&mut self, status: i32, value: u64) {
        self.answered = true;
        self.status = status;
        self.result = if self.function.returns == Returns::Status { status as u64 } else { value };
        self.slots.status.set(status);
    }

    /// Answers a query with `bytes`.
    pub fn answer_query(&mut self, bytes: &[u8]) {
        let last = self.function.params.len() - 1;
        // SAFETY: the driver would write through the same pointers.
        let status = unsafe {
            write_answer(
                bytes,
                self.driver_arg(last - 2),
                self.driver_arg(last - 1),
                self.driver_arg(last),
            )
        };
        self.answer(status, 0);
    }

    /// The name that a `clGet…Info` call asks for.
    #[inline(always)]
    pub fn query_name(&self) -> u32 {
        self.given[self.function.params.len() - 4] as u32
    }

    /// Runs `stage` on a copy of the call and out of line, which keeps rare work from costing
    /// the common path its registers.
    #[inline(always)]
    pub fn aside<T>(&mut self, stage: impl FnOnce(&mut Call) -> T) -> T {
        #[cold]
        #[inline(never)]
        fn run<T>(call: &mut Call, stage: impl FnOnce(&mut Call) -> T) -> T {
            keeping_errno(|| stage(call))
        }
        let given = *self.given;
        let mut copy = Call { given: &given, ..*self };
        let value = run(&mut copy, stage);
        (self.answered, self.result, self.status) = (copy.answered, copy.result, copy.status);
        value
    }

    /// [`Self::aside`] for a stage that changes nothing.
    #[inline(always)]
    pub fn inspect<T>(&self, stage: impl FnOnce(&Call) -> T) -> T {
        { *self }.aside(move |call| stage(call))
    }
}

/// Completes a query as the specification has it, and returns its status.
///
/// # Safety
/// `value` must be 0 or have room for `capacity` bytes, and `size_out` be 0 or point to a size.
pub unsafe fn write_answer(bytes: &[u8], capacity: u64, value: u64, size_out: u64) -> i32 {
    if value != 0 && capacity < bytes.len() as u64 {
        return cl::CL_INVALID_VALUE;
    }
    // SAFETY: the caller's contract.
    unsafe {
        if value != 0 {
            (value as *mut u8).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        }
        if size_out != 0 {
            (size_out as *mut usize).write_unaligned(bytes.len());
        }
    }
    cl::CL_SUCCESS
}
