//! What `report --html` writes and says.

use super::write_page;
use crate::support::{Case, program};
use std::fs;

#[test]
fn the_file_keeps_to_its_limit_and_the_command_says_what_is_left_out() {
    let case = Case::on_pocl();
    let recorded = case.record(&[], program("page"), &["many", "20000"]);
    let size = |options: &[&str]| {
        let (path, ran) = write_page(&case, &recorded, options);
        (fs::metadata(path).unwrap().len(), ran)
    };
    let (whole, ran) = size(&[]);
    assert!(!ran.stderr.contains("to fit") && ran.stdout.is_empty(), "{ran:?}");
    for limit in [whole * 9 / 10, whole / 2, whole / 4] {
        let (bytes, ran) = size(&["--html-limit", &limit.to_string()]);
        assert!((limit * 2 / 3..=limit).contains(&bytes), "{bytes} for a limit of {limit}");
        ran.assert_said("raise --html-limit, or use `clscope view`");
    }
    size(&["--html-limit", "1kB"]).1.assert_said("over --html-limit");
    assert_eq!(size(&["--html-limit", &whole.to_string(), "--json"]).0, whole);
}

#[test]
fn bad_input_is_named_and_writes_nothing() {
    let case = Case::on_pocl();
    let recorded = case.record(&[], "true", &[]);
    recorded
        .read("report", &["--html", "/no/such/folder/page.html"])
        .assert_status(2)
        .assert_said("cannot write /no/such/folder/page.html");
    case.clscope(&["report", "0.trace", "--html", "page.html", "--html-limit", "lots"])
        .assert_status(2)
        .assert_said("expected a size");
    case.clscope(&["report", "vendors", "--html", "page.html"])
        .assert_status(2)
        .assert_said("not a trace");
    assert!(!case.path("page.html").exists());
}

#[test]
fn a_damaged_log_still_makes_a_page() {
    let case = Case::on_pocl();
    let recorded = case.record(&[], program("page"), &["many", "10000"]);
    let files = fs::read_dir(&recorded.trace).unwrap().map(|entry| entry.unwrap().path());
    let log = files.max_by_key(|path| fs::metadata(path).unwrap().len()).unwrap();
    let intact = fs::read(&log).unwrap();
    for eighth in 0..8 {
        let (mut bytes, at) = (intact.clone(), intact.len() * eighth / 8);
        if eighth % 2 == 0 {
            bytes[at..at + 64].fill(0xa5)
        } else {
            bytes.truncate(at)
        }
        fs::write(&log, bytes).unwrap();
        assert_eq!(recorded.report()["complete"], false);
        write_page(&case, &recorded, &[]).1.assert_said("wrote");
    }
}
