//! Theoretical occupancy: how many of a compute unit's wave slots a kernel can fill at once.

mod changes;
mod models;
#[cfg(test)]
mod tests;

pub use changes::{Change, Curve, Resource};
pub use models::{MAX_GROUP_SIZE, Model, Vendor};

use models::Pool;
use serde::{Deserialize, Serialize};

/// What each group of a launch asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Demand {
    pub group_size: u32,
    /// Of a work-item; on Intel, of a wave.
    pub registers: u32,
    /// Of a wave, on AMD.
    pub scalar_registers: u32,
    pub local_bytes: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    Registers,
    ScalarRegisters,
    LocalMemory,
    /// The unit's slots for groups.
    Groups,
    /// The unit's slots for waves.
    Waves,
}

/// The waves, in whole groups, that a unit could hold if each were the only limit. None is above
/// `waves`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Limits {
    pub registers: u32,
    pub scalar_registers: Option<u32>,
    pub local_memory: u32,
    pub groups: u32,
    pub waves: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Occupancy {
    /// From 0, where not even one group fits, to 1.
    pub occupancy: f64,
    pub groups_per_unit: u32,
    pub waves_per_unit: u32,
    pub max_waves_per_unit: u32,
    pub waves_per_group: u32,
    /// Each of these keeps a further group out.
    pub limited_by: Vec<Limit>,
    pub limits: Limits,
}

impl Pool {
    /// How many takers fit, where each also gets `extra`.
    fn takers(self, wanted: u32, extra: u32) -> u32 {
        if wanted > self.most {
            return 0;
        }
        self.size.checked_div((wanted + extra).next_multiple_of(self.granule)).unwrap_or(u32::MAX)
    }
}

impl Model {
    pub fn waves_per_group(&self, group_size: u32) -> u32 {
        group_size.div_ceil(self.wave_size).max(1)
    }

    /// The groups that fit under one limit.
    fn groups_under(&self, limit: Limit, demand: Demand) -> u32 {
        let waves = self.waves_per_group(demand.group_size);
        let groups = |pool: Pool, wanted| match pool.takers(wanted, 0).checked_mul(self.simds) {
            Some(fitting) => fitting / waves,
            None => u32::MAX,
        };
        match limit {
            Limit::Registers if !self.passes_register_check(demand.registers, waves) => 0,
            Limit::Registers => groups(self.registers, demand.registers),
            Limit::ScalarRegisters => {
                self.scalar_registers.map_or(u32::MAX, |pool| groups(pool, demand.scalar_registers))
            }
            Limit::LocalMemory => {
                let mut steps = self.local_steps.iter().map(|kib| kib << 10);
                let given = steps.find(|&step| (1..=step).contains(&demand.local_bytes));
                self.local_bytes
                    .takers(given.unwrap_or(demand.local_bytes), self.reserved_local_bytes)
            }
            Limit::Groups if waves == 1 => self.max_single_wave_groups,
            Limit::Groups => self.max_groups,
            Limit::Waves if demand.group_size > MAX_GROUP_SIZE => 0,
            Limit::Waves => self.max_waves / waves,
        }
    }

    fn passes_register_check(&self, registers: u32, waves: u32) -> bool {
        let taken = u64::from(registers).next_multiple_of(self.registers.granule.into());
        let items = u64::from(waves).next_multiple_of(4) * u64::from(self.wave_size);
        self.group_registers.is_none_or(|most| taken.saturating_mul(items) <= most.into())
    }

    fn groups(&self, demand: Demand) -> u32 {
        LIMITS.map(|limit| self.groups_under(limit, demand)).into_iter().min().unwrap_or(0)
    }

    fn waves(&self, demand: Demand) -> u32 {
        self.groups(demand) * self.waves_per_group(demand.group_size)
    }

    fn share(&self, demand: Demand) -> f64 {
        f64::from(self.waves(demand)) / f64::from(self.max_waves)
    }

    pub fn occupancy(&self, demand: Demand) -> Occupancy {
        let (groups, waves_per_group) =
            (self.groups(demand), self.waves_per_group(demand.group_size));
        let under = |limit| self.groups_under(limit, demand);
        let waves = |limit| under(limit).min(under(Limit::Waves)) * waves_per_group;
        Occupancy {
            occupancy: self.share(demand),
            groups_per_unit: groups,
            waves_per_unit: groups * waves_per_group,
            max_waves_per_unit: self.max_waves,
            waves_per_group,
            limited_by: LIMITS.into_iter().filter(|&limit| under(limit) == groups).collect(),
            limits: Limits {
                registers: waves(Limit::Registers),
                scalar_registers: self.scalar_registers.map(|_| waves(Limit::ScalarRegisters)),
                local_memory: waves(Limit::LocalMemory),
                groups: waves(Limit::Groups),
                waves: waves(Limit::Waves),
            },
        }
    }
}

const LIMITS: [Limit; 5] =
    [Limit::Registers, Limit::ScalarRegisters, Limit::LocalMemory, Limit::Groups, Limit::Waves];
