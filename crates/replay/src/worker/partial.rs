//! Writes parts of a buffer and leaves the rest untouched.
//!
//! Oclgrind takes a write by the host as initialising the whole buffer. A kernel's stores it follows
//! byte by byte.

use clscope_driver::{self as driver, Buffer, Session};
use std::ops::Range;

const SOURCE: &str = "
kernel void clscope_copy(global const uchar *from, global const uchar *mask, global uchar *to) {
  size_t start = get_global_id(0) * 16;
  uchar16 wanted = vload16(0, mask + start);
  if (all(wanted != (uchar16)0)) vstore16(vload16(0, from + start), 0, to + start);
  else if (any(wanted != (uchar16)0))
    for (size_t i = start; i < start + 16; i++) if (mask[i]) to[i] = from[i];
}";

pub fn write_except(
    session: &Session,
    buffer: &Buffer,
    bytes: &[u8],
    left: &[Range<u64>],
) -> Result<(), driver::Error> {
    let len = bytes.len().next_multiple_of(16);
    let mut mask = vec![1u8; bytes.len()];
    left.iter().for_each(|range| {
        mask.iter_mut().take(range.end as usize).skip(range.start as usize).for_each(|it| *it = 0)
    });
    if !mask.contains(&1) {
        return Ok(());
    }
    let stage = |mut data: Vec<u8>| {
        data.resize(len, 0);
        let staged = session.buffer_of(len as u64)?;
        session.write(&staged, 0, &data).map(|()| staged)
    };
    let (from, mask) = (stage(bytes.into())?, stage(mask)?);
    session.launch(
        &session.kernel(SOURCE, c"clscope_copy")?,
        &[&from, &mask, buffer],
        [len / 16, 1],
        None,
    )?;
    session.finish()
}
