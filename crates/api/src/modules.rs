//! Whose code a library is, by the name of its file.

fn starts_with_any(name: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| name.starts_with(start))
}

/// clscope's own libraries, and the loader that they stand behind.
pub fn is_tracers(name: &str) -> bool {
    starts_with_any(name, &["libOpenCL", "libclscope_", "memfd:libclscope_"])
}

/// The libraries in which drivers start threads.
pub fn is_drivers(name: &str) -> bool {
    const STARTS: [&str; 14] = [
        "libpocl",
        "libintelocl",
        "libcpu_device",
        "libigdrcl",
        "libnvidia-",
        "libcuda.",
        "libamdocl",
        "libhsa-runtime",
        "libRusticlOpenCL",
        "libMesaOpenCL",
        "libmali",
        "libGLES_mali",
        "libCB.",
        "liboclgrind",
    ];
    starts_with_any(name, &STARTS)
}

/// The C library, with the dynamic linker and the kernel's own code.
pub fn is_c_library(name: &str) -> bool {
    starts_with_any(name, &["libc.so", "libc-", "libpthread", "ld-linux", "ld-2.", "[vdso]"])
}

/// What languages and pools of threads run other code with.
pub fn is_runtime(name: &str) -> bool {
    let starts = [
        "python",
        "libpython",
        "libstdc++",
        "libc++",
        "libgcc_s",
        "libgomp",
        "libomp",
        "libiomp",
        "libtbb",
    ];
    is_c_library(name) || starts_with_any(name, &starts)
}
