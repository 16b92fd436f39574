//! `clscope sanitize`, and hangs and crashes, on the scenes of `bugs.c`.

mod command;
mod endings;
mod host;
mod kernels;
mod nvidia;

use crate::support::{Case, Json, Ran, Recorded, binary, program, source};
use serde_json::Value;
use std::ops::Deref;

/// No test may depend on how much a busy machine checks in its time.
const AMPLE: [&str; 2] = ["--time-budget", "1000s"];

/// The JSON of `sanitize` or `check`, and the run that it is of.
struct Verdict {
    recorded: Recorded,
    json: Value,
}

impl Deref for Verdict {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.json
    }
}

impl Verdict {
    #[track_caller]
    fn new(recorded: Recorded, printed: &Ran) -> Self {
        let json = serde_json::from_str(&printed.stdout);
        Self { json: json.unwrap_or_else(|_| panic!("{printed:#?}")), recorded }
    }

    fn grave(&self) -> Vec<&Value> {
        self["findings"].items().iter().filter(|it| it["severity"] != "note").collect()
    }

    /// The only warning or error.
    #[track_caller]
    fn only(&self, rule: &str) -> &Value {
        match self.grave()[..] {
            [finding] if finding["rule"] == rule => finding,
            ref all => panic!("not just one {rule}: {all:#?}\n{}", self.recorded.ran.stderr),
        }
    }

    #[track_caller]
    fn assert_clean(&self) {
        assert_eq!(self.grave(), [&Value::Null; 0]);
        self.recorded.ran.assert_status(0);
    }
}

#[track_caller]
fn assert_says(finding: &Value, key: &str, text: &str) {
    assert!(finding[key].as_str().is_some_and(|it| it.contains(text)), "no {text:?}: {finding:#}");
}

#[track_caller]
fn sanitize_with(case: &Case, options: &[&str], scene: &[&str]) -> Verdict {
    let (trace, mut command) = (case.path("bugs.trace"), case.command(binary()));
    command.args(["sanitize", "--json", "--force", "-o"]).arg(&trace).args(options);
    let ran = Ran::of(command.arg("--").arg(program("bugs")).args(scene));
    let printed = Ran { stdout: ran.stdout.clone(), stderr: ran.stderr.clone(), ..ran };
    Verdict::new(Recorded { ran, trace }, &printed)
}

#[track_caller]
fn sanitize(case: &Case, scene: &[&str]) -> Verdict {
    sanitize_with(case, &AMPLE, scene)
}

/// The verdict on a scene, once its twin has been seen to be clean.
#[track_caller]
fn against_twin(scene: &str) -> Verdict {
    let case = Case::on_pocl();
    sanitize(&case, &[scene, "fixed"]).assert_clean();
    sanitize(&case, &[scene])
}

/// Sanitizes one launch of each of these kernels of `kernel_bugs.cl`.
#[track_caller]
fn sanitize_kernels(case: &Case, state: &str, items: &str, names: &[&str]) -> Verdict {
    let path = source("kernel_bugs.cl");
    sanitize(case, &[&["kernels", state, path.to_str().unwrap(), items], names].concat())
}

/// The lines of a test program that end with this comment.
fn marked(file: &str, mark: &str) -> Vec<u64> {
    let text = std::fs::read_to_string(source(file)).unwrap();
    let lines = text.lines().zip(1..).filter(|(line, _)| line.ends_with(&format!("// {mark}")));
    lines.map(|(_, number)| number).collect()
}

/// A kernel of `kernel_bugs.cl` has one fault, of this rule and on its marked lines.
#[track_caller]
fn assert_planted<'a>(verdict: &'a Verdict, kernel: &str, rule: &str) -> &'a Value {
    let own = Vec::from_iter(verdict.grave().into_iter().filter(|it| it["kernel"] == kernel));
    let found = own.iter().find(|it| it["rule"] == rule);
    let found = found.unwrap_or_else(|| panic!("no {rule} in {kernel}: {:#}", verdict.json));
    assert!(own.iter().all(|it| it["rule"] == rule || it["rule"] == "crash"), "{own:#?}");
    let places = [&found["kernel_source"], &found["other_kernel_source"]];
    let lines = Vec::from_iter(places.iter().filter_map(|it| it["line"].as_u64()));
    assert_eq!(lines, marked("kernel_bugs.cl", kernel), "{found:#}");
    assert_eq!(found["first"]["source"]["line"], marked("bugs.c", "launch")[0], "{found:#}");
    found
}
