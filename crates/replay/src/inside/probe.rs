//! How each kind of device tells the time, and which compute unit is asking.

use crate::Error;
use clscope_api::{Driver, Quirk};
use clscope_driver::DeviceInfo;
use clscope_sys::cpu::{HAS_CYCLE_COUNTER, cycles};
use std::time::Instant;

pub struct Probe {
    /// Defines `clscope_begin` and `clscope_finish`.
    pub code: &'static str,
    /// `None` where only whole groups are timed.
    pub warp_size: Option<u64>,
    /// The clock is the processor's cycle counter, and a unit is an address on its thread's stack.
    /// Otherwise they are nanoseconds and the unit's number.
    pub is_host: bool,
    /// The driver finds a kernel's `local` variables by the kernel's name.
    pub finds_locals_by_name: bool,
}

pub const NVIDIA: Probe = Probe {
    code: include_str!("nvidia.cl"),
    warp_size: Some(32),
    is_host: false,
    finds_locals_by_name: false,
};
pub const POCL: Probe = Probe {
    code: include_str!("cpu.cl"),
    warp_size: None,
    is_host: true,
    finds_locals_by_name: true,
};

impl Probe {
    pub fn of(device: &DeviceInfo) -> Result<Self, Error> {
        let driver =
            Driver { platform: &device.platform, vendor: "", is_cpu: device.r#type == "cpu" };
        let finds_locals_by_name = driver.has(Quirk::FindsLocalsByName);
        match driver {
            _ if driver.has(Quirk::InlinePtx) => Ok(NVIDIA),
            _ if driver.has(Quirk::InlineHostAssembly) && HAS_CYCLE_COUNTER => {
                Ok(Self { finds_locals_by_name, ..POCL })
            }
            _ => Err(Error::Refused(format!(
                "--inside knows no clock that a kernel can read on {}; it works on NVIDIA's GPUs \
                 and on x86-64 processors with PoCL or Intel's driver, and --device chooses one",
                device.name
            ))),
        }
    }
}

/// Whether other threads than this one are running, and so could interrupt a group on a processor.
pub fn is_host_busy() -> bool {
    clscope_sys::machine::running_threads() > Some(1)
}

/// One moment on the cycle counter and on the clock.
#[derive(Clone, Copy)]
pub struct Moment(u64, Instant);

impl Moment {
    /// The tightest of a few readings, since any one may be interrupted.
    pub fn now() -> Self {
        let reading = || {
            let (before, moment) = (cycles(), Instant::now());
            (cycles().wrapping_sub(before), Self(before, moment))
        };
        (0..4).fold(reading(), |best, _| std::cmp::min_by_key(best, reading(), |it| it.0)).1
    }

    /// Measured from this moment until now.
    pub fn ns_per_cycle(self) -> f64 {
        let now = Self::now();
        (now.1 - self.1).as_nanos() as f64 / now.0.wrapping_sub(self.0).max(1) as f64
    }
}
