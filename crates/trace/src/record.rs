//! The vocabulary of records, shared by the writer and the reader.

use clscope_api::coded;

/// Every record starts with a tag, then the ticks since the previous record of its chunk.
pub(crate) mod tag {
    pub const NOTE: u64 = 1;
    pub const COMPLETION: u64 = 2;
    /// A piece of a record that is too long for a chunk.
    pub const FRAGMENT: u64 = 3;
    /// The first tag of function 0. Each function has one for each of the three below.
    pub const FIRST_CALL: u64 = 4;
    pub const PER_FUNCTION: u64 = 3;
    pub const ENTRY: u64 = 0;
    pub const SUCCESS: u64 = 1;
    /// An exit with a status other than 0.
    pub const FAILURE: u64 = 2;
}

/// What stands before the data behind a pointer. Above these, it is `LENGTH` plus the length.
pub(crate) mod field {
    pub const NULL: u64 = 0;
    pub const UNKNOWN: u64 = 1;
    pub const LENGTH: u64 = 2;
}

/// How many elements of an array are differences from the function's previous call.
pub(crate) const REMEMBERED_ELEMENTS: usize = 3;
/// The words that completions remember, at the start of a lane's state.
pub(crate) const COMPLETION_STATE: usize = 3;

coded! {
    /// Whether a command's device times were asked for.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    #[cfg_attr(feature = "read", derive(borsh::BorshSerialize, borsh::BorshDeserialize))]
    #[cfg_attr(feature = "read", borsh(use_discriminant = true))]
    pub enum Timing {
        /// No: the call failed, has no event, or is on a queue without profiling.
        Off = 0,
        /// Yes, and a [`Completion`] follows when it finishes.
        Always = 1,
        /// Yes, as one of a random sample.
        Sampled = 2,
        /// No, as the sample passed it over.
        Skipped = 3,
    }
}

/// What became of a command.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Completion {
    /// With `call_start`, identifies the call that enqueued the command.
    pub lane: u32,
    /// Ticks for the writer; the reader gives nanoseconds.
    pub call_start: u64,
    pub call_end: u64,
    pub device: u64,
    /// `CL_COMPLETE`, or an error code.
    pub status: i32,
    /// Queued, submitted, started and ended on the device's clock; 0 where the driver gave none.
    pub stamps: [u64; 4],
}

coded! {
    /// A record of numbers and bytes. Readers skip the kinds that they don't know.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    #[cfg_attr(feature = "read", derive(borsh::BorshSerialize, borsh::BorshDeserialize))]
    #[cfg_attr(feature = "read", borsh(use_discriminant = true))]
    pub enum NoteKind {
        /// The lane now belongs to the thread with this id, or to none for 0. Bytes: its name.
        Thread = 1,
        /// The answer to our own query. Words: object kind, handle, query name, device or 0.
        Fact = 2,
        /// Bytes: the name of an extension function that the program was given unwrapped.
        Untraced = 3,
        /// The lane's next call is outside the chosen scope, and is there to name objects.
        OutOfScope = 4,
        /// Words: 1 where recording resumes, 0 where it pauses.
        Recording = 5,
        /// Words: the range's id, or 0 and the number of one of the thread's stacks. Bytes: its name.
        RangeStart = 6,
        /// Words as for `RangeStart`. Bytes: a new name, if any.
        RangeEnd = 7,
        /// Bytes: the name of an instant.
        Mark = 8,
        /// Bytes: a setting's name, a zero, and a pattern of it that has matched something.
        Matched = 9,
        /// Bytes: the name of an [`Untraced`](Self::Untraced) function that the program has called.
        UntracedCall = 10,
        /// An executable or library that stacks lead through. `docs/stacks.md` has this and the rest.
        Module = 16,
        /// Defines a stack by its frames.
        Stack = 17,
        /// Words: the stack of the lane's innermost call in progress.
        CallStack = 18,
        /// Words: the hash of what the lane's innermost call in progress writes.
        TransferHash = 19,
        /// Words: what happened, as a [`HostChange`]; the memory's address; 1 if it is a buffer's.
        HostChange = 20,
        /// Words: the first events that the lane's innermost call in progress is about to wait for.
        Awaited = 21,
    }
}

coded! {
    /// What happened to host memory that the program had given to a command or a buffer.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub enum HostChange {
        Changed = 1,
        Unmapped = 2,
        /// It was on the stack, in a function that has returned.
        OutOfScope = 3,
    }
}

/// Names code or captured memory that is stored once in the trace's folder.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
#[serde(into = "String", try_from = "String")]
pub struct BlobId {
    pub hash: u128,
    pub len: u64,
}

impl BlobId {
    pub fn of(bytes: &[u8]) -> Self {
        Self { hash: xxhash_rust::xxh3::xxh3_128(bytes), len: bytes.len() as u64 }
    }

    pub fn to_words(self) -> [u64; 3] {
        [self.hash as u64, (self.hash >> 64) as u64, self.len]
    }

    /// The blobs that an array in a record names.
    pub fn all_in(words: &[u64]) -> impl Iterator<Item = Self> {
        let id = |&[low, high, len]: &[u64; 3]| Self {
            hash: u128::from(high) << 64 | u128::from(low),
            len,
        };
        words.as_chunks().0.iter().map(id)
    }

    pub fn file_name(self) -> String {
        format!("{:032x}", self.hash)
    }

    pub(crate) fn parse(file_name: &str, len: &str) -> Option<Self> {
        Some(Self { hash: u128::from_str_radix(file_name, 16).ok()?, len: len.parse().ok()? })
    }
}

impl From<BlobId> for String {
    fn from(id: BlobId) -> Self {
        format!("{}:{}", id.file_name(), id.len)
    }
}

impl TryFrom<String> for BlobId {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let id = text.split_once(':').and_then(|(name, len)| Self::parse(name, len));
        id.ok_or("a blob is named HASH:LENGTH")
    }
}

/// What stands for the module of a Python frame, in a [`NoteKind::Stack`].
pub const PYTHON_MODULE: u64 = 0;
