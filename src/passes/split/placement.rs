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
    /// By leaning: its wishes that way, and its links to bundles that lean that way. The sums are wide, so that a
    /// link can be taken out again, and saturate only when they are compared.
    pulls: [u128; 3],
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
                let side = if wish == Wish::Register { Leaning::Register } else { Leaning::Spill };
                let weight = if wish == Wish::MustSpill { u64::MAX } else { times * facts.frequency };
                self.touch(graph, bundle).pulls[side as usize] += u128::from(weight);
            }
        }
    }

    /// Says that a block would need a copy if its two bundles disagreed.
    #[inline(always)]
    pub fn add_link(&mut self, graph: &Graph, block: Block) {
        let facts = &graph[block];
        if facts.entry != facts.exit {
            for (bundle, neighbour) in [(facts.entry, facts.exit), (facts.exit, facts.entry)] {
                let side = self.status[neighbour].leaning;
                let node = self.touch(graph, bundle);
                node.links.push((neighbour, facts.frequency));
                node.pulls[side as usize] += u128::from(facts.frequency);
            }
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
            node.pulls = [0; 3];
            if graph.bundles[bundle].len() > MANY_BLOCKS {
                node.pulls[Leaning::Spill as usize] = (graph.entry_frequency / 16).into();
            }
        }
        node
    }

    fn evaluate(&mut self, bundle: Bundle) {
        let pull = |side: Leaning| u64::try_from(self.nodes[bundle].pulls[side as usize]).unwrap_or(u64::MAX);
        let (register, spill) = (pull(Leaning::Register), pull(Leaning::Spill));
        let leaning = if spill >= register.saturating_add(self.dead_band) {
            Leaning::Spill
        } else if register >= spill.saturating_add(self.dead_band) {
            Leaning::Register
        } else {
            Leaning::Undecided
        };
        let before = std::mem::replace(&mut self.status[bundle].leaning, leaning);
        if before == leaning {
            return;
        }
        if leaning == Leaning::Register {
            self.frontier.push(bundle);
        }
        let is_news = before == Leaning::Register || leaning == Leaning::Register;
        let links = std::mem::take(&mut self.nodes[bundle].links);
        for &(neighbour, weight) in &links {
            let (pulls, status) = (&mut self.nodes[neighbour].pulls, &mut self.status[neighbour]);
            pulls[before as usize] -= u128::from(weight);
            pulls[leaning as usize] += u128::from(weight);
            if is_news && status.leaning != leaning && !std::mem::replace(&mut status.is_waiting, true) {
                self.waiting.push(neighbour);
            }
        }
        self.nodes[bundle].links = links;
    }
}
