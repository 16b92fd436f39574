//! The parts of finalizing that can be done only once a reader knows what it needs.

use clscope_model::Trace;
use clscope_model::index::Store;

/// Code to be turned into text.
#[derive(Debug)]
pub struct Disassembly<'a> {
    pub bytes: &'a [u8],
    /// These two matter to PTX, which has yet to be assembled.
    pub architecture: Option<&'a str>,
    pub options: Option<&'a str>,
    /// Only this kernel is wanted, where the code can be told apart.
    pub kernel: Option<&'a str>,
}

/// Runs tools and writes to a trace for a reader, which does neither itself.
pub trait Finalizer: Send + Sync {
    /// The listing, or why there is none. A listing is made once, and then kept with the trace.
    fn disassemble(&self, trace: &Trace, code: &Disassembly) -> Result<String, String>;

    /// Has `fill` make the index at `path`, and keeps it if that returns true. `fill` is not called
    /// if the trace needs no index, or cannot take one.
    fn keep_index(
        &self,
        trace: &Trace,
        path: &std::path::Path,
        fill: &mut dyn FnMut(Store) -> bool,
    );
}
