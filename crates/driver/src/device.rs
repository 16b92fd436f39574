//! The devices that the loader offers.

use crate::library::{Error, Library, Result};
use clscope_api::{Driver, Id, Quirk, Version, cl::*, device_type_word};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct DeviceInfo {
    /// Counts through all platforms, from 0.
    pub index: usize,
    pub name: String,
    pub r#type: String,
    pub platform: String,
    pub vendor: String,
    pub version: String,
    pub driver_version: String,
    pub compute_units: Option<u64>,
    pub clock_mhz: Option<u64>,
    pub global_memory_bytes: Option<u64>,
    pub local_memory_bytes: Option<u64>,
    pub max_work_group_size: Option<u64>,
    /// How it can be partitioned: `equally`, `counts`, `domain`.
    pub partitions: Vec<String>,
    pub extensions: Vec<String>,
}

impl DeviceInfo {
    pub fn has_version(&self, major: u32, minor: u32) -> bool {
        Version::parse(&self.version) >= Some(Version::new(major, minor, 0))
    }

    pub fn has(&self, quirk: Quirk) -> bool {
        Driver { platform: &self.platform, vendor: &self.vendor, is_cpu: self.r#type == "cpu" }
            .has(quirk)
    }

    pub fn has_extension(&self, name: &str) -> bool {
        self.extensions.iter().any(|extension| extension == name)
    }
}

#[derive(Clone)]
pub struct Device {
    pub(crate) library: &'static Library,
    pub(crate) handle: u64,
    pub(crate) platform: u64,
    pub info: DeviceInfo,
}

pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end_matches('\0').trim().into()
}

pub(crate) fn number(bytes: &[u8]) -> Option<u64> {
    bytes.iter().rev().map(|&byte| u64::from(byte)).reduce(|word, byte| word << 8 | byte)
}

impl Library {
    /// A platform whose devices cannot be listed has none.
    pub fn devices(&'static self) -> Result<Vec<Device>> {
        // SAFETY: the function takes nothing else.
        let platforms = match unsafe { self.fill::<u64>(Id::clGetPlatformIDs, &[]) } {
            Err(Error::Call(_, CL_PLATFORM_NOT_FOUND_KHR)) => Vec::new(),
            listed => listed?,
        };
        let mut devices = Vec::new();
        for platform in platforms {
            // SAFETY: the loader has just listed the platform.
            for handle in unsafe { self.fill(Id::clGetDeviceIDs, &[platform, CL_DEVICE_TYPE_ALL]) }
                .unwrap_or_default()
            {
                devices.push(Device {
                    library: self,
                    handle,
                    platform,
                    info: self.describe(devices.len(), platform, handle),
                });
            }
        }
        Ok(devices)
    }

    fn describe(&self, index: usize, platform: u64, device: u64) -> DeviceInfo {
        let ask = |id, handle, name: u32| {
            // SAFETY: both handles have just been listed.
            unsafe { self.fill::<u8>(id, &[handle, name.into()]) }.unwrap_or_default()
        };
        let info = |name| ask(Id::clGetDeviceInfo, device, name);
        let version = text(&info(CL_DEVICE_VERSION));
        let divisible = Version::parse(&version) >= Some(Version::new(1, 2, 0))
            && number(&info(CL_DEVICE_PARTITION_MAX_SUB_DEVICES)) > Some(1);
        let schemes = if divisible { info(CL_DEVICE_PARTITION_PROPERTIES) } else { Vec::new() };
        let scheme = |word: &[u8]| match number(word)? as u32 {
            CL_DEVICE_PARTITION_EQUALLY => Some("equally".into()),
            CL_DEVICE_PARTITION_BY_COUNTS => Some("counts".into()),
            CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN => Some("domain".into()),
            _ => None,
        };
        DeviceInfo {
            index,
            name: text(&info(CL_DEVICE_NAME)),
            r#type: device_type_word(number(&info(CL_DEVICE_TYPE)).unwrap_or(0)).into(),
            platform: text(&ask(Id::clGetPlatformInfo, platform, CL_PLATFORM_NAME)),
            vendor: text(&info(CL_DEVICE_VENDOR)),
            version,
            driver_version: text(&info(CL_DRIVER_VERSION)),
            compute_units: number(&info(CL_DEVICE_MAX_COMPUTE_UNITS)),
            clock_mhz: number(&info(CL_DEVICE_MAX_CLOCK_FREQUENCY)).filter(|&mhz| mhz > 0),
            global_memory_bytes: number(&info(CL_DEVICE_GLOBAL_MEM_SIZE)),
            local_memory_bytes: number(&info(CL_DEVICE_LOCAL_MEM_SIZE)),
            max_work_group_size: number(&info(CL_DEVICE_MAX_WORK_GROUP_SIZE)),
            partitions: schemes.chunks(8).filter_map(scheme).collect(),
            extensions: text(&info(CL_DEVICE_EXTENSIONS))
                .split_whitespace()
                .map(String::from)
                .collect(),
        }
    }
}
