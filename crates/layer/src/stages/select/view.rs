//! The devices that a program is shown through one loader.

use crate::base::loader::{self, Loader};
use crate::base::lock;
use crate::base::message::tell;
use crate::base::settings::{DeviceKey, Partition, Selection, Settings};
use clscope_api::cl::*;
use clscope_api::{DEVICE_TYPES, Id, status_name};
use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock};

/// Empty if the choice cannot be met: the program then finds nothing, not something else.
#[derive(Default)]
pub struct View {
    pub platform: Option<u64>,
    /// The chosen device, and what is shown for it: itself, or its parts.
    pub root: u64,
    pub devices: Vec<u64>,
    real_type: u64,
    pub posed_type: Option<u64>,
    /// The devices that each context was made with.
    pub contexts: Mutex<BTreeMap<u64, Vec<u64>>>,
}

static VIEWS: Mutex<Vec<&View>> = Mutex::new(Vec::new());

/// The place for a loader's view.
fn view_of(loader: &Loader) -> &'static OnceLock<&'static View> {
    static BY_LOADER: Mutex<BTreeMap<u16, &OnceLock<&View>>> = Mutex::new(BTreeMap::new());
    lock(&BY_LOADER).entry(loader.index).or_insert_with(|| Box::leak(Box::default()))
}

impl View {
    /// The view for a call that lists platforms or devices.
    pub fn of(loader: &'static Loader) -> &'static Self {
        view_of(loader).get_or_init(|| {
            let view =
                Settings::get().selection.as_ref().map(|selection| Self::find(loader, selection));
            let view = view.and_then(|view| view.inspect_err(|why| tell(why)).ok());
            view.unwrap_or_else(|| Box::leak(Box::default()))
        })
    }

    /// The view for a call that is given objects, which may have come from another loader.
    pub fn for_objects(loader: &'static Loader) -> &'static Self {
        let known = view_of(loader).get().copied().or_else(|| lock(&VIEWS).first().copied());
        known.unwrap_or_else(|| Self::of(loader))
    }

    /// Loaders that find the same device share its view, so that all show the same parts of it.
    fn find(loader: &Loader, selection: &Selection) -> Result<&'static Self, String> {
        let key = &selection.device;
        let (platform, root) = find_device(loader, key)
            .ok_or_else(|| format!("the program's loader has no device called {}", key.name))?;
        if let Some(known) = lock(&VIEWS).iter().find(|known| known.root == root) {
            return Ok(known);
        }
        let view = Box::leak(Box::new(Self::new(loader, selection, platform, root)?));
        lock(&VIEWS).push(view);
        Ok(view)
    }

    fn new(
        loader: &Loader,
        selection: &Selection,
        platform: u64,
        root: u64,
    ) -> Result<Self, String> {
        let key = &selection.device;
        // The parts must not outlive the loader.
        loader.pin();
        let fail = |why| format!("{} {why}", key.name);
        let whole = selection
            .compute_units
            .map_or(Ok(root), |units| narrow(loader, root, units))
            .map_err(fail)?;
        let devices = selection
            .partition
            .as_ref()
            .map_or(Ok(vec![whole]), |partition| divide(loader, whole, partition));
        // SAFETY: the loader has just listed the device.
        let real_type =
            unsafe { loader.query(Id::clGetDeviceInfo, &[root]).word(CL_DEVICE_TYPE) }.unwrap_or(0);
        let (devices, posed_type) = (devices.map_err(fail)?, selection.posed_type);
        Ok(Self {
            platform: Some(platform),
            root,
            devices,
            real_type,
            posed_type,
            contexts: Mutex::default(),
        })
    }

    pub fn is_divided(&self) -> bool {
        self.devices != [self.root]
    }

    /// The devices that a request for `wanted` finds. `None` if that is no type.
    pub fn of_type(&self, wanted: u64) -> Option<&[u64]> {
        let known = DEVICE_TYPES.iter().fold(CL_DEVICE_TYPE_DEFAULT, |all, (_, bit)| all | bit);
        let ours = (self.real_type | self.posed_type.unwrap_or(0)) & !CL_DEVICE_TYPE_DEFAULT;
        match wanted {
            _ if wanted & known == 0 => None,
            _ if wanted & ours != 0 => Some(&self.devices),
            _ if wanted & CL_DEVICE_TYPE_DEFAULT != 0 => {
                Some(&self.devices[..self.devices.len().min(1)])
            }
            _ => Some(&[]),
        }
    }
}

/// Goes by names, as loaders differ in their order of platforms.
fn find_device(loader: &Loader, key: &DeviceKey) -> Option<(u64, u64)> {
    // SAFETY: each handle has just been listed.
    unsafe {
        let is_called = |id, handle, query, name: &str| {
            loader.query(id, &[handle]).text(query).is_some_and(|text| text.trim() == name)
        };
        let platforms = loader::list(loader, Id::clGetPlatformIDs, &[]).ok()?.into_iter();
        let platforms = platforms.filter(|&platform| {
            is_called(Id::clGetPlatformInfo, platform, CL_PLATFORM_NAME, &key.platform)
        });
        let devices = platforms.flat_map(|platform| {
            let devices = loader::list(loader, Id::clGetDeviceIDs, &[platform, CL_DEVICE_TYPE_ALL]);
            devices.unwrap_or_default().into_iter().map(move |device| (platform, device))
        });
        devices
            .filter(|&(_, device)| {
                is_called(Id::clGetDeviceInfo, device, CL_DEVICE_NAME, &key.name)
            })
            .nth(key.same_name_before)
    }
}

/// A part of `device` with this many compute units.
fn narrow(loader: &Loader, device: u64, units: u32) -> Result<u64, String> {
    // SAFETY: the device is live.
    if unsafe { loader.query(Id::clGetDeviceInfo, &[device]).int(CL_DEVICE_MAX_COMPUTE_UNITS) }
        == Some(units as i32)
    {
        return Ok(device);
    }
    let by_counts = divide(loader, device, &Partition::Counts(vec![units]));
    by_counts
        .or_else(|why| divide(loader, device, &Partition::Equally(units)).map_err(|_| why))
        .map(|parts| parts[0])
}

/// Asks only for what the device says that it can do, as some drivers crash otherwise.
fn divide(loader: &Loader, device: u64, partition: &Partition) -> Result<Vec<u64>, String> {
    let (objects, properties) = ([device], partition.properties());
    // SAFETY: the device is live.
    let query = unsafe { loader.query(Id::clGetDeviceInfo, &objects) };
    let divisible = query.has_version(CL_DEVICE_VERSION, 1, 2)
        && query.int(CL_DEVICE_PARTITION_MAX_SUB_DEVICES) > Some(1);
    if !divisible
        || !query
            .words(CL_DEVICE_PARTITION_PROPERTIES)
            .is_some_and(|ways| ways.contains(&properties[0]))
    {
        let manner = if divisible { format!(" {}", partition.manner()) } else { String::new() };
        return Err(format!("cannot be partitioned{manner}: its driver does not offer that"));
    }
    let units = query.int(CL_DEVICE_MAX_COMPUTE_UNITS).unwrap_or(0) as u64;
    if partition.units() > units {
        return Err(format!("has only {units} compute units, not {}", partition.units()));
    }
    // SAFETY: the device is live, and the list is terminated.
    match unsafe {
        loader::list(loader, Id::clCreateSubDevices, &[device, properties.as_ptr() as u64])
    } {
        Ok(parts) if !parts.is_empty() => Ok(parts),
        refused => {
            let status = refused.err().and_then(status_name).unwrap_or("no parts");
            Err(format!(
                "cannot be partitioned {}: its driver answers {status}",
                partition.manner()
            ))
        }
    }
}
