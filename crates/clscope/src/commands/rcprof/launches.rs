//! `--perfcounter` and `--occupancy`, which have a line for each launch, and the lists of counters.

use super::outputs::Outputs;
use super::{Args, lists};
use crate::output;
use crate::recording::counters::FINE_INTERVAL_NS;
use crate::save::Destination;
use clscope_analysis::counters::Launches;
use clscope_analysis::rows::{self, Launch};
use clscope_counters::Choice;
use clscope_report::export::Source;
use clscope_report::rcp::counters::Layout;
use clscope_report::rcp::{self, Session};
use clscope_report::units::plain;
use std::collections::BTreeSet;

pub fn list_counters(args: &Args) -> anyhow::Result<()> {
    let mut listed = BTreeSet::new();
    let all = clscope_counters::all().filter(|counter| listed.insert(counter.name));
    // With descriptions too, it is a counter file.
    let text: String = all
        .map(|counter| match args.listdetailed {
            true => format!("{:24} # {}\n", counter.name, counter.title),
            false => format!("{}\n", counter.name),
        })
        .collect();
    let path = args.outputfile.as_deref().unwrap_or("-".as_ref());
    Destination::new(path, &args.inputs())?.stream(|out| out.write_all(text.as_bytes()))
}

/// The options of `run` that sample what the counter files name. Like rcprof, it goes on without
/// the names that it does not know.
pub fn counter_options(args: &Args) -> anyhow::Result<Vec<String>> {
    let (mut chosen, mut is_default) = (Vec::new(), args.perfcounter);
    for path in &args.counterfile {
        let names = lists::names(path)?;
        is_default &= names.is_empty();
        let (known, unknown): (Vec<_>, Vec<_>) =
            names.into_iter().partition(|name| name.parse::<Choice>().is_ok());
        if !unknown.is_empty() {
            output::tell(format_args!(
                "{}: there is no counter called {}; `clscope rcprof --list` has the names",
                path.display(),
                plain(&unknown.join(", "), 500)
            ));
        }
        chosen.extend(known);
    }
    chosen.extend(is_default.then(|| "all".into()));
    Ok(match chosen.is_empty() {
        true => Vec::new(),
        false => vec![
            format!("--counters={}", chosen.join(",")),
            format!("--counter-interval={FINE_INTERVAL_NS}ns"),
        ],
    })
}

/// `kernels` is empty for all.
pub fn write(
    args: &Args,
    kernels: &[String],
    source: &Source,
    session: &Session,
    outputs: &Outputs,
) -> anyhow::Result<()> {
    let mut launches = rows::launches(source.trace, source.summary)?;
    let launched: BTreeSet<_> = launches.iter().map(|launch| &launch.kind.kernel).collect();
    for name in kernels.iter().filter(|name| !launched.contains(name)) {
        output::tell(format_args!("--kernellistfile: no kernel called {name} was launched"));
    }
    if args.occupancy {
        rcp::occupancy::caveat(&launches).into_iter().for_each(output::tell);
    }
    // CodeXL pairs a thread's lines of occupancy with its launches in the other file, in order.
    let occupancy = |launches: &[Launch]| {
        outputs.write("occupancy", |out| rcp::occupancy::write(launches, session, out))
    };
    if args.occupancy && args.apitrace {
        occupancy(&launches)?;
    }
    let kernels: BTreeSet<_> = kernels.iter().collect();
    launches.retain(|launch| kernels.is_empty() || kernels.contains(&launch.kind.kernel));
    launches.truncate(args.maxkernels.unwrap_or(usize::MAX));
    if args.occupancy && !args.apitrace {
        occupancy(&launches)?;
    }
    if args.perfcounter {
        let separator = args.outputseparator.unwrap_or(',');
        let layout = Layout { separator, has_time: !args.nogputime && !args.singlepass };
        let sampled = Launches::of(source.trace);
        sampled.notes.iter().for_each(|note| output::tell(plain(note, usize::MAX)));
        let missed = launches.iter().filter(|it| sampled.get(it.pid, it.call_ns).is_none()).count();
        if missed > 0 && !sampled.counters.is_empty() {
            output::tell(format_args!(
                "{missed} of {} launches had no sample of their own, so their counters are NA; \
                 `clscope counters` on the trace combines a kernel's launches",
                launches.len()
            ));
        }
        outputs
            .write("csv", |out| rcp::counters::write(&launches, &sampled, session, &layout, out))?;
    }
    Ok(())
}
