//! The types of number that memory can hold.

use clscope_api::cl::*;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Element {
    Half,
    Float,
    Double,
    Char,
    Uchar,
    Short,
    Ushort,
    Int,
    Uint,
    Long,
    Ulong,
    /// An image's channels that stand for numbers from 0 or -1 to 1.
    Unorm8,
    Unorm16,
    Snorm8,
    Snorm16,
}

use Element::*;

impl Element {
    /// The scalar types of OpenCL C.
    pub const NAMED: [(&str, Self); 11] = [
        ("half", Half),
        ("float", Float),
        ("double", Double),
        ("char", Char),
        ("uchar", Uchar),
        ("short", Short),
        ("ushort", Ushort),
        ("int", Int),
        ("uint", Uint),
        ("long", Long),
        ("ulong", Ulong),
    ];

    /// What a type such as `float4*` is made of.
    pub fn of_type(name: &str) -> Option<Self> {
        let name = name.trim().trim_end_matches(['*', ' ']).replace("unsigned ", "u");
        let scalar = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let is_vector = ["", "2", "3", "4", "8", "16"].contains(&&name[scalar.len()..]);
        Self::NAMED.iter().find(|(known, _)| is_vector && *known == scalar).map(|(_, it)| *it)
    }

    pub fn of_channel(channel_type: u32) -> Option<Self> {
        Some(match channel_type {
            CL_HALF_FLOAT => Half,
            CL_FLOAT => Float,
            CL_SIGNED_INT8 => Char,
            CL_SIGNED_INT16 => Short,
            CL_SIGNED_INT32 => Int,
            CL_UNSIGNED_INT8 => Uchar,
            CL_UNSIGNED_INT16 => Ushort,
            CL_UNSIGNED_INT32 => Uint,
            CL_UNORM_INT8 => Unorm8,
            CL_UNORM_INT16 => Unorm16,
            CL_SNORM_INT8 => Snorm8,
            CL_SNORM_INT16 => Snorm16,
            _ => return None,
        })
    }

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub fn bytes(self) -> usize {
        match self {
            Char | Uchar | Unorm8 | Snorm8 => 1,
            Half | Short | Ushort | Unorm16 | Snorm16 => 2,
            Float | Int | Uint => 4,
            Double | Long | Ulong => 8,
        }
    }

    pub fn is_real(self) -> bool {
        self.real(&[0; 8][..self.bytes()]).is_some()
    }

    /// `None` for an integer, and for the stub at the end of a buffer.
    pub(super) fn real(self, bytes: &[u8]) -> Option<f64> {
        let bits = bits(bytes);
        Some(match self {
            _ if bytes.len() != self.bytes() => return None,
            Half => half::f16::from_bits(bits as u16).into(),
            Float => f32::from_bits(bits as u32).into(),
            Double => f64::from_bits(bits),
            Unorm8 => bits as f64 / 255.0,
            Unorm16 => bits as f64 / 65535.0,
            Snorm8 => f64::from(bits as i8) / 127.0,
            Snorm16 => f64::from(bits as i16) / 32767.0,
            _ => return None,
        })
    }

    pub(super) fn show(self, bytes: &[u8]) -> String {
        let spare = 64 - 8 * self.bytes();
        match (self, self.real(bytes)) {
            (Double, Some(real)) => format!("{real:?}"),
            (_, Some(real)) => format!("{:?}", real as f32),
            (Char | Short | Int | Long, _) => {
                (((bits(bytes) << spare) as i64) >> spare).to_string()
            }
            _ => bits(bytes).to_string(),
        }
    }
}

fn bits(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}
