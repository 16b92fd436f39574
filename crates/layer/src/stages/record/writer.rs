//! Makes queries of our own, and writes their answers.

use crate::base::loader::{Loader, Query};
use crate::base::process::PerProcess;
use crate::base::thread::ThreadLane;
use clscope_api::{Id, Kind};
use clscope_trace::NoteKind;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

pub static DESCRIBED: PerProcess<Described> = PerProcess::new();

/// What this process's log has been told.
#[derive(Default)]
pub struct Described {
    /// Platforms and devices.
    pub handles: Mutex<BTreeSet<u64>>,
    /// Programs whose build may have gone on after the call, so that its log is still owed.
    pub unlogged: Mutex<BTreeSet<u64>>,
    /// Each program's kernels, by name, whose limits are recorded since its last build.
    pub kernels: Mutex<BTreeMap<u64, BTreeSet<Vec<u8>>>>,
    /// Contexts that were made without a callback for errors.
    pub quiet_contexts: Mutex<BTreeSet<u64>>,
}

/// Every handle that reaches these methods has just been accepted or returned by the driver.
pub struct Writer<'a> {
    pub lane: ThreadLane,
    pub loader: &'a Loader,
    pub described: &'a Described,
}

impl Writer<'_> {
    pub fn query<'a>(&'a self, id: Id, objects: &'a [u64]) -> Query<'a> {
        // SAFETY: the objects are live; see the type.
        unsafe { self.loader.query(id, objects) }
    }

    /// Records and returns one answer. `objects` is a handle and, for some queries, a device.
    pub fn fact(&self, kind: Kind, id: Id, objects: &[u64], name: u32) -> Vec<u8> {
        let Some(bytes) = self.query(id, objects).bytes(name) else { return Vec::new() };
        let device = objects.get(1).copied().unwrap_or(0);
        self.lane.note(NoteKind::Fact, &[kind as u64, objects[0], name.into(), device], &bytes);
        bytes
    }
}
