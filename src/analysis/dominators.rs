//! The dominator tree.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;

use super::Marks;
use crate::mir::{Block, Function};

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    /// One more than the position in reverse post-order; 0 if unreachable.
    rank: u32,
    parent: PackedOption<Block>,
    /// In a pre-order of the tree, its subtree takes `size` places from `position` on.
    position: u32,
    size: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Dominators {
    nodes: SecondaryMap<Block, Node>,
    order: Vec<Block>,
}

impl Dominators {
    /// The iterative algorithm of Cooper, Harvey and Kennedy.
    pub fn compute(function: &Function) -> Self {
        let order = reverse_post_order(function);
        let mut tree = Self { nodes: SecondaryMap::new(), order };
        tree.nodes.resize(function.blocks.len());
        for (rank, &block) in (1..).zip(&tree.order) {
            tree.nodes[block] = Node { rank, size: 1, ..Node::default() };
        }
        // A block can have thousands of predecessors, whose ways up soon join.
        let mut passed = Marks::default();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in tree.order.iter().skip(1) {
                let is_placed = |&block: &Block| tree.idom(block).is_some() || tree.nodes[block].rank == 1;
                let placed = function[block].predecessors.iter().copied().filter(is_placed);
                passed.clear();
                let parent = placed.reduce(|top, other| tree.climb(top, other, |block| !passed.insert(block)));
                changed |= parent != tree.idom(block);
                tree.nodes[block].parent = parent.into();
            }
        }
        tree.number_subtrees();
        tree
    }

    fn number_subtrees(&mut self) {
        for &block in self.order.iter().rev() {
            if let Some(parent) = self.idom(block) {
                self.nodes[block].position = self.nodes[parent].size;
                self.nodes[parent].size += self.nodes[block].size;
            }
        }
        for &block in &self.order {
            self.nodes[block].position += self.idom(block).map_or(0, |parent| self.nodes[parent].position);
        }
    }

    /// The reachable blocks, by a depth-first walk that takes successors in listed order.
    pub fn reverse_post_order(&self) -> &[Block] {
        &self.order
    }

    /// The position in reverse post-order, unless the block is unreachable.
    pub fn rank(&self, block: Block) -> Option<usize> {
        (self.nodes[block].rank as usize).checked_sub(1)
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.rank(block).is_some()
    }

    pub fn idom(&self, block: Block) -> Option<Block> {
        self.nodes[block].parent.expand()
    }

    /// A block dominates itself, and every block dominates an unreachable one.
    pub fn dominates(&self, upper: Block, lower: Block) -> bool {
        let (upper, lower) = (self.nodes[upper], self.nodes[lower]);
        lower.rank == 0 || lower.position.wrapping_sub(upper.position) < upper.size
    }

    /// The nearest block that dominates both.
    pub fn nearest_common(&self, one: Block, other: Block) -> Block {
        self.climb(one, other, |_| false)
    }

    /// Climbs from both until they meet, or until the way from `other` passes a block that `top` is known to dominate.
    fn climb(&self, mut top: Block, mut other: Block, mut is_known: impl FnMut(Block) -> bool) -> Block {
        while top != other {
            let is_lower = self.nodes[other].rank > self.nodes[top].rank;
            let (lower, upper) = if is_lower { (&mut other, top) } else { (&mut top, other) };
            match self.idom(*lower).filter(|_| self.is_reachable(upper)) {
                Some(_) if is_lower && is_known(*lower) => break,
                Some(parent) => *lower = parent,
                None => return *lower,
            }
        }
        top
    }
}

fn reverse_post_order(function: &Function) -> Vec<Block> {
    let mut order = Vec::with_capacity(function.layout.len());
    let Some(&entry) = function.layout.first() else { return order };
    let mut seen = SecondaryMap::<Block, bool>::with_capacity(function.blocks.len());
    seen[entry] = true;
    let mut path = vec![(entry, function[entry].successors.iter())];
    while let Some((block, successors)) = path.last_mut() {
        if let Some(&next) = successors.find(|&&next| !seen[next]) {
            seen[next] = true;
            path.push((next, function[next].successors.iter()));
        } else {
            order.push(*block);
            path.pop();
        }
    }
    order.reverse();
    order
}
