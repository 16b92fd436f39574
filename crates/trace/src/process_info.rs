//! Who wrote a log, as a list of keys and values so that readers can skip keys they don't know.

use crate::varint;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ProcessInfo {
    pub host: String,
    pub pid: u32,
    pub parent: u32,
    /// It is a copy of a process that had used OpenCL: that one's id, and the time of the fork.
    pub forked_from: Option<(u32, u64)>,
    pub rank: Option<u32>,
    pub command: Vec<String>,
    /// When the process started, on the host's clock, to the kernel's precision of 10 ms.
    pub started_ns: u64,
    /// What to add to the host's clock to get the time since the Unix epoch.
    pub epoch_offset_ns: u64,
    /// How far that time may be from true time, where the kernel knows.
    pub clock_error_ns: Option<u64>,
    /// The settings that decide what was recorded, by name; a list repeats its name.
    pub settings: Vec<(String, String)>,
}

const SETTING: &str = "setting.";

impl ProcessInfo {
    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        let mut entry = |key: &str, value: &dyn std::fmt::Display| {
            let value = value.to_string();
            if out.len() + value.len() < crate::frame::MAX_PAYLOAD / 2 {
                varint::push_bytes(&mut out, key.as_bytes());
                varint::push_bytes(&mut out, value.as_bytes());
            }
        };
        entry("host", &self.host);
        entry("pid", &self.pid);
        entry("parent", &self.parent);
        self.forked_from.iter().for_each(|(pid, ns)| entry("forked_from", &format!("{pid} {ns}")));
        self.rank.iter().for_each(|rank| entry("rank", rank));
        entry("started_ns", &self.started_ns);
        entry("epoch_offset_ns", &self.epoch_offset_ns);
        self.clock_error_ns.iter().for_each(|ns| entry("clock_error_ns", ns));
        self.settings.iter().for_each(|(name, value)| entry(&format!("{SETTING}{name}"), value));
        self.command.iter().for_each(|word| entry("argument", word));
        out
    }

    #[cfg(feature = "read")]
    pub(crate) fn decode(bytes: &[u8]) -> Option<Self> {
        let mut input = varint::Input(bytes);
        let mut info = Self::default();
        while !input.0.is_empty() {
            let (key, value) = (input.text()?, input.text()?);
            match key.as_str() {
                "host" => info.host = value,
                "pid" => info.pid = value.parse().ok()?,
                "parent" => info.parent = value.parse().ok()?,
                "forked_from" => {
                    let (pid, ns) = value.split_once(' ')?;
                    info.forked_from = pid.parse().ok().zip(ns.parse().ok());
                }
                "rank" => info.rank = value.parse().ok(),
                "started_ns" => info.started_ns = value.parse().ok()?,
                "epoch_offset_ns" => info.epoch_offset_ns = value.parse().ok()?,
                "clock_error_ns" => info.clock_error_ns = value.parse().ok(),
                "argument" => info.command.push(value),
                _ => info.settings.extend(key.strip_prefix(SETTING).map(|key| (key.into(), value))),
            }
        }
        Some(info)
    }
}
