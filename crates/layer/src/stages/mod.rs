//! What is done with a call. `pipeline` says in which order.
//!
//! A stage's state is in its own module, in one of three places:
//!
//! - a `PerProcess` static, for what belongs to one recording. A forked child starts it anew.
//! - a plain static, for what describes the program's objects. A forked child inherits both.
//! - the thread's lane, for what one thread has written.
//!
//! Whether a stage is on is a bit of `base::features`, and nothing else steers a call.

pub mod capture;
pub mod extension;
pub mod overrides;
pub mod record;
pub mod scope;
pub mod select;
pub mod stacks;
pub mod timing;
mod untraced;
pub mod watch;
