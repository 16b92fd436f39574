//! The packages, made from this build. `scripts/check-packages` tries those of a release.

use crate::support::{Case, Json, binary, python, report, tests_folder};
use std::fs;

#[test]
fn each_package_has_the_program_its_manual_and_its_completions() {
    let case = Case::on_pocl();
    let script = r#"set -e
        { read tarball; read deb; read wheel; } < <("$0"/../../../scripts/package dist "$1")
        mkdir tar && tar -C tar --strip-components=1 -xf "$tarball"
        dpkg-deb --extract "$deb" deb
        "$2" -m pip install --quiet --no-index --ignore-installed --prefix wheel "$wheel""#;
    let paths = [tests_folder(), binary(), python()];
    let [tests, binary, python] = paths.each_ref().map(|path| path.to_str().unwrap());
    case.bare("bash", &["-c", script, tests, binary, python]).assert_status(0);

    for prefix in ["tar", "deb/usr", "wheel"].map(|name| case.path(name)) {
        case.bare(
            prefix.join("bin/clscope"),
            &["run", "-o", "trace", "--force", "--", binary, "devices"],
        )
        .assert_status(0);
        assert!(report(&case.path("trace")).count_of("clGetDeviceIDs") > 0);
        let share = prefix.join("share");
        let page = format!("zcat -f {}/man/man1/clscope-run.1*", share.display());
        case.bare("sh", &["-c", &page])
            .assert_printed("\\-\\-stacks")
            .assert_printed(".SH EXAMPLES");
        let notices = fs::read_to_string(share.join("doc/clscope/THIRD-PARTY")).unwrap();
        assert!(notices.contains("\nzstd-sys ") && !notices.contains("\nproptest "));
        let complete = r#"source "$0"; COMP_WORDS=(clscope d) COMP_CWORD=1
            _clscope clscope d clscope; echo "${COMPREPLY[@]}""#;
        let file = share.join("bash-completion/completions/clscope");
        let offered = case.bare("bash", &["-c", complete, file.to_str().unwrap()]).stdout;
        assert_eq!(offered, "demo diff devices dump doctor\n");
    }
}
