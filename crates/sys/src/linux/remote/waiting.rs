//! Whether a thread runs or waits, and where, from `/proc`.

use super::Registers;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    Time,
    Io,
    Lock,
    Child,
}

pub enum Position {
    /// Or ready to run.
    Running,
    Waiting(Wait, Registers),
    /// It has not run since it was last seen waiting.
    Unchanged,
    Gone,
}

pub struct Thread {
    folder: PathBuf,
    /// Its times and its number of turns on a processor, if the kernel keeps them.
    turns: Option<File>,
    /// What that file held while the thread was last seen waiting.
    waits_since: Option<[u8; 64]>,
}

fn wait_of(call: i64, arguments: &[u64]) -> Wait {
    const FUTEX_WAITV: i64 = 449;
    #[cfg(target_arch = "x86_64")]
    let call = match call {
        libc::SYS_select => libc::SYS_pselect6,
        libc::SYS_poll => libc::SYS_ppoll,
        libc::SYS_pause => libc::SYS_nanosleep,
        libc::SYS_vfork => libc::SYS_wait4,
        other => other,
    };
    match (call, arguments) {
        (
            libc::SYS_nanosleep
            | libc::SYS_clock_nanosleep
            | libc::SYS_rt_sigsuspend
            | libc::SYS_rt_sigtimedwait,
            _,
        )
        | (libc::SYS_pselect6, [0, ..])
        | (libc::SYS_ppoll, [_, 0, ..]) => Wait::Time,
        (
            libc::SYS_futex
            | FUTEX_WAITV
            | libc::SYS_flock
            | libc::SYS_semop
            | libc::SYS_semtimedop,
            _,
        ) => Wait::Lock,
        (libc::SYS_wait4 | libc::SYS_waitid | libc::SYS_clone | libc::SYS_clone3, _) => Wait::Child,
        _ => Wait::Io,
    }
}

/// The line is `running`, or a system call's number, its arguments and two registers.
fn parse(line: &str) -> Option<Position> {
    let mut words = line.split_whitespace();
    let Ok(call) = words.next()?.parse() else { return Some(Position::Running) };
    let numbers: Vec<_> =
        words.filter_map(|it| u64::from_str_radix(it.get(2..)?, 16).ok()).collect();
    let (arguments, &[sp, pc]) = numbers.split_last_chunk()?;
    (pc != 0).then(|| Position::Waiting(wait_of(call, arguments), Registers { pc, sp, fp: None }))
}

impl Thread {
    pub fn open(pid: u32, tid: u32) -> Self {
        let folder = PathBuf::from(format!("/proc/{pid}/task/{tid}"));
        Self { turns: File::open(folder.join("schedstat")).ok(), folder, waits_since: None }
    }

    pub fn name(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.folder.join("comm")).unwrap_or_default())
            .trim_end()
            .into()
    }

    pub fn position(&mut self) -> io::Result<Position> {
        let mut text = [0; 64];
        let is_read = self.turns.as_ref().is_some_and(|file| file.read_at(&mut text, 0).is_ok());
        let turns = Some(text).filter(|text| is_read && !text.starts_with(b"0 "));
        if turns.is_some() && turns == self.waits_since {
            return Ok(Position::Unchanged);
        }
        let mut line = [0; 256];
        let position = match File::open(self.folder.join("syscall"))
            .and_then(|mut it| it.read(&mut line))
        {
            Ok(len) => str::from_utf8(&line[..len]).ok().and_then(parse).unwrap_or(Position::Gone),
            // The files of a thread that is ending belong to root.
            Err(_) if !self.has_memory() => Position::Gone,
            Err(error) => return Err(error),
        };
        self.waits_since = turns.filter(|_| matches!(position, Position::Waiting(..)));
        Ok(position)
    }

    fn has_memory(&self) -> bool {
        fs::read(self.folder.join("statm")).is_ok_and(|sizes| !sizes.starts_with(b"0 "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_tells_what_a_thread_waits_for() {
        let wait = |line: String| match parse(&line) {
            Some(Position::Waiting(wait, Registers { sp: 0x70, pc: 0x40, .. })) => Some(wait),
            _ => None,
        };
        let call =
            |number, first| wait(format!("{number} {first:#x} 0x1 0x0 0x0 0x0 0x0 0x70 0x40\n"));
        assert_eq!(call(libc::SYS_futex, 8), Some(Wait::Lock));
        assert_eq!(call(libc::SYS_pselect6, 0), Some(Wait::Time));
        assert_eq!(call(libc::SYS_pselect6, 4), Some(Wait::Io));
        assert_eq!(wait("-1 0x70 0x40\n".into()), Some(Wait::Io));
        assert!(matches!(parse("running\n"), Some(Position::Running)));
        assert!(parse("-1 0x0 0x0\n").is_none());
    }
}
