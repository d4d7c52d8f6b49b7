//! Natural loops.

use std::iter::successors;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};

use super::Dominators;
use crate::mir::{Block, Function};

/// A loop has a lower number than the one that encloses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Loop(u32);
entity_impl!(Loop);

#[derive(Clone, Copy, Debug)]
struct LoopData {
    header: Block,
    parent: Option<Loop>,
    depth: u32,
}

#[derive(Clone, Copy, Debug, Default)]
struct Member {
    innermost: PackedOption<Loop>,
    is_exiting: bool,
    is_latch: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Loops {
    loops: PrimaryMap<Loop, LoopData>,
    blocks: SecondaryMap<Block, Member>,
}

impl Loops {
    pub fn compute(function: &Function, dominators: &Dominators) -> Self {
        let mut loops = Self::default();
        let mut waiting = Vec::new();
        let predecessors =
            |block: Block| function[block].predecessors.iter().copied().filter(|&block| dominators.is_reachable(block));
        // Inner headers come later in reverse post-order, so their loops are found first.
        for &header in dominators.reverse_post_order().iter().rev() {
            waiting.extend(predecessors(header).filter(|&latch| dominators.dominates(header, latch)));
            if waiting.is_empty() {
                continue;
            }
            let found = loops.loops.push(LoopData { header, parent: None, depth: 1 });
            loops.blocks[header].innermost = found.into();
            while let Some(block) = waiting.pop() {
                match loops.enclosing(block).last() {
                    None => {
                        loops.blocks[block].innermost = found.into();
                        waiting.extend(predecessors(block));
                    }
                    Some(inner) if inner != found => {
                        loops.loops[inner].parent = Some(found);
                        waiting.extend(predecessors(loops.header(inner)));
                    }
                    Some(_) => {}
                }
            }
        }
        for inner in loops.loops.keys().rev() {
            loops.loops[inner].depth += loops.parent(inner).map_or(0, |parent| loops.loops[parent].depth);
        }
        for &block in &function.layout {
            let Some(innermost) = loops.innermost(block) else { continue };
            let successors = &function[block].successors;
            loops.blocks[block].is_exiting = successors.iter().any(|&next| !loops.contains(innermost, next));
            loops.blocks[block].is_latch = successors.contains(&loops.header(innermost));
        }
        loops
    }

    /// Inner loops come before the ones that enclose them.
    pub fn all(&self) -> impl DoubleEndedIterator<Item = Loop> + ExactSizeIterator + use<> {
        self.loops.keys()
    }

    pub fn innermost(&self, block: Block) -> Option<Loop> {
        self.blocks[block].innermost.expand()
    }

    /// The loops that hold a block, innermost first.
    pub fn enclosing(&self, block: Block) -> impl Iterator<Item = Loop> {
        successors(self.innermost(block), |&inner| self.parent(inner))
    }

    /// 0 outside all loops.
    pub fn depth(&self, block: Block) -> u32 {
        self.innermost(block).map_or(0, |innermost| self.loops[innermost].depth)
    }

    pub fn header(&self, of: Loop) -> Block {
        self.loops[of].header
    }

    pub fn parent(&self, of: Loop) -> Option<Loop> {
        self.loops[of].parent
    }

    pub fn contains(&self, outer: Loop, block: Block) -> bool {
        self.enclosing(block).any(|inner| inner == outer)
    }

    pub fn is_header(&self, block: Block) -> bool {
        self.innermost(block).is_some_and(|innermost| self.header(innermost) == block)
    }

    /// Whether it has a successor outside its innermost loop.
    pub fn is_exiting(&self, block: Block) -> bool {
        self.blocks[block].is_exiting
    }

    /// Whether it branches to the header of its innermost loop.
    pub fn is_latch(&self, block: Block) -> bool {
        self.blocks[block].is_latch
    }
}
