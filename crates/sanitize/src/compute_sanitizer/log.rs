//! Reads Compute Sanitizer's log. Each line starts with a rule of `=`, and a message's later lines are indented.

use crate::report::{
    Access, Event, Report, Space, Target, after, hex_after, id_after, number_after,
};

const PREFIX: &str = "========= ";

fn space(title: &str) -> Space {
    match title {
        _ if title.contains("__shared__") => Space::Local,
        _ if title.contains("__local__") => Space::Private,
        _ => Space::Global,
    }
}

fn position(line: &str) -> Option<(String, u32)> {
    Some((String::new(), number_after(line, ".ptx:")?))
}

fn target(body: &str) -> Option<Target> {
    let address = hex_after(body, "Address 0x")
        .or(hex_after(body, "Access to 0x"))
        .or(hex_after(body, "Access at 0x"))?;
    if address < 1 << 20 {
        return Some(Target::Numbered(0, address as i64));
    }
    let allocation = after(body, "nearest allocation")?;
    Some(Target::Sized(
        number_after(allocation, "of size ")?,
        address.wrapping_sub(hex_after(allocation, "0x")?) as i64,
    ))
}

fn report(title: &str, lines: &[&str]) -> Option<Report> {
    let body = lines.join("\n");
    if title.contains(" hazard detected at ") {
        let accesses = lines.iter().filter(|line| line.contains(" Thread (")).map(|line| Access {
            local_id: id_after(line, "Thread ("),
            group_id: id_after(title, "block ("),
            position: position(line),
            writes: line.starts_with("Write"),
            ..Access::default()
        });
        // Storing the value that is there already changes nothing.
        let is_same = number_after::<u64>(&body, "Current Value : ")
            .is_some_and(|it| Some(it) == number_after(&body, "Incoming Value : "));
        let event = Event::Race { space: space(title), target: Target::Unknown };
        return (!(is_same && title.contains("WAW")))
            .then(|| Report { event, accesses: accesses.collect() });
    }
    let access = Access {
        local_id: Some(id_after(&body, "by thread (")?),
        group_id: id_after(&body, "in block ("),
        position: lines.iter().find_map(|line| position(line)),
        writes: title.contains(" write ") || title.contains(" atomic "),
        ..Access::default()
    };
    let event = match title {
        _ if title.starts_with("Barrier error") => Event::Divergence(None),
        _ if body.contains("misaligned") => Event::Other("Unaligned address".into()),
        _ if title.starts_with("Invalid __") => {
            let target =
                target(&body).filter(|_| space(title) == Space::Global).unwrap_or(Target::Unknown);
            Event::OutOfBounds {
                space: space(title),
                bytes: number_after(title, "of size ")?,
                target,
            }
        }
        _ => Event::Other(title.into()),
    };
    Some(Report { event, accesses: vec![access] })
}

pub fn parse(log: &str) -> Vec<Report> {
    let whole = log.rsplit_once('\n').unwrap_or_default().0;
    let lines: Vec<_> = whole.lines().filter_map(|line| line.strip_prefix(PREFIX)).collect();
    let mut messages = lines.chunk_by(|_, next| next.starts_with(' '));
    // The last is the summary, or a message that was cut off when the tool was stopped.
    messages.next_back();
    messages
        .filter_map(|lines| {
            report(lines[0], &Vec::from_iter(lines[1..].iter().map(|line| line.trim())))
        })
        .collect()
}

/// Why the tool did not check the launch, if it says so.
pub fn refusal(log: &str) -> Option<&str> {
    let mut lines = log.lines().filter_map(|line| line.strip_prefix(PREFIX));
    lines.find(|line| {
        ["not supported", "Internal Sanitizer Error", "Failed to initialize", "will be disabled"]
            .iter()
            .any(|it| line.contains(it))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// For each report, the lines of its accesses.
    fn lines(log: &str) -> Vec<Vec<u32>> {
        let line = |access: &Access| access.position.as_ref().unwrap().1;
        parse(log).iter().map(|report| report.accesses.iter().map(line).collect()).collect()
    }

    #[test]
    fn a_log_that_is_cut_off_anywhere_gives_only_whole_reports() {
        let fixtures = concat!(env!("CARGO_MANIFEST_DIR"), "/../clscope/tests/fixtures");
        for (name, expected) in [
            ("compute-sanitizer", vec![vec![49]]),
            ("compute-sanitizer-races", vec![vec![319, 325]; 2]),
        ] {
            let log = std::fs::read_to_string(format!("{fixtures}/{name}.engine-log")).unwrap();
            assert_eq!(lines(&log), expected);
            for end in 0..log.len() {
                assert!(expected.starts_with(&lines(&log[..end])), "{}", &log[..end]);
            }
        }
    }
}
