//! Image functions that do not fit an image's channel type. The source alone shows most of them.

use crate::subject::Subject;
use clscope_analysis::explain::Source;
use clscope_analysis::sanitize::{Fault, FaultKind, Harm, Place};
use clscope_api::cl::*;
use clscope_api::{lines, symbol_name};
use clscope_trace::capture::{Argument, Memory};

pub fn channel_type(subject: &Subject, index: usize) -> Option<u32> {
    match *subject.launch().arguments.get(index)? {
        Argument::Buffer { image, .. } => Some(image?.channel_type),
        Argument::Image { region } => match subject.launch().regions[region].memory {
            Memory::Image(image) => Some(image.channel_type),
            _ => None,
        },
        _ => None,
    }
}

/// `None` if the function fits.
pub fn misfit(
    subject: &Subject,
    index: Option<usize>,
    function: &str,
    channel_type: u32,
    harm: Harm,
) -> Option<Fault> {
    let (verb, suffix) = function.split_once("_image")?;
    let (fitting, holds) = match channel_type {
        CL_SIGNED_INT8 | CL_SIGNED_INT16 | CL_SIGNED_INT32 => ("i", "holds signed integers"),
        CL_UNSIGNED_INT8 | CL_UNSIGNED_INT16 | CL_UNSIGNED_INT32 => {
            ("ui", "holds unsigned integers")
        }
        CL_HALF_FLOAT | CL_FLOAT => ("f", "holds floating-point numbers"),
        CL_SNORM_INT8..=CL_UNORM_INT_101010 => ("f", "is normalised"),
        _ => return None,
    };
    let (used_as, wanted) = match suffix {
        "f" | "h" if fitting != "f" => {
            ("floating-point numbers", "a normalised or floating-point one")
        }
        "i" if fitting != "i" => ("signed integers", "CL_SIGNED_INT8, 16 or 32"),
        "ui" if fitting != "ui" => ("unsigned integers", "CL_UNSIGNED_INT8, 16 or 32"),
        _ => return None,
    };
    let (image, name) =
        (index.map_or("an image".into(), |index| subject.title(index)), symbol_name(channel_type)?);
    let action = format!(
        "{verb}s {image} as {used_as} with {function}, but its channel type {name} {holds}"
    );
    let fix = format!("Use {verb}_image{fitting}, or make the image's channel type {wanted}");
    Some(subject.fault(FaultKind::ImageFormat, harm, index, action, fix))
}

pub fn check(subject: &Subject) -> Vec<Fault> {
    let Some((unit, body)) = subject.body() else { return Vec::new() };
    let calls = body.image_calls().into_iter().filter_map(|call| {
        let index = subject.names.iter().position(|name| name == call.image)?;
        // A kernel may choose its function by the image's type.
        let harm = if call.is_certain { Harm::Error } else { Harm::Note };
        let fault =
            misfit(subject, Some(index), call.function, channel_type(subject, index)?, harm)?;
        let (file, line) = Source::of(&subject.sources, None)
            .of_position(&lines::unit_file(unit), call.position)?;
        let work_item = call.is_certain.then(|| {
            subject.launch().offset.clone().unwrap_or(vec![0; subject.launch().global.len()])
        });
        let doubt = if call.is_certain { "" } else { ", if that line is reached" };
        Some(Fault {
            action: fault.action.clone() + doubt,
            places: vec![Place { file, line }],
            work_item,
            ..fault
        })
    });
    calls.collect()
}
