//! The reader. It streams, and gives what is intact together with an account of what is not.

mod annotations;
mod contents;
mod cursor;
mod decode;
mod lane;
pub(crate) mod log;
pub(crate) mod pool;
mod process;
mod run;
mod timebase;
mod trace;

pub use annotations::Annotations;
pub use contents::Contents;
pub use cursor::{Cursor, Note, Position, Record};
pub use decode::{Call, Value};
pub use process::{Damage, Process, StatusBlock};
pub use run::{Attachment, Ending, LoaderNote, Run, Stray};
pub use trace::{Error, Trace};
