//! What a timeline format must be able to draw.

use serde_json::Value;
use std::io;

/// No two tracks have one id, and no track has the id of a process other than its own.
#[derive(Clone, Copy)]
pub struct Track {
    pub pid: u32,
    pub id: u32,
}

#[derive(Clone, Copy)]
pub enum TrackKind<'a> {
    Thread,
    /// Only holds other tracks.
    Group,
    /// Holds slices. The group is given with its name.
    Subtrack(Option<(Track, &'a str)>),
    Counter {
        unit: &'static str,
    },
}

/// An end of an arrow. That from a call to its command has the call's number.
#[derive(Clone, Copy)]
pub enum Flow {
    Out(u64),
    In(u64),
}

/// The slices of a track nest.
pub struct Slice<'a> {
    pub track: Track,
    pub category: &'static str,
    pub name: &'a str,
    pub start_ns: u64,
    /// `None` for an instant.
    pub end_ns: Option<u64>,
    pub flow: Option<Flow>,
    pub args: &'a [(&'a str, Value)],
}

/// A moment inside a slice that has been drawn.
#[derive(Clone, Copy)]
pub struct Spot {
    pub track: Track,
    pub time_ns: u64,
}

/// Things come in no order of time, but after the process or track that they are on.
pub trait Canvas {
    fn process(&mut self, pid: u32, name: &str) -> io::Result<()>;
    fn track(&mut self, track: Track, kind: TrackKind, name: &str) -> io::Result<()>;
    fn slice(&mut self, slice: &Slice) -> io::Result<()>;
    fn counter(&mut self, spot: Spot, name: &str, value: u64) -> io::Result<()>;
    /// The arrow of a wait list. Its id is that of no other arrow or flow.
    fn arrow(&mut self, id: u64, from: Spot, to: Spot) -> io::Result<()>;
}
