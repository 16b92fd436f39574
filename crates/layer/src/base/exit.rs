//! Ends the recording when the program exits.

use super::guard::guarded;
use super::process::{HOOKS, Process, announce_stop};
use clscope_sys::clock::monotonic_ns;
use clscope_sys::thread::keeping_errno;

/// Exit handlers run last first, and ours must precede the driver's. So this is called again
/// after the steps at which drivers add theirs.
pub fn register_handler() {
    extern "C" fn at_exit() {
        let finish = || {
            let (process, began) = (Process::started()?, monotonic_ns());
            if (HOOKS.get()?.finish)(process) {
                process.charge_since(began);
                process.recorder.mark_exit();
                announce_stop();
            }
            Some(())
        };
        guarded(|| keeping_errno(finish));
    }
    clscope_sys::process::at_exit(at_exit);
}
