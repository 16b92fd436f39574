//! A recorded call, joined with its row of the API table.

mod effects;

pub use effects::{Given, HANDLE_BYTES, SetArgument};

use borsh::{BorshDeserialize, BorshSerialize};
use clscope_api::{
    Class, Function, Id, Kind, Param, Parameter, Returns, Role, Scalar, Work, status_name,
};
use clscope_trace::Signature;
use clscope_trace::read::{self, Value};
use std::fmt;

/// An OpenCL status. One that the registry does not name stays a number.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, BorshSerialize, BorshDeserialize,
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "String", inline))]
pub struct Status(pub i32);

impl Status {
    pub fn word(self) -> std::borrow::Cow<'static, str> {
        match self.0 {
            0 => "CL_SUCCESS".into(),
            _ => self.to_string().into(),
        }
    }
}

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
    /// By [`Param`], its position or [`ABSENT`].
    positions: [u8; Param::COUNT],
    /// The same for the parameters that have these roles.
    blocking: u8,
    wait_list: u8,
    event_out: u8,
    /// The position of each parameter that passes objects in, and their kind.
    given: Vec<(usize, Kind)>,
}

const ABSENT: u8 = u8::MAX;

/// Names a stack of one process. Two ids may have the same frames.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, BorshSerialize, BorshDeserialize,
)]
pub struct StackId(pub std::num::NonZeroU32);

impl Known {
    pub fn new(signature: &Signature) -> Self {
        let row = Function::named(&signature.name).find(|row| Signature::of(row) == *signature);
        let fails_with_null = row.is_some_and(|row| {
            row.class == Class::Allocate
                && row.params.iter().all(|param| param.role != Role::StatusOut)
        });
        let params = row.map_or(&[][..], |row| row.params);
        let mut positions = [ABSENT; Param::COUNT];
        (0..).zip(params).for_each(|(position, param)| positions[param.name as usize] = position);
        let with_role = |wanted: fn(Role) -> bool| {
            params.iter().position(|param| wanted(param.role)).map_or(ABSENT, |at| at as u8)
        };
        let kind = |(position, param): (usize, &Parameter)| match param.role {
            Role::Value(Scalar::Handle(kind)) | Role::In(Scalar::Handle(kind), _) => {
                Some((position, kind))
            }
            Role::WaitList(_) => Some((position, Kind::Event)),
            _ => None,
        };
        Self {
            positions,
            blocking: with_role(|role| role == Role::Blocking),
            wait_list: with_role(|role| matches!(role, Role::WaitList(_))),
            event_out: with_role(|role| role == Role::EventOut),
            given: params.iter().enumerate().filter_map(kind).collect(),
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
    pub fn params(&self) -> &'static [Parameter] {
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

    #[inline(always)]
    pub fn value(&self, name: Param) -> Value<'a> {
        self.at(self.known.positions[name as usize])
    }

    #[inline(always)]
    fn at(&self, position: u8) -> Value<'a> {
        if position == ABSENT { Value::Unknown } else { self.raw.value(position.into()) }
    }

    #[inline]
    pub fn blocks(&self) -> bool {
        matches!(self.at(self.known.blocking), Value::Word(1..))
    }

    #[inline]
    pub fn wait_list(&self) -> &'a [u64] {
        words(self.at(self.known.wait_list))
    }

    /// The event that it gave the program, if any.
    #[inline]
    pub fn event_out(&self) -> &'a [u64] {
        words(self.at(self.known.event_out))
    }

    #[inline(always)]
    pub fn word(&self, name: Param) -> Option<u64> {
        word(self.value(name))
    }

    #[inline(always)]
    pub fn words(&self, name: Param) -> &'a [u64] {
        words(self.value(name))
    }

    pub fn text(&self, name: Param) -> Option<String> {
        match self.value(name) {
            Value::Bytes(bytes) => Some(text(bytes)),
            _ => None,
        }
    }

    /// What a query asks for.
    pub fn question(&self) -> Option<u32> {
        self.word(Param::param_name)?.try_into().ok()
    }

    /// What a query was told.
    pub fn answer(&self) -> Option<&'a [u8]> {
        match self.value(Param::param_value) {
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
