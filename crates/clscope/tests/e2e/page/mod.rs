//! The viewer, as a file and from the server. The scenes that Chromium and Firefox play are in `web/test`.

mod browser;
mod file;
mod server;

use crate::support::{Case, Ran, Recorded, binary, scratch, tests_folder};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

/// A running `clscope view`.
struct Served {
    server: Child,
    address: String,
}

impl Served {
    fn start(case: &Case, trace: &Path, options: &[&str]) -> Self {
        let mut command = case.command(binary());
        command.arg("view").arg(trace).args(options).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut server = command.spawn().unwrap();
        let mut address = String::new();
        BufReader::new(server.stdout.take().unwrap()).read_line(&mut address).unwrap();
        Self { server, address: address.trim().into() }
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}

/// Writes the page, and gives its path and what the command said.
#[track_caller]
fn write_page(case: &Case, recorded: &Recorded, options: &[&str]) -> (PathBuf, Ran) {
    let path = case.path("page.html");
    let ran = recorded.read("report", &[&["--html", path.to_str().unwrap()], options].concat());
    ran.assert_status(0);
    (path, ran)
}

/// Plays a scene, which checks the page against the command line's JSON and the program's source.
#[track_caller]
fn play(case: &Case, recorded: &Recorded, scene: &str, address: &str) {
    let json = |ran: Ran| serde_json::from_str::<Value>(&ran.stdout).unwrap();
    let source = std::fs::read_to_string(crate::support::source("page_heat.py")).unwrap();
    let facts = json!({
        "report": recorded.report(),
        "check": json(recorded.read("check", &["--json"])),
        "calls": if scene == "slices" { recorded.calls(&[]) } else { Vec::new() },
        "text": recorded.read("report", &["--all"]).stdout,
        "source": source.lines().collect::<Vec<_>>(),
    });
    let runner = tests_folder().join("../../../web/out/run.js");
    assert!(runner.exists(), "{} is missing: run scripts/test", runner.display());
    let mut node = case.command("node");
    node.env("XDG_CONFIG_HOME", scratch().join("config")).arg("--enable-source-maps").arg(runner);
    Ran::of(node.args([scene, address]).arg(case.write("facts.json", facts.to_string())))
        .assert_status(0);
}

#[track_caller]
pub fn play_file(case: &Case, recorded: &Recorded, scene: &str, options: &[&str]) {
    let (path, _) = write_page(case, recorded, options);
    play(case, recorded, scene, &format!("file://{}", path.display()));
}

#[track_caller]
pub fn play_served(case: &Case, recorded: &Recorded, scene: &str) {
    let served = Served::start(case, &recorded.trace, &["--no-open"]);
    play(case, recorded, scene, &served.address);
}
