//! Side files make reading faster, and never change an answer.

use crate::support::{Case, Json, Ran, Recorded, binary, program};
use crate::windows::record_phases;
use std::fs;
use std::path::{Path, PathBuf};

/// Enough for an index with several checkpoints.
const STEPS: u32 = 1500;

fn indexes(trace: &Path) -> Vec<PathBuf> {
    let files = fs::read_dir(trace.join("derived")).into_iter().flatten();
    let paths = files.map(|file| file.unwrap().path());
    let mut found: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|it| it == "index")).collect();
    found.sort();
    found
}

/// What the commands that seek say about the end of the run.
fn answers(case: &Case, recorded: &Recorded, from: &str) -> Vec<String> {
    let page = case.path("page.html");
    recorded
        .read("report", &["--html", page.to_str().unwrap(), "--html-limit", "300kB"])
        .assert_status(0);
    let read = |command| {
        recorded.read(command, &["--json", "--from", from]).assert_status(0).stdout.clone()
    };
    vec![read("calls"), read("report"), fs::read_to_string(page).unwrap()]
}

#[test]
fn a_missing_stale_or_damaged_index_changes_no_answer() {
    let case = Case::on_pocl();
    let (recorded, other) = (record_phases(&case, STEPS), record_phases(&case, STEPS + 1));
    let from = format!("{}ns", recorded.report()["wall_ns"].number() * 9 / 10);
    let expected = answers(&case, &recorded, &from);
    answers(&case, &other, &from);
    let (own, others) = (indexes(&recorded.trace), indexes(&other.trace));
    assert_eq!((own.len(), others.len()), (2, 2));

    let (whole, late) = (recorded.read("calls", &["--json"]).stdout, &expected[0]);
    assert!(late.lines().count() > 1000 && late.len() < whole.len() && whole.ends_with(late));

    type Harm<'a> = dyn Fn(usize, Vec<u8>) -> Option<Vec<u8>> + 'a;
    let harms: [(&str, &Harm); 5] = [
        ("intact", &|_, bytes| Some(bytes)),
        ("missing", &|_, _| None),
        ("another trace's", &|which, _| fs::read(&others[which]).ok()),
        ("cut short", &|_, bytes| Some(bytes[..bytes.len() / 2].to_vec())),
        ("one bit flipped", &|_, mut bytes| {
            let middle = bytes.len() / 2;
            bytes[middle] ^= 4;
            Some(bytes)
        }),
    ];
    for (name, harm) in harms {
        for (which, path) in own.iter().enumerate() {
            match harm(which, fs::read(path).unwrap()) {
                Some(bytes) => fs::write(path, bytes).unwrap(),
                None => fs::remove_file(path).unwrap(),
            }
        }
        assert!(answers(&case, &recorded, &from) == expected, "{name}");
    }

    fs::remove_dir_all(recorded.trace.join("derived")).unwrap();
    // With a file in the folder's place, no index can be kept.
    fs::write(recorded.trace.join("derived"), "").unwrap();
    assert!(answers(&case, &recorded, &from) == expected);
}

#[test]
fn a_read_only_trace_gives_the_same_answers_and_is_left_as_it_is() {
    let case = Case::on_pocl();
    let recorded = case.record(&["--quiet", "--stacks"], program("page"), &["graph"]);
    let copy = case.path("copy.trace");
    let shell = |script: &str| case.bare("sh", &["-c", script]).assert_status(0).stdout.clone();
    shell("cp -a 0.trace copy.trace && rm -f copy.trace/*.symbols && chmod -R a-w copy.trace");
    let files = || shell("find copy.trace -type f -printf '%p %s\\n' | sort");
    let before = files();
    for command in ["report", "check", "calls"] {
        let read = |trace: &Path| {
            // Root writes anywhere, unless it gives that right up.
            let mut reader = case.command("setpriv");
            if rustix::process::geteuid().is_root() {
                reader.args(["--bounding-set", "-dac_override"]);
            }
            reader.arg(binary());
            reader.env("XDG_CACHE_HOME", case.path("cache")).args([command, "--json"]).arg(trace);
            let stdout = Ran::of(&mut reader).assert_status(0).stdout.clone();
            // Only one of the two traces has grown by its symbols.
            stdout.lines().filter(|line| !line.contains("trace_bytes")).collect::<String>()
        };
        let answer = read(&copy);
        assert!(answer.contains("page.c"), "{command} names no source line");
        assert_eq!(answer, read(&recorded.trace), "{command}");
    }
    assert_eq!(files(), before);
    shell("chmod -R u+w copy.trace");
}
