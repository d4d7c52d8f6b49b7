//! Spill placement: on which edge bundles a value should be in a register.
//!
//! Each bundle leans one way or the other by its own biases and by the neighbours that it is linked to, and is
//! judged again when one of those changes its mind. The result depends on the order, which is LLVM's.

use cranelift_entity::SecondaryMap;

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
    leaning: Leaning,
    is_touched: bool,
    is_waiting: bool,
}

#[derive(Default)]
pub struct Placer {
    nodes: SecondaryMap<Bundle, Node>,
    touched: Vec<Bundle>,
    waiting: Vec<Bundle>,
    /// The bundles that have lately come to want a register.
    frontier: Vec<Bundle>,
    /// By how much one side must outweigh the other.
    dead_band: u64,
}

impl Placer {
    pub fn reset(&mut self, graph: &Graph) {
        for bundle in self.touched.drain(..) {
            let node = &mut self.nodes[bundle];
            node.links.clear();
            *node = Node { links: std::mem::take(&mut node.links), ..Node::default() };
        }
        self.waiting.clear();
        self.dead_band = ((graph.entry_frequency + (1 << 12)) >> 13).max(1);
    }

    /// Adds a block's wishes at its entry and its exit, each `times` as strong as the block is frequent.
    pub fn add_wishes(&mut self, graph: &Graph, block: Block, wishes: [Wish; 2], times: u64) {
        let facts = &graph[block];
        for (bundle, wish) in [facts.entry, facts.exit].into_iter().zip(wishes) {
            if wish != Wish::Nothing {
                let node = self.touch(graph, bundle);
                let bias = if wish == Wish::Register { &mut node.register_bias } else { &mut node.spill_bias };
                *bias = if wish == Wish::MustSpill { u64::MAX } else { bias.saturating_add(times * facts.frequency) };
            }
        }
    }

    /// Says that a block would need a copy if its two bundles disagreed.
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
            self.nodes[bundle].is_waiting = false;
            self.evaluate(bundle);
        }
    }

    pub fn frontier(&self) -> &[Bundle] {
        &self.frontier
    }

    pub fn wants_register(&self, bundle: Bundle) -> bool {
        self.nodes[bundle].leaning == Leaning::Register
    }

    pub fn region(&self) -> impl Iterator<Item = Bundle> {
        self.touched.iter().copied().filter(|&bundle| self.wants_register(bundle))
    }

    fn touch(&mut self, graph: &Graph, bundle: Bundle) -> &mut Node {
        self.wake(bundle);
        let node = &mut self.nodes[bundle];
        if !std::mem::replace(&mut node.is_touched, true) {
            self.touched.push(bundle);
            if graph.bundles[bundle].len() > MANY_BLOCKS {
                node.spill_bias = graph.entry_frequency / 16;
            }
        }
        node
    }

    fn wake(&mut self, bundle: Bundle) {
        if !std::mem::replace(&mut self.nodes[bundle].is_waiting, true) {
            self.waiting.push(bundle);
        }
    }

    fn evaluate(&mut self, bundle: Bundle) {
        let node = &self.nodes[bundle];
        let (mut register, mut spill) = (node.register_bias, node.spill_bias);
        for &(neighbour, weight) in &node.links {
            match self.nodes[neighbour].leaning {
                Leaning::Register => register = register.saturating_add(weight),
                Leaning::Spill => spill = spill.saturating_add(weight),
                Leaning::Undecided => {}
            }
        }
        let leaning = if spill >= register.saturating_add(self.dead_band) {
            Leaning::Spill
        } else if register >= spill.saturating_add(self.dead_band) {
            Leaning::Register
        } else {
            Leaning::Undecided
        };
        let before = std::mem::replace(&mut self.nodes[bundle].leaning, leaning);
        if (before == Leaning::Register) == (leaning == Leaning::Register) {
            return;
        }
        if leaning == Leaning::Register {
            self.frontier.push(bundle);
        }
        for index in 0..self.nodes[bundle].links.len() {
            let (neighbour, _) = self.nodes[bundle].links[index];
            if self.nodes[neighbour].leaning != leaning {
                self.wake(neighbour);
            }
        }
    }
}
