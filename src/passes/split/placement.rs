//! Spill placement: on which edge bundles a value should be in a register.
//!
//! Each bundle leans one way or the other by its own biases and by the neighbours that it is linked to, and is
//! judged again when one of those changes its mind. The result depends on the order, which is LLVM's.

use std::hint::select_unpredictable;
use std::mem::replace;

use cranelift_entity::PrimaryMap;

use super::graph::{BlockFacts, Bundle, Graph};
use super::stack::Stack;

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

#[derive(Clone, Copy, Default)]
struct Node {
    /// By leaning: its wishes that way, and its links to bundles that lean that way. The sums are wide, so that a
    /// link can be taken out again, and saturate only when they are compared.
    pulls: [u128; 3],
    /// Its links so far, in the room that it has among those of all nodes.
    links_start: u32,
    links_end: u32,
    leaning: Leaning,
    is_touched: bool,
    is_waiting: bool,
    has_many_blocks: bool,
}

impl Node {
    fn reset(&mut self, graph: &Graph) {
        let Self { links_start, has_many_blocks, .. } = *self;
        *self = Self { links_start, links_end: links_start, has_many_blocks, ..Self::default() };
        self.pulls[Leaning::Spill as usize] = u128::from(has_many_blocks) * u128::from(graph.entry_frequency / 16);
    }
}

pub struct Placer {
    nodes: PrimaryMap<Bundle, Node>,
    /// A neighbour, and the frequency of the block that leads to it.
    links: Vec<(Bundle, u64)>,
    touched: Stack<Bundle>,
    waiting: Stack<Bundle>,
    /// The bundles that have lately come to want a register.
    frontier: Vec<Bundle>,
    /// By how much one side must outweigh the other.
    dead_band: u64,
}

impl Placer {
    pub fn new(graph: &Graph) -> Self {
        let mut room = 0;
        let nodes = graph.bundles.values().map(|blocks| {
            let mut node = Node { links_start: room, has_many_blocks: blocks.len() > MANY_BLOCKS, ..Node::default() };
            node.reset(graph);
            room += blocks.len() as u32;
            node
        });
        Self {
            nodes: nodes.collect(),
            links: vec![Default::default(); room as usize],
            touched: Stack::new(graph.bundles.len(), Bundle::default()),
            waiting: Stack::new(graph.bundles.len(), Bundle::default()),
            frontier: Vec::new(),
            dead_band: ((graph.entry_frequency + (1 << 12)) >> 13).max(1),
        }
    }

    pub fn reset(&mut self, graph: &Graph) {
        self.touched.iter().for_each(|&bundle| self.nodes[bundle].reset(graph));
        self.touched.clear();
        self.waiting.clear();
    }

    /// Adds a block's wishes at its entry and its exit, each `times` as strong as the block is frequent.
    #[inline(always)]
    pub fn add_wishes(&mut self, block: &BlockFacts, wishes: [Wish; 2], times: u64) {
        for (bundle, wish) in [(block.entry, wishes[0]), (block.exit, wishes[1])] {
            if wish != Wish::Nothing {
                let side = if wish == Wish::Register { Leaning::Register } else { Leaning::Spill };
                let weight = select_unpredictable(wish == Wish::MustSpill, u64::MAX, times * block.frequency);
                self.touch(bundle).pulls[side as usize] += u128::from(weight);
            }
        }
    }

    /// Says that a block would need a copy if its two bundles disagreed.
    #[inline(always)]
    pub fn add_link(&mut self, block: &BlockFacts) {
        if block.entry != block.exit {
            for (bundle, neighbour) in [(block.entry, block.exit), (block.exit, block.entry)] {
                let side = self.nodes[neighbour].leaning;
                let node = self.touch(bundle);
                node.pulls[side as usize] += u128::from(block.frequency);
                let place = node.links_end as usize;
                node.links_end += 1;
                self.links[place] = (neighbour, block.frequency);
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
    pub fn settle(&mut self) {
        self.frontier.clear();
        for _ in 0..EVALUATIONS_PER_BUNDLE * self.nodes.len() {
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

    #[inline(always)]
    fn touch(&mut self, bundle: Bundle) -> &mut Node {
        let node = &mut self.nodes[bundle];
        self.waiting.push_if(!replace(&mut node.is_waiting, true), bundle);
        self.touched.push_if(!replace(&mut node.is_touched, true), bundle);
        node
    }

    #[inline(always)]
    fn evaluate(&mut self, bundle: Bundle) {
        let node = &mut self.nodes[bundle];
        let pull = |side: Leaning| u64::try_from(node.pulls[side as usize]).unwrap_or(u64::MAX);
        let (register, spill) = (pull(Leaning::Register), pull(Leaning::Spill));
        let outweighs = |one: u64, other: u64| one >= other.saturating_add(self.dead_band);
        let unless_spilled = select_unpredictable(outweighs(register, spill), Leaning::Register, Leaning::Undecided);
        let leaning = select_unpredictable(outweighs(spill, register), Leaning::Spill, unless_spilled);
        let before = replace(&mut node.leaning, leaning);
        if before == leaning {
            return;
        }
        if leaning == Leaning::Register {
            self.frontier.push(bundle);
        }
        let is_news = (before == Leaning::Register) | (leaning == Leaning::Register);
        for &(neighbour, weight) in &self.links[node.links_start as usize..node.links_end as usize] {
            let node = &mut self.nodes[neighbour];
            node.pulls[before as usize] -= u128::from(weight);
            node.pulls[leaning as usize] += u128::from(weight);
            let wakes = is_news & (node.leaning != leaning) & !node.is_waiting;
            node.is_waiting |= wakes;
            self.waiting.push_if(wakes, neighbour);
        }
    }
}
