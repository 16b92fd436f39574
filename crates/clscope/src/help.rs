//! The first page of `--help`, with the commands grouped by task.

use clap::Command;
use std::fmt::Write;

pub const GROUPS: [(&str, &[&str]); 6] = [
    ("Start here", &["run", "explain", "sanitize"]),
    ("Read a trace", &["view", "check", "report", "calls", "diff", "export"]),
    ("Work on one kernel", &["replay", "tune", "counters", "occupancy", "dump"]),
    ("Record in other ways", &["scale", "env", "rcprof"]),
    ("Check this machine", &["demo", "doctor", "devices"]),
    ("Set up your shell", &["completions", "man"]),
];

pub fn grouped(command: Command) -> Command {
    let (styles, mut list) = (command.get_styles(), String::new());
    let (header, literal) = (*styles.get_header(), *styles.get_literal());
    for (title, names) in GROUPS {
        let _ = writeln!(list, "{header}{title}:{header:#}");
        for one in names.iter().filter_map(|name| command.find_subcommand(name)) {
            let (name, about) = (one.get_name(), one.get_about().cloned().unwrap_or_default());
            let _ = writeln!(list, "  {literal}{name:12}{literal:#} {about}");
        }
        list.push('\n');
    }
    command.help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{list}{header}Options:{header:#}\n{{options}}{{after-help}}"
    ))
}
