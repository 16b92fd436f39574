//! What each engine is given to check one launch.

use crate::engines::Engines;
use clscope_replay::{Capture, Error, Replayer, Setup};
use std::time::Instant;

/// The means and the time for one launch.
pub struct Work<'a> {
    pub setup: &'a Setup,
    pub engines: &'a Engines,
    /// An engine that can check a part of the launch plans to end by then.
    pub share_end: Instant,
    /// Whatever still runs then is stopped.
    pub deadline: Instant,
}

impl Work<'_> {
    pub fn replayer(&self, capture: Capture, setup: Setup) -> Replayer {
        let mut replayer = Replayer::new(capture, setup);
        replayer.deadline = Some(self.deadline);
        replayer
    }

    pub fn scratch(&self) -> Result<tempfile::TempDir, Error> {
        clscope_record::scratch_folder().map_err(|error| Error::Refused(format!("{error:#}")))
    }
}
