//! The calling thread's Python frames, read from CPython's own structures.
//!
//! Bindings release the GIL around OpenCL calls, and taking it would reorder the program's threads
//! or deadlock them. It is not needed: a thread's frames change only when that thread runs Python
//! code, and they keep alive the code objects and strings that are read here, which are immutable.

use clscope_sys::library::Symbols;
use clscope_sys::python::*;
use std::ffi::{CStr, c_char, c_int};
use std::mem::transmute;
use std::sync::OnceLock;
use std::sync::atomic::{Ordering, fence};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// None of the functions needs the GIL or changes anything.
struct Interpreter {
    layout: Layout,
    code_type: u64,
    is_initialized: unsafe extern "C" fn() -> c_int,
    thread_state: unsafe extern "C" fn() -> u64,
    line_of: unsafe extern "C" fn(u64, c_int) -> c_int,
}

/// The most native frames that are kept, and the most of Python's. The outermost are left out.
pub const MAX_FRAMES: usize = 256;

static INTERPRETER: OnceLock<Interpreter> = OnceLock::new();

/// Looks for an interpreter in a library that is loaded, or else among the global symbols.
pub fn look_in(library: Option<&std::path::Path>) {
    if INTERPRETER.get().is_some() {
        return;
    }
    let symbols = library.and_then(Symbols::pin).unwrap_or(Symbols::GLOBAL);
    if let Some(interpreter) = Interpreter::among(|name| symbols.address(name)) {
        let _ = INTERPRETER.set(interpreter);
    }
}

impl Interpreter {
    fn among(symbol: impl Fn(&CStr) -> Option<usize>) -> Option<Self> {
        symbol(c"_PyRuntime")?;
        if OTHER_BUILDS.into_iter().any(|name| symbol(name).is_some()) {
            return None;
        }
        type Version = unsafe extern "C" fn() -> *const c_char;
        // SAFETY: these are the functions' signatures, and the version may be asked at any time.
        #[allow(clippy::missing_transmute_annotations)]
        unsafe {
            let version = CStr::from_ptr(transmute::<usize, Version>(symbol(c"Py_GetVersion")?)());
            let number = version.to_str().ok()?.split(' ').next()?;
            // Layouts change until the first release candidate.
            let (minor, _) = number
                .strip_prefix("3.")?
                .split_once('.')
                .filter(|(_, rest)| !rest.contains(['a', 'b']))?;
            Some(Self {
                layout: Layout::of(minor.parse().ok()?)?,
                code_type: symbol(c"PyCode_Type")? as u64,
                is_initialized: transmute(symbol(c"Py_IsInitialized")?),
                thread_state: transmute(symbol(c"PyGILState_GetThisThreadState")?),
                line_of: transmute(symbol(c"PyCode_Addr2Line")?),
            })
        }
    }

    /// A pointer in the thread's state, or in what that leads to. An interpreter that shuts down
    /// frees the states of daemon threads, though not their frames; it says so beforehand.
    ///
    /// # Safety
    /// `object` must be null, or have had such a field while the interpreter was up.
    unsafe fn follow(&self, object: u64, offset: u64) -> Option<u64> {
        // SAFETY: the caller's contract; a state that was freed just now is still in the heap.
        unsafe {
            let value = (object != 0).then(|| field(object, offset))?;
            fence(Ordering::Acquire);
            ((self.is_initialized)() != 0).then_some(value)
        }
    }

    fn walk(&'static self, frames: &mut Vec<Frame>) -> Option<()> {
        let layout = &self.layout;
        // SAFETY: the layout is this version's, and the frames are the calling thread's own.
        unsafe {
            let state = ((self.is_initialized)() != 0).then(|| (self.thread_state)())?;
            let (mut native, mut frame) = match layout.top {
                Top::Direct(offset) => (0, self.follow(state, offset)?),
                Top::Indirect(outer, inner) => {
                    let native = self.follow(state, outer)?;
                    (native, self.follow(native, inner)?)
                }
            };
            let mut anchored = 0;
            while frame != 0 && frames.len() < MAX_FRAMES {
                let is_native = matches!(layout.entry, Entry::Owner(at) if field::<u8>(frame, at) >= NATIVE_OWNER);
                if !is_native {
                    frames.extend(self.frame(frame));
                }
                let anchor = match layout.entry {
                    Entry::Flag(at, link) if native != 0 && field::<u8>(frame, at) != 0 => {
                        let outer = self.follow(native, link)?;
                        Some(std::mem::replace(&mut native, outer))
                    }
                    _ => is_native.then_some(frame),
                };
                if anchor.is_some() {
                    frames[anchored..].iter_mut().for_each(|frame| frame.anchor = anchor);
                    anchored = frames.len();
                }
                frame = field(frame, layout.previous);
            }
        }
        Some(())
    }

    /// # Safety
    /// `frame` must be one of the calling thread's, with code.
    unsafe fn frame(&'static self, frame: u64) -> Option<Frame> {
        let layout = &self.layout;
        // SAFETY: the caller's contract; the object is read as code only if it is.
        unsafe {
            let code = field::<u64>(frame, layout.code) & !TAGS;
            // The interpreter's trampoline around `__init__` has its name for a file.
            if code == 0
                || field::<u64>(code, TYPE) != self.code_type
                || field::<u64>(code, layout.file) == field::<u64>(code, layout.name)
            {
                return None;
            }
            let offset = match layout.position {
                Position::Counted(at, unit) => field::<i32>(frame, at).wrapping_mul(unit),
                Position::Pointer(at, start) => {
                    field::<u64>(frame, at).wrapping_sub(code + start) as i32
                }
            };
            Some(Frame { interpreter: self, code, offset, anchor: None })
        }
    }
}

/// # Safety
/// A `T` must be readable at that offset.
unsafe fn field<T>(object: u64, offset: u64) -> T {
    // SAFETY: the caller's contract.
    unsafe { ((object + offset) as *const T).read_volatile() }
}

/// Replaces `frames`, innermost first. They are valid until the thread returns to Python.
pub fn frames(frames: &mut Vec<Frame>) {
    frames.clear();
    INTERPRETER.get().and_then(|interpreter| interpreter.walk(frames));
}

pub struct Frame {
    interpreter: &'static Interpreter,
    code: u64,
    /// Of the current instruction, in bytes.
    offset: c_int,
    /// An address in the native frame that runs this one.
    pub anchor: Option<u64>,
}

impl Frame {
    /// The characters of the code's string at `offset`, and the width of each.
    fn characters(&self, offset: u64) -> (&[u8], usize) {
        // SAFETY: the frame keeps its code alive, and a compact string has its characters inline.
        unsafe {
            let string = field(self.code, offset);
            let layout = self.interpreter.layout.characters_of(field(string, STRING_STATE));
            let Some((start, width)) = layout else { return (&[], 1) };
            (
                std::slice::from_raw_parts(
                    (string + start) as *const u8,
                    field::<usize>(string, LENGTH) * width,
                ),
                width,
            )
        }
    }

    fn text(&self, offset: u64) -> String {
        let (bytes, width) = self.characters(offset);
        text(bytes, width)
    }

    pub fn function(&self) -> String {
        self.text(self.interpreter.layout.name)
    }

    pub fn file(&self) -> String {
        self.text(self.interpreter.layout.file)
    }

    /// 0 if the instruction has none.
    pub fn line(&self) -> u64 {
        // SAFETY: the frame keeps its code alive.
        unsafe { (self.interpreter.line_of)(self.code, self.offset) }.try_into().unwrap_or(0)
    }

    /// Tells frames apart without decoding their lines. The code's address would not do: code
    /// that is compiled at run time is freed, and the next gets its address.
    pub fn fingerprint(&self) -> u64 {
        const MAX_HASHED: usize = 1024;
        let layout = &self.interpreter.layout;
        // SAFETY: the frame keeps its code alive, whose line table is a `bytes`.
        let (first_line, len, table) = unsafe {
            let table = field(self.code, layout.line_table);
            let len: usize = field(table, LENGTH);
            let bytes =
                std::slice::from_raw_parts((table + BYTES_DATA) as *const u8, len.min(MAX_HASHED));
            (field::<u32>(self.code, layout.first_line), len, bytes)
        };
        let seed = (u64::from(first_line) << 32 | u64::from(self.offset as u32))
            ^ (len as u64).reverse_bits();
        let parts = [table, self.characters(layout.name).0, self.characters(layout.file).0];
        parts.into_iter().fold(seed, |hash, part| xxh3_64_with_seed(part, hash))
    }
}
