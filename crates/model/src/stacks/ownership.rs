//! Tells the user's frames from those of bindings, libraries and runtimes, by where they live.

use super::Frame;
use super::frame::base_name;
use clscope_api::modules::{is_runtime, is_tracers};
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
const INSTALLED: [&str; 14] = [
    "/site-packages/",
    "/dist-packages/",
    "/lib/python3",
    "/lib64/python3",
    "<frozen ",
    "/conda-bld/",
    "/feedstock_root/",
    "/usr/local/src/conda/",
    "/usr/include/",
    "/usr/local/include/",
    "/include/c++/",
    "/registry/src/",
    "/git/checkouts/",
    "/rustc/",
];
const LIBRARY_FOLDERS: [&str; 4] = ["/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/"];
const RUNTIME_SOURCES: [&str; 2] = ["/libstdc++-v3/", "/libcxx/"];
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

fn module_is(frame: &Frame, test: fn(&str) -> bool) -> bool {
    frame.module.as_deref().map(base_name).is_some_and(test)
}

/// The code that starts a process or a thread.
fn is_start(frame: &Frame) -> bool {
    frame.is_in_c_library() || frame.function.as_deref() == Some("_start")
}

/// Python code with no file: from `exec`, or from the command line.
fn is_generated(frame: &Frame) -> bool {
    let is_typed = |file: &str| {
        ["<stdin>", "<ipython-input", "<python-input"].iter().any(|it| file.starts_with(it))
    };
    frame.module.is_none()
        && frame
            .file
            .as_deref()
            .is_some_and(|it| it.starts_with('<') && !it.starts_with("<frozen ") && !is_typed(it))
}

fn owner(frame: &Frame) -> Owner {
    let paths = || frame.file.iter().chain(&frame.module);
    let lives_in =
        |parts: &[&str]| paths().any(|path| parts.iter().any(|part| path.contains(part)));
    let function = frame.function.as_deref().unwrap_or_default().trim_start_matches('<');
    let is_in = |namespaces: &[&str]| namespaces.iter().any(|name| function.starts_with(name));
    let module = frame.module.as_deref().unwrap_or_default();
    if is_start(frame)
        || module_is(frame, is_runtime)
        || is_in(&RUNTIME_NAMESPACES)
        || lives_in(&RUNTIME_SOURCES)
    {
        Owner::Runtime
    } else if is_generated(frame) || lives_in(&BINDINGS) || is_in(&BINDING_NAMESPACES) {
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

impl Frame {
    /// Whether it is of a language's runtime, such as the C library or Python's interpreter.
    pub fn is_runtime(&self) -> bool {
        owner(self) == Owner::Runtime
    }

    /// Whether it only passes work on: the runtime, Python's standard library, or generated code.
    pub fn is_plumbing(&self) -> bool {
        let file = self.file.as_deref().unwrap_or_default();
        let is_standard = file.contains("/python3") && !file.contains("-packages/");
        self.is_runtime() || is_generated(self) || is_standard || file.starts_with("<frozen ")
    }
}

/// The position of the innermost frame among those likeliest to be the user's.
pub fn site(frames: &[&Frame]) -> Option<usize> {
    // Code without a file is the user's only if no Python code has called it, as under `python -c`.
    let outermost = frames.iter().rposition(|it| it.module.is_none() && !is_generated(it));
    let is_script = |position| is_generated(frames[position]) && outermost < Some(position);
    let project = project(frames);
    let is_elsewhere = |it: &Frame| {
        it.module.is_none()
            && it
                .file
                .as_ref()
                .is_some_and(|file| file.starts_with('/') && !file.starts_with(project))
    };
    (0..frames.len()).min_by_key(|&position| match owner(frames[position]) {
        _ if is_script(position) => Owner::User,
        Owner::User if is_elsewhere(frames[position]) => Owner::UserPerhaps,
        owner => owner,
    })
}

/// The folder above that of the outermost Python script. A library can be installed anywhere, as by
/// `pip install --target`, so Python code outside this folder may not be the user's.
fn project<'a>(frames: &[&'a Frame]) -> &'a str {
    let script = frames.iter().rfind(|it| it.module.is_none() && owner(it) == Owner::User);
    let path = script.and_then(|it| it.file.as_deref()).unwrap_or_default();
    path.rmatch_indices('/').nth(1).map_or("", |(at, _)| &path[..=at])
}

/// What is left without the loader's frames at one end, and the C library's at the other.
pub fn without_plumbing(frames: &[&Frame]) -> Range<usize> {
    let start = frames.iter().take_while(|frame| module_is(frame, is_tracers)).count();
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
    fn python_code_outside_the_project_is_taken_for_a_library() {
        let (library, script) = ("run /tmp/site/lib.py -", "main /home/app/bin/train.py -");
        assert_eq!(site_of(&[library, "step /home/app/model/net.py -", script]), Some(1));
        assert_eq!(site_of(&[library, script]), Some(1));
        assert_eq!(site_of(&[library]), Some(0));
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
    fn generated_code_is_the_users_only_as_the_script_itself() {
        let (generated, library) = ("go <string> -", "run /venv/site-packages/lib.py -");
        assert_eq!(site_of(&[generated, "<module> /src/app.py -"]), Some(1));
        assert_eq!(site_of(&[generated, library, generated, generated]), Some(2));
        assert_eq!(site_of(&[generated, library]), Some(1));
    }

    #[test]
    fn a_threads_start_in_the_runtime_is_no_site() {
        let start =
            "execute_native_thread_routine /b/src/c++11/thread.cc /opt/conda/lib/libstdc++.so.6";
        assert_eq!(site_of(&["- - /usr/games/app", start]), Some(0));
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
