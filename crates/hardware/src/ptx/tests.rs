//! On the PTX that an H200's driver made of the tests' `argument_kinds.cl`. The tests that need the
//! GPU show that the translations also compute the same.

use super::cuda::{Addressing, Grid, Image, SamplerSource, Slot, Translated, translate};
use super::{Module, Refusal, group_size_probe};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::collections::BTreeMap;
use std::io::Write;
use std::process::{Command, Stdio};

const RECORDED: &str = include_str!("../../../clscope/tests/fixtures/argument_kinds.ptx");
const SOURCE: &str = include_str!("../../../clscope/tests/programs/argument_kinds.cl");

fn recorded() -> Module {
    Module::parse(RECORDED).unwrap()
}

fn translated(module: &Module, kernel: &str) -> Result<Translated, Refusal> {
    let image = |channels, extent| Image {
        order: 0x10b6,
        channel_type: 0x10d2,
        channels,
        extent,
        layers: 0,
        is_buffer: false,
    };
    let images = BTreeMap::from([(1, image("bgra", [32, 32, 1])), (2, image("r", [8, 8, 4]))]);
    let grid = Grid::new(None, &[1024], &[64])?;
    translate(module, kernel, grid, &images, |line| Some(("kernel.ptx".into(), line)))
}

#[track_caller]
fn assert_assembles(ptx: &str) {
    let ptxas = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/cuda/nvidia/cu13/bin/ptxas");
    let mut command = Command::new(ptxas);
    command.args(["-arch=sm_90", "-lineinfo", "-o", "/dev/null", "-"]).stdin(Stdio::piped());
    let mut child = command.stderr(Stdio::piped()).spawn().expect("scripts/test installs ptxas");
    child.stdin.take().unwrap().write_all(ptx.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{}\n{ptx}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn printing_loses_no_instruction() {
    let (first, printed) = (recorded(), recorded().to_string());
    let second = Module::parse(&printed).unwrap();
    let texts = |module: &Module| Vec::from_iter(module.places().into_values().map(|it| it.text));
    assert_eq!(texts(&first), texts(&second));
    assert_eq!(second.to_string(), printed);
    assert_eq!(
        texts(&first).iter().filter(|it| it.starts_with("st.global")).count(),
        RECORDED.matches("\tst.global").count()
    );
}

#[test]
fn every_kernel_assembles_with_nothing_left_that_only_opencl_has() {
    let module = recorded();
    let kernels: Vec<_> =
        module.functions().filter(|it| it.is_kernel()).map(|it| &it.name).collect();
    assert_eq!(kernels.len(), SOURCE.matches("kernel void").count());
    for kernel in kernels {
        let Translated { ptx, .. } = translated(&module, kernel).unwrap();
        for word in [
            "%envreg",
            ".ptr",
            ".const",
            ".texref",
            ".surfref",
            ".samplerref",
            "texmode_independent",
        ] {
            assert!(!ptx.contains(word), "{kernel} still has {word}");
        }
        assert_assembles(&ptx);
        assert_assembles(&group_size_probe(&module, kernel).unwrap());
    }
}

#[test]
fn each_argument_gets_its_slot() {
    let arguments = |kernel| {
        let mut slots = translated(&recorded(), kernel).unwrap().slots;
        slots.retain(|it| !matches!(it, Slot::Environment(_)));
        slots.split_off(1)
    };
    let locals = [Slot::Local { index: 1, alignment: 1 }, Slot::Local { index: 2, alignment: 16 }];
    assert_eq!(arguments("locals"), locals);
    let values = (1..).zip([1, 16, 16, 8, 8]).map(|(index, bytes)| Slot::Argument { index, bytes });
    assert_eq!(arguments("by_value"), Vec::from_iter(values));
    assert_eq!(arguments("write_images"), [Slot::Surface { index: 1 }, Slot::Surface { index: 2 }]);
    let pair = |slot| match slot {
        Slot::Texture { index, sampler: SamplerSource::Constant(it) } => (index, Ok(it.addressing)),
        Slot::Texture { index, sampler: SamplerSource::Argument(it) } => (index, Err(it)),
        other => panic!("{other:?}"),
    };
    let pairs: Vec<_> = arguments("read_images").into_iter().map(pair).collect();
    assert_eq!(pairs[..3], [(1, Ok(Addressing::Edge)), (1, Ok(Addressing::Border)), (1, Err(3))]);
    assert_eq!((pairs.len(), pairs[3].0), (4, 2));
}

#[test]
fn an_inlined_function_has_its_own_lines() {
    let module = recorded().only("range_2d").unwrap();
    let line_with = |text| SOURCE.lines().position(|line| line.contains(text)).unwrap() as u32 + 1;
    let has = |opcode: &str, line| {
        module
            .places()
            .values()
            .any(|it| it.opcode.starts_with(opcode) && it.source.is_some_and(|it| it.1 == line))
    };
    assert!(
        has("cvt.rn.f32", line_with("% 65521")) && has("st.global", line_with("void range_2d"))
    );
}

#[test]
fn what_cannot_be_translated_is_refused_by_name() {
    let why =
        |text: String, kernel| translated(&Module::parse(&text).unwrap(), kernel).unwrap_err().0;
    assert!(why(RECORDED.replace("vprintf", "helper"), "prints").contains("`helper`"));
    assert!(why(RECORDED.replace("%envreg3", "%envreg20"), "range_1d").contains("%envreg20"));
    assert!(why(RECORDED.into(), "absent").contains("does not define"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn the_parts_of_a_range_have_each_work_group_once(
        groups in [1..5u64, 1..200_000u64, 1..200_000u64], local in [1..9u64, 1..9u64, 1..9u64], offset in 0..100u64,
    ) {
        let global = [0, 1, 2].map(|axis| groups[axis] * local[axis]);
        let parts = Grid::new(Some(&[offset; 3]), &global, &local).unwrap().parts();
        let count = |sides: [u32; 3]| sides.map(u64::from).iter().product::<u64>();
        prop_assert_eq!(parts.iter().map(|it| count(it.groups)).sum::<u64>(), groups.iter().product::<u64>());
        for (part, axis) in parts.iter().flat_map(|part| [0, 1, 2].map(|axis| (part, axis))) {
            let [first, item, all] = [0, 3, 6].map(|at| u64::from(part.environment[at + axis]));
            prop_assert_eq!((item, all), (offset + first * local[axis], groups[axis]));
            prop_assert!(part.groups[axis] <= 65_535 && first + u64::from(part.groups[axis]) <= all);
        }
    }
}
