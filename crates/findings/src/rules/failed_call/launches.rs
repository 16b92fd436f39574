//! Why a launch was refused.

use super::failure::{Cause, Failure, cause};
use crate::memory::Argument;
use crate::rules::prelude::*;
use clscope_api::Param;
use clscope_api::cl::*;

impl Failure<'_> {
    pub fn launch_cause(&self, status: i32) -> Option<Cause> {
        let call = self.call;
        let global = call.words(Param::global_work_size);
        match status {
            CL_INVALID_WORK_GROUP_SIZE | CL_INVALID_WORK_ITEM_SIZE => {
                Some(self.group_size().into())
            }
            CL_INVALID_KERNEL_ARGS => self.unset_arguments().map(Cause::from),
            CL_OUT_OF_RESOURCES => self.local_memory().map(Cause::from),
            CL_INVALID_WORK_DIMENSION => cause(
                format!("work_dim is {}", call.word(Param::work_dim)?),
                "Give 1, 2 or 3 dimensions",
            ),
            CL_INVALID_GLOBAL_WORK_SIZE if global.is_empty() || global.contains(&0) => cause(
                "the global size is NULL or 0, which OpenCL allows only from 2.1 on",
                "Skip the launch when there is no work",
            ),
            CL_INVALID_GLOBAL_WORK_SIZE | CL_INVALID_GLOBAL_OFFSET if !global.is_empty() => {
                let offset = call.words(Param::global_work_offset);
                let offset = if offset.is_empty() { "0".into() } else { sizes(offset) };
                let text = format!(
                    "global size {} at offset {offset} does not fit the device's size_t",
                    sizes(global)
                );
                cause(
                    text,
                    "Pass arrays of size_t with one element for each dimension, and split a range that is too large",
                )
            }
            _ => None,
        }
    }

    fn group_size(&self) -> String {
        let (global, local) =
            (self.call.words(Param::global_work_size), self.call.words(Param::local_work_size));
        let (limits, device) = (self.limits(), self.device());
        let items = work_items(local);
        let required = limits
            .required_group
            .filter(|required| !required.starts_with(local) || local.is_empty());
        let most = [
            (device.and_then(|device| device.max_work_group_size), "device"),
            (limits.max_group, "kernel"),
        ];
        let exceeded = most
            .into_iter()
            .filter_map(|(most, of)| Some((most?, of)))
            .filter(|most| items > most.0);
        let per_dimension = device.map_or(&[][..], |device| &device.max_work_item_sizes);
        let reason = if let Some(required) = required {
            format!("is not the {} that the kernel requires", sizes(&required))
        } else if let Some((most, of)) = exceeded.min_by_key(|most| most.0) {
            format!("has {items} work-items, above the {of}'s limit of {most}")
        } else if local.iter().zip(per_dimension).any(|(size, most)| size > most) {
            format!("is above the device's limit of {}", sizes(per_dimension))
        } else if global.iter().zip(local).any(|(global, &local)| !global.is_multiple_of(local)) {
            return format!(
                "local size {} does not divide global size {}",
                sizes(local),
                sizes(global)
            );
        } else {
            "was refused".into()
        };
        let local = if local.is_empty() { "NULL".into() } else { sizes(local) };
        format!("local size {local} {reason} (global size {})", sizes(global))
    }

    fn unset_arguments(&self) -> Option<String> {
        const MAX_NAMED: usize = 8;
        let (arguments, kernel) = (self.arguments()?, self.kernel?);
        let declared =
            self.process_view.catalog().argument_counts.get(&kernel).map(|&count| count as usize);
        let parsed = || Some(self.parameters()?.len());
        let count = declared.or_else(parsed).unwrap_or(arguments.len());
        let unset = (0..count)
            .filter(|&index| matches!(arguments.get(index), None | Some(Argument::Unset)));
        let unset: Vec<_> = unset.take(MAX_NAMED).map(|index| self.argument(index)).collect();
        match &unset[..] {
            [] => None,
            [one] => Some(format!("argument {one} is not set")),
            several => Some(format!("arguments {} are not set", several.join(", "))),
        }
    }

    fn local_memory(&self) -> Option<String> {
        let given = self.arguments()?.iter().map(|argument| match argument {
            Argument::Local(bytes) => *bytes,
            _ => 0,
        });
        let needed = given.fold(self.limits().local_bytes.unwrap_or(0), u64::saturating_add);
        let most = self.device()?.local_memory_bytes.filter(|&most| needed > most)?;
        Some(format!(
            "it needs {} of local memory, and the device has {}",
            bytes(needed),
            bytes(most)
        ))
    }
}
