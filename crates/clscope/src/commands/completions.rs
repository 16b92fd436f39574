use clap_complete::Shell;
use std::io::{self, Write};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  source <(clscope completions bash)\n  \
                        clscope completions fish > ~/.config/fish/completions/clscope.fish")]
pub struct Args {
    /// The shell to print the script for
    shell: Shell,
}

pub fn main(args: Args, cli: clap::Command) -> anyhow::Result<u8> {
    // The generator offers hidden commands too, and panics on a closed pipe.
    let shown = cli.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let mut cli =
        clap::Command::new("clscope").version(env!("CARGO_PKG_VERSION")).subcommands(shown);
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut cli, "clscope", &mut script);
    io::stdout().write_all(&script)?;
    Ok(0)
}
