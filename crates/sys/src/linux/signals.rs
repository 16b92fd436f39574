//! The program starts with the signal state that the launcher was given, and gets each signal
//! once, whether that was sent to the launcher or to the whole job. The launcher outlives them.

use libc::{SIG_DFL, SIG_IGN, SIG_SETMASK, SIGCHLD, SIGPIPE, c_int, sigset_t};
use std::io::{self, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

const RELAYED: [c_int; 7] = [
    libc::SIGHUP,
    libc::SIGINT,
    libc::SIGQUIT,
    libc::SIGTERM,
    libc::SIGUSR1,
    libc::SIGUSR2,
    libc::SIGALRM,
];

/// The last program died of SIGINT.
static INTERRUPTED: AtomicBool = AtomicBool::new(false);
static PIPE_WAS_IGNORED: AtomicBool = AtomicBool::new(false);

/// Rust's runtime ignores SIGPIPE before `main`, so this looks first.
#[used]
#[unsafe(link_section = ".init_array")]
static LOOK_AT_SIGPIPE: extern "C" fn() = {
    extern "C" fn look() {
        // SAFETY: the runtime is about to make the same change.
        PIPE_WAS_IGNORED.store(unsafe { libc::signal(SIGPIPE, SIG_IGN) } == SIG_IGN, Relaxed);
    }
    look
};

fn set_of(signals: impl IntoIterator<Item = c_int>) -> sigset_t {
    let mut set = MaybeUninit::uninit();
    // SAFETY: `sigemptyset` initialises the set.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        signals.into_iter().for_each(|signal| _ = libc::sigaddset(set.as_mut_ptr(), signal));
        set.assume_init()
    }
}

/// Ends this process by `signal`, as if it had never been handled or blocked.
fn die_of(signal: c_int) {
    let _ = signal_hook::low_level::emulate_default_handler(signal);
}

/// A shell stops a loop or a script at Ctrl-C only if its command dies of the signal. The status
/// 130 is not enough.
pub fn end_as_the_program_did() {
    if INTERRUPTED.load(Relaxed) {
        die_of(libc::SIGINT);
    }
}

/// Runs `clean_up` before a signal ends this process, and keeps what it returns until then. A
/// signal that is ignored, as under `nohup`, stays so. No program may be launched after this.
pub fn on_termination<T>(clean_up: impl Fn() -> T + Send + 'static) -> io::Result<()> {
    let is_ignored = |signal| {
        let mut action = MaybeUninit::<libc::sigaction>::zeroed();
        // SAFETY: this only reads the action, and zero is a valid one.
        unsafe {
            libc::sigaction(signal, std::ptr::null(), action.as_mut_ptr());
            action.assume_init().sa_sigaction == SIG_IGN
        }
    };
    let fatal = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM];
    let mut signals =
        signal_hook::iterator::Signals::new(fatal.into_iter().filter(|&it| !is_ignored(it)))?;
    let wait = move || {
        for signal in &mut signals {
            let _kept = clean_up();
            die_of(signal);
        }
    };
    std::thread::Builder::new().spawn(wait).map(drop)
}

pub struct Relay {
    awaited: sigset_t,
    mask_before: sigset_t,
    witness: Witness,
}

impl Relay {
    pub fn install(command: &mut Command) -> io::Result<Self> {
        let (awaited, mut mask_before) = (set_of(RELAYED.into_iter().chain([SIGCHLD])), set_of([]));
        // A limit on file sizes is then an error in our own writes, not the end of us.
        let blocked = set_of(RELAYED.into_iter().chain([SIGCHLD, libc::SIGXFSZ]));
        // SAFETY: the sets are initialised, and the closure makes only async-signal-safe calls.
        unsafe {
            libc::sigprocmask(libc::SIG_BLOCK, &blocked, &mut mask_before);
            let on_child = libc::signal(SIGCHLD, SIG_DFL);
            command.pre_exec(move || {
                libc::signal(SIGCHLD, on_child);
                libc::signal(
                    SIGPIPE,
                    if PIPE_WAS_IGNORED.load(Relaxed) { SIG_IGN } else { SIG_DFL },
                );
                libc::sigprocmask(SIG_SETMASK, &mask_before, null_mut());
                Ok(())
            });
        }
        Ok(Self { awaited, mask_before, witness: Witness::start()? })
    }

    pub fn wait(mut self, child: &mut Child) -> io::Result<ExitStatus> {
        loop {
            if let Some(status) = child.try_wait()? {
                INTERRUPTED.store(status.signal() == Some(libc::SIGINT), Relaxed);
                return Ok(status);
            }
            // SAFETY: the set is initialised, and the child has not been reaped, so its id is its own.
            unsafe {
                let signal = libc::sigwaitinfo(&self.awaited, null_mut());
                if RELAYED.contains(&signal) && !self.witness.saw(signal) {
                    libc::kill(child.id() as _, signal);
                }
            }
        }
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        let now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the sets are initialised. What is pending was meant for the program.
        unsafe {
            while libc::sigtimedwait(&self.awaited, null_mut(), &now) > 0 {}
            libc::sigaddset(&mut self.mask_before, libc::SIGXFSZ);
            libc::sigprocmask(SIG_SETMASK, &self.mask_before, null_mut());
        }
    }
}

/// A process that does nothing but be in our process group. A signal that it got too was sent
/// to the group, so the program has it already.
struct Witness {
    pid: libc::pid_t,
    line: UnixStream,
}

impl Witness {
    /// The relayed signals must be blocked.
    fn start() -> io::Result<Self> {
        let (line, mut theirs) = UnixStream::pair()?;
        // SAFETY: the child makes only async-signal-safe calls, and never returns.
        unsafe {
            match libc::fork() {
                -1 => Err(io::Error::last_os_error()),
                0 => {
                    [0, 1, 2, line.as_raw_fd()]
                        .into_iter()
                        .for_each(|descriptor| _ = libc::close(descriptor));
                    // A signal reaches the members of a group one after another.
                    let timeout = libc::timespec { tv_sec: 0, tv_nsec: 10_000_000 };
                    let mut signal = [0];
                    while theirs.read_exact(&mut signal).is_ok() {
                        let seen =
                            libc::sigtimedwait(&set_of([signal[0].into()]), null_mut(), &timeout)
                                > 0;
                        let _ = theirs.write_all(&[seen.into()]);
                    }
                    libc::_exit(0)
                }
                pid => Ok(Self { pid, line }),
            }
        }
    }

    fn saw(&mut self, signal: c_int) -> bool {
        let mut answer = [0];
        self.line
            .write_all(&[signal as u8])
            .and_then(|()| self.line.read_exact(&mut answer))
            .is_ok()
            && answer == [1]
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        // SAFETY: the process is our child, and has not been reaped.
        unsafe {
            libc::kill(self.pid, libc::SIGKILL);
            libc::waitpid(self.pid, null_mut(), 0);
        }
    }
}
