//! CPython's tables from an instruction's offset to its line, in their three formats.

/// `None` if the instruction has no line.
pub fn line_at(minor: u32, table: &[u8], first_line: i64, offset: i64) -> Option<u32> {
    let line = match minor {
        _ if offset < 0 => Some(first_line),
        ..=9 => by_starts(table, first_line, offset),
        10 => by_lengths(table, first_line, offset),
        _ => by_locations(table, first_line, offset),
    };
    line?.try_into().ok()
}

/// Each pair has the distance to the next line's first instruction, and the change of line.
fn by_starts(table: &[u8], mut line: i64, offset: i64) -> Option<i64> {
    let mut start = 0;
    for &[bytes, change] in table.as_chunks().0 {
        start += i64::from(bytes);
        if start > offset {
            break;
        }
        line += i64::from(change as i8);
    }
    Some(line)
}

/// Each pair has a length of code, and the change of line that leads to it.
fn by_lengths(table: &[u8], mut line: i64, offset: i64) -> Option<i64> {
    let mut end = 0;
    for &[bytes, change] in table.as_chunks().0 {
        let change = Some(change as i8).filter(|&change| change != i8::MIN);
        (end, line) = (end + i64::from(bytes), line + i64::from(change.unwrap_or(0)));
        if end > offset {
            return change.map(|_| line);
        }
    }
    None
}

/// Only an entry's first byte has its top bit set. That byte has a form and a length of code.
fn by_locations(table: &[u8], mut line: i64, offset: i64) -> Option<i64> {
    const NO_LINE: u8 = 15;
    let mut end = 0;
    for entry in table.chunk_by(|_, next| next & 0x80 == 0) {
        let form = entry[0] >> 3 & 15;
        line += match form {
            10..=12 => i64::from(form - 10),
            13 | 14 => {
                let digits = entry[1..].split_inclusive(|byte| byte & 0x40 == 0).next()?;
                let number = digits
                    .iter()
                    .take(6)
                    .rfold(0, |number, byte| number << 6 | i64::from(byte & 0x3f));
                if number & 1 == 1 { -(number >> 1) } else { number >> 1 }
            }
            _ => 0,
        };
        end += 2 * (i64::from(entry[0] & 7) + 1);
        if end > offset {
            return (form != NO_LINE).then_some(line);
        }
    }
    None
}
