//! The machine as a whole.

use std::fs;

pub fn host_name() -> String {
    fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default().trim().into()
}

/// How many threads of all processes are running or ready to run, the caller included.
pub fn running_threads() -> Option<u32> {
    fs::read_to_string("/proc/loadavg").ok()?.split([' ', '/']).nth(3)?.parse().ok()
}

/// The PCI vendors, such as `0x10de`, of the machine's display and 3D controllers.
pub fn gpu_vendors() -> Vec<String> {
    let devices = fs::read_dir("/sys/bus/pci/devices").into_iter().flatten().flatten();
    let vendor = |device: fs::DirEntry| {
        let read = |name| fs::read_to_string(device.path().join(name)).ok();
        read("class")?.starts_with("0x03").then(|| read("vendor"))?
    };
    devices.filter_map(vendor).map(|vendor| vendor.trim().into()).collect()
}
