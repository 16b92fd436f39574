use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};
use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

/// What the first page has beyond `--help`, in the form of a command's `after_help`.
const SECTIONS: &str = "\
Exit status:
`run`, `demo` and `rcprof` give the program's status, or 128 + N for signal N. If the program dies of SIGINT, so do they. Otherwise:
  0    Success
  1    A gate failed, a replay differs, or `doctor` found no device
  2    Bad usage, or input that cannot be read
  125  `run` failed before the program started
  126  The program cannot be run; 127 if it was not found

Files:
~/.cache/clscope has the libraries that a recorded program loads. XDG_CACHE_HOME moves it.
share/doc/clscope, beside a package's bin folder, has the whole manual.";

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  clscope man | man -l -\n  \
                        clscope man -o ~/.local/share/man/man1")]
pub struct Args {
    /// Write a page for each command to this folder, instead of the main page to stdout
    #[arg(long, short, value_name = "FOLDER")]
    output: Option<PathBuf>,
}

pub fn main(args: Args, cli: clap::Command) -> anyhow::Result<u8> {
    let mut cli = cli.disable_help_subcommand(true);
    cli.build();
    let Some(folder) = args.output else {
        io::stdout().write_all(&page(&cli)?.1)?;
        return Ok(0);
    };
    let mut commands = cli.get_subcommands().filter(|command| !command.is_hide_set()).chain([&cli]);
    crate::save::folder(&folder, |stage| {
        commands.try_for_each(|command| {
            let (name, text) = page(command)?;
            fs::write(stage.join(name), text)
        })
    })?;
    Ok(0)
}

/// The page's file name and its source.
fn page(command: &clap::Command) -> io::Result<(String, Vec<u8>)> {
    let man = Man::new(command.clone()).source(concat!("clscope ", env!("CARGO_PKG_VERSION")));
    let mut text = Vec::new();
    man.render_title(&mut text)?;
    man.render_name_section(&mut text)?;
    man.render_synopsis_section(&mut text)?;
    man.render_options_section(&mut text)?;
    let mut after = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    if command.has_subcommands() {
        man.render_subcommands_section(&mut text)?;
        after = format!("{after}\n\n{SECTIONS}");
    }
    // The library would fill examples into one paragraph.
    let mut roff = Roff::new();
    for line in after.lines().filter(|line| !line.is_empty()) {
        let heading = line.strip_suffix(':').filter(|heading| !heading.contains('.'));
        match (line.strip_prefix("  "), heading) {
            (Some(entry), _) => roff.control("nf", []).text([roman(entry)]).control("fi", []),
            (None, Some(heading)) => roff.control("SH", [heading.to_uppercase().as_str()]),
            (None, None) => roff.control("PP", []).text([roman(line)]),
        };
    }
    roff.to_writer(&mut text)?;
    Ok((man.get_filename(), text))
}
