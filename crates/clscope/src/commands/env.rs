use crate::output;
use crate::recording::Recording;
use std::io::{self, Write};
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  env $(clscope env -o app.trace) ./app\n  \
                        eval \"$(clscope env --shell -o app.trace)\"\n  \
                        clscope env -o /data/app.trace --libraries /data/lib > app.env")]
pub struct Args {
    /// Print commands for a shell, not NAME=VALUE lines
    #[arg(long)]
    shell: bool,
    /// Put clscope's libraries in this folder, for another user or a container to load
    #[arg(long, value_name = "FOLDER")]
    libraries: Option<PathBuf>,
    #[command(flatten)]
    recording: Recording,
}

pub fn main(args: Args) -> anyhow::Result<u8> {
    clscope_trace::setting::misspellings(&std::env::vars_os().collect::<Vec<_>>())
        .into_iter()
        .for_each(output::tell);
    let mut text = Vec::new();
    for (name, value) in args.recording.standalone(args.libraries.as_deref())?.0 {
        if args.shell {
            let quoted = value
                .as_encoded_bytes()
                .split(|&byte| byte == b'\'')
                .collect::<Vec<_>>()
                .join(&b"'\\''"[..]);
            text.extend([b"export ", name.as_bytes(), b"='", &quoted, b"'\n"].concat());
        } else {
            text.extend([name.as_bytes(), b"=", value.as_encoded_bytes(), b"\n"].concat());
        }
    }
    io::stdout().write_all(&text)?;
    Ok(0)
}
