//! The page as one file. Every figure is always in it; detail goes in for as long as there is room.

use super::{
    Site, block_name, columns, counters, document, explain, gzip, host, inside, resources,
};
use base64::prelude::{BASE64_STANDARD, Engine};
use clscope_analysis::timeline::{BLOCK, BlockId, Relation, Role, Timeline};
use std::collections::{BTreeMap, BTreeSet};

/// For this many kernels and findings, what the overview leads to goes in before other detail.
const LEADING: usize = 8;

pub struct File {
    pub html: String,
    /// The slices of the timeline, and how many of them are there only as a sketch.
    pub events: u64,
    pub sketched_events: u64,
    /// Nothing at all was left out.
    pub whole: bool,
}

struct Packer<'a> {
    site: &'a Site,
    markup: String,
    limit: usize,
    packed: BTreeSet<String>,
    whole: bool,
}

impl Packer<'_> {
    /// Adds a piece, unless that would take the markup past `limit`.
    fn put(&mut self, name: String, json: &[u8], limit: usize) -> bool {
        let data = BASE64_STANDARD.encode(gzip(json, 6));
        let element = format!("<script type=\"text/plain\" id=\"{name}\">{data}</script>\n");
        let fits = self.markup.len() + element.len() <= limit;
        if fits {
            self.markup += &element;
            self.packed.insert(name);
        }
        fits
    }

    /// Adds pieces in order until one does not fit in `tenths` of the room that is left.
    fn pack(&mut self, names: impl Iterator<Item = String>, tenths: usize) -> Result<bool, String> {
        let room = self.limit.saturating_sub(self.markup.len());
        let limit = self.limit - room / 10 * (10 - tenths);
        for name in names {
            if !self.packed.contains(&name)
                && let Some(json) = self.site.piece(&name)?
                && !self.put(name, &json, limit)
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Adds a few blocks, each with its arguments before the next, until the room runs out.
    fn pack_whole(&mut self, blocks: &[BlockId]) -> Result<(), String> {
        let (site, mut details) = (self.site, BTreeMap::new());
        let mut keep = |id, calls: Vec<_>| details.insert(id, columns::details(&calls)).is_none();
        site.timeline()?.details(&site.trace, blocks, &mut keep).map_err(|e| e.to_string())?;
        for &id in blocks {
            if !self.pack([block_name("slices", id)].into_iter(), 10)? {
                break;
            }
            if let Some(json) = details.remove(&id) {
                self.put(block_name("details", id), &json, self.limit);
            }
        }
        Ok(())
    }

    /// Adds the arguments of those of `blocks` whose slices are there, until some do not fit.
    fn pack_details(&mut self, blocks: &[BlockId]) -> Result<(), String> {
        let has = |kind, id| self.packed.contains(&block_name(kind, id));
        let blocks = blocks.iter().copied().filter(|&id| has("slices", id) && !has("details", id));
        let (site, blocks) = (self.site, blocks.collect::<Vec<_>>());
        let mut put = |id, calls: Vec<_>| {
            let fits = self.put(block_name("details", id), &columns::details(&calls), self.limit);
            self.whole &= fits;
            fits
        };
        site.timeline()?.details(&site.trace, &blocks, &mut put).map_err(|error| error.to_string())
    }
}

/// The blocks of a kernel's slowest launch and of its call.
fn slowest_launch(timeline: &Timeline, label: u32) -> Option<[BlockId; 2]> {
    let launch = *timeline.launches(label)?.slowest.first()?;
    let id = BlockId { process: launch.process, track: launch.track, block: launch.index / BLOCK };
    let mut links = timeline.links(id).into_iter();
    let call = links
        .find(|link| (link.relation, link.own) == (Relation::EnqueuedBy, launch.index % BLOCK))?;
    Some([id, BlockId { track: call.other.track, block: call.other.index / BLOCK, ..id }])
}

fn leading_blocks(site: &Site, kernels: &[u32]) -> Result<Vec<BlockId>, String> {
    let timeline = site.timeline()?;
    let launches =
        kernels.iter().take(LEADING).filter_map(|&label| slowest_launch(timeline, label));
    let mut blocks: Vec<_> = launches.flatten().collect();
    for first in site.findings()?.findings.iter().take(LEADING).map(|finding| &finding.first) {
        let found = timeline.blocks().find(|(id, role, block)| {
            matches!(role, Role::Calls { tid, .. } if *tid == first.tid)
                && timeline.processes[id.process as usize].pid == first.pid
                && (block.start_ns..=block.end_ns).contains(&first.start_ns)
        });
        blocks.extend(found.map(|(id, ..)| id));
    }
    Ok(blocks)
}

/// Keeps under `limit` bytes, unless the figures alone are larger.
pub fn file(site: &Site, limit: usize) -> Result<File, String> {
    // Each of these reads the trace or its timeline whole.
    let kernels = std::thread::scope(|scope| {
        scope.spawn(|| site.findings());
        site.summary()?;
        site.timeline().map(Timeline::kernels)
    })?;
    let (timeline, limit) = (site.timeline()?, limit.saturating_sub(document("").len()));
    let (markup, packed) = Default::default();
    let mut packer = Packer { site, markup, limit, packed, whole: true };
    for name in ["summary", "timeline", "findings", "faults", "extras"] {
        packer.put(name.into(), &site.piece(name)?.unwrap_or_default(), usize::MAX);
    }

    let kernel_pieces = || {
        kernels.iter().flat_map(|&label| {
            let source = timeline.source_of(label).map(|code| format!("source/{}", code.blob));
            [format!("kernel/{label}")].into_iter().chain(source)
        })
    };
    let extras = [
        explain::names(site),
        host::names(site),
        counters::names(site),
        inside::names(site),
        resources::names(site),
    ];
    packer.pack(kernel_pieces(), 3)?;
    for names in &extras {
        packer.pack(names.iter().cloned(), 2)?;
    }
    let slices = |id: &BlockId| block_name("slices", *id);
    let leading = leading_blocks(site, &kernels)?;
    packer.pack_whole(&leading)?;

    // Short tracks are cheap and would be poor as sketches. The rest go in from the run's start.
    let mut blocks: Vec<_> = timeline.blocks().collect();
    blocks.sort_by_key(|(id, _, block)| {
        let since_ns = block.start_ns - timeline.processes[id.process as usize].origin_ns;
        (block.count > BLOCK / 8, since_ns)
    });
    let ids: Vec<_> = blocks.iter().map(|&(id, ..)| id).collect();
    packer.pack(ids.iter().map(slices), 6)?;
    packer.pack_details(&ids)?;
    if packer.pack(ids.iter().map(slices), 10)? {
        packer.pack_details(&ids)?;
    } else {
        packer.whole = false;
    }
    packer.whole &= packer.pack(kernel_pieces().chain(extras.into_iter().flatten()), 10)?;

    let events =
        blocks.iter().filter(|(_, role, _)| !matches!(role, Role::Memory | Role::Samples { .. }));
    let sketched = events.clone().filter(|(id, ..)| !packer.packed.contains(&slices(id)));
    Ok(File {
        events: events.map(|(.., block)| u64::from(block.count)).sum(),
        sketched_events: sketched.map(|(.., block)| u64::from(block.count)).sum(),
        whole: packer.whole,
        html: document(&packer.markup),
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_bundle_cannot_end_its_own_elements() {
        let (script, style) = (super::super::SCRIPT.to_lowercase(), super::super::STYLE);
        assert!(!script.contains("</script") && !script.contains("<!--") && !style.contains("</"));
    }
}
