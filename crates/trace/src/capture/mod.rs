//! A captured launch, as `docs/replay.md` specifies it: a JSON file that names blobs.

pub mod options;

use crate::BlobId;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::io::{self, Read};

/// No JSON file of this module is larger.
pub const MAX_FILE_BYTES: u64 = 16 << 20;
/// How long a process may spend on the captures that it chooses itself.
pub const AUTOMATIC_SECONDS: u64 = 20;

/// A `*.capture` file. It is written anew as the launch starts and ends.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub kernel: String,
    /// Counts the process's launches of kernels with this name, from 1.
    pub number: u64,
    pub pid: u32,
    #[serde(flatten)]
    pub outcome: Content,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Launch(Box<Launch>),
    /// Why there is nothing to replay.
    Problem(String),
}

impl Manifest {
    pub fn problem(&self) -> Option<&str> {
        if let Content::Problem(problem) = &self.outcome { Some(problem) } else { None }
    }

    pub fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(self).unwrap_or_default()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Launch {
    pub device: Device,
    pub program: Program,
    pub offset: Option<Vec<u64>>,
    pub global: Vec<u64>,
    pub local: Option<Vec<u64>>,
    pub arguments: Vec<Argument>,
    pub regions: Vec<Region>,
    /// The regions have their contents after the launch.
    pub finished: bool,
    /// What the launch may depend on that is not here.
    pub caveats: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Device {
    pub platform: String,
    pub name: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Program {
    pub units: Vec<Unit>,
    /// `None` if the one unit was built in one step.
    pub link_options: Option<String>,
}

impl Program {
    pub fn blobs(&self) -> impl Iterator<Item = BlobId> {
        self.units.iter().flat_map(|unit| unit.headers.iter().map(|it| it.code).chain([unit.code]))
    }
}

/// A `*.origin` file: the sources that a binary was built from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Origin {
    pub binary: BlobId,
    pub program: Program,
}

impl Origin {
    /// Those that can be read.
    #[cfg(feature = "read")]
    pub fn all_in(trace: &crate::read::Trace) -> Vec<Self> {
        let files = trace.files(crate::folder::ORIGIN);
        files.flat_map(|file| crate::folder::read_json(file, MAX_FILE_BYTES)).collect()
    }

    pub fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(self).unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Form {
    Source,
    Il,
    Binary,
}

/// Which of a unit's headers each operand of `#include` in one text led to.
pub type Includes = BTreeMap<String, usize>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unit {
    pub form: Form,
    pub code: BlobId,
    pub options: String,
    pub includes: Includes,
    pub headers: Vec<Header>,
    /// Specialization constants, by their ids.
    pub constants: Vec<(u32, Vec<u8>)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    pub name: String,
    pub code: BlobId,
    pub includes: Includes,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Argument {
    Value {
        bytes: Vec<u8>,
    },
    /// A size with no value: local memory, or a null buffer.
    Local {
        size: u64,
    },
    /// A buffer, or an image that is made from one.
    Buffer {
        region: usize,
        offset: u64,
        size: u64,
        image: Option<Image>,
    },
    Image {
        region: usize,
    },
    Pointer {
        region: usize,
        offset: u64,
    },
    Sampler {
        normalized: bool,
        addressing: u32,
        filter: u32,
    },
}

impl Argument {
    pub fn region(&self) -> Option<usize> {
        match *self {
            Self::Buffer { region, .. } | Self::Image { region } | Self::Pointer { region, .. } => {
                Some(region)
            }
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Image {
    /// A `cl_mem_object_type`.
    pub shape: u32,
    pub order: u32,
    pub channel_type: u32,
    /// Of the flags, those that say how kernels may use it.
    pub access: u64,
    pub pixel_bytes: u64,
    /// As in the region of a copy: an array's layers follow its last dimension.
    pub extent: [u64; 3],
    /// In the buffer that it is made from, or 0.
    pub row_pitch: u64,
}

/// Memory that overlaps no other region.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Region {
    #[serde(flatten)]
    pub memory: Memory,
    pub size: u64,
    /// Blobs made by [`pack`].
    pub before: Option<BlobId>,
    pub after: Option<BlobId>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Memory {
    Buffer,
    Image(Image),
    Svm { address: u64, flags: u64 },
    Usm { address: u64, home: Home },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Home {
    Host,
    Device,
    Shared,
}

impl Memory {
    /// Where it was, if the program could point into it.
    pub fn address(self) -> Option<u64> {
        match self {
            Self::Svm { address, .. } | Self::Usm { address, .. } => Some(address),
            Self::Buffer | Self::Image(_) => None,
        }
    }
}

/// A region's contents, as they are stored.
pub fn pack(contents: &[u8]) -> io::Result<Vec<u8>> {
    zstd::bulk::compress(contents, 1)
}

/// `None` unless `packed` holds exactly `size` bytes.
pub fn unpack(packed: &[u8], size: u64) -> Option<Vec<u8>> {
    let mut contents = Vec::new();
    contents.try_reserve_exact(usize::try_from(size).ok()?).ok()?;
    let mut decoder = zstd::Decoder::with_buffer(packed).ok()?;
    decoder.by_ref().take(size).read_to_end(&mut contents).ok()?;
    (contents.len() as u64 == size && decoder.read(&mut [0]).ok()? == 0).then_some(contents)
}

/// What `tune` found, and the launches that it holds for: a `*.tuned` file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tuning {
    pub kernel: String,
    pub device: String,
    /// The unit that defines the kernel.
    pub code: BlobId,
    pub dimensions: usize,
    pub original: Choice,
    pub tuned: Choice,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Choice {
    /// `None` leaves it to the driver.
    pub local: Option<Vec<u64>>,
    pub options: String,
}

impl Tuning {
    pub fn from_json(text: &str) -> Result<Self, String> {
        let tuning: Self = serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|error| error.to_string())?;
        let fits = |local: &Vec<u64>| local.len() == tuning.dimensions && !local.contains(&0);
        if !tuning.tuned.local.iter().all(fits) {
            return Err(format!("its group size must be {} numbers above 0", tuning.dimensions));
        }
        Ok(tuning)
    }
}
