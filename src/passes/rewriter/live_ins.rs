//! The live-in lists of blocks.

use cranelift_entity::SecondaryMap;

use super::lanes::lanes_where;
use crate::mir::Block;
use crate::target::{LaneMask, PhysReg};
use crate::timeline::{Change, Kind, Recorder};

/// Room for this many spares most lists from growing.
const USUAL_COUNT: usize = 12;

/// Adds each assigned register to the blocks that its range enters.
pub fn list(rec: &mut Recorder) {
    let mut entering = SecondaryMap::<Block, Vec<(PhysReg, LaneMask)>>::new();
    entering.resize(rec.function.blocks.len());
    let slots = rec.slots();
    for reg in rec.function.virt_regs.keys().filter(|&reg| !rec.uses().is_unused(reg)) {
        let (Some(register), interval) = (rec.assigned(reg), rec.interval(reg)) else { continue };
        for segment in &interval.main.segments {
            let mut start = segment.start;
            if !start.is_block() {
                start = slots.block_end(slots.block_of(start));
            }
            while start < segment.end {
                let (block, subs) = (slots.block_of(start), &interval.subs);
                let lanes =
                    if subs.is_empty() { LaneMask::ALL } else { lanes_where(subs, |sub| sub.range.live_at(start)) };
                if lanes.any() {
                    let list = &mut entering[block];
                    list.reserve(if list.is_empty() { USUAL_COUNT } else { 1 });
                    list.push((register, lanes));
                }
                start = slots.block_end(block);
            }
        }
    }
    for block in rec.function.layout.clone() {
        let mut live_ins = std::mem::take(&mut entering[block]);
        live_ins.extend(&rec.function[block].live_ins);
        live_ins.sort_unstable();
        live_ins.dedup_by(|later, kept| {
            let is_same = later.0 == kept.0;
            if is_same {
                kept.1 |= later.1;
            }
            is_same
        });
        if live_ins != rec.function[block].live_ins {
            rec.event(Kind::LIVE_INS, block).apply(Change::BlockLiveIns(block, live_ins));
        }
    }
}
