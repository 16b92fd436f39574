//! A capture's images and samplers, in CUDA's terms.

use clscope_api::cl::*;
use clscope_driver::cuda::{Array, Context, Format};
use clscope_hardware::ptx::cuda::{self, Addressing, Sampler};
use clscope_replay::Error;
use clscope_trace::capture::{Argument, Image, Launch, Memory};
use std::collections::BTreeMap;

fn channels(image: &Image) -> Option<&'static str> {
    Some(match image.order {
        CL_R => "r",
        CL_A => "a",
        CL_RG => "rg",
        CL_RA => "ra",
        CL_RGBA => "rgba",
        CL_BGRA => "bgra",
        CL_ARGB => "argb",
        CL_INTENSITY => "i",
        CL_LUMINANCE => "l",
        _ => return None,
    })
}

pub fn format(image: &Image) -> Result<Format, Error> {
    channels(image).and_then(|it| Format::of(image.channel_type, it.len())).ok_or_else(|| {
        let (order, kind) = (image.order, image.channel_type);
        Error::Refused(format!(
            "CUDA has no image of channel order {order:#x} and channel type {kind:#x}"
        ))
    })
}

pub fn is_buffer(image: &Image) -> bool {
    image.shape == CL_MEM_OBJECT_IMAGE1D_BUFFER
}

/// The image that an argument is, if it is one.
pub fn of_argument(launch: &Launch, argument: &Argument) -> Option<Image> {
    match (argument, launch.regions[argument.region()?].memory) {
        (Argument::Buffer { image, .. }, _) => *image,
        (_, Memory::Image(image)) => Some(image),
        _ => None,
    }
}

/// The width, height and depth, with 0 for those that it lacks, and the number of layers.
fn shape(image: &Image) -> ([u64; 3], u64) {
    let [width, second, third] = image.extent;
    match image.shape {
        CL_MEM_OBJECT_IMAGE1D_ARRAY => ([width, 0, 0], second),
        CL_MEM_OBJECT_IMAGE2D => ([width, second, 0], 0),
        CL_MEM_OBJECT_IMAGE2D_ARRAY => ([width, second, 0], third),
        CL_MEM_OBJECT_IMAGE3D => (image.extent, 0),
        _ => ([width, 0, 0], 0),
    }
}

/// By the indexes of their arguments.
pub fn describe(launch: &Launch) -> Result<BTreeMap<usize, cuda::Image>, Error> {
    let images = launch
        .arguments
        .iter()
        .enumerate()
        .filter_map(|(index, it)| Some((index, of_argument(launch, it)?)));
    let describe = |(index, image): (usize, Image)| {
        format(&image)?;
        let (Image { order, channel_type, .. }, (extent, layers)) = (image, shape(&image));
        let (channels, is_buffer) = (channels(&image).unwrap_or_default(), is_buffer(&image));
        Ok((index, cuda::Image { order, channel_type, channels, extent, layers, is_buffer }))
    };
    images.map(describe).collect()
}

pub fn array(context: &Context, image: &Image) -> Result<Array, Error> {
    let ([width, height, depth], layers) = shape(image);
    Ok(context.array(
        format(image)?,
        [width, height, depth.max(layers)].map(|it| it as usize),
        layers > 0,
    )?)
}

pub fn sampler(argument: &Argument) -> Option<Sampler> {
    let &Argument::Sampler { normalized, addressing, filter } = argument else { return None };
    let addressing = match addressing {
        CL_ADDRESS_CLAMP => Addressing::Border,
        CL_ADDRESS_REPEAT => Addressing::Wrap,
        CL_ADDRESS_MIRRORED_REPEAT => Addressing::Mirror,
        _ => Addressing::Edge,
    };
    Some(Sampler { addressing, is_linear: filter == CL_FILTER_LINEAR, is_normalized: normalized })
}
