//! The control flow as splitting sees it: blocks as links between edge bundles.
//!
//! An edge bundle is a set of edges that must agree on where a value is, because they leave or enter one block.

use std::ops::Index;

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use fixedbitset::FixedBitSet;
use smallvec::SmallVec;

use crate::analysis::{Flow, LiveRange, Partition, Slot, Slots, last_split_point};
use crate::mir::Block;
use crate::rules;
use crate::timeline::State;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bundle(u32);
entity_impl!(Bundle);

pub struct BlockFacts {
    pub entry: Bundle,
    pub exit: Bundle,
    pub start: Slot,
    pub end: Slot,
    pub frequency: u64,
    /// In the layout.
    pub position: u32,
    /// Whether something, such as a landing pad's label, can come to stand above any copy.
    pub may_have_prologue: bool,
    /// Whether control can leave before its end. Its last split point then depends on the range.
    pub exits_early: bool,
}

pub struct Graph {
    blocks: PrimaryMap<Block, BlockFacts>,
    /// Where each block of the layout starts, and where the last ends.
    pub borders: Vec<Slot>,
    /// In the order of the layout, for a range that does not care about early exits.
    pub last_split_points: Vec<Slot>,
    /// The blocks that each bundle touches, in ascending order.
    pub bundles: PrimaryMap<Bundle, SmallVec<Block, 4>>,
    pub entry_frequency: u64,
}

impl Graph {
    pub fn new(state: &State, flow: &Flow) -> Self {
        let (function, slots) = (&state.function, state.slots());
        let mut ports = Partition::new(2 * function.blocks.len());
        for (block, data) in function.blocks.iter() {
            data.successors.iter().for_each(|next| ports.join(2 * block.index() + 1, 2 * next.index()));
        }
        let (bundle_of_port, count) = ports.into_classes();
        let mut bundles: PrimaryMap<Bundle, SmallVec<_, _>> = (0..count).map(|_| SmallVec::new()).collect();
        let mut blocks = PrimaryMap::with_capacity(function.blocks.len());
        for (block, data) in function.blocks.iter() {
            let [entry, exit] = [0, 1].map(|side| Bundle::new(bundle_of_port[2 * block.index() + side]));
            bundles[entry].push(block);
            if exit != entry {
                bundles[exit].push(block);
            }
            let (start, end) = slots.block_range(block);
            let first = function.insts(block).find(|&inst| !function[inst].is_debug());
            blocks.push(BlockFacts {
                entry,
                exit,
                start,
                end,
                frequency: flow.frequency(block),
                position: 0,
                may_have_prologue: rules::allocation(function).has_block_prologues()
                    || first.is_some_and(|inst| function[inst].is_position()),
                exits_early: data.successors.iter().any(|&next| function[next].is_entered_midway()),
            });
        }
        for (position, &block) in (0..).zip(&function.layout) {
            blocks[block].position = position;
        }
        let borders = function.layout.iter().map(|&block| blocks[block].start).chain([slots.end()]).collect();
        let point = |&block| last_split_point(function, slots, &LiveRange::default(), block);
        let last_split_points = function.layout.iter().map(point).collect();
        Self { blocks, borders, last_split_points, bundles, entry_frequency: flow.entry_frequency() }
    }

    /// The place in the layout of the block that holds a slot.
    pub fn position(&self, slots: &Slots, slot: Slot) -> usize {
        self[slots.block_of(slot)].position as usize
    }

    /// The blocks in which a range is live, by position.
    pub fn live_blocks(&self, slots: &Slots, range: &LiveRange) -> FixedBitSet {
        let mut blocks = FixedBitSet::with_capacity(self.borders.len());
        for segment in &range.segments {
            blocks
                .insert_range(self.position(slots, segment.start)..self.position(slots, segment.end.just_before()) + 1);
        }
        blocks
    }

    #[inline]
    pub fn last_split_point(&self, state: &State, range: &LiveRange, block: Block) -> Slot {
        match self[block].exits_early {
            true => last_split_point(&state.function, state.slots(), range, block),
            false => self.last_split_points[self[block].position as usize],
        }
    }

    /// Whether a copy at the top of a block might have to come after the instruction at `slot`.
    #[inline]
    pub fn is_in_prologue(&self, state: &State, block: Block, slot: Slot) -> bool {
        let function = &state.function;
        let first = || function.insts(block).find(|&inst| !function[inst].is_debug());
        let top = || rules::allocation(function).block_top(function, block, None).before;
        self[block].may_have_prologue
            && top().is_some_and(|top| Some(top) != first() && slot.earlier_instr(state.slots().of(top)))
    }
}

impl Index<Block> for Graph {
    type Output = BlockFacts;

    fn index(&self, block: Block) -> &BlockFacts {
        &self.blocks[block]
    }
}
