//! The rules that read no calls. `crate::reported` makes their findings from other analyses.

use super::prelude::*;
use clscope_analysis::sanitize::FaultKind::*;

pub static SPECS: [Spec; 8] = [
    spec("crash", "What was running when the program died of a signal, or lost its GPU context"),
    spec(OutOfBounds.rule(), "A kernel's access outside global, local or private memory"),
    spec(KernelRace.rule(), "A data race between work-items of one launch"),
    spec(BarrierDivergence.rule(), "Work-items of a work-group that reach different barriers"),
    spec(UninitializedValue.rule(), "A kernel's use of a value that nothing set"),
    spec(AccessFlags.rule(), "A store to read-only memory, or a load from write-only memory"),
    spec(ImageFormat.rule(), "An image function that does not fit the image's channel type"),
    spec(KernelError.rule(), "Any other undefined behaviour in a kernel"),
];

const fn spec(name: &'static str, finds: &'static str) -> Spec {
    Spec { name, finds, needs: Needs::Nothing, uses_times: false, new: on_calls::<Reported> }
}

#[derive(Default)]
struct Reported;

impl Rule for Reported {
    fn finish(self: Box<Self>, _: &ProcessView) -> Vec<Draft> {
        Vec::new()
    }
}
