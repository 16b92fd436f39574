//! Explains a failure from the arguments of its call and the limits of its device.

use super::failure::{Cause, Failure};
use super::fixes::fix;
use crate::rules::prelude::*;
use clscope_api::cl::*;
use clscope_api::symbol_name;

pub struct Explanation {
    pub severity: Severity,
    pub message: String,
    pub fix: &'static str,
    /// The program whose build log tells more.
    pub program: Option<ProgramId>,
    /// Failures with the same status and cause are one finding.
    pub cause: Option<String>,
}

impl Failure<'_> {
    pub fn explain(&self) -> Explanation {
        let (call, status) = (self.call, self.call.raw.status());
        let subject = match (self.kernel, self.object) {
            (Some(kernel), _) => format!("({})", self.process_view.title(kernel)),
            (None, Some(object)) => format!("({object})"),
            (None, None) => {
                let asked = call.question().and_then(symbol_name);
                asked.map_or_else(String::new, |name| format!("({name})"))
            }
        };
        let outcome = call.status().map_or("returned null".into(), |s| format!("failed with {s}"));
        let cause = self.cause(status);
        let reason = cause.as_ref().map(|cause| format!(": {}", cause.text)).unwrap_or_default();
        let has_log = matches!(
            status,
            CL_BUILD_PROGRAM_FAILURE
                | CL_COMPILE_PROGRAM_FAILURE
                | CL_LINK_PROGRAM_FAILURE
                | CL_INVALID_PROGRAM_EXECUTABLE
        );
        let (severity, fix) = match self.is_probe(status) {
            true => (
                Severity::Note,
                "No change is needed if the program only asks what the driver supports",
            ),
            false => (Severity::Error, cause.as_ref().and_then(|it| it.fix).unwrap_or(fix(status))),
        };
        let message = format!("{}{subject} {outcome}{reason}", call.name());
        Explanation {
            severity,
            message,
            fix,
            program: self.program.filter(|_| has_log),
            cause: cause.map(|it| it.text),
        }
    }

    /// Whether the failure is an ordinary answer to the question of what there is.
    fn is_probe(&self, status: i32) -> bool {
        match status {
            CL_DEVICE_NOT_FOUND
            | CL_DEVICE_NOT_AVAILABLE
            | CL_PLATFORM_NOT_FOUND_KHR
            | CL_DEVICE_PARTITION_FAILED
            | CL_IMAGE_FORMAT_NOT_SUPPORTED
            | CL_KERNEL_ARG_INFO_NOT_AVAILABLE => true,
            CL_INVALID_OPERATION if self.creates_image() => true,
            CL_INVALID_VALUE | CL_INVALID_OPERATION | CL_INVALID_DEVICE_TYPE => {
                self.call.known.class == Class::Query
                    || self.call.known.row.is_some_and(|row| row.yields == Some(Kind::Device))
            }
            _ => false,
        }
    }

    fn cause(&self, status: i32) -> Option<Cause> {
        let own = match self.call.known.class {
            Class::SetArgument if status != CL_INVALID_KERNEL => self.argument_cause(status),
            Class::Command(Work::Kernel) => self.launch_cause(status),
            _ => None,
        };
        own.or_else(|| self.object_cause(status)).or_else(|| self.memory_cause(status))
    }
}
