//! The timeline as Perfetto's track events, on one sequence of packets with interned text.

mod proto;

use super::timeline::{self, Canvas, Flow, Slice, Spot, Track, TrackKind};
use super::{Format, Source, Writer};
use prost::Message;
use proto::*;
use rustc_hash::FxHashMap;
use serde_json::Value;
use std::io::{self, Write};

pub const FORMAT: Format = Format {
    name: "perfetto",
    about: "The timeline, for Perfetto's viewer and trace processor",
    writer: Writer::Stream(write),
};

/// The key of `Trace.packet`. A trace is nothing but that field, repeated.
const PACKET: u8 = 1 << 3 | 2;
/// Interning starts afresh once it holds about this much.
const MAX_INTERNED_BYTES: usize = 4 << 20;

fn write(source: &Source, out: &mut dyn Write) -> io::Result<()> {
    let mut packets = Packets { out, buffer: Vec::new(), texts: Texts::default() };
    packets.reset()?;
    timeline::draw(source, &mut packets)?;
    packets.out.write_all(&packets.buffer)?;
    packets.out.flush()
}

#[derive(Clone, Copy)]
enum Use {
    Category,
    Name,
    Key,
    Value,
}

#[derive(Default)]
struct Texts {
    /// By use.
    ids: [FxHashMap<String, u64>; 4],
    bytes: usize,
    /// Those that the next packet has to define.
    fresh: Option<InternedData>,
}

impl Texts {
    fn id(&mut self, r#use: Use, text: &str) -> u64 {
        let ids = &mut self.ids[r#use as usize];
        if let Some(&iid) = ids.get(text) {
            return iid;
        }
        let iid = ids.len() as u64 + 1;
        ids.insert(text.into(), iid);
        self.bytes += text.len() + size_of::<(String, u64)>();
        let fresh = self.fresh.get_or_insert_default();
        let list = match r#use {
            Use::Category => &mut fresh.event_categories,
            Use::Name => &mut fresh.event_names,
            Use::Key => &mut fresh.debug_annotation_names,
            Use::Value => &mut fresh.debug_annotation_string_values,
        };
        list.push(Interned { iid, text: text.into() });
        iid
    }

    fn annotation(&mut self, (name, value): &(&str, Value)) -> DebugAnnotation {
        let mut note = DebugAnnotation { name_iid: self.id(Use::Key, name), ..Default::default() };
        match value {
            Value::Bool(flag) => note.bool_value = Some(*flag),
            Value::Number(number) if number.is_i64() => note.int_value = number.as_i64(),
            Value::Number(number) if number.is_u64() => note.uint_value = number.as_u64(),
            Value::String(text) => note.string_value_iid = Some(self.id(Use::Value, text)),
            _ => note.string_value_iid = Some(self.id(Use::Value, &value.to_string())),
        }
        note
    }
}

struct Packets<'a> {
    out: &'a mut dyn Write,
    buffer: Vec<u8>,
    texts: Texts,
}

/// A process and its first thread have one id.
fn process_uuid(pid: u32) -> u64 {
    1 << 32 | u64::from(pid)
}

impl Packets<'_> {
    fn send(&mut self, mut packet: TracePacket) -> io::Result<()> {
        packet.trusted_packet_sequence_id = 1;
        self.buffer.push(PACKET);
        packet.encode_length_delimited(&mut self.buffer)?;
        if self.buffer.len() >= 1 << 16 {
            self.out.write_all(&self.buffer)?;
            self.buffer.clear();
        }
        Ok(())
    }

    fn reset(&mut self) -> io::Result<()> {
        self.texts = Texts::default();
        self.send(TracePacket { sequence_flags: STATE_CLEARED, ..Default::default() })
    }

    fn describe(&mut self, track: TrackDescriptor) -> io::Result<()> {
        self.send(TracePacket { track_descriptor: Some(track), ..Default::default() })
    }

    fn event(&mut self, track: Track, time_ns: u64, event: TrackEvent) -> io::Result<()> {
        let packet = TracePacket {
            timestamp: Some(time_ns),
            sequence_flags: if event.name_iid.is_some() { NEEDS_STATE } else { 0 },
            track_event: Some(TrackEvent { track_uuid: track.id.into(), ..event }),
            interned_data: self.texts.fresh.take(),
            ..Default::default()
        };
        self.send(packet)
    }
}

impl Canvas for Packets<'_> {
    fn process(&mut self, pid: u32, name: &str) -> io::Result<()> {
        let process = Some(ProcessDescriptor { pid, process_name: name.into() });
        self.describe(TrackDescriptor { uuid: process_uuid(pid), process, ..Default::default() })
    }

    fn track(&mut self, Track { pid, id }: Track, kind: TrackKind, name: &str) -> io::Result<()> {
        let mut track = TrackDescriptor {
            uuid: id.into(),
            name: name.into(),
            parent_uuid: process_uuid(pid),
            ..Default::default()
        };
        match kind {
            TrackKind::Thread => {
                let thread_name = std::mem::take(&mut track.name);
                track.thread = Some(ThreadDescriptor { pid, tid: id, thread_name });
            }
            TrackKind::Subtrack(Some((group, _))) => track.parent_uuid = group.id.into(),
            TrackKind::Counter { unit } => {
                track.counter = Some(CounterDescriptor { unit_name: unit.into() })
            }
            TrackKind::Group | TrackKind::Subtrack(None) => {}
        }
        self.describe(track)
    }

    fn slice(&mut self, slice: &Slice) -> io::Result<()> {
        if self.texts.bytes > MAX_INTERNED_BYTES {
            self.reset()?;
        }
        let texts = &mut self.texts;
        let mut event = TrackEvent {
            r#type: if slice.end_ns.is_some() { SLICE_BEGIN } else { INSTANT },
            category_iid: Some(texts.id(Use::Category, slice.category)),
            name_iid: Some(texts.id(Use::Name, slice.name)),
            debug_annotations: slice.args.iter().map(|arg| texts.annotation(arg)).collect(),
            ..Default::default()
        };
        match slice.flow {
            Some(Flow::Out(id)) => event.flow_id = Some(id),
            Some(Flow::In(id)) => event.terminating_flow_id = Some(id),
            None => {}
        }
        self.event(slice.track, slice.start_ns, event)?;
        let Some(end_ns) = slice.end_ns else { return Ok(()) };
        self.event(slice.track, end_ns, TrackEvent { r#type: SLICE_END, ..Default::default() })
    }

    fn counter(&mut self, spot: Spot, _: &str, value: u64) -> io::Result<()> {
        let counter_value = Some(value.try_into().unwrap_or(i64::MAX));
        let event = TrackEvent { r#type: COUNTER, counter_value, ..Default::default() };
        self.event(spot.track, spot.time_ns, event)
    }

    /// A slice's flows would have to be known when it is written, and who waits for a command is
    /// known only later. So the arrow joins two instants inside the slices.
    fn arrow(&mut self, id: u64, from: Spot, to: Spot) -> io::Result<()> {
        for (name, Spot { track, time_ns: start_ns }, flow) in
            [("signal", from, Some(Flow::Out(id))), ("wait", to, Some(Flow::In(id)))]
        {
            let (category, end_ns, args) = ("wait", None, &[]);
            self.slice(&Slice { track, category, name, start_ns, end_ns, flow, args })?;
        }
        Ok(())
    }
}
