//! The shape of a row of the table.

use crate::{FUNCTIONS, Id, Kind, Len, Param, Role, Scalar};
use std::fmt;

/// What a command does on its device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "borsh", derive(borsh::BorshSerialize, borsh::BorshDeserialize))]
pub enum Work {
    Kernel,
    /// A host function that the queue runs.
    Native,
    /// A command buffer.
    Batch,
    Read,
    Write,
    /// A copy between two memory objects.
    Copy,
    /// A copy between two pointers; its direction depends on what they point to.
    Memcpy,
    Fill,
    Map,
    Unmap,
    Migrate,
    Marker,
    Barrier,
    Free,
    Other,
}

impl Work {
    /// Whether the command runs the program's code.
    #[inline(always)]
    pub const fn computes(self) -> bool {
        matches!(self, Work::Kernel | Work::Native | Work::Batch)
    }

    /// Whether the command moves or writes memory.
    #[inline(always)]
    pub const fn moves_data(self) -> bool {
        use Work::*;
        matches!(self, Read | Write | Copy | Memcpy | Fill | Map | Unmap | Migrate)
    }
}

/// What a function does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Query,
    Create,
    Retain,
    Release,
    /// Allocates shared or unified memory.
    Allocate,
    Free,
    /// Compiles or links a program.
    Build,
    SetArgument,
    /// Blocks until commands have finished.
    Wait,
    Command(Work),
    /// Adds a command to a command buffer.
    Record,
    Other,
    /// The signature is not known: the call is counted and timed without its arguments.
    Opaque,
}

/// What a function returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Returns {
    Status,
    Value(Scalar),
    Nothing,
}

/// A version of OpenCL or of an extension, packed like a `cl_version`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32);

impl Version {
    pub const fn new(major: u32, minor: u32, patch: u32) -> Self {
        Self(major << 22 | minor << 12 | patch)
    }

    /// Reads a platform's or device's version string, such as `OpenCL 3.0 CUDA`.
    pub fn parse(text: &str) -> Option<Self> {
        let (major, minor) = text.strip_prefix("OpenCL ")?.split(' ').next()?.split_once('.')?;
        Some(Self::new(major.parse::<u8>().ok()?.into(), minor.parse::<u8>().ok()?.into(), 0))
    }
}

impl fmt::Display for Version {
    /// Leaves out the patch level, which OpenCL's own versions do not have.
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}.{}", self.0 >> 22, self.0 >> 12 & 0x3ff)
    }
}

/// Where a function is specified.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin {
    /// `None` for a core function.
    pub extension: Option<&'static str>,
    /// The first version, of OpenCL or of the extension, with this signature.
    pub since: Option<Version>,
    /// The version of the extension that changed this signature.
    pub before: Option<Version>,
    /// The version of OpenCL that deprecated the function.
    pub deprecated: Option<Version>,
}

pub(crate) const fn core(major: u32, minor: u32) -> Origin {
    Origin { extension: None, since: None, before: None, deprecated: None }.since(major, minor, 0)
}

pub(crate) const fn ext(name: &'static str) -> Origin {
    Origin { extension: Some(name), since: None, before: None, deprecated: None }
}

impl Origin {
    pub(crate) const fn since(self, major: u32, minor: u32, patch: u32) -> Self {
        Self { since: Some(Version::new(major, minor, patch)), ..self }
    }

    pub(crate) const fn before(self, major: u32, minor: u32, patch: u32) -> Self {
        Self { before: Some(Version::new(major, minor, patch)), ..self }
    }

    pub(crate) const fn deprecated(self, major: u32, minor: u32) -> Self {
        Self { deprecated: Some(Version::new(major, minor, 0)), ..self }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Parameter {
    pub name: Param,
    pub role: Role,
}

/// One entry point.
#[derive(Clone, Copy, Debug)]
pub struct Function {
    pub id: Id,
    /// The function that this one is an extension's spelling of, or else `id`. Match on this.
    pub acts_as: Id,
    pub name: &'static str,
    pub class: Class,
    pub origin: Origin,
    pub returns: Returns,
    /// The kind of the handles that it returns, or fills an array with. It has made them, unless it
    /// is a query.
    pub yields: Option<Kind>,
    pub params: &'static [Parameter],
}

impl Function {
    /// The kind of the first parameter, if that is a handle.
    #[inline(always)]
    pub fn subject(&self) -> Option<Kind> {
        match self.params.first()?.role {
            Role::Value(Scalar::Handle(kind)) => Some(kind),
            _ => None,
        }
    }

    /// The position of the parameter called `name`.
    #[inline]
    pub fn position(&self, name: Param) -> Option<usize> {
        self.params.iter().position(|param| param.name == name)
    }

    /// Every row for the C name `name`: several where the signature has changed.
    pub fn named(name: &str) -> impl Iterator<Item = &'static Function> {
        FUNCTIONS.iter().filter(move |function| function.name == name)
    }

    /// The row for `name` on a driver that has `version` of its extension. `version` is asked
    /// only where the signature depends on it.
    pub fn find(
        name: &str,
        version: impl FnOnce(&str) -> Option<Version>,
    ) -> Option<&'static Function> {
        let first = Self::named(name).next()?;
        let (Some(extension), Some(_)) = (first.origin.extension, first.origin.since) else {
            return Some(first);
        };
        let version = version(extension);
        Self::named(name).find(|row| match version {
            None => row.class == Class::Opaque,
            Some(version) => {
                row.origin.since.is_none_or(|since| since <= version)
                    && row.origin.before.is_none_or(|before| version < before)
            }
        })
    }
}

/// Runs `$body` for each parameter. A loop would leave the unrolling to the optimiser's whim.
#[macro_export]
macro_rules! for_each_param {
    ($function:expr, |$position:ident, $role:ident| $body:block) => {
        $crate::for_each_param!(@ $function, $position, $role, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    };
    (@ $function:expr, $position:ident, $role:ident, $body:block, $($index:literal)*) => {
        const { assert!([$($index),*].len() == $crate::MAX_PARAMS) };
        #[allow(unused_assignments)]
        'params: {$(
            let Some(param) = $function.params.get($index) else { break 'params };
            let ($position, $role): (usize, _) = ($index, param.role);
            $body
        )*}
    };
}

impl Id {
    pub const fn function(self) -> &'static Function {
        &FUNCTIONS[self as usize]
    }
}

/// A row's key is its C name, followed by `_variant` in lower case where there are several.
pub(crate) const fn c_name(key: &'static str) -> &'static str {
    let bytes = key.as_bytes();
    let mut end = bytes.len();
    while bytes[end - 1].is_ascii_lowercase() && end > 1 {
        end -= 1;
    }
    if bytes[end - 1] == b'_' { key.split_at(end - 1).0 } else { key }
}

pub(crate) const fn yields(returns: Returns, params: &[Parameter]) -> Option<Kind> {
    match (returns, params) {
        (Returns::Value(Scalar::Handle(kind)), _) => Some(kind),
        (_, [Parameter { role: Role::Out(Scalar::Handle(kind), Len::Filled(..)), .. }, ..]) => {
            Some(*kind)
        }
        (_, [_, rest @ ..]) => yields(returns, rest),
        (_, []) => None,
    }
}

macro_rules! functions {
    ($(
        $key:ident
        $(: $class:expr, $origin:expr, $returns:expr, { $($param:ident: $role:expr,)* })?
        $(= $original:ident, $own_origin:expr;)?
    )*) => {
        use crate::function::{Class::*, c_name, core, ext, yields};
        use crate::role::vocabulary::*;
        use crate::{Function, Parameter, Returns, Work};

        /// A function's position in [`FUNCTIONS`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(non_camel_case_types)]
        #[repr(u16)]
        pub enum Id { $($key,)* }

        pub static FUNCTIONS: [Function; [$(Id::$key),*].len()] = [$(rows::$key,)*];

        #[allow(non_upper_case_globals)]
        mod rows {
            use super::*;

            $(pub const $key: Function = {
                let (id, name) = (Id::$key, c_name(stringify!($key)));
                $(
                    #[allow(non_camel_case_types, dead_code)]
                    enum Position { $($param,)* }
                    $(
                        #[allow(dead_code)]
                        const $param: u8 = Position::$param as u8;
                    )*
                    const PARAMS: &[Parameter] = &[$(Parameter { name: crate::Param::$param, role: $role },)*];
                    Function {
                        id,
                        acts_as: id,
                        name,
                        class: $class,
                        origin: $origin,
                        returns: $returns,
                        yields: yields($returns, PARAMS),
                        params: PARAMS,
                    }
                )?
                $(Function { id, name, origin: $own_origin, ..$original })?
            };)*
        }
    };
}
