//! Resolves the choice of device before the program starts.

use crate::device_list::{self, Listing, NO_DEVICE};
use anyhow::{bail, ensure};
use clscope_api::DEVICE_TYPES;
use clscope_driver::DeviceInfo;
use clscope_record::child::{ChildOutput, own_command};
use clscope_record::{Environment, Libraries, Settings};
use clscope_trace::setting::{self, DeviceKey, Partition};
use std::time::Duration;

/// Many GPUs that must first be woken take a part of this.
const TIMEOUT: Duration = Duration::from_secs(600);

#[derive(clap::Args, Clone, Default, PartialEq)]
#[command(next_help_heading = "Device")]
pub struct DeviceOptions {
    /// Show the program only this device: an index from `devices`, a type, or part of a name
    #[arg(long, value_name = "SELECTOR")]
    pub device: Option<String>,
    /// Report the device as this type, for a program that accepts only one type
    #[arg(long, value_name = "TYPE", value_parser = DEVICE_TYPES.map(|(word, _)| word))]
    pose_as: Option<String>,
    /// Give the program only N compute units of the device
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub compute_units: Option<u32>,
    /// Split the device into several: equally:UNITS, counts:UNITS,UNITS… or domain:numa|l4|l3|l2|l1|next
    #[arg(long, value_name = "HOW", value_parser = |text: &str| text.parse::<Partition>().map(|_| text.to_owned()))]
    pub partition: Option<String>,
}

/// The devices that a program finds in `environment`, or in none. There is at least one.
fn list(environment: Option<Environment>) -> anyhow::Result<Vec<DeviceInfo>> {
    let mut command = own_command()?;
    environment.into_iter().for_each(|environment| environment.apply(&mut command));
    let said = ChildOutput::by(command.args(Listing::ASK), TIMEOUT)?;
    let Some(devices) = Listing::read(&said.stdout) else {
        bail!("cannot list the devices: {}", said.failure.unwrap_or("no list was printed".into()));
    };
    // The layer says why it shows none.
    let why = said.messages().rfind(|&message| message != NO_DEVICE);
    ensure!(!devices.is_empty(), "{}", why.unwrap_or(NO_DEVICE));
    Ok(devices)
}

fn matching<'a>(selector: &str, devices: &'a [DeviceInfo]) -> Vec<&'a DeviceInfo> {
    let selector = selector.trim().to_lowercase();
    let those = |test: &dyn Fn(&DeviceInfo) -> bool| {
        devices.iter().filter(|device| test(device)).collect::<Vec<_>>()
    };
    // A longer number, such as 4090, is part of a name.
    if let Some(index) =
        selector.parse::<usize>().ok().filter(|&index| index < devices.len().max(100))
    {
        return those(&|device| device.index == index);
    }
    if DEVICE_TYPES.iter().any(|(word, _)| *word == selector) {
        return those(&|device| device.r#type == selector);
    }
    let in_order = [
        those(&|device| device.name.to_lowercase() == selector),
        those(&|device| device.name.to_lowercase().contains(&selector)),
        those(&|device| device.platform.to_lowercase().contains(&selector)),
    ];
    in_order.into_iter().find(|found| !found.is_empty()).unwrap_or_default()
}

impl DeviceOptions {
    /// The chosen device. `to_divide` prefers the only one that can be, if the user named none.
    pub fn choose(&self, to_divide: bool) -> anyhow::Result<(DeviceInfo, DeviceKey)> {
        let all = list(None)?;
        let divisible: Vec<_> = all.iter().filter(|device| !device.partitions.is_empty()).collect();
        let found = match &self.device {
            Some(selector) => matching(selector, &all),
            None if to_divide && divisible.len() == 1 => divisible,
            None => all.iter().collect(),
        };
        let [device] = found[..] else {
            let problem = match &self.device {
                Some(selector) if found.is_empty() => {
                    format!("--device {selector} matches no device")
                }
                Some(selector) => format!("--device {selector} matches {} devices", found.len()),
                None => "there are several devices".into(),
            };
            let choices =
                device_list::table(if found.is_empty() { all.iter().collect() } else { found });
            bail!("{problem}; choose one with --device INDEX:\n{}", choices.to_string().trim_end());
        };
        let same_name = all[..device.index]
            .iter()
            .filter(|other| (&other.platform, &other.name) == (&device.platform, &device.name));
        let key = DeviceKey {
            platform: device.platform.clone(),
            name: device.name.clone(),
            same_name_before: same_name.count(),
        };
        Ok((device.clone(), key))
    }

    pub fn settings(&self, libraries: &Libraries) -> anyhow::Result<Settings> {
        let mut chosen = Settings::default();
        let to_divide = self.compute_units.is_some() || self.partition.is_some();
        if to_divide || self.device.is_some() || self.pose_as.is_some() {
            chosen.set(setting::DEVICE, self.choose(to_divide)?.1.items());
            chosen.set(setting::POSE_AS, &self.pose_as);
            chosen.set(setting::COMPUTE_UNITS, self.compute_units);
            chosen.set(setting::PARTITION, &self.partition);
        }
        if to_divide {
            // Only the driver knows what it can do, so the layer tries it on a program of ours.
            let scratch = clscope_record::scratch_folder()?;
            list(Some(Environment::new(scratch.path(), libraries, chosen.clone())?))?;
        }
        Ok(chosen)
    }
}
