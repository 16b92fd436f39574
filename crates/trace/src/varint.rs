//! LEB128 numbers, and byte strings prefixed with one.

/// The longest encoding of a `u64`.
pub const MAX_LEN: usize = 10;

/// Folds a signed difference so that small ones of either sign encode short.
#[inline(always)]
pub const fn zigzag(difference: u64) -> u64 {
    (difference << 1) ^ ((difference as i64 >> 63) as u64)
}

#[cfg(feature = "read")]
#[inline(always)]
pub const fn unzigzag(folded: u64) -> u64 {
    (folded >> 1) ^ (folded & 1).wrapping_neg()
}

#[inline(always)]
pub fn push(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

pub fn push_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    push(out, bytes.len() as u64);
    out.extend_from_slice(bytes);
}

/// Bytes still to be decoded. Every method gives `None` where they run out.
#[cfg(feature = "read")]
pub struct Input<'a>(pub &'a [u8]);

#[cfg(feature = "read")]
impl<'a> Input<'a> {
    #[inline(always)]
    pub fn number(&mut self) -> Option<u64> {
        let (&first, rest) = self.0.split_first()?;
        if first < 0x80 {
            self.0 = rest;
            return Some(first.into());
        }
        let mut value = u64::from(first & 0x7f);
        for (index, &byte) in rest.iter().take(MAX_LEN - 1).enumerate() {
            value |= u64::from(byte & 0x7f) << (7 * (index + 1));
            if byte < 0x80 {
                self.0 = &rest[index + 1..];
                return Some(value);
            }
        }
        None
    }

    #[inline(always)]
    pub fn signed(&mut self) -> Option<u64> {
        self.number().map(unzigzag)
    }

    /// Applies a signed difference to `previous`.
    #[inline(always)]
    pub fn delta(&mut self, previous: &mut u64) -> Option<u64> {
        *previous = previous.wrapping_add(self.signed()?);
        Some(*previous)
    }

    #[inline(always)]
    pub fn take(&mut self, len: u64) -> Option<&'a [u8]> {
        let (taken, rest) = self.0.split_at_checked(usize::try_from(len).ok()?)?;
        self.0 = rest;
        Some(taken)
    }

    pub fn bytes(&mut self) -> Option<&'a [u8]> {
        let len = self.number()?;
        self.take(len)
    }

    pub fn text(&mut self) -> Option<String> {
        self.bytes().map(|bytes| String::from_utf8_lossy(bytes).into_owned())
    }
}
