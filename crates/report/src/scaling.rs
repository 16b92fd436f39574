//! The result of `scale` as text.

use crate::table::Table;
use crate::units::{count, duration, kernel_label, or_unknown, plain};
use clscope_analysis::scaling::{KernelScaling, Scaling};
use std::fmt::{self, Display, Formatter};

pub struct Text<'a>(pub &'a Scaling);

impl Display for Text<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Scaling { device, runs, kernels, .. } = self.0;
        let label = |kernel: &KernelScaling| {
            let has_same_name =
                kernels.iter().filter(|other| other.name == kernel.name).count() > 1;
            kernel_label(&kernel.name, kernel.program.filter(|_| has_same_name), 40)
        };
        let rows = kernels.iter().flat_map(|kernel| {
            kernel.runs.iter().enumerate().map(move |(index, point)| {
                vec![
                    if index == 0 { label(kernel) } else { String::new() },
                    point.compute_units.to_string(),
                    count(point.count),
                    or_unknown(point.total_ns, duration),
                    or_unknown(point.speedup, |speedup| format!("{speedup:.2}×")),
                    or_unknown(point.efficiency, |efficiency| {
                        format!("{:.0}%", efficiency * 100.0)
                    }),
                    if point.same_sizes { "" } else { "launched with other sizes" }.into(),
                ]
            })
        });
        writeln!(f, "On {}\n", plain(device, usize::MAX))?;
        Table::new(
            &["Kernel", ">units", ">count", ">total", ">speed-up", ">efficiency", ""],
            rows,
            usize::MAX,
        )
        .fmt(f)?;
        let walls = runs
            .iter()
            .map(|run| vec![String::new(), run.compute_units.to_string(), duration(run.wall_ns)]);
        Table::new(&["Program", ">units", ">wall"], walls, usize::MAX).fmt(f)
    }
}
