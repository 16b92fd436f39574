//! `replay --inside`.

use crate::output;
use clscope_replay::inside::{Inside, source};
use clscope_replay::{Replayer, Rounds, Variant};
use clscope_report::inside::{Text, json};

pub fn print_source(replayer: &mut Replayer, edit: &Variant) -> anyhow::Result<u8> {
    output::print(source(replayer, edit)?)?;
    Ok(0)
}

pub fn run(
    replayer: &mut Replayer,
    edit: &Variant,
    rounds: Rounds,
    as_json: bool,
) -> anyhow::Result<u8> {
    let inside = Inside::of(replayer, edit, rounds)?;
    let (kept, trace) =
        (inside.stored.write(&replayer.capture.path), replayer.capture.trace.path());
    if as_json {
        output::print_json(&json(&inside, kept.as_deref().ok()))?;
    } else {
        output::print(Text(&inside))?;
    }
    match kept {
        Ok(_) if as_json => {}
        Ok(_) => {
            output::tell(format_args!("`clscope view {}` shows it under Inside", trace.display()))
        }
        Err(error) => output::tell(format_args!(
            "cannot keep this in {} for the viewer: {error}; use a copy that you can write to",
            trace.display()
        )),
    }
    Ok((inside.stored.matches == Some(false)).into())
}
