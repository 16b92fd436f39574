//! A way to divide a device, as users write it.

use clscope_api::cl::*;
use std::str::FromStr;

const DOMAINS: [(&str, u64); 6] = [
    ("numa", CL_DEVICE_AFFINITY_DOMAIN_NUMA),
    ("l4", CL_DEVICE_AFFINITY_DOMAIN_L4_CACHE),
    ("l3", CL_DEVICE_AFFINITY_DOMAIN_L3_CACHE),
    ("l2", CL_DEVICE_AFFINITY_DOMAIN_L2_CACHE),
    ("l1", CL_DEVICE_AFFINITY_DOMAIN_L1_CACHE),
    ("next", CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Partition {
    /// As many parts of this many units as fit.
    Equally(u32),
    Counts(Vec<u32>),
    Domain(u64),
}

impl FromStr for Partition {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let units = |text: &str| text.trim().parse().ok().filter(|&units| units > 0);
        let text = text.to_lowercase();
        let parsed = text.split_once([':', '=']).and_then(|(scheme, rest)| match scheme.trim() {
            "equally" => units(rest).map(Self::Equally),
            "counts" => rest.split(',').map(units).collect::<Option<_>>().map(Self::Counts),
            "domain" | "affinity" => DOMAINS
                .iter()
                .find(|(name, _)| *name == rest.trim())
                .map(|&(_, bit)| Self::Domain(bit)),
            _ => None,
        });
        parsed.ok_or("expected equally:UNITS, counts:UNITS,UNITS… or domain:numa|l4|l3|l2|l1|next")
    }
}

impl Partition {
    /// The terminated list for `clCreateSubDevices`.
    pub fn properties(&self) -> Vec<u64> {
        match self {
            Self::Equally(units) => vec![CL_DEVICE_PARTITION_EQUALLY.into(), (*units).into(), 0],
            Self::Counts(counts) => [&[CL_DEVICE_PARTITION_BY_COUNTS], &counts[..], &[0, 0]]
                .concat()
                .into_iter()
                .map(u64::from)
                .collect(),
            Self::Domain(domain) => vec![CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN.into(), *domain, 0],
        }
    }

    pub fn manner(&self) -> &'static str {
        match self {
            Self::Equally(_) => "equally",
            Self::Counts(_) => "by counts",
            Self::Domain(_) => "by affinity domain",
        }
    }

    /// The fewest compute units that a device needs for this.
    pub fn units(&self) -> u64 {
        match self {
            Self::Equally(units) => (*units).into(),
            Self::Counts(counts) => counts.iter().copied().map(u64::from).sum(),
            Self::Domain(_) => 1,
        }
    }
}
