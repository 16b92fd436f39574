//! Builds the layer and the preload library, which the binary embeds.
//!
//! `cargo install` installs only binaries, and stable Cargo cannot depend on a `cdylib`. So both
//! are plain libraries that publish their source folders, and this writes a workspace of two
//! `cdylib` wrappers around them and runs Cargo on it. This crate depends on little else, so that
//! its long build starts early.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

const EMBEDDED_CRATES: [&str; 5] = ["api", "sys", "trace", "layer", "preload"];

const PROFILES: &str = r#"
[profile.layer]
inherits = "release"
lto = "fat"
codegen-units = 1
strip = "symbols"

# For tests: a failed check stops the recording with an internal error.
[profile.checked-layer]
inherits = "release"
debug-assertions = true
overflow-checks = true

[profile.preload]
inherits = "layer"
opt-level = "s"
panic = "abort"
"#;

/// Links the unwinder in, so that the layer does not choose the program's `libgcc_s` for it.
const LAYER: &str = r#"
clscope_layer::export!();

#[link(name = "gcc_eh", kind = "static", modifiers = "-bundle")]
unsafe extern "C" {}
"#;

const PRELOAD: &str = r#"
#![no_std]

clscope_preload::export!();

#[link(name = "c")]
unsafe extern "C" {
    safe fn abort() -> !;
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    abort()
}
"#;

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("Cargo did not set {name}"))
}

fn source_of(name: &str) -> String {
    variable(&format!("DEP_CLSCOPE_{}_SOURCE", name.to_uppercase()))
}

/// A development build gets a layer with debug assertions and overflow checks, unless
/// `EMBEDDED_RELEASE` asks for the one that is shipped.
fn is_checked() -> bool {
    println!("cargo::rerun-if-env-changed=EMBEDDED_RELEASE");
    variable("PROFILE") == "debug" && env::var_os("EMBEDDED_RELEASE").is_none()
}

fn main() -> io::Result<()> {
    let out = PathBuf::from(variable("OUT_DIR"));
    let manifest_folder = PathBuf::from(variable("CARGO_MANIFEST_DIR"));
    let workspace = out.join("wrappers");
    fs::create_dir_all(&workspace)?;

    let mut manifest = format!(
        "[workspace]\nresolver = \"3\"\nmembers = [\"layer\", \"preload\"]\n{PROFILES}\n[patch.crates-io]\n"
    );
    for name in EMBEDDED_CRATES {
        manifest += &format!("clscope-{name} = {{ path = {:?} }}\n", source_of(name));
        println!("cargo::rerun-if-changed={}", source_of(name));
    }
    fs::write(workspace.join("Cargo.toml"), manifest)?;
    if let Some(lock) = manifest_folder
        .ancestors()
        .map(|folder| folder.join("Cargo.lock"))
        .find(|lock| lock.exists())
    {
        fs::write(workspace.join("Cargo.lock"), fs::read(lock)?)?;
    }
    write_wrapper(&workspace, "layer", LAYER)?;
    write_wrapper(&workspace, "preload", PRELOAD)?;

    let target_folder =
        env::var_os("EMBEDDED_TARGET_DIR").map_or(out.join("target"), PathBuf::from);
    for name in ["layer", "preload"] {
        let profile = if name == "layer" && is_checked() { "checked-layer" } else { name };
        let built = build(&manifest_folder, &workspace, &target_folder, name, profile)?;
        fs::copy(built, out.join(format!("{name}.so")))?;
    }
    Ok(())
}

fn write_wrapper(workspace: &Path, name: &str, code: &str) -> io::Result<()> {
    let folder = workspace.join(name);
    let manifest = format!(
        "[package]\nname = \"embedded-{name}\"\nedition = \"2024\"\n\n\
         [lib]\npath = \"lib.rs\"\ncrate-type = [\"cdylib\"]\n\n\
         [dependencies]\nclscope-{name} = {{ path = {:?} }}\n",
        source_of(name)
    );
    fs::create_dir_all(&folder)?;
    fs::write(folder.join("Cargo.toml"), manifest)?;
    fs::write(folder.join("lib.rs"), code)
}

/// Runs from the manifest's folder, where Cargo finds the configuration of a vendored build.
fn build(
    manifest_folder: &Path,
    workspace: &Path,
    target_folder: &Path,
    name: &str,
    profile: &str,
) -> io::Result<PathBuf> {
    let target = variable("TARGET");
    // An object that `scripts/package` gives, as its linker would choose another unwinder.
    println!("cargo::rerun-if-env-changed=EMBEDDED_UNWINDER");
    let unwinder = env::var("EMBEDDED_UNWINDER").ok().filter(|_| name == "layer");
    let status = Command::new(variable("CARGO"))
        .current_dir(manifest_folder)
        .args([
            "rustc",
            "--package",
            &format!("embedded-{name}"),
            "--profile",
            profile,
            "--target",
            &target,
        ])
        .arg("--manifest-path")
        .arg(workspace.join("Cargo.toml"))
        .arg("--target-dir")
        .arg(target_folder)
        // Our threads and exit handlers outlive a loader that closes the layer.
        .args(["--", "-Clink-arg=-Wl,-z,nodelete"])
        .args(unwinder.map(|object| format!("-Clink-arg={object}")))
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .env_remove("RUSTFLAGS")
        .status()?;
    if !status.success() {
        return Err(io::Error::other(format!("the {name} library did not build")));
    }
    Ok(target_folder.join(target).join(profile).join(format!("libembedded_{name}.so")))
}
