//! How occupancy moves when a kernel asks for something else.

use super::{Demand, Limit, MAX_GROUP_SIZE, Model};
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Resource {
    GroupSize,
    Registers,
    ScalarRegisters,
    LocalBytes,
}

impl Resource {
    pub const ALL: [Self; 4] =
        [Self::GroupSize, Self::Registers, Self::ScalarRegisters, Self::LocalBytes];

    pub fn of(self, mut demand: Demand) -> u32 {
        *self.field(&mut demand)
    }

    fn field(self, demand: &mut Demand) -> &mut u32 {
        match self {
            Self::GroupSize => &mut demand.group_size,
            Self::Registers => &mut demand.registers,
            Self::ScalarRegisters => &mut demand.scalar_registers,
            Self::LocalBytes => &mut demand.local_bytes,
        }
    }

    fn set(self, mut demand: Demand, value: u32) -> Demand {
        *self.field(&mut demand) = value;
        demand
    }
}

/// A demand that has a higher occupancy than another.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "ResourceChange"))]
pub struct Change {
    /// What differs. Where several resources are the limit, all must shrink.
    pub of: Vec<Resource>,
    #[serde(flatten)]
    pub to: Demand,
    pub occupancy: f64,
}

/// Occupancy against one resource, with the others as they are.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Curve {
    pub resource: Resource,
    pub current: u32,
    /// Each occupancy holds up to and including its value, from the value before.
    pub steps: Vec<(u32, f64)>,
}

impl Model {
    /// The least cut that lets one more group in, and the nearest group size of up to
    /// `max_group_size` that does better. The change by the smaller factor comes first.
    pub fn changes(&self, demand: Demand, max_group_size: u32) -> Vec<Change> {
        let factor = |to: &Demand| {
            let ratio = |resource: Resource| {
                let [a, b] = [demand, *to].map(|demand| f64::from(resource.of(demand).max(1)));
                (a / b).max(b / a)
            };
            Resource::ALL.into_iter().map(ratio).product::<f64>()
        };
        let by_factor = |a: &Demand, b: &Demand| factor(a).total_cmp(&factor(b));
        let better = self.resized(demand, max_group_size);
        let resized = better.filter(|&to| self.waves(to) > self.waves(demand)).min_by(by_factor);
        let mut all: Vec<_> = self.least_cut(demand).into_iter().chain(resized).collect();
        all.sort_by(by_factor);
        let change = |to| Change {
            of: Resource::ALL.into_iter().filter(|part| part.of(to) != part.of(demand)).collect(),
            to,
            occupancy: self.share(to),
        };
        all.into_iter().map(change).collect()
    }

    /// `demand` with the group size, of up to `max_group_size`, that does best and is most usual.
    pub fn at_best(&self, demand: Demand, max_group_size: u32) -> Demand {
        let sizes = self.resized(demand, max_group_size.max(self.wave_size));
        sizes
            .min_by_key(|&to| (std::cmp::Reverse(self.waves(to)), to.group_size.abs_diff(256)))
            .unwrap_or(demand)
    }

    fn resized(&self, demand: Demand, most: u32) -> impl Iterator<Item = Demand> {
        let sizes = (self.wave_size..=most.min(MAX_GROUP_SIZE)).step_by(self.wave_size as usize);
        sizes.map(move |group_size| Demand { group_size, ..demand })
    }

    fn least_cut(&self, mut demand: Demand) -> Option<Demand> {
        let wanted = self.groups(demand) + 1;
        for (resource, limit) in [
            (Resource::Registers, Limit::Registers),
            (Resource::ScalarRegisters, Limit::ScalarRegisters),
            (Resource::LocalBytes, Limit::LocalMemory),
        ] {
            let Some((granule, most)) = self.range(resource) else { continue };
            let fits = |value| self.groups_under(limit, resource.set(demand, value)) >= wanted;
            if !fits(resource.of(demand)) {
                let mut values = (1..=most.div_ceil(granule)).rev().map(|n| most.min(n * granule));
                let value = values.find(|&value| fits(value))?;
                demand = resource.set(demand, value);
            }
        }
        (self.groups(demand) >= wanted).then_some(demand)
    }

    /// The step in which a resource counts, and the most that can be had of it.
    fn range(&self, resource: Resource) -> Option<(u32, u32)> {
        let pool = match resource {
            Resource::GroupSize => return Some((self.wave_size, MAX_GROUP_SIZE)),
            Resource::Registers => self.registers,
            Resource::ScalarRegisters => self.scalar_registers?,
            Resource::LocalBytes => self.local_bytes,
        };
        Some((pool.granule, pool.most))
    }

    pub fn curves(&self, demand: Demand) -> Vec<Curve> {
        let curve = |resource| {
            let (granule, most) = self.range(resource)?;
            let values = (1..=most.div_ceil(granule)).map(|n| most.min(n * granule));
            let points: Vec<_> =
                values.map(|value| (value, self.share(resource.set(demand, value)))).collect();
            let steps = points.chunk_by(|a, b| a.1 == b.1).filter_map(|run| run.last().copied());
            Some(Curve { resource, current: resource.of(demand), steps: steps.collect() })
        };
        Resource::ALL.into_iter().filter_map(curve).collect()
    }
}
