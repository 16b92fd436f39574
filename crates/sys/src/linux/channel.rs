//! A two-way connection to a child. It is the child's stdin, as drivers and kernels print to stdout.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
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
