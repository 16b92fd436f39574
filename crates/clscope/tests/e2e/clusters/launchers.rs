//! The ranks of a job agree on a trace through its folder alone.

use super::ranked;
use crate::support::{Case, Json, Ran, binary, report};
use std::process::{Command, Stdio};

const RANKS: u64 = 4;

/// Keeps Open MPI to this machine and its shared memory.
const LOCAL: &str = "--allow-run-as-root --oversubscribe --bind-to none --mca plm isolated \
                     --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo";

fn mpirun(case: &Case, ranks: u64, options: &[&str]) -> Ran {
    let mut command = case.command("mpirun");
    // Jobs that start together race for Open MPI's own folder.
    command.env("TMPDIR", case.path("")).args(LOCAL.split_whitespace());
    command.args(["-n", &ranks.to_string()]).arg(binary()).arg("run").args(options);
    Ran::of(command.arg("--").arg(ranked()).arg("mpi"))
}

/// Starts the tasks of a step together, with the variables that `srun` gives them.
fn srun(case: &Case, job: &[(&str, &str)], ranks: u64, options: &[&str]) -> Vec<Ran> {
    let size = ranks.to_string();
    let step = [
        ("SLURM_JOB_ID", "77"),
        ("SLURM_STEP_ID", "0"),
        ("SLURM_NTASKS", &size),
        ("SLURM_STEP_NUM_TASKS", &size),
    ];
    start_ranks(case, &[&step, job].concat(), "SLURM_PROCID", ranks, options)
}

fn start_ranks(
    case: &Case,
    job: &[(&str, &str)],
    rank_variable: &str,
    ranks: u64,
    options: &[&str],
) -> Vec<Ran> {
    let task = |rank: u64| {
        let mut command: Command = case.command(binary());
        command.envs(job.iter().copied()).env(rank_variable, rank.to_string());
        command.arg("run").args(options).arg("--").arg(ranked()).arg("task").arg(rank.to_string());
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    let tasks: Vec<_> = (0..ranks).map(task).collect();
    tasks.into_iter().map(|task| task.wait_with_output().unwrap().into()).collect()
}

#[track_caller]
fn assert_holds(case: &Case, trace: &str, ranks: u64) {
    let report = report(&case.path(trace));
    assert_eq!(report["complete"], true, "{:#}", report["problems"]);
    let processes = report["processes"].items();
    let found: Vec<_> = processes.iter().map(|process| process["rank"].number()).collect();
    assert_eq!(found, Vec::from_iter(0..ranks));
    assert_eq!(report.kernel("bump")["timed"], 10 * ranks * (ranks + 1) / 2);
}

fn default_traces(case: &Case) -> Vec<String> {
    let entries = std::fs::read_dir(case.path("")).unwrap();
    let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.filter(|name| name.ends_with(".trace")).collect()
}

#[test]
fn open_mpi_makes_one_trace_and_replaces_it_only_with_force() {
    let case = Case::on_pocl();
    mpirun(&case, RANKS, &["-o", "job"]).assert_status(0);
    assert_holds(&case, "job", RANKS);
    mpirun(&case, 2, &["-o", "job"]).assert_status(125).assert_said("replace it with --force");
    assert_holds(&case, "job", RANKS);
    mpirun(&case, 3, &["-o", "job", "--force"]).assert_status(0);
    assert_holds(&case, "job", 3);
}

#[test]
fn open_mpi_ranks_agree_on_a_name_that_nobody_gave() {
    let case = Case::on_pocl();
    mpirun(&case, 3, &["--force"]).assert_status(0);
    let traces = default_traces(&case);
    assert_eq!(traces.len(), 1, "{traces:?}");
    assert_holds(&case, &traces[0], 3);
}

#[test]
fn a_slurm_step_makes_one_trace_and_no_other_step_joins_it() {
    let case = Case::on_pocl();
    let all_end =
        |tasks: Vec<Ran>, status| tasks.iter().for_each(|ran| _ = ran.assert_status(status));
    all_end(srun(&case, &[], RANKS, &["-o", "job"]), 0);
    assert_holds(&case, "job", RANKS);
    // A job that Slurm requeues keeps its id, and counts its steps from 0 again.
    for other in [("SLURM_STEP_ID", "1"), ("SLURM_JOB_ID", "78"), ("SLURM_RESTART_COUNT", "1")] {
        all_end(srun(&case, &[other], 2, &["-o", "job"]), 125);
    }
    assert_holds(&case, "job", RANKS);
    all_end(srun(&case, &[("SLURM_STEP_ID", "2")], 8, &["-o", "job", "--force"]), 0);
    assert_holds(&case, "job", 8);
    all_end(srun(&case, &[("SLURM_STEP_ID", "3")], 2, &[]), 0);
    assert_holds(&case, &default_traces(&case)[0], 2);
}

#[test]
fn the_ranks_of_intel_mpi_pals_and_flux_share_a_trace() {
    for (id, rank, size) in [
        ("I_MPI_HYDRA_UUID", "PMI_RANK", "PMI_SIZE"),
        ("PALS_APID", "PALS_RANKID", "PALS_LOCAL_SIZE"),
        ("FLUX_JOB_ID", "FLUX_TASK_RANK", "FLUX_JOB_SIZE"),
    ] {
        // Each runs inside a step of Slurm's, which must not be taken for the job.
        let case = Case::on_pocl()
            .with("SLURM_JOB_ID", "77")
            .with("SLURM_STEP_ID", "0")
            .with("SLURM_PROCID", "0");
        let job = |name, ranks: u64, options: &[&str], status| {
            let ranks =
                start_ranks(&case, &[(id, name), (size, &ranks.to_string())], rank, ranks, options);
            ranks.iter().for_each(|ran| _ = ran.assert_status(status));
        };
        job("first", 3, &["-o", "job"], 0);
        job("second", 2, &["-o", "job"], 125);
        assert_holds(&case, "job", 3);
        job("third", RANKS, &["-o", "job", "--force"], 0);
        assert_holds(&case, "job", RANKS);
    }
}
