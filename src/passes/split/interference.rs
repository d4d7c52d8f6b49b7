//! Where, within each block, a physical register is not to be had.

use cranelift_entity::SecondaryMap;

use super::graph::{BlockFacts, Graph};
use crate::analysis::{Marks, Slot};
use crate::mir::Block;
use crate::passes::allocator::Matrix;
use crate::target::PhysReg;
use crate::timeline::State;

/// From the earliest start to the latest end of what overlaps a block. Either may lie outside it.
#[derive(Clone, Copy, Debug)]
pub struct Busy {
    pub first: Slot,
    pub last: Slot,
}

#[derive(Clone, Default)]
struct Known {
    version: (u32, usize),
    blocks: Marks<Block, Option<Busy>>,
}

/// Ranges that are split one after another mostly ask about the same blocks and registers.
#[derive(Default)]
pub struct InterferenceCache(SecondaryMap<PhysReg, Known>);

impl InterferenceCache {
    pub fn of<'a>(
        &'a mut self,
        state: &'a State,
        matrix: &'a Matrix,
        graph: &'a Graph,
        register: PhysReg,
    ) -> impl FnMut(Block) -> Option<Busy> {
        let units = state.function.target.units(register).iter();
        let version =
            units.fold((0, 0), |sums, &unit| (sums.0 + matrix.version(unit), sums.1 + state.live.fixed[unit].len()));
        let known = &mut self.0[register];
        if std::mem::replace(&mut known.version, version) != version {
            known.blocks.clear();
        }
        move |block| {
            known.blocks.get(block).unwrap_or_else(|| {
                let busy = look_up(state, matrix, &graph[block], register);
                known.blocks.set(block, busy);
                busy
            })
        }
    }
}

fn look_up(state: &State, matrix: &Matrix, block: &BlockFacts, register: PhysReg) -> Option<Busy> {
    let mut busy = Busy { first: Slot::NONE, last: Slot(0) };
    let mut cover = |first: Slot, last: Slot| busy = Busy { first: busy.first.min(first), last: busy.last.max(last) };
    for &unit in state.function.target.units(register) {
        if let Some(first) = matrix.occupants_from(unit, block.start).next().filter(|first| first.start < block.end) {
            let last = if first.end < block.end { matrix.last_occupant_before(unit, block.end) } else { None };
            cover(first.start, last.unwrap_or(first).end);
        }
        let spans = &state.live.fixed[unit];
        let from = &spans[spans.partition_point(|span| span.end <= block.start)..];
        from.iter().take_while(|span| span.start < block.end).for_each(|span| cover(span.start, span.end));
    }
    let masks = state.live.masks[block.masks.clone()].iter();
    let mut calls = masks.filter(|&&(_, mask)| state.function.clobbers(mask, register)).map(|&(slot, _)| slot);
    if let Some(first) = calls.next() {
        cover(first, calls.next_back().unwrap_or(first).dead());
    }
    (busy.first != Slot::NONE).then_some(busy)
}
