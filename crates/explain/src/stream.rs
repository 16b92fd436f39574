//! Without counters, a kernel's bandwidth is known only where its source shows what it must move. That
//! is then compared with a kernel that does nothing but copy as much.

use crate::request::{Request, TIMING};
use clscope_analysis::body::Body;
use clscope_analysis::explain::profile::{Profile, Stream};
use clscope_analysis::parameters;
use clscope_driver::{Argument, Grid, Session};
use clscope_replay::{Error, Replayer, Spread};

const COPY: &str = "kernel void copy(global uint4 *to, global const uint4 *from) {
  to[get_global_id(0)] = from[get_global_id(0)];
}";
/// A work-item of the copy reads this many bytes, and writes as many.
const ELEMENT: u64 = 16;
/// Any useful group size divides this.
const ROUND_ITEMS: u64 = 1024;
const MAX_ITEMS: u64 = 1 << 24;

fn certain_bytes(profile: &Profile) -> Option<u64> {
    let name = &profile.kernel.name;
    let source = profile.sources.iter().flatten().find(|it| Body::of(it, name).is_some())?;
    let (body, parameters) = (Body::of(source, name)?, parameters::of(source, name)?);
    let each: u64 =
        parameters.iter().filter_map(|it| Some(body.indexed_by_global_id(&it.name)?.1)).sum();
    Some(profile.global.first()?.saturating_mul(each)).filter(|&bytes| bytes > 0)
}

pub fn measure(replayer: &mut Replayer, profile: &Profile) -> Option<Stream> {
    let bytes = certain_bytes(profile)?;
    let items = (bytes / (2 * ELEMENT)).min(MAX_ITEMS) / ROUND_ITEMS * ROUND_ITEMS;
    let ns = (items > 0)
        .then(|| replayer.ask_extension::<u64>(&Request::TimeCopy(items)).ok())
        .flatten();
    let scale = bytes as f64 / (2 * ELEMENT * items) as f64;
    Some(Stream { bytes, copy_ns: ns.map(|ns| (ns as f64 * scale) as u64) })
}

/// The worker's side. Returns the median time.
pub fn time_copy(session: &Session, items: u64) -> Result<u64, Error> {
    let kernel = session.kernel(COPY, c"copy")?;
    let buffers = [session.buffer_of(items * ELEMENT)?, session.buffer_of(items * ELEMENT)?];
    let grid = Grid { offset: None, global: &[items], local: None };
    let mut times_ns = Vec::new();
    // The first round in each direction gives the buffers their pages.
    for round in 0..2 + TIMING.most {
        session.set(&kernel, 0, Argument::Buffer(&buffers[round % 2]))?;
        session.set(&kernel, 1, Argument::Buffer(&buffers[1 - round % 2]))?;
        let timed = session.time(&kernel, &grid)?;
        times_ns.push(timed.device_ns.unwrap_or(timed.host_ns));
    }
    Ok(Spread::of(&times_ns[2..]).median_ns)
}
