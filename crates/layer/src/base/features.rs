//! The one word that says what a call must do beyond being recorded. A bit is never cleared.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

static ENABLED: AtomicU32 = AtomicU32::new(0);

#[derive(Clone, Copy)]
pub struct Features(u32);

/// Some calls may be out of scope.
pub const SCOPE: Features = Features(1);
/// Launches are to be captured.
pub const CAPTURE: Features = Features(1 << 1);
/// What `tune` found is applied.
pub const TUNING: Features = Features(1 << 2);
pub const STACKS: Features = Features(1 << 3);
pub const HASH_TRANSFERS: Features = Features(1 << 4);
/// Some queue has profiling that the program did not ask for.
pub const HIDDEN_PROFILING: Features = Features(1 << 5);
/// The program can see the moment at which an object dies, or is exiting with no collector left.
/// Events are then let go at every release, and after every wait.
pub const EAGER_RELEASE: Features = Features(1 << 6);
/// The program runs under a sanitizer, from which our work must be hidden.
pub const SANITIZER: Features = Features(1 << 7);
/// The host memory that commands use is watched.
pub const WATCH: Features = Features(1 << 8);

impl Features {
    pub const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Whether any of them is.
    #[inline(always)]
    pub fn is_on(self) -> bool {
        ENABLED.load(Relaxed) & self.0 != 0
    }

    /// Every call reads the word, so it is written only when it changes.
    pub fn turn_on(self) {
        if ENABLED.load(Relaxed) & self.0 != self.0 {
            ENABLED.fetch_or(self.0, Relaxed);
        }
    }
}
