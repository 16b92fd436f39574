//! The reader. It streams, and gives what is intact together with an account of what is not.

mod annotations;
mod contents;
mod decode;
mod lane;
pub(crate) mod log;
mod merge;
mod pool;
mod process;
mod run;
mod seal;
mod timebase;
mod trace;

pub use annotations::Annotations;
pub use contents::Contents;
pub use decode::{Call, Value};
pub use merge::{Note, Record, Records};
pub use process::{Damage, Process, Vitals};
pub use run::{Attachment, Ending, LoaderNote, Run, Stray};
pub use seal::seal;
pub use trace::{Error, Trace};
