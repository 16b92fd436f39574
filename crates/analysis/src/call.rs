//! A recorded call, joined with its row of the API table.

mod effects;

pub use effects::{Given, HANDLE_BYTES, SetArgument};

use crate::stacks::StackId;
use clscope_api::{Class, Function, Id, Param, Returns, Role, Work, status_name};
use clscope_trace::Signature;
use clscope_trace::read::{self, Value};
use std::fmt;

/// An OpenCL status. One that the registry does not name stays a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Status(pub i32);

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match status_name(self.0) {
            Some(name) => f.pad(name),
            None => self.0.fmt(f),
        }
    }
}

impl serde::Serialize for Status {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A function of a trace.
pub struct Known {
    pub signature: Signature,
    /// `None` for a function that this build has no row for.
    pub row: Option<&'static Function>,
    pub class: Class,
    /// It has no status, and tells of failure by returning null.
    fails_with_null: bool,
    /// By [`Common`], the position of that parameter.
    common: [Option<u8>; Common::COUNT],
}

/// Parameters that are read for every command, and so are looked up once for each function.
#[derive(Clone, Copy)]
pub enum Common {
    Queue,
    Kernel,
    Dimensions,
    GlobalSize,
    LocalSize,
    Blocking,
    WaitList,
    EventOut,
}

impl Common {
    const COUNT: usize = Self::EventOut as usize + 1;

    fn of(param: &Param) -> Option<Self> {
        Some(match (param.name, param.role) {
            ("command_queue", _) => Self::Queue,
            ("kernel", _) => Self::Kernel,
            ("work_dim", _) => Self::Dimensions,
            ("global_work_size", _) => Self::GlobalSize,
            ("local_work_size", _) => Self::LocalSize,
            (_, Role::Blocking) => Self::Blocking,
            (_, Role::WaitList(_)) => Self::WaitList,
            (_, Role::EventOut) => Self::EventOut,
            _ => return None,
        })
    }
}

impl Known {
    pub fn new(signature: &Signature) -> Self {
        let row = Function::named(&signature.name).find(|row| Signature::of(row) == *signature);
        let fails_with_null = row.is_some_and(|row| {
            row.class == Class::Allocate
                && row.params.iter().all(|param| param.role != Role::StatusOut)
        });
        let mut common = [None; Common::COUNT];
        for (position, param) in (0..).zip(row.map_or(&[][..], |row| row.params)) {
            if let Some(which) = Common::of(param) {
                common[which as usize].get_or_insert(position);
            }
        }
        Self {
            common,
            signature: signature.clone(),
            row,
            class: row.map_or(Class::Opaque, |row| row.class),
            fails_with_null,
        }
    }

    /// For an extension's spelling of a function, that function.
    #[inline]
    pub fn id(&self) -> Option<Id> {
        self.row.map(|row| row.acts_as)
    }

    /// There are none without a row.
    #[inline]
    pub fn params(&self) -> &'static [Param] {
        self.row.map_or(&[], |row| row.params)
    }
}

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub raw: read::Call<'a>,
    pub known: &'a Known,
    /// `None` until it returns.
    pub end_ns: Option<u64>,
}

impl<'a> Call<'a> {
    pub fn name(&self) -> &'a str {
        &self.known.signature.name
    }

    #[inline]
    pub fn id(&self) -> Option<Id> {
        self.known.id()
    }

    #[inline]
    pub fn duration_ns(&self) -> Option<u64> {
        Some(self.end_ns?.saturating_sub(self.raw.start_ns()))
    }

    #[inline]
    pub fn work(&self) -> Option<Work> {
        match self.known.class {
            Class::Command(work) => Some(work),
            _ => None,
        }
    }

    /// Known from `leave` on, under `--stacks`. `World::stacks` has the frames.
    #[inline]
    pub fn stack(&self) -> Option<StackId> {
        self.raw.annotations().stack.map(StackId)
    }

    /// Under `--hash-transfers`, the hash of the host's bytes that a new buffer starts with.
    pub fn initial_hash(&self) -> Option<u64> {
        self.raw.annotations().transfer_hash.filter(|_| self.known.class == Class::Create)
    }

    pub fn returns(&self) -> Returns {
        self.known.row.map_or(Returns::Status, |row| row.returns)
    }

    #[inline]
    pub fn failed(&self) -> bool {
        self.end_ns.is_some()
            && (self.raw.status() != 0 || self.known.fails_with_null && self.raw.result() == 0)
    }

    /// `None` if the call has not returned, or failed without saying why.
    pub fn status(&self) -> Option<Status> {
        let status = self.end_ns.map(|_| self.raw.status());
        status.filter(|&status| status != 0 || !self.failed()).map(Status)
    }

    pub fn value(&self, name: &str) -> Value<'a> {
        let position = self.known.row.and_then(|row| row.position(name));
        position.map_or(Value::Unknown, |position| self.raw.value(position))
    }

    #[inline(always)]
    pub fn common(&self, which: Common) -> Value<'a> {
        let position = self.known.common[which as usize];
        position.map_or(Value::Unknown, |position| self.raw.value(position.into()))
    }

    #[inline]
    pub fn blocks(&self) -> bool {
        matches!(self.common(Common::Blocking), Value::Word(1..))
    }

    #[inline]
    pub fn wait_list(&self) -> &'a [u64] {
        words(self.common(Common::WaitList))
    }

    /// The event that it gave the program, if any.
    #[inline]
    pub fn event_out(&self) -> &'a [u64] {
        words(self.common(Common::EventOut))
    }

    pub fn word(&self, name: &str) -> Option<u64> {
        word(self.value(name))
    }

    pub fn words(&self, name: &str) -> &'a [u64] {
        words(self.value(name))
    }

    pub fn text(&self, name: &str) -> Option<String> {
        match self.value(name) {
            Value::Bytes(bytes) => Some(text(bytes)),
            _ => None,
        }
    }

    /// What a query asks for.
    pub fn question(&self) -> Option<u32> {
        self.word("param_name")?.try_into().ok()
    }

    /// What a query was told.
    pub fn answer(&self) -> Option<&'a [u8]> {
        match self.value("param_value") {
            Value::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }

    /// The first argument whose role is `wanted`.
    pub fn find(&self, wanted: impl Fn(Role) -> bool) -> Value<'a> {
        let position = self.known.params().iter().position(|param| wanted(param.role));
        position.map_or(Value::Unknown, |position| self.raw.value(position))
    }
}

#[inline]
pub fn word(value: Value) -> Option<u64> {
    match value {
        Value::Word(word) => Some(word),
        _ => None,
    }
}

#[inline]
pub fn words(value: Value<'_>) -> &[u64] {
    match value {
        Value::Words(words) => words,
        _ => &[],
    }
}

/// A C string, or bytes that are meant as one.
pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
}

/// A little-endian number of up to eight bytes.
pub fn number(bytes: &[u8]) -> Option<u64> {
    (1..=8)
        .contains(&bytes.len())
        .then(|| bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)))
}

/// The handle that untyped bytes may be.
pub fn handle(bytes: &[u8]) -> Option<u64> {
    bytes.try_into().ok().map(u64::from_le_bytes)
}
