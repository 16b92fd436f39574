//! A system on which traces can be read, but not recorded or replayed.

pub mod fs {
    use std::fs::OpenOptions;
    use std::io;
    use std::path::Path;

    /// A new file has the permissions of its folder.
    pub fn private_file() -> OpenOptions {
        let mut options = OpenOptions::new();
        options.read(true).write(true).create(true);
        options
    }

    pub fn private_folder(path: &Path) -> io::Result<()> {
        std::fs::create_dir_all(path)
    }
}

pub mod channel {
    use std::io::{self, ErrorKind};
    use std::process::{Child, Command};

    /// No value of this type is ever made.
    pub type Channel = std::net::TcpStream;

    pub fn spawn(_: Command) -> io::Result<(Child, Channel)> {
        Err(ErrorKind::Unsupported.into())
    }

    pub fn to_parent() -> io::Result<Channel> {
        Err(ErrorKind::Unsupported.into())
    }

    pub fn exit_when_closed(_: Channel) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }
}

pub mod child {
    use std::io::{self, ErrorKind};
    use std::process::{Child, ExitStatus};
    use std::time::Duration;

    pub fn wait(_: &mut Child, _: Duration) -> io::Result<Option<ExitStatus>> {
        Err(ErrorKind::Unsupported.into())
    }
}

pub mod process {
    pub fn become_disposable() -> std::io::Result<()> {
        Err(std::io::ErrorKind::Unsupported.into())
    }

    pub fn code_files() -> Vec<std::path::PathBuf> {
        Vec::new()
    }
}

pub mod machine {
    pub fn running_threads() -> Option<u32> {
        None
    }
}
