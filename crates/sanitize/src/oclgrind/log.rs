//! Reads Oclgrind's log. A message starts in the first column, and the rest of it is indented by a tab.

use crate::report::{
    Access, Event, Report, Space, Target, Use, after, hex_after, id_after, number_after,
};

/// The top 16 bits of an address number a buffer, and the top 32 a private variable.
const OFFSET_BITS: u32 = 48;
const PRIVATE_OFFSET_BITS: u32 = 32;

fn space(title: &str) -> Space {
    match title {
        _ if title.contains("local memory") => Space::Local,
        _ if title.contains("private memory") => Space::Private,
        _ => Space::Global,
    }
}

fn target(title: &str) -> Target {
    let bits = if space(title) == Space::Private { PRIVATE_OFFSET_BITS } else { OFFSET_BITS };
    hex_after(title, "address 0x").map_or(Target::Unknown, |address| {
        // A negative offset borrows from the number.
        let number = address.wrapping_add(1 << (bits - 1)) >> bits;
        Target::Numbered(number, address.wrapping_sub(number << bits) as i64)
    })
}

fn event(title: &str, body: &str) -> Option<Event> {
    let starts = |start| title.starts_with(start);
    Some(match title {
        _ if starts("Invalid read of size") || starts("Invalid write of size") => {
            Event::OutOfBounds {
                space: space(title),
                bytes: number_after(title, "size ")?,
                target: target(title),
            }
        }
        "Invalid read from write-only buffer" | "Invalid write to read-only buffer" => Event::Flags,
        _ if starts("Index (") => Event::Index {
            index: number_after(title, "Index (")?,
            size: number_after(title, "size (")?,
        },
        _ if title.contains(" data race at ") => {
            Event::Race { space: space(title), target: target(title) }
        }
        "Work-group divergence detected (barrier)" => Event::Divergence(
            number_after(body, "Only ").zip(number_after(body, " out of ")).map(Into::into),
        ),
        // For a copy, the title has the source's address space. The intrinsic's name has the destination's.
        _ if starts("Uninitialized value written") => {
            Event::Uninitialized(match after(body, "@llvm.memcpy.") {
                Some(spaces) if spaces.starts_with("p3") => Use::Store(Space::Local),
                Some(_) => Use::Copy,
                None => Use::Store(space(title)),
            })
        }
        _ if starts("Uninitialized address") || title.contains("uninitialized index") => {
            Event::Uninitialized(Use::Address)
        }
        _ if starts("Controlflow depends") => Event::Uninitialized(Use::Branch),
        _ if starts("OCLGRIND FATAL ERROR") => {
            let cause = body.lines().next().unwrap_or_default();
            match hex_after(cause, "channel data type: ").zip(image_function(body)) {
                Some((code, function)) => Event::Image { function, channel_type: code as u32 },
                None => Event::Failure(cause.trim().into()),
            }
        }
        _ => Event::Other(title.into()),
    })
}

/// The name in a mangled call, such as `@_Z12read_imageui14ocl_image2d…`.
fn image_function(body: &str) -> Option<String> {
    let name = after(body, "@_Z")?.trim_start_matches(|c: char| c.is_ascii_digit());
    name.split(|c: char| c.is_ascii_digit())
        .next()
        .filter(|name| name.contains("_image"))
        .map(String::from)
}

fn accesses(title: &str, body: &str) -> Vec<Access> {
    let (mut all, mut access, mut is_source) = (Vec::new(), Access::default(), false);
    access.writes = title.starts_with("Invalid write");
    for line in body.lines().filter_map(|line| line.strip_prefix('\t')) {
        if let Some(place) = line.strip_prefix("At line ") {
            let file = after(place, " of ").unwrap_or_default().trim_end_matches(':');
            access.position = number_after(line, "At line ").map(|number| (file.into(), number));
            access.column = number_after(place, "(column ");
            let group_id = access.group_id;
            all.push(std::mem::replace(&mut access, Access { group_id, ..Access::default() }));
        } else if !line.starts_with("  ") {
            access.local_id = id_after(line, "Local(").or(access.local_id);
            access.group_id =
                id_after(line, "Group(").or(id_after(line, "Work-group: (")).or(access.group_id);
        } else if !is_source {
            access.is_atomic = line.contains("call ") && line.contains("atom");
            access.is_volatile = line.contains(" volatile ");
            access.writes |= access.is_atomic
                || line.trim_start().starts_with("store ")
                || line.contains("vstore");
        }
        // The line after a place is the program's own text.
        is_source = line.starts_with("At line ");
    }
    all.extend(access.local_id.is_some().then_some(access));
    all
}

/// The messages about `kernel`.
pub fn parse(log: &str, kernel: &str) -> Vec<Report> {
    let is_own = |body: &str| {
        after(body, "\tKernel:").and_then(|rest| rest.split_whitespace().next()) == Some(kernel)
    };
    let report = |message: &str| {
        let (title, body) =
            message.trim_start_matches('\n').split_once('\n').filter(|(_, body)| is_own(body))?;
        Some(Report { event: event(title, body)?, accesses: accesses(title, body) })
    };
    log.split("\n\n").filter_map(report).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_before_a_buffer_is_a_negative_offset() {
        assert_eq!(target("at global memory address 0x1fffffffffffc"), Target::Numbered(2, -4));
        assert_eq!(target("at private memory address 0x300000010"), Target::Numbered(3, 16));
    }

    #[test]
    fn the_programs_text_is_not_taken_for_an_instruction() {
        let log = "\nRead-write data race at local memory address 0x1000000000000\n\tKernel: k\n\t\n\
                   \tFirst entity:  Global(9,0,0) Local(1,0,0) Group(2,0,0)\n\t  %6 = load i32\n\
                   \tAt line 5 (column 30) of a.cl:\n\t  store = vstore(Local(7,7,7));\n\t\n\
                   \tSecond entity: Global(8,0,0) Local(0,0,0) Group(2,0,0)\n\t  store i32 1\n\
                   \tAt line 6 (column 2) of a.cl:\n\t  x;\n\t\n\n";
        let [Report { accesses, .. }] = &parse(log, "k")[..] else { panic!() };
        let seen = Vec::from_iter(
            accesses.iter().map(|it| (it.local_id, it.writes, it.position.clone().unwrap().1)),
        );
        assert_eq!(seen, [(Some([1, 0, 0]), false, 5), (Some([0; 3]), true, 6)]);
        assert!(parse(log, "other").is_empty());
    }
}
