//! The parallel job that this launcher is a rank of, as its environment tells.

use clscope_sys::processes;
use clscope_trace::folder::{JOB, private_file};
use clscope_trace::read::Trace;
use std::env;
use std::path::Path;

fn values(names: &[&str]) -> Vec<String> {
    names.iter().filter_map(|name| env::var(name).ok()).collect()
}

/// The values of `names`, if the first is set. There are none for a job of one task: that may be
/// a script which records several runs, and those must not share a trace.
fn of_several_tasks(names: &[&str], sizes: &[&str]) -> Option<Vec<String>> {
    env::var_os(names[0])?;
    let is_alone = values(sizes).first().is_some_and(|size| size == "1");
    Some(if is_alone { Vec::new() } else { values(names) })
}

/// What identifies a job under each launcher. One that can run under another comes before it.
const LAUNCHERS: [fn() -> Option<Vec<String>>; 6] = [
    || of_several_tasks(&["I_MPI_HYDRA_UUID"], &["PMI_SIZE"]),
    || {
        let ids = Some(values(&["PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid"]));
        // Open MPI's job ids repeat, but this key is random.
        let key = values(&["OMPI_MCA_orte_precondition_transports"]);
        ids.filter(|ids| !ids.is_empty()).map(|ids| [ids, key].concat())
    },
    || hydra_port().map(|port| vec![port]),
    || of_several_tasks(&["PALS_APID"], &["PMI_SIZE"]),
    // Flux's job ids are unique only within one instance, and the path names the instance too.
    || of_several_tasks(&["FLUX_JOB_ID", "FLUX_JOB_ID_PATH"], &["FLUX_JOB_SIZE"]),
    || {
        let step = of_several_tasks(&["SLURM_JOB_ID", "SLURM_STEP_ID"], &SLURM_SIZES);
        step.filter(|step| step.len() == 2)
    },
];

const SLURM_SIZES: [&str; 2] = ["SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"];

/// What the ranks of one parallel job share and no other job has.
pub fn id() -> Option<String> {
    let mut parts = LAUNCHERS.iter().find_map(|launcher| launcher()).filter(|it| !it.is_empty())?;
    // A job that Slurm requeues keeps its id, and counts its steps from 0 again.
    parts.extend(values(&["SLURM_RESTART_COUNT"]));
    Some(format!("{:08x}", xxhash_rust::xxh3::xxh3_64(parts.join(" ").as_bytes()) as u32))
}

/// MPICH's launcher gives its ranks no id. But each descends from a proxy, whose command line has
/// the host and port of the job's one `mpiexec`.
fn hydra_port() -> Option<String> {
    env::var_os("PMI_RANK").or_else(|| env::var_os("PMI_ID"))?;
    let parent = |&pid: &u32| processes::parent(pid);
    std::iter::successors(Some(clscope_sys::process::parent_id()), parent).find_map(|pid| {
        let mut words = processes::arguments(pid).into_iter();
        words.next().filter(|program| program.ends_with("hydra_pmi_proxy"))?;
        words.skip_while(|word| word != "--control-port").nth(1)
    })
}

/// Whether this launcher, whose program has ended, is the one to print the summary. Of a job's,
/// that is the last to end: the others would each read every log, and report ranks still running.
/// `tell` gets a message if ranks are missing.
pub fn is_last(trace: &Path, tell: impl FnOnce(String)) -> bool {
    let (Some(job), Ok(opened)) = (id(), Trace::open(trace)) else { return true };
    let sizes = values(
        &[&["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "FLUX_JOB_SIZE"][..], &SLURM_SIZES].concat(),
    );
    let size = sizes.iter().find_map(|size| size.parse().ok()).unwrap_or(0);
    // A file that cannot be read is being rewritten, and its launcher comes here next.
    if !opened.unreadable.is_empty() || opened.runs.iter().any(|run| run.ending.is_none()) {
        return false;
    }
    let ended = opened.runs.len();
    let claim =
        private_file().create_new(true).open(trace.join(format!("{JOB}{job}-ended-{ended}")));
    if claim.is_err_and(|error| error.kind() == std::io::ErrorKind::AlreadyExists) {
        return false;
    }
    if ended < size {
        // The others may be yet to start, or record elsewhere, or not at all.
        let trace = trace.display();
        tell(format!("{trace} holds {ended} of {size} ranks so far; see `clscope report {trace}`"));
    }
    ended >= size
}
