//! The page of one launch's occupancy.

use super::html::{self, Page};
use super::occupancy::Entry;
use crate::units::{count, or_unknown};
use clscope_analysis::resources::{Estimate, words};
use clscope_hardware::{Curve, Demand, MAX_GROUP_SIZE, Model, Resource};

/// Each with the keys of what a launch uses, of what there is, and of the waves that this allows.
const LIMITS: [(&str, [&str; 3]); 4] = [
    ("Registers", ["UsedVGPRs", "MaxVGPRs", "WavesLimitedByVGPR"]),
    ("Scalar registers", ["UsedSGPRs", "MaxSGPRs", "WavesLimitedBySGPR"]),
    ("Local memory, bytes", ["UsedLDS", "MaxLDS", "WavesLimitedByLDS"]),
    ("Group size", ["WorkGroupSize", "MaxWorkGroupSize", "WavesLimitedByWorkgroup"]),
];

fn model(entry: &Entry) -> Option<(Model, Demand)> {
    let model = match &entry.architecture {
        Some(name) => Model::named(name),
        None => Model::of_amd_device(entry.text("DeviceName")),
    };
    let model = model?.with_wave_size(entry.number("WavefrontSize")?)?;
    let model =
        model.in_cu_mode().filter(|_| entry.number("SimdsPerCU") == Some(2)).unwrap_or(model);
    let bounded = |key| entry.number(key).filter(|&number| number < 1 << 24);
    let demand = Demand {
        group_size: bounded("WorkGroupSize").filter(|&size| size > 0)?,
        registers: bounded("UsedVGPRs")?,
        scalar_registers: bounded("UsedSGPRs").unwrap_or(0),
        local_bytes: bounded("UsedLDS")?,
    };
    Some((model, demand))
}

fn chart(curve: &Curve, occupancy: f64) -> String {
    let most = curve.steps.last().map_or(1, |step| step.0).max(curve.current).max(1);
    let x = |value: u32| 40.0 + 260.0 * f64::from(value) / f64::from(most);
    let y = |share: f64| 130.0 - 120.0 * share;
    let steps =
        curve.steps.iter().map(|&(value, share)| format!("V{:.1}H{:.1}", y(share), x(value)));
    let name = html::text(match curve.resource {
        Resource::GroupSize => LIMITS[3].0,
        Resource::Registers => LIMITS[0].0,
        Resource::ScalarRegisters => LIMITS[1].0,
        Resource::LocalBytes => LIMITS[2].0,
    });
    format!(
        "<svg viewBox=\"0 0 320 170\" role=\"img\" aria-label=\"{name}\">\
         <path d=\"M40 10V130H300\" fill=\"none\" stroke=\"gray\"/>\
         <path d=\"M40 {:.1}{}\" fill=\"none\" stroke=\"#3b82f6\" stroke-width=\"2\"/>\
         <circle cx=\"{:.1}\" cy=\"{:.1}\" r=\"4\" fill=\"#ea580c\"/>\
         <text y=\"14\">100%</text><text x=\"26\" y=\"134\">0</text>\
         <text x=\"300\" y=\"146\" text-anchor=\"end\">{}</text>\
         <text x=\"40\" y=\"146\">{name}: {}</text></svg>",
        y(curve.steps.first().map_or(0.0, |step| step.1)),
        steps.collect::<String>(),
        x(curve.current),
        y(occupancy),
        count(most.into()),
        count(curve.current.into()),
    )
}

pub fn page(entry: &Entry) -> String {
    let mut page =
        Page::new(&format!("{} on {}", entry.text("KernelName"), entry.text("DeviceName")));
    let figure = |key| or_unknown(entry.number(key), |number| count(number.into()));
    page.paragraph(&match entry.percent() {
        Some(percent) => {
            format!(
                "Occupancy is {percent}% of a compute unit's {} waves.",
                figure("MaxWavesPerComputeUnit")
            )
        }
        None => "The occupancy is unknown.".into(),
    });
    let rows =
        LIMITS.map(|(name, keys)| [name.into()].into_iter().chain(keys.map(figure)).collect());
    page.table(&["Limits", ">used", ">available", ">waves that it allows"], &rows);
    if let Some((model, demand)) = model(entry) {
        let most = entry.number("MaxWorkGroupSize").unwrap_or(MAX_GROUP_SIZE);
        let estimate = Estimate::of(&model, demand, most);
        let occupancy = estimate.occupancy.occupancy;
        let charts: String = model.curves(demand).iter().map(|it| chart(it, occupancy)).collect();
        page.markup(&format!("Occupancy on {}, as one thing changes", model.name), &charts);
        if entry.percent().is_none_or(|percent| (percent - occupancy * 100.0).abs() >= 1.0) {
            let ours = words::percent(occupancy);
            page.paragraph(&format!("The charts are by clscope's model, which gives {ours}."));
        }
        words::changes(&estimate).iter().for_each(|changes| page.paragraph(&format!("{changes}.")));
    }
    page.finish()
}
