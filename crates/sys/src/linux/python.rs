//! How CPython lays out its structures on a 64-bit system.

use std::ffi::CStr;

/// Offsets that every version shares.
pub const TYPE: u64 = 8;
pub const LENGTH: u64 = 16;
pub const BYTES_DATA: u64 = 32;
pub const STRING_STATE: u64 = 32;
pub const NEXT_THREAD: u64 = 8;
/// From `FRAME_OWNED_BY_CSTACK` up, a frame has no code.
pub const NATIVE_OWNER: u8 = 3;
/// Since 3.14 the low bits of a frame's reference to its code are tags.
pub const TAGS: u64 = 3;
/// Free-threaded, debugging and reference-tracing builds have these symbols, and other layouts.
pub const OTHER_BUILDS: [&CStr; 3] =
    [c"_Py_MergeZeroLocalRefcount", c"_Py_NegativeRefcount", c"PyModule_Create2TraceRefs"];
pub const MAX_CHARACTERS: usize = 1024;

/// How a thread's state leads to its innermost frame.
#[derive(Clone, Copy)]
pub enum Top {
    Direct(u64),
    /// Through a `_PyCFrame`.
    Indirect(u64, u64),
}

/// Where a frame is in its code.
#[derive(Clone, Copy)]
pub enum Position {
    /// An `int` at this offset, in units of this many bytes.
    Counted(u64, i32),
    /// A pointer at this offset, into instructions that start at that offset of the code object.
    Pointer(u64, u64),
}

/// How to tell which native call of the interpreter runs a frame.
#[derive(Clone, Copy)]
pub enum Entry {
    Unknown,
    /// A flag at this offset marks the outermost frame of each `_PyCFrame`, whose link is at that.
    Flag(u64, u64),
    /// Each call puts a frame on the native stack, whose owner at this offset says so.
    Owner(u64),
}

/// How `_PyRuntime` leads to the threads' states.
#[derive(Clone, Copy)]
pub struct Threads {
    /// The offsets of the first interpreter in it, and of that one's first thread.
    pub path: [u64; 2],
    /// `path` says where in `_PyRuntime` those offsets are stored.
    pub is_indirect: bool,
    /// The offset of a thread's `pthread_t`.
    pub pthread: u64,
}

/// The offsets of one version, from its headers.
#[derive(Clone, Copy)]
pub struct Layout {
    pub top: Top,
    pub previous: u64,
    pub code: u64,
    pub position: Position,
    pub entry: Entry,
    pub file: u64,
    pub name: u64,
    pub first_line: u64,
    pub line_table: u64,
    /// Where the characters of an ASCII string start, and those of any other.
    pub characters: [u64; 2],
    pub threads: Threads,
}

impl Layout {
    pub fn of(minor: u32) -> Option<Self> {
        let v9 = Self {
            top: Top::Direct(24),
            previous: 24,
            code: 32,
            position: Position::Counted(104, 1),
            entry: Entry::Unknown,
            file: 104,
            name: 112,
            first_line: 40,
            line_table: 120,
            characters: [48, 72],
            threads: Threads { path: [32, 8], is_indirect: false, pthread: 176 },
        };
        let v11 = Self {
            top: Top::Indirect(56, 8),
            previous: 48,
            position: Position::Pointer(56, 184),
            entry: Entry::Flag(68, 16),
            file: 112,
            name: 128,
            first_line: 72,
            line_table: 136,
            threads: Threads { path: [40, 16], is_indirect: false, pthread: 152 },
            ..v9
        };
        let v12 = Self {
            top: Top::Indirect(56, 0),
            previous: 8,
            code: 0,
            position: Position::Pointer(56, 192),
            entry: Entry::Owner(70),
            first_line: 68,
            characters: [40, 56],
            threads: Threads { path: [40, 72], is_indirect: false, pthread: 136 },
            ..v11
        };
        let v13 = Self {
            top: Top::Direct(72),
            position: Position::Pointer(56, 200),
            threads: Threads { path: [40, 72], is_indirect: true, pthread: 152 },
            ..v12
        };
        let v14 = Self { position: Position::Pointer(56, 208), entry: Entry::Owner(74), ..v13 };
        Some(match minor {
            9 => v9,
            10 => Self { position: Position::Counted(96, 2), ..v9 },
            11 => v11,
            12 => v12,
            13 => v13,
            14 => v14,
            15 => Self { threads: Threads { pthread: 176, ..v14.threads }, ..v14 },
            _ => return None,
        })
    }

    /// For a string with this state: the offset of its characters, and the width of each.
    pub fn characters_of(&self, state: u8) -> Option<(u64, usize)> {
        const COMPACT: u8 = 1 << 5;
        const ASCII: u8 = 1 << 6;
        let width = usize::from(state >> 2 & 7);
        (state & COMPACT != 0 && width != 0)
            .then(|| (self.characters[usize::from(state & ASCII == 0)], width))
    }
}

/// Decodes characters of this width.
pub fn text(bytes: &[u8], width: usize) -> String {
    let character = |bytes: &[u8]| {
        let code = bytes.iter().rfold(0, |code, &byte| code << 8 | u32::from(byte));
        char::from_u32(code).filter(|&c| c != '\0').unwrap_or(char::REPLACEMENT_CHARACTER)
    };
    bytes.chunks(width).take(MAX_CHARACTERS).map(character).collect()
}

/// Whether a module with this file name is the interpreter.
pub fn is_interpreter(name: &[u8]) -> bool {
    name.starts_with(b"libpython") || name.starts_with(b"python")
}
