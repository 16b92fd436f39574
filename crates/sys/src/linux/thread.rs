//! The calling thread, and background threads that the program cannot notice.

use super::sanitizers;
use std::ffi::{CString, c_void};
use std::io;
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

/// The start of the name of every thread that [`spawn_background`] starts.
const BACKGROUND_PREFIX: &str = "clscope-";

/// What follows when a background thread's work is over.
pub enum Then {
    EndThread,
    /// The program's own threads have all ended.
    EndProcess,
}

/// Starts a thread with every signal blocked, so that none of the program's is delivered to it.
///
/// The standard library's threads and channels register destructors, which takes the dynamic
/// linker's lock. A program that calls OpenCL from a library's constructor holds that lock, and
/// would wait for us for ever.
pub fn spawn_background(
    name: &str,
    work: impl FnOnce() -> Then + Send + 'static,
) -> io::Result<()> {
    // SAFETY: the work borrows nothing, and the thread has just been started.
    unsafe { start(name, Box::new(work)).map(|thread| _ = libc::pthread_detach(thread)) }
}

/// Does `work` on a thread like that, and waits for it. The program's stack may be too small.
pub fn on_own_stack<T: Send>(name: &str, work: impl FnOnce() -> T + Send) -> Option<T> {
    const CANCEL_DISABLE: i32 = 1;
    unsafe extern "C" {
        fn pthread_setcancelstate(state: i32, before: *mut i32) -> i32;
    }
    let (mut result, mut cancel_state) = (None, 0);
    let keep_result = || {
        result = Some(work());
        Then::EndThread
    };
    // SAFETY: the thread is joined before its borrows end, and the join cannot be cancelled.
    unsafe {
        let thread = start(name, Box::new(keep_result)).ok()?;
        pthread_setcancelstate(CANCEL_DISABLE, &mut cancel_state);
        libc::pthread_join(thread, null_mut());
        pthread_setcancelstate(cancel_state, &mut cancel_state);
    }
    result
}

/// # Safety
/// What `work` borrows must outlive the thread.
unsafe fn start<'a>(
    name: &str,
    work: Box<dyn FnOnce() -> Then + Send + 'a>,
) -> io::Result<libc::pthread_t> {
    type Start<'a> = (CString, Box<dyn FnOnce() -> Then + Send + 'a>);
    extern "C" fn run(start: *mut c_void) -> *mut c_void {
        let hidden = sanitizers::hide();
        // SAFETY: the argument is the box made below, and the name is a C string.
        let work = unsafe {
            let (name, work) = *Box::from_raw(start.cast::<Start>());
            libc::prctl(libc::PR_SET_NAME, name.as_ptr());
            work
        };
        let ending = catch_unwind(AssertUnwindSafe(work)).unwrap_or(Then::EndThread);
        drop(hidden);
        if let Then::EndProcess = ending {
            // SAFETY: this is what the program's last thread would have done.
            unsafe { libc::exit(0) };
        }
        null_mut()
    }
    let start: Box<Start> = Box::new((CString::new(format!("{BACKGROUND_PREFIX}{name}"))?, work));
    let (mut all, mut before, mut thread) = (MaybeUninit::uninit(), MaybeUninit::uninit(), 0);
    // SAFETY: each set is written before it is read, and `run` takes the box.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
        let error = libc::pthread_create(&mut thread, null_mut(), run, Box::into_raw(start).cast());
        libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), null_mut());
        if error == 0 { Ok(thread) } else { Err(io::Error::from_raw_os_error(error)) }
    }
}

/// One value from a background thread to the thread that waits for it.
pub struct Reply<T>(Arc<(Mutex<Option<T>>, Condvar)>);

impl<T> Reply<T> {
    /// The two ends, which are alike.
    pub fn pair() -> (Self, Self) {
        let shared = Arc::default();
        (Self(Arc::clone(&shared)), Self(shared))
    }

    pub fn send(self, value: T) {
        *self.0.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(value);
        self.0.1.notify_one();
    }

    pub fn wait(self, timeout: Duration) -> Option<T> {
        let waited =
            self.0.1.wait_timeout_while(self.0.0.lock().ok()?, timeout, |value| value.is_none());
        waited.ok()?.0.take()
    }
}

/// Gives the calling thread an empty descriptor table of its own. The program then cannot close
/// our files, and its own get the numbers that they would have had. Before Linux 5.9 this fails,
/// and the caller has to check its descriptors instead.
pub fn leave_descriptor_table() {
    if sanitizers::tracks_descriptors() {
        return;
    }
    // SAFETY: the table is unshared before anything is closed, so no other thread is affected.
    let left = unsafe {
        libc::syscall(libc::SYS_close_range, 0u32, u32::MAX, libc::CLOSE_RANGE_UNSHARE) == 0
    };
    if left {
        // Keep stray writes to the standard streams, such as a panic's, out of our files.
        for _ in 0..3 {
            std::mem::forget(std::fs::File::open("/dev/null"));
        }
    }
}

/// A process ends with its last thread, which ours must not prevent.
pub fn only_background_is_left() -> bool {
    // The link goes with the main thread, and reading it takes none of the program's descriptors.
    if std::fs::read_link("/proc/self/exe").is_ok() {
        return false;
    }
    let Ok(tasks) = std::fs::read_dir("/proc/self/task") else { return false };
    let main = std::process::id().to_string();
    let is_gone_or_ours = |task: std::fs::DirEntry| {
        let stat = std::fs::read_to_string(task.path().join("stat")).unwrap_or_default();
        if task.file_name() == *main {
            stat.contains(") Z ")
        } else {
            stat.contains(&format!("({BACKGROUND_PREFIX}"))
        }
    };
    tasks.flatten().all(is_gone_or_ours)
}

/// The calling thread's id and name.
pub fn current() -> (u32, Vec<u8>) {
    let mut name = [0u8; 16];
    // SAFETY: `name` has the size that `prctl` needs.
    let id = unsafe {
        libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr());
        libc::syscall(libc::SYS_gettid)
    };
    (id as u32, name.into_iter().take_while(|&byte| byte != 0).collect())
}

/// The addresses of the calling thread's stack. This is slow on the main thread.
pub fn own_stack() -> Option<std::ops::Range<u64>> {
    let (mut attributes, mut start, mut size) = (MaybeUninit::uninit(), null_mut(), 0);
    // SAFETY: the attributes are used only once they are written, and are then destroyed.
    unsafe {
        (libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0)
            .then_some(())?;
        libc::pthread_attr_getstack(attributes.as_ptr(), &mut start, &mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    Some(start as u64..start as u64 + size as u64)
}

/// Runs `work` and puts `errno` back.
#[inline(always)]
pub fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: the location is this thread's `errno`.
    let errno = unsafe { libc::__errno_location().read() };
    let value = work();
    // SAFETY: as above.
    unsafe { libc::__errno_location().write(errno) };
    value
}

/// A function that runs when a thread ends. Unlike the destructor of a thread-local value, it can
/// be armed again by a later destructor, and arming it takes no lock.
#[derive(Clone, Copy)]
pub struct ExitHook(libc::pthread_key_t);

impl ExitHook {
    /// The library that holds `hook` must never be unloaded.
    pub fn new(hook: extern "C" fn(*mut c_void)) -> Option<Self> {
        let mut key = 0;
        // SAFETY: `key` is valid for the write.
        (unsafe { libc::pthread_key_create(&mut key, Some(hook)) } == 0).then_some(Self(key))
    }

    pub fn arm_for_this_thread(self) {
        // SAFETY: the key is never deleted. Any value but null arms it.
        unsafe { libc::pthread_setspecific(self.0, std::ptr::dangling()) };
    }
}
