use crate::output;
use crate::recording::Recording;
use anyhow::ensure;
use clscope_analysis::scaling::Scaling;
use clscope_analysis::summary::Summary;
use clscope_model::Trace;
use clscope_report::scaling::Text;
use clscope_report::units::counted;
use std::ffi::OsString;
use std::process::Stdio;

#[derive(clap::Args)]
#[command(
    after_help = "The program's output goes to stderr. With -o, each run's trace is kept in that folder.\n\n\
                        Examples:\n  clscope scale --device cpu -- ./app"
)]
pub struct Args {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// The numbers of compute units to try [default: 1, 2, 4… up to --compute-units, or all]
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = clap::value_parser!(u32).range(1..))]
    units: Vec<u32>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
    #[command(flatten)]
    recording: Recording,
}

pub fn main(args: Args) -> anyhow::Result<u8> {
    let Args { json, mut units, command, mut recording } = args;
    ensure!(
        recording.device.partition.is_none(),
        "`scale` partitions the device itself, so --partition does not apply"
    );
    let (device, _) = recording.device.choose(true)?;
    ensure!(
        !device.partitions.is_empty(),
        "{} cannot be partitioned: its driver does not offer that",
        device.name
    );
    let available = device.compute_units.unwrap_or(1) as u32;
    if units.is_empty() {
        let most = recording.device.compute_units.unwrap_or(available);
        units = (0..u32::BITS)
            .map(|power| 1 << power)
            .take_while(|&count| count < most)
            .chain([most])
            .collect();
    }
    units.sort_unstable();
    units.dedup();
    ensure!(
        units.iter().all(|&count| count <= available),
        "{} has only {available} compute units",
        device.name
    );
    recording.device.device = Some(device.index.to_string());

    let (folder, _scratch) = match recording.output.clone() {
        Some(folder) => (folder, None),
        None => clscope_record::scratch_folder()
            .map(|scratch| (scratch.path().into(), Some(scratch)))?,
    };
    let mut runs = Vec::new();
    for count in units {
        let on = counted(count.into(), "compute unit", "compute units");
        output::tell(format_args!("running on {on}"));
        let trace = folder.join(format!("units-{count}.trace"));
        (recording.output, recording.device.compute_units) = (Some(trace.clone()), Some(count));
        // The statuses of a shell are `run`'s alone.
        let mut launch =
            recording.prepare(&command).map_err(|error| anyhow::anyhow!("{error:#}"))?;
        launch.command.stdin(Stdio::null()).stdout(std::io::stderr());
        let status = recording.run(&mut launch)?;
        ensure!(status == 0, "on {on} the program ended with status {status}");
        let summary = Summary::of(&Trace::open(&trace)?)?;
        ensure!(!summary.kernels.is_empty(), "on {on} the program launched no kernel");
        runs.push((count, summary));
    }
    let scaling = Scaling::of(device.name, &runs);
    output::print_result(json, &scaling, Text(&scaling))?;
    Ok(0)
}
