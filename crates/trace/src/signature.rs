//! How each function's records are laid out. A log carries these, so it describes itself.

use crate::record::{COMPLETION_STATE, REMEMBERED_ELEMENTS};
use crate::varint;
use clscope_api::{Class, FUNCTIONS, Function, Returns, Role, coded};

coded! {
    /// How a parameter is stored.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum Wire {
        Omitted = 0,
        /// One number in the entry record.
        Word = 1,
        /// An array of numbers in the exit record.
        Words = 2,
        /// Bytes in the exit record.
        Bytes = 3,
    }
}

impl Wire {
    #[inline(always)]
    pub const fn of(role: Role) -> Self {
        use Role::*;
        match role {
            StatusOut => Self::Omitted,
            Value(_) | Blocking => Self::Word,
            In(..) | Out(..) | WaitList(_) | EventOut | Properties | ImageDescription => {
                Self::Words
            }
            Source(..) | Il(_) | Binaries(..) => Self::Words,
            Color | Text | Texts(_) | Bytes(_) | Answer(..) => Self::Bytes,
        }
    }

    /// How many words of the previous call the next one is stored as differences from.
    #[inline(always)]
    pub(crate) const fn remembered(self) -> usize {
        match self {
            Self::Word => 1,
            Self::Words => REMEMBERED_ELEMENTS,
            // One for values of 4 bytes, and one for values of 8.
            Self::Bytes => 2,
            Self::Omitted => 0,
        }
    }
}

#[inline(always)]
pub(crate) const fn has_result(function: &Function) -> bool {
    matches!(function.returns, Returns::Value(_))
}

#[inline(always)]
pub(crate) const fn is_command(function: &Function) -> bool {
    matches!(function.class, Class::Command(_))
}

/// Where each function's remembered words start in a lane's state: its result, then its
/// parameters. The last entry is the state's length.
pub(crate) const STATE_OFFSETS: [u16; FUNCTIONS.len() + 1] = {
    let mut offsets = [COMPLETION_STATE as u16; FUNCTIONS.len() + 1];
    let mut index = 0;
    while index < FUNCTIONS.len() {
        let params = FUNCTIONS[index].params;
        let (mut words, mut position) = (1, 0);
        while position < params.len() {
            words += Wire::of(params[position].role).remembered();
            position += 1;
        }
        offsets[index + 1] = offsets[index] + words as u16;
        index += 1;
    }
    offsets
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    pub name: String,
    /// The exit record holds a returned value beside the status.
    pub has_result: bool,
    /// The exit record holds a [`crate::Timing`].
    pub is_command: bool,
    pub params: Vec<(String, Wire)>,
}

impl Signature {
    pub fn of(function: &Function) -> Self {
        let params =
            function.params.iter().map(|param| (param.name.as_str().into(), Wire::of(param.role)));
        Self {
            name: function.name.into(),
            has_result: has_result(function),
            is_command: is_command(function),
            params: params.collect(),
        }
    }

    /// This build's signatures, as a frame's payload.
    pub(crate) fn encode_table() -> Vec<u8> {
        let mut out = Vec::new();
        for function in &FUNCTIONS {
            varint::push_bytes(&mut out, function.name.as_bytes());
            out.push(u8::from(has_result(function)) | u8::from(is_command(function)) << 1);
            out.push(function.params.len() as u8);
            for param in function.params {
                varint::push_bytes(&mut out, param.name.as_str().as_bytes());
                out.push(Wire::of(param.role) as u8);
            }
        }
        out
    }

    pub(crate) fn table_id(encoded: &[u8]) -> u32 {
        xxhash_rust::xxh3::xxh3_64(encoded) as u32
    }

    #[cfg(feature = "read")]
    pub(crate) fn decode_table(bytes: &[u8]) -> Option<Vec<Self>> {
        const MAX_FUNCTIONS: usize = 1024;
        let mut input = varint::Input(bytes);
        let mut table = Vec::new();
        while !input.0.is_empty() {
            let (name, flags, count) = (input.text()?, input.number()?, input.number()?);
            if count > clscope_api::MAX_PARAMS as u64 || table.len() == MAX_FUNCTIONS {
                return None;
            }
            let params = (0..count)
                .map(|_| Some((input.text()?, Wire::from_code(input.number()?)?)))
                .collect::<Option<_>>()?;
            table.push(Self {
                name,
                has_result: flags & 1 != 0,
                is_command: flags & 2 != 0,
                params,
            });
        }
        Some(table)
    }
}
