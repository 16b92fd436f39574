//! Messages to the user, from inside the program.

use clscope_sys::thread::{Reply, Then, keeping_errno, spawn_background};

/// Tells the user something on stderr, from a thread of ours: a closed pipe or a limit on file
/// sizes then raises its signal where it is blocked.
pub fn tell(message: &str) {
    let line = format!("clscope: {message}\n");
    let (done, wait) = Reply::pair();
    let write = move || {
        clscope_sys::process::write_to_stderr(line.as_bytes());
        done.send(());
        Then::EndThread
    };
    keeping_errno(|| {
        if spawn_background("tell", write).is_ok() {
            wait.wait(std::time::Duration::from_secs(1));
        }
    });
}
