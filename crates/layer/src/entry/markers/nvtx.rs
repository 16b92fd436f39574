//! An NVTX injection. NVTX loads the library that `NVTX_INJECTION64_PATH` names, and lets it fill
//! in tables of functions; those that it leaves alone do nothing.

use super::{end, mark, pop, push, start};
use crate::base::lock;
use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ffi::{CStr, CString, c_char, c_void};
use std::sync::Mutex;

const CALLBACKS_TABLE: u32 = 1;
const CORE_MODULE: u32 = 1;
const DOMAIN_MODULE: u32 = 5;

#[repr(C)]
struct Callbacks {
    size: usize,
    /// Gives an array of pointers to a module's slots, and its highest index.
    module_table: unsafe extern "C" fn(u32, *mut *const *mut *const (), *mut u32) -> i32,
}

/// An `nvtxEventAttributes_t`.
#[repr(C)]
struct Attributes {
    other: [u64; 4],
    message_type: i32,
    message: *const c_void,
}

/// A way in which NVTX passes a name.
trait Name: Copy {
    /// # Safety
    /// The pointer is null or as NVTX requires it.
    unsafe fn bytes<'a>(self) -> Cow<'a, [u8]>;
}

type Narrow = *const c_char;
type Wide = *const u32;
type Full = *const Attributes;

impl Name for Narrow {
    unsafe fn bytes<'a>(self) -> Cow<'a, [u8]> {
        if self.is_null() {
            Cow::default()
        } else {
            // SAFETY: the caller's contract.
            unsafe { CStr::from_ptr(self) }.to_bytes().into()
        }
    }
}

impl Name for Wide {
    unsafe fn bytes<'a>(self) -> Cow<'a, [u8]> {
        // SAFETY: the caller's contract; reading stops at the terminator.
        let units =
            (0..).map_while(|index| (!self.is_null()).then(|| unsafe { self.add(index).read() }));
        let text = units
            .take_while(|&unit| unit != 0)
            .map(|unit| char::from_u32(unit).unwrap_or('\u{fffd}'));
        text.collect::<String>().into_bytes().into()
    }
}

impl Name for Full {
    unsafe fn bytes<'a>(self) -> Cow<'a, [u8]> {
        const ASCII: i32 = 1;
        const UNICODE: i32 = 2;
        const REGISTERED: i32 = 3;
        // SAFETY: the caller's contract; `register` makes the handle of a string a C string.
        unsafe {
            match self.as_ref() {
                Some(&Attributes { message_type: ASCII | REGISTERED, message, .. }) => {
                    (message as Narrow).bytes()
                }
                Some(&Attributes { message_type: UNICODE, message, .. }) => {
                    (message as Wide).bytes()
                }
                _ => Cow::default(),
            }
        }
    }
}

/// Defines functions that NVTX calls with a name as their last argument.
macro_rules! taking_names {
    ($($function:ident($($arg:ident: $type:ty,)* | $name:ident) -> $result:ty $body:block)*) => {$(
        unsafe extern "C" fn $function<N: Name>($($arg: $type,)* name: N) -> $result {
            // SAFETY: the program keeps NVTX's contract.
            let $name = &*unsafe { name.bytes() };
            $body
        }
    )*};
}

taking_names! {
    on_mark(| name) -> () { mark(name) }
    on_start(| name) -> u64 { start(name) }
    on_push(| name) -> i32 { push(0, name) as i32 }
    on_domain_mark(_domain: usize, | name) -> () { mark(name) }
    on_domain_start(_domain: usize, | name) -> u64 { start(name) }
    on_domain_push(domain: usize, | name) -> i32 { push(domain, name) as i32 }
    on_register(_domain: usize, | name) -> Narrow { register(name) }
    on_create_domain(| name) -> usize { domain_number(name) }
}

extern "C" fn on_end(id: u64) {
    end(id);
}

extern "C" fn on_domain_end(_domain: usize, id: u64) {
    end(id);
}

extern "C" fn on_pop() -> i32 {
    on_domain_pop(0)
}

extern "C" fn on_domain_pop(domain: usize) -> i32 {
    pop(domain, &[]).map_or(-1, |depth| depth as i32)
}

fn register(name: &[u8]) -> Narrow {
    static STRINGS: Mutex<BTreeSet<CString>> = Mutex::new(BTreeSet::new());
    let (mut strings, name) = (lock(&STRINGS), CString::new(name).unwrap_or_default());
    strings.insert(name.clone());
    strings.get(&name).map_or(std::ptr::null(), |kept| kept.as_ptr())
}

/// A domain's handle is its number. The default domain's is 0.
fn domain_number(name: &[u8]) -> usize {
    static NAMES: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());
    let mut names = lock(&NAMES);
    1 + names.iter().position(|known| known == name).unwrap_or_else(|| {
        names.push(name.into());
        names.len() - 1
    })
}

/// `InitializeInjectionNvtx2`. Gives 0 on failure.
///
/// # Safety
/// `export_table` is NVTX's.
pub unsafe fn inject(export_table: unsafe extern "C" fn(u32) -> *const c_void) -> i32 {
    macro_rules! slots {
        ($($index:literal => $function:expr),* $(,)?) => { &[$(($index, $function as *const ())),*] };
    }
    let modules: [(u32, &[(u32, *const ())]); 2] = [
        (
            CORE_MODULE,
            slots![
                1 => on_mark::<Full>, 2 => on_mark::<Narrow>, 3 => on_mark::<Wide>,
                4 => on_start::<Full>, 5 => on_start::<Narrow>, 6 => on_start::<Wide>, 7 => on_end,
                8 => on_push::<Full>, 9 => on_push::<Narrow>, 10 => on_push::<Wide>, 11 => on_pop,
            ],
        ),
        (
            DOMAIN_MODULE,
            slots![
                1 => on_domain_mark::<Full>, 2 => on_domain_start::<Full>, 3 => on_domain_end,
                4 => on_domain_push::<Full>, 5 => on_domain_pop,
                10 => on_register::<Narrow>, 11 => on_register::<Wide>,
                12 => on_create_domain::<Narrow>, 13 => on_create_domain::<Wide>,
            ],
        ),
    ];
    // SAFETY: the caller's contract; each slot gets a function of the type that NVTX gives it.
    unsafe {
        let Some(callbacks) = export_table(CALLBACKS_TABLE).cast::<Callbacks>().as_ref() else {
            return 0;
        };
        for (module, functions) in modules {
            let (mut table, mut highest) = (std::ptr::null(), 0);
            if (callbacks.module_table)(module, &mut table, &mut highest) != 0 {
                for &(index, function) in functions.iter().filter(|(index, _)| *index <= highest) {
                    table
                        .add(index as usize)
                        .read()
                        .as_mut()
                        .into_iter()
                        .for_each(|slot| *slot = function);
                }
            }
        }
    }
    1
}
