//! One call, from the wrapper through the stages to the driver and back.
//!
//! The stages run before and after the real call, never around it. So it runs exactly once
//! whatever they do, and a cancelled thread or a C++ exception can unwind through it.

use crate::entry::{self, Args, Binding};
use crate::guard::guarded;
use crate::loader::Loader;
use crate::thread;
use crate::{capture, extension, overrides, record, scope, select, timing};
use clscope_api::{Function, Len, Returns, Role, cl, for_each_param};
use std::mem::MaybeUninit;
use std::ops::{Deref, DerefMut};

/// What an out-parameter of ours holds until the driver writes it.
const UNWRITTEN: u64 = u64::MAX;
const NO_STATUS: i32 = i32::MIN;

/// Room for the property list that replaces the program's.
pub const PROPERTY_WORDS: usize = 64;

/// The driver's arguments, and memory of ours that it writes to. It is apart from [`Call`], which the optimiser can
/// then keep in registers.
pub struct Slots {
    args: Args,
    status: i32,
    event: u64,
    count: u64,
    properties: [MaybeUninit<u64>; PROPERTY_WORDS],
}

/// The arguments in a call's [`Slots`], which all copies of the call share.
#[derive(Clone, Copy)]
pub struct DriverArgs(*mut Args);

impl Deref for DriverArgs {
    type Target = Args;

    #[inline(always)]
    fn deref(&self) -> &Args {
        // SAFETY: the slots outlive the call, and only one copy of it is in use at a time.
        unsafe { &*self.0 }
    }
}

impl DerefMut for DriverArgs {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Args {
        // SAFETY: as above.
        unsafe { &mut *self.0 }
    }
}

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub function: &'static Function,
    pub binding: &'a Binding,
    /// The arguments as the program gave them, and as the driver gets them.
    pub given: &'a Args,
    pub args: DriverArgs,
    slots: *mut Slots,
    /// A stage has answered in the driver's place.
    answered: bool,
    /// What the program gets back.
    pub result: u64,
    pub status: i32,
}

/// Says which function is being called. Where the type alone does, each closure in [`handle`] is
/// compiled for that function, and is small enough to inline.
pub trait Row: Copy {
    fn function(self) -> &'static Function;
}

/// # Safety
/// `given` must be what the program passed to the function that `binding` leads to.
#[inline(always)]
pub unsafe fn handle(row: impl Row, binding: &Binding, given: &Args) -> u64 {
    let local = thread::local();
    let outer = local.calling.get();
    let calling = binding.calling;
    // SAFETY: the caller's contract; the stages put only valid arguments in place.
    let real =
        |args: Args| unsafe { entry::invoke(binding.real, entry::arity(row.function()), &args) };
    if outer.is_forwarded_as(calling) {
        return real(*given);
    }
    let resized = capture::tuning::resize(row.function(), given);
    let given = resized.as_ref().unwrap_or(given);
    let mut slots = MaybeUninit::<Slots>::uninit();
    let slots = slots.as_mut_ptr();
    let before = guarded(move || {
        let mut call = Call::new(row.function(), binding, given, slots);
        call.lend_slots();
        let (lane, in_scope) = record::admit(local, &call);
        let plan = timing::before(&mut call, in_scope);
        let capturing = capture::before(&mut call);
        let recording = record::enter(lane, &call);
        select::before(&mut call);
        overrides::before(&mut call);
        (call, recording, plan, capturing)
    });
    let Some((mut call, recording, plan, capturing)) = before else { return real(*given) };
    if !call.answered {
        local.calling.set(calling);
        call.result = real(*call.args);
        local.calling.set(outer);
    }
    let after = guarded(move || {
        let mut call = call;
        call.function = row.function();
        let recording = recording.and_then(record::returned);
        call.learn_status();
        let timing = timing::after(&mut call, plan);
        overrides::after(&call);
        select::after(&mut call);
        extension::wrap_result(&mut call);
        if let Some(recording) = recording {
            record::exit(recording, &call, timing);
        }
        scope::after(&call);
        capture::after(&call, capturing);
        timing::hand_over(&call, plan, timing, recording);
        call.result
    });
    call.function = row.function();
    call.return_slots();
    after.unwrap_or(call.result)
}

impl<'a> Call<'a> {
    #[inline(always)]
    pub fn new(
        function: &'static Function,
        binding: &'a Binding,
        given: &'a Args,
        slots: *mut Slots,
    ) -> Self {
        // SAFETY: `slots` is valid for writes, and `properties` may stay uninitialised.
        let args = unsafe {
            ((*slots).status, (*slots).event, (*slots).count) = (NO_STATUS, UNWRITTEN, UNWRITTEN);
            (*slots).args = *given;
            DriverArgs(&raw mut (*slots).args)
        };
        Self { function, binding, given, args, slots, answered: false, result: 0, status: 0 }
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
    pub fn named(&self, name: &str) -> u64 {
        self.function.position(name).map_or(0, |position| self.arg(position))
    }

    #[inline(always)]
    pub fn succeeded(&self) -> bool {
        self.status == cl::CL_SUCCESS
    }

    /// Has the driver write to our memory what the program might not ask for. An event goes there
    /// too, because programs pass one variable as both the wait list and the new event.
    #[inline(always)]
    fn lend_slots(&mut self) {
        for_each_param!(self.function, |position, role| {
            match role {
                Role::StatusOut => {
                    // SAFETY: `slots` outlives the call.
                    self.args[position] = unsafe { &raw mut (*self.slots).status } as u64
                }
                Role::EventOut if self.given[position] != 0 => self.ask_for_event(position),
                // With both pointers null the call is an error, and must stay one.
                Role::Answer(_, count) | Role::Out(_, Len::Filled(_, count))
                    if self.given[position] != 0 && self.given[count as usize] == 0 =>
                {
                    // SAFETY: as above.
                    self.args[count as usize] = unsafe { &raw mut (*self.slots).count } as u64;
                }
                _ => {}
            }
        });
    }

    #[inline(always)]
    pub fn ask_for_event(&mut self, position: usize) {
        // SAFETY: `slots` outlives the call.
        self.args[position] = unsafe { &raw mut (*self.slots).event } as u64;
    }

    /// A terminated copy of `list`, of fewer than [`PROPERTY_WORDS`], that lasts as long as the call.
    pub fn lend_words(&mut self, list: &[u64]) -> u64 {
        // SAFETY: `slots` outlives the call, and the driver does not have it yet.
        let properties = unsafe { &mut (*self.slots).properties };
        for (slot, &word) in properties[..=list.len()].iter_mut().zip(list.iter().chain(&[0])) {
            slot.write(word);
        }
        properties.as_ptr() as u64
    }

    /// The event that the driver made.
    #[inline(always)]
    pub fn event(&self) -> Option<u64> {
        // SAFETY: `slots` outlives the call.
        Some(unsafe { (*self.slots).event }).filter(|&event| event != UNWRITTEN && event != 0)
    }

    /// What the driver wrote through the count or size pointer at `position`, after a success.
    #[inline(always)]
    pub fn count_at(&self, position: u8, width: usize) -> Option<u64> {
        let address = self.args[position as usize];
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

    #[inline(always)]
    pub fn learn_status(&mut self) {
        self.status = match self.function.returns {
            Returns::Status => self.result as i32,
            // SAFETY: `slots` outlives the call.
            _ => Some(unsafe { (*self.slots).status })
                .filter(|&status| status != NO_STATUS)
                .unwrap_or(0),
        };
    }

    /// Gives the program what the driver wrote to our memory, and nothing that it did not.
    #[inline(always)]
    fn return_slots(&self) {
        for_each_param!(self.function, |position, role| {
            let address = self.given[position];
            // SAFETY: the driver would have made the same write.
            unsafe {
                match role {
                    Role::StatusOut if address != 0 && (*self.slots).status != NO_STATUS => {
                        (address as *mut i32).write_unaligned((*self.slots).status);
                    }
                    Role::EventOut if address != 0 && (*self.slots).event != UNWRITTEN => {
                        (address as *mut u64).write_unaligned((*self.slots).event);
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
        // SAFETY: `slots` outlives the call.
        unsafe { (*self.slots).status = status };
    }

    /// Answers a query with `bytes`.
    pub fn answer_query(&mut self, bytes: &[u8]) {
        let last = self.function.params.len() - 1;
        // SAFETY: the driver would write through the same pointers.
        let status = unsafe {
            write_answer(bytes, self.args[last - 2], self.args[last - 1], self.args[last])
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
            crate::guard::keeping_errno(|| stage(call))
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
