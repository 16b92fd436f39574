//! One message of an engine, in terms that all engines share.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Global,
    Local,
    Private,
}

impl Space {
    pub fn word(self) -> &'static str {
        match self {
            Self::Global => "global",
            Self::Local => "local",
            Self::Private => "private",
        }
    }
}

/// The allocation that an address is in or near.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Unknown,
    /// The engine's allocation with this number, and the offset into it. Number 0 is the null pointer.
    Numbered(u64, i64),
    /// One of this many bytes, and the offset into it.
    Sized(u64, i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    Branch,
    Address,
    Store(Space),
    /// A whole struct or array is copied to global memory, and only a part of it need be unset.
    Copy,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    OutOfBounds {
        space: Space,
        bytes: u64,
        target: Target,
    },
    /// An index beyond an array's declared size. No access need follow.
    Index {
        index: i64,
        size: u64,
    },
    Race {
        space: Space,
        target: Target,
    },
    /// With how many of how many work-items came, if that is known.
    Divergence(Option<[u64; 2]>),
    Uninitialized(Use),
    /// A load from write-only memory, or a store to read-only memory.
    Flags,
    /// An image function, and the channel type that it was given.
    Image {
        function: String,
        channel_type: u32,
    },
    Other(String),
    /// The engine could not go on. This says nothing about the kernel.
    Failure(String),
}

/// What one work-item did. An engine leaves out what it does not know.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Access {
    pub local_id: Option<[u64; 3]>,
    pub group_id: Option<[u64; 3]>,
    /// As in the line tables.
    pub position: Option<(String, u32)>,
    pub column: Option<usize>,
    pub writes: bool,
    pub is_atomic: bool,
    pub is_volatile: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    pub event: Event,
    /// A race has two.
    pub accesses: Vec<Access>,
}

/// What follows `label` in `text`.
pub fn after<'a>(text: &'a str, label: &str) -> Option<&'a str> {
    text.split_once(label).map(|(_, rest)| rest)
}

/// The decimal number that follows `label`. It may have a sign, and commas between its digits.
pub fn number_after<T: std::str::FromStr>(text: &str, label: &str) -> Option<T> {
    let digits =
        after(text, label)?.split(|c: char| !c.is_ascii_digit() && c != ',' && c != '-').next()?;
    digits.replace(',', "").parse().ok()
}

pub fn hex_after(text: &str, label: &str) -> Option<u64> {
    u64::from_str_radix(after(text, label)?.split(|c: char| !c.is_ascii_hexdigit()).next()?, 16)
        .ok()
}

/// The three numbers that follow `label`, which ends with their opening bracket.
pub fn id_after(text: &str, label: &str) -> Option<[u64; 3]> {
    let numbers =
        after(text, label)?.split(')').next()?.split(',').map(|it| it.trim().parse().ok());
    numbers.collect::<Option<Vec<_>>>()?.try_into().ok()
}
