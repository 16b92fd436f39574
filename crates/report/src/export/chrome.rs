//! The timeline in Chrome's Trace Event Format. It knows only threads, so each subtrack is one.

use super::timeline::{self, Canvas, Flow, Slice, Spot, Track, TrackKind};
use super::{Format, Source, Writer};
use serde::Serializer;
use serde_json::json;
use std::io::{self, BufWriter, Write};

pub const FORMAT: Format = Format {
    name: "chrome",
    about: "The timeline as JSON, for any reader of Chrome's trace events",
    writer: Writer::Stream(write),
};

fn write(source: &Source, out: &mut dyn Write) -> io::Result<()> {
    let mut events = Events { out: BufWriter::with_capacity(1 << 16, out), separator: "" };
    events.out.write_all(br#"{"displayTimeUnit":"ns","traceEvents":["#)?;
    timeline::draw(source, &mut events)?;
    events.out.write_all(b"\n]}\n")?;
    events.out.flush()
}

struct Events<W> {
    out: W,
    separator: &'static str,
}

impl<W: Write> Events<W> {
    /// Leaves the event's object open.
    fn begin(&mut self, phase: char, track: Track, name: &str) -> io::Result<()> {
        let (Track { pid, id }, separator) = (track, std::mem::replace(&mut self.separator, ","));
        write!(self.out, "{separator}\n{{\"ph\":\"{phase}\",\"pid\":{pid},\"tid\":{id},\"name\":")?;
        Ok(serde_json::to_writer(&mut self.out, name)?)
    }

    /// The format counts microseconds; three decimals keep every nanosecond.
    fn time(&mut self, key: &str, ns: u64) -> io::Result<()> {
        write!(self.out, r#","{key}":{}.{:03}"#, ns / 1000, ns % 1000)
    }

    fn name(&mut self, track: Track, key: &str, name: &str) -> io::Result<()> {
        self.begin('M', track, key)?;
        write!(self.out, r#","args":{{"name":{}}}}}"#, json!(name))
    }
}

impl<W: Write> Canvas for Events<W> {
    fn process(&mut self, pid: u32, name: &str) -> io::Result<()> {
        self.name(Track { pid, id: pid }, "process_name", name)
    }

    fn track(&mut self, track: Track, kind: TrackKind, name: &str) -> io::Result<()> {
        match kind {
            TrackKind::Group | TrackKind::Counter { .. } => Ok(()),
            TrackKind::Thread | TrackKind::Subtrack(None) => self.name(track, "thread_name", name),
            TrackKind::Subtrack(Some((_, group))) => {
                self.name(track, "thread_name", &format!("{name} on {group}"))
            }
        }
    }

    fn slice(&mut self, slice: &Slice) -> io::Result<()> {
        self.begin(if slice.end_ns.is_some() { 'X' } else { 'i' }, slice.track, slice.name)?;
        write!(self.out, r#","cat":"{}""#, slice.category)?;
        self.time("ts", slice.start_ns)?;
        match slice.end_ns {
            Some(end_ns) => self.time("dur", end_ns.saturating_sub(slice.start_ns)),
            None => self.out.write_all(br#","s":"t""#),
        }?;
        match slice.flow {
            Some(Flow::Out(id)) => write!(self.out, r#","bind_id":"{id:#x}","flow_out":true"#)?,
            Some(Flow::In(id)) => write!(self.out, r#","bind_id":"{id:#x}","flow_in":true"#)?,
            None => {}
        }
        self.out.write_all(br#","args":"#)?;
        let args = slice.args.iter().map(|(name, value)| (name, value));
        serde_json::Serializer::new(&mut self.out).collect_map(args)?;
        self.out.write_all(b"}")
    }

    fn counter(&mut self, spot: Spot, name: &str, value: u64) -> io::Result<()> {
        self.begin('C', Track { id: spot.track.pid, ..spot.track }, name)?;
        self.time("ts", spot.time_ns)?;
        write!(self.out, r#","args":{{"value":{value}}}}}"#)
    }

    fn arrow(&mut self, id: u64, from: Spot, to: Spot) -> io::Result<()> {
        for (phase, spot, binding) in [('s', from, ""), ('f', to, r#","bp":"e""#)] {
            self.begin(phase, spot.track, "wait")?;
            self.time("ts", spot.time_ns)?;
            write!(self.out, r#","cat":"wait","id":{id}{binding}}}"#)?;
        }
        Ok(())
    }
}
