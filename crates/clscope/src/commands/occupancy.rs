use crate::{output, values};
use anyhow::{Context, ensure};
use clscope_analysis::resources::Estimate;
use clscope_api::work_items;
use clscope_hardware::{Demand, MAX_GROUP_SIZE, Model};
use clscope_report::resources::Calculation;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  clscope occupancy --arch sm_90 --registers 72 --local-bytes 16384 --group-size 256\n  clscope occupancy --arch gfx942 --registers 96 --scalar-registers 48 --group-size 16x16 --json"
)]
pub struct Args {
    /// The architecture, as compilers spell it: sm_90, gfx942, xe-hpg
    #[arg(long, value_parser = parse_model)]
    arch: Model,
    /// A work-item's registers; on AMD, its vector and accumulation registers; on Intel, a thread's
    #[arg(long, value_name = "N")]
    registers: u32,
    /// On AMD, a wave's scalar registers
    #[arg(long, value_name = "N")]
    scalar_registers: Option<u32>,
    /// A work-group's local memory, such as 7040 or 16KiB
    #[arg(long, value_name = "N", default_value = "0", value_parser = parse_bytes)]
    local_bytes: u32,
    /// The work-items of a work-group, such as 256 or 16x16
    #[arg(long, value_name = "N", value_parser = parse_group)]
    group_size: u32,
    /// On RDNA, 64 for code that was built with -mwavefrontsize64. On Intel, the SIMD width [default: 16]
    #[arg(long, value_name = "N")]
    wave_size: Option<u32>,
    /// On RDNA, for code that was built with -mcumode
    #[arg(long)]
    cu_mode: bool,
    /// On Intel, for a kernel that has a barrier
    #[arg(long)]
    barrier: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

fn parse_model(text: &str) -> Result<Model, String> {
    Model::named(text).ok_or_else(|| {
        let names: Vec<_> = Model::all().map(|model| model.name).collect();
        format!("there is no occupancy model of it; there are models of {}", names.join(", "))
    })
}

fn parse_bytes(text: &str) -> Result<u32, &'static str> {
    let bytes = parse_size::Config::new().with_binary().parse_size(text.trim()).ok();
    bytes.and_then(|bytes| bytes.try_into().ok()).ok_or("expected a size such as 7040 or 16KiB")
}

fn parse_group(text: &str) -> Result<u32, String> {
    let size = values::sides(text).and_then(|sides| work_items(&sides).try_into().ok());
    size.filter(|&size| size <= MAX_GROUP_SIZE).ok_or_else(|| {
        format!("expected a size such as 256 or 16x16; a work-group has from 1 to {MAX_GROUP_SIZE} work-items")
    })
}

pub fn main(args: Args) -> anyhow::Result<u8> {
    let (mut model, name) = (args.arch, args.arch.name);
    if let Some(size) = args.wave_size {
        model =
            model.with_wave_size(size).with_context(|| format!("{name} has no waves of {size}"))?;
    }
    if args.cu_mode {
        model = model.in_cu_mode().with_context(|| format!("--cu-mode is for RDNA, not {name}"))?;
    }
    if args.barrier {
        model =
            model.with_barrier().with_context(|| format!("--barrier is for Intel, not {name}"))?;
    }
    let most = model.registers.most;
    ensure!(args.registers <= most, "a work-item on {name} has at most {most} registers");
    let scalar_registers = args.scalar_registers.unwrap_or(0);
    if let Some(most) = model.scalar_registers.map(|pool| pool.most) {
        ensure!(scalar_registers <= most, "a wave on {name} has at most {most} scalar registers");
    }
    let Args { group_size, registers, local_bytes, .. } = args;
    let demand = Demand { group_size, registers, scalar_registers, local_bytes };
    let estimate = &Estimate::of(&model, demand, MAX_GROUP_SIZE);
    let calculation = Calculation { model: &model, estimate };
    output::print_result(args.json, &calculation.json(), &calculation)?;
    Ok(0)
}
