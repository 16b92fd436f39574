//! Why a kernel's argument was refused.

use super::failure::{Cause, Failure, cause};
use crate::memory::Argument;
use crate::rules::prelude::*;
use clscope_analysis::parameters::{Takes, size_of};
use clscope_api::cl::CL_INVALID_ARG_INDEX;
use clscope_model::call::{Given, HANDLE_BYTES, SetArgument, handle};

impl Failure<'_> {
    pub fn argument_cause(&self, status: i32) -> Option<Cause> {
        let SetArgument { index, value, .. } = self.call.kernel_argument()?;
        if status == CL_INVALID_ARG_INDEX {
            let count = *self.process_view.catalog().argument_counts.get(&self.kernel?)?;
            return Some(
                format!(
                    "the index is {index}, and the kernel has {}",
                    counted(count, "argument", "arguments")
                )
                .into(),
            );
        }
        let (name, size) = (self.argument(index), self.call.word(clscope_api::Param::arg_size)?);
        let takes = self.parameters().and_then(|list| Some(list.get(index)?.takes.clone()));
        let specific = match (takes.unwrap_or(Takes::Unknown), value) {
            (Takes::Local, Given::Bytes(_)) => cause(
                format!(
                    "argument {name} is local, so it takes a size and NULL, and was given a value"
                ),
                "Pass the bytes that one work-group needs as the size, and NULL as the value",
            ),
            (Takes::Local, _) if size == 0 => cause(
                format!("argument {name} is local, and was given a size of 0"),
                "Pass at least 1 byte",
            ),
            (Takes::Memory | Takes::Sampler, _) if size != HANDLE_BYTES => cause(
                format!(
                    "argument {name} takes a handle of {HANDLE_BYTES} bytes, and was given {size}"
                ),
                "Pass the size and the address of the cl_mem or cl_sampler, not those of the data",
            ),
            (Takes::Memory, Given::Bytes(bytes)) if self.is_no_memory(bytes) => cause(
                format!(
                    "argument {name} takes a memory object, and was given a value that is not a memory object"
                ),
                "Pass the address of the cl_mem variable",
            ),
            (Takes::Value(kind), Given::Null { .. }) => cause(
                format!("argument {name} is `{kind}`, and was given NULL"),
                "Pass the address of the value",
            ),
            (Takes::Value(_), _) => self.wrong_size(index, size),
            _ => None,
        };
        specific.or(Some(format!("argument {name} was given {size} bytes").into()))
    }

    fn is_no_memory(&self, bytes: &[u8]) -> bool {
        self.process_view.sees_every_call
            && handle(bytes)
                .is_some_and(|it| it != 0 && self.process_view.memory.view(it).is_none())
    }

    /// Some drivers check a size only if its type is a built-in one, so the other arguments are checked too.
    fn wrong_size(&self, index: usize, size: u64) -> Option<Cause> {
        let source =
            self.process_view.memory.sources.of_kernel(self.process_view.model, self.kernel?)?;
        let parameters = self.parameters()?;
        let mismatch = |index: usize, given: u64| {
            let Takes::Value(kind) = &parameters.get(index)?.takes else { return None };
            let expected = size_of(&source, kind).filter(|&bytes| bytes != given)?;
            Some(format!(
                "argument {} is `{kind}`, {expected} bytes, and was given {given}",
                self.argument(index)
            ))
        };
        let accepted = self.arguments().unwrap_or_default().iter().enumerate().filter_map(
            |(other, argument)| match *argument {
                Argument::Plain(_, size @ 1..) if other != index => mismatch(other, size as u64),
                _ => None,
            },
        );
        let text = accepted.fold(mismatch(index, size)?, |text, other| {
            format!("{text}; {other}, which the driver accepted")
        });
        cause(
            text,
            "Pass a variable of the kernel's own type, such as cl_int for `int`, with its size",
        )
    }
}
