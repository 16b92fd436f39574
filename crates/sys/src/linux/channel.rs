//! A two-way connection to a child. It is the child's stdin, as drivers and kernels print to stdout.

use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::process::{Child, Command};

pub type Channel = std::os::unix::net::UnixStream;

/// Takes `command`, so that the child holds the only copy of its end.
pub fn spawn(mut command: Command) -> io::Result<(Child, Channel)> {
    let (ours, theirs) = Channel::pair()?;
    Ok((command.stdin(OwnedFd::from(theirs)).spawn()?, ours))
}

/// The child's end.
pub fn to_parent() -> io::Result<Channel> {
    Ok(io::stdin().as_fd().try_clone_to_owned()?.into())
}

/// Ends this process as soon as the parent's end is closed, whatever its other threads are doing.
/// This holds also where a tool stands between the two. A parent that only stops writing has not closed it.
pub fn exit_when_closed(channel: Channel) -> io::Result<()> {
    let watch = move || {
        if wait_until_closed(&channel, -1) {
            // SAFETY: it has no preconditions. Exit handlers could wait for a kernel that never ends.
            unsafe { libc::_exit(1) }
        }
    };
    std::thread::Builder::new().spawn(watch).map(drop)
}

fn wait_until_closed(channel: &Channel, timeout_ms: i32) -> bool {
    let mut entry = libc::pollfd { fd: channel.as_raw_fd(), events: 0, revents: 0 };
    // SAFETY: `entry` is one valid element.
    while unsafe { libc::poll(&mut entry, 1, timeout_ms) } < 0
        && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted
    {}
    entry.revents & libc::POLLHUP != 0
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::Write;

    #[test]
    fn a_parent_that_only_stops_writing_has_not_closed_the_channel() {
        let (mut parent, child) = Channel::pair().unwrap();
        parent.write_all(b"request").unwrap();
        parent.shutdown(std::net::Shutdown::Write).unwrap();
        assert!(!wait_until_closed(&child, 0));
        parent.shutdown(std::net::Shutdown::Both).unwrap();
        assert!(wait_until_closed(&child, 0));
    }
}
