//! Spill placement: on which edge bundles a value should be in a register.
//!
//! Each bundle leans one way or the other by its own biases and by the neighbours that it is linked to, and is
//! judged again when one of those changes its mind. The result depends on the order, which is LLVM's.

use cranelift_entity::PrimaryMap;

use super::graph::{Bundle, Graph};
use crate::mir::Block;

/// A bundle of more blocks comes from a large switch or the like, and needs a good reason to join a region.
const MANY_BLOCKS: usize = 100;
const EVALUATIONS_PER_BUNDLE: usize = 10;

/// What a block wants at one of its borders.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wish {
    Nothing,
    Register,
    Spill,
    MustSpill,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Leaning {
    Spill,
    #[default]
    Undecided,
    Register,
}

#[derive(Clone, Default)]
struct Node {
    register_bias: u64,
    spill_bias: u64,
    links: Vec<(Bundle, u64)>,
}

/// Kept apart from the nodes, because this is all that neighbours look at.
#[derive(Clone, Copy, Default)]
struct Status {
    leaning: Leaning,
    is_touched: bool,
    is_waiting: bool,
}

#[derive(Default)]
pub struct Placer {
    nodes: PrimaryMap<Bundle, Node>,
    status: PrimaryMap<Bundle, Status>,
    touched: Vec<Bundle>,
    waiting: Vec<Bundle>,
    /// The bundles that have lately come to want a register.
    frontier: Vec<Bundle>,
    /// By how much one side must outweigh the other.
    dead_band: u64,
}

impl Placer {
    pub fn reset(&mut self, graph: &Graph) {
        if self.nodes.is_empty() {
            self.nodes = graph.bundles.keys().map(|_| Node::default()).collect();
            self.status = graph.bundles.keys().map(|_| Status::default()).collect();
        }
        self.touched.drain(..).for_each(|bundle| self.status[bundle] = Status::default());
        self.waiting.clear();
        self.dead_band = ((graph.entry_frequency + (1 << 12)) >> 13).max(1);
    }

    /// Adds a block's wishes at its entry and its exit, each `times` as strong as the block is frequent.
    #[inline(always)]
    pub fn add_wishes(&mut self, graph: &Graph, block: Block, wishes: [Wish; 2], times: u64) {
        let facts = &graph[block];
        for (bundle, wish) in [(facts.entry, wishes[0]), (facts.exit, wishes[1])] {
            if wish != Wish::Nothing {
                let node = self.touch(graph, bundle);
                let bias = if wish == Wish::Register { &mut node.register_bias } else { &mut node.spill_bias };
                *bias = if wish == Wish::MustSpill { u64::MAX } else { bias.saturating_add(times * facts.frequency) };
            }
        }
    }

    /// Says that a block would need a copy if its two bundles disagreed.
    #[inline(always)]
    pub fn add_link(&mut self, graph: &Graph, block: Block) {
        let facts = &graph[block];
        if facts.entry != facts.exit {
            self.touch(graph, facts.entry).links.push((facts.exit, facts.frequency));
            self.touch(graph, facts.exit).links.push((facts.entry, facts.frequency));
        }
    }

    /// Judges every bundle once, before there are links, to find the first frontier.
    pub fn start(&mut self) {
        self.frontier.clear();
        self.touched.sort_unstable();
        for index in 0..self.touched.len() {
            self.evaluate(self.touched[index]);
        }
    }

    /// Judges the bundles that have news until none is left, to find the next frontier.
    pub fn settle(&mut self, graph: &Graph) {
        self.frontier.clear();
        for _ in 0..EVALUATIONS_PER_BUNDLE * graph.bundles.len() {
            let Some(bundle) = self.waiting.pop() else { return };
            self.status[bundle].is_waiting = false;
            self.evaluate(bundle);
        }
    }

    pub fn frontier(&self) -> &[Bundle] {
        &self.frontier
    }

    pub fn wants_register(&self, bundle: Bundle) -> bool {
        self.status[bundle].leaning == Leaning::Register
    }

    pub fn region(&self) -> impl Iterator<Item = Bundle> {
        self.touched.iter().copied().filter(|&bundle| self.wants_register(bundle))
    }

    #[inline(always)]
    fn touch(&mut self, graph: &Graph, bundle: Bundle) -> &mut Node {
        let (status, node) = (&mut self.status[bundle], &mut self.nodes[bundle]);
        if !std::mem::replace(&mut status.is_waiting, true) {
            self.waiting.push(bundle);
        }
        if !std::mem::replace(&mut status.is_touched, true) {
            self.touched.push(bundle);
            node.links.clear();
            node.register_bias = 0;
            node.spill_bias = if graph.bundles[bundle].len() > MANY_BLOCKS { graph.entry_frequency / 16 } else { 0 };
        }
        node
    }

    fn evaluate(&mut self, bundle: Bundle) {
        let node = &self.nodes[bundle];
        let (mut register, mut spill) = (node.register_bias, node.spill_bias);
        for &(neighbour, weight) in &node.links {
            let theirs = self.status[neighbour].leaning;
            register = register.saturating_add(weight * u64::from(theirs == Leaning::Register));
            spill = spill.saturating_add(weight * u64::from(theirs == Leaning::Spill));
        }
        let leaning = if spill >= register.saturating_add(self.dead_band) {
            Leaning::Spill
        } else if register >= spill.saturating_add(self.dead_band) {
            Leaning::Register
        } else {
            Leaning::Undecided
        };
        let before = std::mem::replace(&mut self.status[bundle].leaning, leaning);
        if (before == Leaning::Register) == (leaning == Leaning::Register) {
            return;
        }
        if leaning == Leaning::Register {
            self.frontier.push(bundle);
        }
        for &(neighbour, _) in &node.links {
            let status = &mut self.status[neighbour];
            if status.leaning != leaning && !std::mem::replace(&mut status.is_waiting, true) {
                self.waiting.push(neighbour);
            }
        }
    }
}
