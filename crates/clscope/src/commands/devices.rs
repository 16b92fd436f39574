use crate::output;
use clscope_driver::{DeviceInfo, Library};
use clscope_report::table::Table;
use clscope_report::units::{bytes, count, or_unknown, plain};

pub const NO_DEVICE: &str =
    "there is no OpenCL device; install a driver, such as Debian's pocl-opencl-icd";

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  clscope devices\n  clscope devices --json")]
pub struct Args {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn table<'a>(devices: impl IntoIterator<Item = &'a DeviceInfo>) -> Table {
    let row = |device: &DeviceInfo| {
        vec![
            device.index.to_string(),
            plain(&device.name, 64),
            device.r#type.clone(),
            or_unknown(device.compute_units, count),
            or_unknown(device.global_memory_bytes, bytes),
            plain(&device.platform, 32),
            plain(&device.driver_version, 24),
        ]
    };
    Table::new(
        &["Index", "device", "type", ">units", ">memory", "platform", "driver"],
        devices.into_iter().map(row),
        usize::MAX,
    )
}

pub fn main(args: Args) -> anyhow::Result<u8> {
    let devices: Vec<_> =
        Library::open()?.devices()?.into_iter().map(|device| device.info).collect();
    if devices.is_empty() {
        output::tell(NO_DEVICE);
    }
    if args.json {
        output::print_json(&serde_json::json!({ "devices": devices }))?;
    } else {
        output::print(table(&devices))?;
    }
    Ok(0)
}

/// Reads what `--json` printed, among whatever a driver printed too.
pub fn parse_listing(stdout: &str) -> Option<Vec<DeviceInfo>> {
    #[derive(serde::Deserialize)]
    struct Listing {
        devices: Vec<DeviceInfo>,
    }
    let json = &stdout[stdout.find("{\n  \"devices\"")?..];
    let listing = serde_json::Deserializer::from_str(json).into_iter::<Listing>().next()?;
    Some(listing.ok()?.devices)
}
