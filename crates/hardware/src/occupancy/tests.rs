//! The end-to-end tests compare the models with CUDA's header, an H100's driver and clang.

use super::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[test]
fn hawaii_is_as_rcp_has_it() {
    let demand = Demand { group_size: 256, registers: 42, scalar_registers: 68, local_bytes: 7040 };
    let Occupancy { occupancy, limits, limited_by, .. } =
        Model::named("Hawaii").unwrap().occupancy(demand);
    assert_eq!((occupancy, limited_by), (0.5, vec![Limit::Registers]));
    assert_eq!(
        (limits.registers, limits.scalar_registers, limits.local_memory, limits.groups),
        (20, Some(28), 36, 40)
    );
}

#[test]
fn names_are_taken_as_compilers_and_drivers_spell_them() {
    let name = |model: Option<Model>| model.map(|model| model.name);
    assert_eq!(name(Model::named(" SM_90a\r\n")), Some("sm_90"));
    assert_eq!(name(Model::named("gfx90a:sramecc+:xnack-")), Some("gfx90a"));
    assert_eq!(name(Model::of_amd_device("Radeon (radeonsi, gfx1103, LLVM 19)")), Some("gfx1103"));
    assert_eq!(name(Model::named("sm_35").or(Model::of_amd_device("Radeon 100"))), None);
}

fn models() -> impl Strategy<Value = Model> {
    let variants = |model: Model| [Some(model), model.with_wave_size(64), model.in_cu_mode()];
    prop::sample::select(Model::all().flat_map(variants).flatten().collect::<Vec<_>>())
}

fn demands(most: [u32; 4]) -> impl Strategy<Value = Demand> {
    (1..=most[0], 1..=most[1], 1..=most[2], 1..=most[3]).prop_map(
        |(group_size, registers, scalar_registers, local_bytes)| Demand {
            group_size,
            registers,
            scalar_registers,
            local_bytes,
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(7), ..Default::default() })]

    #[test]
    fn a_change_raises_occupancy_and_no_lesser_cut_does(
        model in models(),
        demand in demands([1024, 260, 112, 40_000]),
    ) {
        let before = model.share(demand);
        let changes = model.changes(demand, MAX_GROUP_SIZE);
        for change in &changes {
            prop_assert!(change.occupancy > before && change.occupancy == model.share(change.to));
            for &resource in &change.of {
                let mut lesser = change.to;
                match resource {
                    Resource::GroupSize => continue,
                    Resource::Registers => lesser.registers += 1,
                    Resource::ScalarRegisters => lesser.scalar_registers += 1,
                    Resource::LocalBytes => lesser.local_bytes += 1,
                }
                prop_assert!(model.share(lesser) <= before);
            }
        }
        let frugal = Demand { registers: 1, scalar_registers: 1, local_bytes: 1, ..demand };
        let can_rise = model.share(frugal).max(model.share(model.at_best(demand, 1024))) > before;
        prop_assert_eq!(!changes.is_empty(), can_rise);
    }

    #[test]
    fn each_curve_passes_through_the_launch(model in models(), demand in demands([1024, 255, 112, 32_768])) {
        for curve in model.curves(demand) {
            let step = curve.steps.iter().find(|step| step.0 >= curve.current);
            // A launch beyond the curve's end does not fit at all.
            prop_assert_eq!(step.map_or(0.0, |step| step.1), model.share(demand));
        }
    }

    #[test]
    fn no_demand_overflows(model in models(), demand in demands([u32::MAX; 4])) {
        prop_assert_eq!(model.occupancy(demand).groups_per_unit, 0);
        model.changes(demand, u32::MAX);
    }
}
