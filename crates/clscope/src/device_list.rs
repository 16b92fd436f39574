//! The list of devices, as people read it and as a child hands it over.

use clscope_driver::DeviceInfo;
use clscope_report::table::Table;
use clscope_report::units::{bytes, count, or_unknown, plain};
use serde::{Deserialize, Serialize};

pub const NO_DEVICE: &str =
    "there is no OpenCL device; install a driver, such as Debian's pocl-opencl-icd";

/// What `devices --json` prints.
#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Listing {
    pub devices: Vec<DeviceInfo>,
}

impl Listing {
    /// The arguments with which clscope prints one.
    pub const ASK: [&str; 2] = ["devices", "--json"];

    /// The devices that were printed, among whatever a driver printed too.
    pub fn read(stdout: &str) -> Option<Vec<DeviceInfo>> {
        let json = &stdout[stdout.find("{\n  \"devices\"")?..];
        let listing = serde_json::Deserializer::from_str(json).into_iter::<Self>().next()?;
        Some(listing.ok()?.devices)
    }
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
