//! The examples of `--help` and of the manual are commands that this build takes.

use super::Cli;
use clap::CommandFactory;
use clap::error::ErrorKind;
use std::fs;
use std::path::Path;

/// Checks each `clscope …` in a line of shell, and says how many there were.
#[track_caller]
fn check(line: &str) -> usize {
    let calls = line.match_indices("clscope ").filter(|(at, _)| {
        let before = &line[..*at];
        (before.is_empty() || before.ends_with([' ', '('])) && !before.contains('#')
    });
    let mut count = 0;
    for (at, _) in calls {
        let call = &line[at..];
        let call = if line[..at].ends_with('(') { call.split(')').next().unwrap() } else { call };
        let mut words = shlex::split(call).unwrap_or_else(|| panic!("open quote: {line}"));
        let is_syntax = |word: &String| word.starts_with(['|', '>', '<', '&']) || word == "2>";
        words.truncate(words.iter().position(is_syntax).unwrap_or(words.len()));
        // A value may be refused for naming a file that is not here.
        if let Err(error) = Cli::command().try_get_matches_from(words) {
            let is_sound = !error.use_stderr() || error.kind() == ErrorKind::ValueValidation;
            assert!(is_sound, "{line}\n{error}");
        }
        count += 1;
    }
    count
}

#[test]
fn every_command_has_examples_that_parse() {
    let cli = Cli::command();
    cli.clone().debug_assert();
    for command in cli.get_subcommands().filter(|command| !command.is_hide_set()).chain([&cli]) {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let examples = help.split_once("Examples:\n").map_or("", |(_, examples)| examples);
        let count: usize = examples.lines().map(check).sum();
        assert!(count > 0, "`{}` has no example", command.get_name());
    }
}

#[test]
fn the_help_lists_every_command_once() {
    let cli = Cli::command();
    let visible = cli.get_subcommands().filter(|it| !it.is_hide_set()).map(|it| it.get_name());
    let listed = super::help::GROUPS.iter().flat_map(|group| group.1).copied();
    let [mut visible, mut listed] = [Vec::from_iter(visible), Vec::from_iter(listed)];
    assert_eq!(listed[..3], ["run", "explain", "sanitize"]);
    visible.sort_unstable();
    listed.sort_unstable();
    assert_eq!(visible, listed);
}

#[test]
fn the_manuals_commands_parse() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let pages = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let mut count = 0;
    for page in pages.chain([root.join("README.md")]).filter(|path| path.is_file()) {
        let text = fs::read_to_string(page).unwrap().replace("\\\n", " ");
        for block in text.split("```").skip(1).step_by(2) {
            let is_command = |line: &&str| block.starts_with("sh\n") || line.starts_with("$ ");
            count += block.lines().filter(is_command).map(check).sum::<usize>();
        }
    }
    assert!(count > 20);
}
