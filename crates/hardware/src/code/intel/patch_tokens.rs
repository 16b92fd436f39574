//! The older form: a header, and for each kernel its name, its code and a list of tokens. The fields are
//! those of `patch_list.h` and `patch_shared.h` in Intel's graphics compiler.

use crate::code::{KernelCode, Kernels};

const MAGIC: u32 = 0x494e_5443;
/// Each field of these tokens has 4 bytes, and their positions below count from the token's own header.
const LOCAL_MEMORY: u32 = 15;
const SCRATCH: [u32; 2] = [18, 55];
const EXECUTION_ENVIRONMENT: u32 = 23;
const PRIVATE_MEMORY: u32 = 38;

fn field(bytes: &[u8], position: usize) -> Option<u32> {
    bytes.as_chunks().0.get(position).copied().map(u32::from_le_bytes)
}

fn take<'a>(bytes: &mut &'a [u8], len: u32) -> Option<&'a [u8]> {
    bytes.split_off(..len as usize)
}

fn kernel(mut list: &[u8]) -> Option<KernelCode> {
    let tokens = Vec::from_iter(std::iter::from_fn(|| {
        let len = field(list, 1).filter(|&len| len >= 8)?;
        take(&mut list, len)
    }));
    let get =
        |kind, position| field(tokens.iter().find(|it| field(it, 0) == Some(kind))?, position);
    let width = get(EXECUTION_ENVIRONMENT, 5).filter(|&width| width > 0)?;
    let per_item = |bytes: Option<u32>| u64::from(bytes.unwrap_or(0).div_ceil(width));
    let scratch: u64 = SCRATCH.map(|kind| per_item(get(kind, 3))).iter().sum();
    let private = match (get(PRIVATE_MEMORY, 5), get(PRIVATE_MEMORY, 6)) {
        (bytes, Some(0)) => per_item(bytes),
        (bytes, _) => bytes.unwrap_or(0).into(),
    };
    Some(KernelCode {
        registers: get(EXECUTION_ENVIRONMENT, 22),
        wave_size: Some(width),
        // Scratch memory holds private arrays too.
        spill_bytes: (scratch == 0).then_some(0),
        private_bytes: Some(private + scratch),
        local_bytes: Some(get(LOCAL_MEMORY, 3).unwrap_or(0).into()),
        has_barrier: get(EXECUTION_ENVIRONMENT, 7) > Some(0),
        ..KernelCode::default()
    })
}

pub fn read(mut bytes: &[u8]) -> Option<Kernels> {
    let header = take(&mut bytes, 28).filter(|it| field(it, 0) == Some(MAGIC))?;
    take(&mut bytes, field(header, 6)?)?;
    let mut kernels = Kernels::new();
    for _ in 0..field(header, 4)? {
        let sizes = take(&mut bytes, 40)?;
        let name = String::from_utf8_lossy(take(&mut bytes, field(sizes, 3)?)?);
        for heap in 5..9 {
            take(&mut bytes, field(sizes, heap)?)?;
        }
        let code = kernel(take(&mut bytes, field(sizes, 4)?)?);
        kernels.extend(code.map(|code| (name.trim_end_matches('\0').into(), code)));
    }
    Some(kernels)
}
