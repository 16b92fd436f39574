use crate::device_list::{Listing, NO_DEVICE, table};
use crate::output;
use clscope_driver::Library;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  clscope devices\n  clscope devices --json")]
pub struct Args {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn main(args: Args) -> anyhow::Result<u8> {
    let devices: Vec<_> =
        Library::open()?.devices()?.into_iter().map(|device| device.info).collect();
    if devices.is_empty() {
        output::tell(NO_DEVICE);
    }
    let listing = Listing { devices };
    output::print_result(args.json, &listing, table(&listing.devices))?;
    Ok(0)
}
