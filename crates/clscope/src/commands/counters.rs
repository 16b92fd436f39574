#[derive(clap::Args)]
pub struct Args {}

pub fn main(_: Args) -> anyhow::Result<u8> {
    anyhow::bail!("PLACEHOLDER")
}
