//! rcprof's options, under its names.

use anyhow::bail;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

const MODES: &str = "Modes";
const TRACE: &str = "With --apitrace";
const COUNTERS: &str = "With --perfcounter";
const PAGES: &str = "With --tracesummary or --occupancydisplay";

#[derive(clap::Args)]
#[command(infer_long_args = true)]
#[command(after_help = "Examples:\n  clscope rcprof -t -O -T -o app.atp ./app --size 4096\n  \
                        clscope rcprof -p -K kernels.txt -o app.csv ./app\n  \
                        clscope rcprof -P app.occupancy --occupancyindex 2 -o kernel.html")]
pub struct Args {
    /// Write the calls and their times (.atp)
    #[arg(short = 't', long, help_heading = MODES)]
    pub apitrace: bool,
    /// Write each launch's counters (.csv)
    #[arg(short, long, help_heading = MODES)]
    pub perfcounter: bool,
    /// Write each launch's occupancy (.occupancy)
    #[arg(short = 'O', long, help_heading = MODES)]
    pub occupancy: bool,
    /// Print the summary and findings, and write the HTML report (.html)
    #[arg(short = 'T', long, help_heading = MODES)]
    pub tracesummary: bool,
    /// Write the page of one launch in this .occupancy or parameter file
    #[arg(short = 'P', long, value_name = "FILE", help_heading = MODES)]
    #[arg(conflicts_with_all = ["command", "apitrace", "perfcounter", "occupancy", "tracesummary"])]
    pub occupancydisplay: Option<PathBuf>,
    /// List the counters, or with -o write them as a counter file
    #[arg(short, long, visible_alias = "listactive", help_heading = MODES)]
    pub list: bool,
    /// List the counters with their descriptions
    #[arg(short = 'L', long, visible_alias = "listdetailedactive", help_heading = MODES)]
    pub listdetailed: bool,

    /// Name the files after this [default: ~/apitrace.atp or ~/Session1.csv]
    #[arg(short, long, value_name = "FILE")]
    pub outputfile: Option<PathBuf>,
    /// Start the program there [default: the program's folder]
    #[arg(short, long, value_name = "FOLDER")]
    pub workingdirectory: Option<PathBuf>,
    /// Set a variable for the program
    #[arg(short, long, value_name = "NAME=VALUE", value_parser = super::lists::variable)]
    pub envvar: Vec<(String, String)>,
    /// Set the variables in this file, one on each line
    #[arg(short = 'E', long, value_name = "FILE")]
    pub envvarfile: Option<PathBuf>,
    /// Give the program no other variables
    #[arg(short, long)]
    pub fullenv: bool,
    /// Record nothing until the program calls amdtResumeProfiling
    #[arg(long)]
    pub startdisabled: bool,
    /// Start this long after the first OpenCL call
    #[arg(short = 'd', long, value_name = "MS")]
    pub startdelay: Option<u32>,
    /// Record for this long
    #[arg(short = 'D', long, value_name = "MS")]
    pub profileduration: Option<u32>,
    /// The name in the files' headers [default: their folder's]
    #[arg(short = 'N', long, value_name = "NAME")]
    pub sessionname: Option<String>,

    /// Leave out the functions in this file
    #[arg(short = 'F', long, value_name = "FILE", help_heading = TRACE)]
    pub apifilterfile: Option<PathBuf>,
    /// Record this many calls of each process
    #[arg(short = 'M', long, value_name = "N", help_heading = TRACE)]
    pub maxapicalls: Option<u64>,
    /// Add the source lines of calls
    #[arg(short = 'y', long, help_heading = TRACE)]
    pub sym: bool,

    /// Sample the counters in this file
    #[arg(short, long, value_name = "FILE", value_delimiter = ',', help_heading = COUNTERS)]
    pub counterfile: Vec<PathBuf>,
    /// List only the kernels in this file
    #[arg(short = 'K', long, value_name = "FILE", help_heading = COUNTERS)]
    pub kernellistfile: Option<PathBuf>,
    /// List this many launches
    #[arg(short = 'x', long, value_name = "N", help_heading = COUNTERS)]
    pub maxkernels: Option<usize>,
    /// Write the kernels' code
    #[arg(short, long, value_name = "KIND", value_delimiter = ',', help_heading = COUNTERS)]
    pub kerneloutput: Vec<KernelOutput>,
    /// Separate fields with this [default: ,]
    #[arg(short = 's', long, value_name = "CHARACTER", value_parser = separator)]
    #[arg(help_heading = COUNTERS)]
    pub outputseparator: Option<char>,
    /// Leave out the Time column
    #[arg(short = 'G', long, help_heading = COUNTERS)]
    pub nogputime: bool,
    /// Has no effect, because counters always take one pass
    #[arg(short = 'g', long, help_heading = COUNTERS)]
    pub singlepass: bool,

    /// Summarise this .atp file, and run no program
    #[arg(short, long, value_name = "FILE", requires = "tracesummary", help_heading = PAGES)]
    pub atpfile: Option<PathBuf>,
    /// Switch rules off as this file says
    #[arg(short = 'R', long, value_name = "FILE", help_heading = PAGES)]
    pub apirulesfile: Option<PathBuf>,
    /// The launch to show, from 0
    #[arg(long, value_name = "N", requires = "occupancydisplay", help_heading = PAGES)]
    pub occupancyindex: Option<usize>,

    #[arg(short, long, hide = true)]
    pub version: bool,
    #[arg(long, hide = true)]
    pub numberofpass: bool,
    #[command(flatten)]
    _needless: Needless,
    #[command(flatten)]
    refused: Refused,

    /// The program and its arguments
    #[arg(trailing_var_arg = true, value_name = "PROGRAM")]
    pub command: Vec<OsString>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum KernelOutput {
    Cl,
    Il,
    Isa,
    All,
    #[value(hide = true)]
    Hsail,
}

impl KernelOutput {
    /// The kinds of `dump --only`. NVIDIA's IL, PTX, is its binary.
    pub fn of_dump(self) -> &'static str {
        match self {
            Self::Cl => "source,options",
            Self::Il | Self::Hsail => "il,binary",
            Self::Isa => "machine-code",
            Self::All => "source,options,log,il,binary,machine-code,resources",
        }
    }
}

/// These ask for what clscope always does.
#[derive(clap::Args)]
struct Needless {
    #[arg(short, long, hide = true)]
    interval: Option<u32>,
    #[arg(short = 'm', long, hide = true)]
    timeout: bool,
    #[arg(short, long, hide = true)]
    nocollapse: bool,
    #[arg(short, long, hide = true)]
    ret: bool,
    #[arg(long, hide = true)]
    maxpassperfile: Option<u32>,
}

#[derive(clap::Args)]
struct Refused {
    #[arg(short = 'A', long, hide = true)]
    hsatrace: bool,
    #[arg(short = 'C', long, hide = true)]
    hsapmc: bool,
    #[arg(long, hide = true)]
    hsaaqlpackettrace: bool,
    #[arg(long, hide = true)]
    hsanokerneldemangle: bool,
    #[arg(long, hide = true)]
    xinitthreads: bool,
    #[arg(long, hide = true)]
    showdoc: bool,
}

/// Anything else could not be told from the numbers and names between.
fn separator(text: &str) -> Result<char, &'static str> {
    let is_apart = |c: &char| *c == '\t' || c.is_ascii_punctuation() && !"{}_.-+%#\"".contains(*c);
    text.parse().ok().filter(is_apart).ok_or("expected one character such as , ; | or a tab")
}

impl Args {
    /// The files that the options name, and that are read.
    pub fn inputs(&self) -> Vec<&Path> {
        let single = [
            &self.occupancydisplay,
            &self.envvarfile,
            &self.apifilterfile,
            &self.kernellistfile,
            &self.atpfile,
            &self.apirulesfile,
        ];
        single.into_iter().flatten().chain(&self.counterfile).map(PathBuf::as_path).collect()
    }

    pub fn refuse_what_cannot_apply(&self) -> anyhow::Result<()> {
        const HSA: &str = "it is for HSA, and clscope profiles OpenCL; ROCm's rocprofv3 does HSA";
        let refused = &self.refused;
        for (given, name, reason) in [
            (refused.hsatrace, "--hsatrace (-A)", HSA),
            (refused.hsapmc, "--hsapmc (-C)", HSA),
            (refused.hsaaqlpackettrace, "--hsaaqlpackettrace", HSA),
            (refused.hsanokerneldemangle, "--hsanokerneldemangle", HSA),
            (self.kerneloutput.contains(&KernelOutput::Hsail), "--kerneloutput hsail", HSA),
            (refused.xinitthreads, "--xinitthreads", "clscope's counters use no X11; leave it out"),
            (refused.showdoc, "--showdoc", "see `man clscope-rcprof`, or docs/rcp.md"),
        ] {
            if given {
                bail!("{name} cannot apply: {reason}");
            }
        }
        Ok(())
    }

    /// Forgets the options of modes that are off, as rcprof does, and names them.
    pub fn drop_idle_options(&mut self) -> Vec<String> {
        fn take<T: Default + PartialEq>(is_used: bool, option: &mut T) -> bool {
            !is_used && std::mem::take(option) != T::default()
        }
        let (trace, counters, summary) = (self.apitrace, self.perfcounter, self.tracesummary);
        let dropped = [
            (take(trace, &mut self.apifilterfile), "apifilterfile", "apitrace"),
            (take(trace, &mut self.maxapicalls), "maxapicalls", "apitrace"),
            (take(trace, &mut self.sym), "sym", "apitrace"),
            (take(counters, &mut self.counterfile), "counterfile", "perfcounter"),
            (take(counters, &mut self.kernellistfile), "kernellistfile", "perfcounter"),
            (take(counters, &mut self.maxkernels), "maxkernels", "perfcounter"),
            (take(counters, &mut self.outputseparator), "outputseparator", "perfcounter"),
            (take(summary, &mut self.apirulesfile), "apirulesfile", "tracesummary"),
        ];
        let dropped = dropped.into_iter().filter(|(dropped, ..)| *dropped);
        dropped.map(|(_, option, mode)| format!("--{option} is ignored without --{mode}")).collect()
    }
}
