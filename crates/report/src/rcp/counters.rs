//! The counter file, `.csv`: a line for each launch.

use super::{Session, VERSION, device_word, escaped, figure, kernel_word, write_comment};
use clscope_analysis::counters::Launches;
use clscope_analysis::rows::Launch;
use std::io::{self, BufWriter, Write};

pub struct Layout {
    pub separator: char,
    pub has_time: bool,
}

fn sizes(sizes: Option<&[u64]>, width: usize) -> String {
    let Some(sizes) = sizes else { return "NULL".into() };
    let [x, y, z] = [0, 1, 2].map(|index| sizes.get(index).unwrap_or(&1));
    format!("{{{x:width$} {y:width$} {z:width$}}}")
}

pub fn write(
    launches: &[Launch],
    sampled: &Launches,
    session: &Session,
    layout: &Layout,
    out: &mut dyn Write,
) -> io::Result<()> {
    let (mut out, separator) = (BufWriter::new(out), layout.separator);
    writeln!(out, "#ProfileFileVersion={VERSION}\n#API=OpenCL")?;
    for (key, value) in session.header() {
        write_comment(&mut out, key, &value, separator)?;
    }
    writeln!(out, "#ListSeparator={separator}")?;

    let gap = format!("{separator} ");
    let mut titles = vec![
        "Method",
        "ExecutionOrder",
        "ThreadID",
        "CallIndex",
        "GlobalWorkSize",
        "WorkGroupSize",
    ];
    titles.extend(layout.has_time.then_some("Time"));
    titles.extend(["LocalMemSize", "VGPRs", "SGPRs", "ScratchRegs"]);
    let names =
        sampled.counters.iter().map(|it| escaped(&it.name, &format!("{separator}=+-@"), 200));
    let titles: Vec<_> = titles.into_iter().map(String::from).chain(names).collect();
    writeln!(out, "{}", titles.join(&gap))?;

    for (launch, order) in launches.iter().zip(1u64..) {
        let (kind, uses) = (&launch.kind, &launch.kind.resources);
        let (kernel, number) = (kernel_word(&kind.kernel, separator), kind.kernel_number);
        let mut fields = vec![format!("{kernel}__k{number}_{}", device_word(Some(&kind.device)))];
        fields.extend([order, launch.thread, launch.call_index].map(|number| number.to_string()));
        fields.extend([sizes(Some(kind.shape.global()), 7), sizes(kind.shape.local(), 5)]);
        let ms = launch.duration_ns.map(|ns| format!("{}.{:06}", ns / 1_000_000, ns % 1_000_000));
        fields.extend(layout.has_time.then(|| figure(ms)));
        fields.extend([
            figure(kind.local_bytes),
            figure(uses.registers),
            figure(uses.scalar_registers),
        ]);
        fields.push(figure(uses.spill_bytes.map(|bytes| bytes.div_ceil(4))));
        let values = sampled.get(launch.pid, launch.call_ns).unwrap_or_default();
        fields.extend((0..sampled.counters.len()).map(|index| {
            let value = values.get(index).copied().flatten().filter(|value| value.is_finite());
            figure(value.map(|value| (value * 1e4).round() / 1e4))
        }));
        writeln!(out, "{}", fields.join(&gap))?;
    }
    out.flush()
}
