//! Tells the user's frames from those of bindings, libraries and runtimes, by where they live.

use super::Frame;
use super::frame::base_name;
use std::ops::Range;

/// Parts of the paths of OpenCL's bindings, as source or as modules.
const BINDINGS: [&str; 11] = [
    "/CL/",
    "/OpenCL/",
    "/opencl.hpp",
    "/cl2.hpp",
    "/cl.hpp",
    "/boost/compute/",
    "/pyopencl/",
    "pyopencl invoker",
    "/_ctypes.",
    "/_cffi_backend.",
    "/libffi",
];
const BINDING_NAMESPACES: [&str; 6] =
    ["cl::", "boost::compute::", "cl3::", "opencl3::", "ocl::", "ocl_core::"];

/// Parts of the paths under which packages and runtimes are installed.
const INSTALLED: [&str; 13] = [
    "/site-packages/",
    "/dist-packages/",
    "/lib/python3",
    "/lib64/python3",
    "/libpython3",
    "<frozen ",
    "<generated",
    "/usr/include/",
    "/usr/local/include/",
    "/include/c++/",
    "/registry/src/",
    "/git/checkouts/",
    "/rustc/",
];
const LIBRARY_FOLDERS: [&str; 4] = ["/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/"];
const RUNTIME_NAMESPACES: [&str; 4] = ["std::", "core::", "alloc::", "__gnu_cxx::"];

/// The likeliest to be the user's first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Owner {
    User,
    /// Not installed, but without lines: the user's, or a library that came with the program.
    UserPerhaps,
    Library,
    Binding,
    Runtime,
}

fn module_is(frame: &Frame, prefixes: &[&str]) -> bool {
    let name = frame.module.as_deref().map(base_name).unwrap_or_default();
    prefixes.iter().any(|prefix| name.starts_with(prefix))
}

/// The code that starts a process or a thread.
fn is_start(frame: &Frame) -> bool {
    module_is(frame, &["libc.so", "libc-", "libpthread", "ld-linux"])
        || frame.function.as_deref() == Some("_start")
}

fn owner(frame: &Frame) -> Owner {
    let paths = || frame.file.iter().chain(&frame.module);
    let lives_in =
        |parts: &[&str]| paths().any(|path| parts.iter().any(|part| path.contains(part)));
    let function = frame.function.as_deref().unwrap_or_default().trim_start_matches('<');
    let is_in = |namespaces: &[&str]| namespaces.iter().any(|name| function.starts_with(name));
    let module = frame.module.as_deref().unwrap_or_default();
    if is_start(frame) || is_in(&RUNTIME_NAMESPACES) {
        Owner::Runtime
    } else if lives_in(&BINDINGS) || is_in(&BINDING_NAMESPACES) {
        Owner::Binding
    } else if lives_in(&INSTALLED)
        || LIBRARY_FOLDERS.iter().any(|folder| module.starts_with(folder))
    {
        Owner::Library
    } else if frame.line.is_some() {
        Owner::User
    } else {
        Owner::UserPerhaps
    }
}

/// The position of the innermost frame among those likeliest to be the user's.
pub fn site(frames: &[&Frame]) -> Option<usize> {
    (0..frames.len()).min_by_key(|&position| owner(frames[position]))
}

/// What is left without the loader's frames at one end, and the C library's at the other.
pub fn without_plumbing(frames: &[&Frame]) -> Range<usize> {
    let is_loader =
        |frame: &Frame| module_is(frame, &["libOpenCL", "libclscope_", "memfd:libclscope_"]);
    let start = frames.iter().take_while(|frame| is_loader(frame)).count();
    // In a stripped program, `_start` is known only by what it calls.
    let is_entry = |frame: &Frame| {
        frame.function.as_ref().is_some_and(|name| name.starts_with("__libc_start_main"))
    };
    let unnamed =
        matches!(frames[start..], [.., next, last] if last.function.is_none() && is_entry(next));
    let outside = frames[start..].iter().rev().skip(unnamed.into());
    let outer = usize::from(unnamed) + outside.take_while(|frame| is_start(frame)).count();
    start..if start + outer < frames.len() { frames.len() - outer } else { frames.len() }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each frame is `function file module`, with `-` for what is unknown.
    fn frame(text: &&str) -> Frame {
        let mut parts =
            text.split(' ').map(|part| Some(part.to_string()).filter(|part| part != "-"));
        let [function, file, module] = [(); 3].map(|()| parts.next().flatten());
        Frame { function, line: file.as_ref().map(|_| 1), file, module, address: None }
    }

    fn site_of(stack: &[&str]) -> Option<usize> {
        let frames: Vec<_> = stack.iter().map(frame).collect();
        site(&frames.iter().collect::<Vec<_>>())
    }

    #[test]
    fn a_stripped_programs_start_is_left_out() {
        let frames = ["- - /bin/app", "__libc_start_main_impl - /lib/libc.so.6", "- - /bin/app"];
        assert_eq!(without_plumbing(&frames.each_ref().map(frame).each_ref()), 0..1);
    }

    #[test]
    fn the_site_is_past_bindings_and_libraries() {
        let main = "main /src/app/main.c /src/app/app";
        for inner in [
            "cl::CommandQueue::finish /src/app/vendor/opencl.hpp /src/app/app",
            "cl3::command_queue::finish /u/.cargo/registry/src/x/cl3-0.9/src/queue.rs /src/app/app",
            "clblast::Gemm /build/gemm.cpp /usr/lib/x86_64-linux-gnu/libclblast.so.1",
            "- - /opt/vendor/libfft.so",
            "Array.get /venv/lib/python3.12/site-packages/pyopencl/array.py -",
        ] {
            assert_eq!(site_of(&[inner, main, main]), Some(1), "{inner}");
        }
    }

    #[test]
    fn without_a_line_of_the_users_the_nearest_thing_serves() {
        let (binding, start) = ("cl::Buffer::Buffer - /usr/bin/tool", "- - /lib/libc.so.6");
        assert_eq!(site_of(&[binding, "- - /usr/bin/tool", start]), Some(1));
        assert_eq!(site_of(&[binding, "- - /usr/lib/libtool.so", start]), Some(1));
        assert_eq!(site_of(&[binding, start]), Some(0));
        assert_eq!(site_of(&[]), None);
    }
}
