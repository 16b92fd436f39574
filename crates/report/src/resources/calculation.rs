//! The answer of `clscope occupancy`, as text and as JSON.

use crate::table::{BOLD, Table};
use crate::units::{count, counted};
use clscope_analysis::resources::{Estimate, words};
use clscope_hardware::{Limit, Model, Resource, Vendor};
use serde::Serialize;
use std::fmt::{self, Display, Formatter};

pub struct Calculation<'a> {
    pub model: &'a Model,
    pub estimate: &'a Estimate,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct CalculationJson<'a> {
    architecture: &'a str,
    wave_size: u32,
    #[serde(flatten)]
    estimate: &'a Estimate,
}

impl Calculation<'_> {
    pub fn json(&self) -> CalculationJson<'_> {
        let Self { model, estimate } = *self;
        CalculationJson { architecture: model.name, wave_size: model.wave_size, estimate }
    }
}

impl Display for Calculation<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (model, Estimate { demand, occupancy, changes }) = (self.model, self.estimate);
        let (percent, name) = (words::percent(occupancy.occupancy), model.name);
        write!(f, "{BOLD}{percent} occupancy{BOLD:#} on {name} ({}): ", model.family)?;
        match occupancy.groups_per_unit {
            0 => write!(f, "not even one work-group fits on a compute unit")?,
            groups => write!(
                f,
                "{} on each compute unit, or {} of its {} waves",
                counted(groups.into(), "work-group", "work-groups"),
                occupancy.waves_per_unit,
                model.max_waves
            )?,
        }
        writeln!(f, ".\n")?;
        let (limits, amount) = (occupancy.limits, |part: Resource| count(part.of(*demand).into()));
        let waves = counted(occupancy.waves_per_group.into(), "wave", "waves");
        let rows = [
            (Limit::Registers, amount(Resource::Registers), Some(limits.registers)),
            (Limit::ScalarRegisters, amount(Resource::ScalarRegisters), limits.scalar_registers),
            (Limit::LocalMemory, amount(Resource::LocalBytes) + " B", Some(limits.local_memory)),
            (Limit::Groups, String::new(), Some(limits.groups)),
            (Limit::Waves, format!("{waves} a work-group"), Some(limits.waves)),
        ];
        let rows = rows.into_iter().filter_map(|(limit, used, waves)| {
            let binds = occupancy.occupancy < 1.0 && occupancy.limited_by.contains(&limit);
            let (name, mark) = (words::limit(limit).into(), if binds { "← the limit" } else { "" });
            Some(vec![name, used, waves?.to_string(), mark.into()])
        });
        Table::new(&["Limits", ">used", ">waves allowed", ""], rows, usize::MAX).fmt(f)?;
        for change in changes {
            writeln!(f, "Using {}.", words::change(self.estimate, change))?;
        }
        if model.vendor == Vendor::Nvidia && demand.local_bytes > 48 << 10 {
            writeln!(f, "A driver may refuse a work-group more than 48 KiB of local memory.")?;
        }
        Ok(())
    }
}
