//! Block frequencies, to the last bit as LLVM computes them.
//!
//! A unit of mass enters each cycle and flows along its edges. What does not come back tells how often the cycle
//! repeats. The solved cycle then acts as one node of the region around it, and the function is the last region.

use cranelift_entity::{EntityRef, SecondaryMap};

use super::real::Real;
use super::{Dominators, Loops};
use crate::mir::{Block, Function, Probability, Properties};

const FULL: u64 = u64::MAX;
const MANY_EDGES: usize = 128;
const ENDLESS_LOOP_SCALE: Real = Real::power_of_two(12);
const HOTTEST: Real = Real::power_of_two(54);

/// The blocks by rank, then the natural loops, the function, and irreducible cycles as they are found.
type NodeId = usize;

#[derive(Clone, Default)]
struct Node {
    rank: usize,
    region: Option<NodeId>,
    /// Its share of what enters its region.
    mass: u64,
    /// What comes back to it, if it is a header.
    returned: Option<u64>,
    /// The members of a region: headers first, and otherwise by rank.
    members: Vec<NodeId>,
    exits: Vec<(NodeId, u64)>,
    /// How often a region repeats, once it is solved.
    scale: Option<Real>,
}

struct Solver<'a> {
    function: &'a Function,
    dominators: &'a Dominators,
    nodes: Vec<Node>,
}

pub(super) fn compute(function: &Function, dominators: &Dominators, loops: &Loops) -> SecondaryMap<Block, u64> {
    let blocks = dominators.reverse_post_order();
    let root = blocks.len() + loops.all().len();
    let node_of = |found: Option<super::Loop>| found.map_or(root, |found| blocks.len() + found.index());
    let mut solver = Solver { function, dominators, nodes: vec![Node::default(); root + 1] };
    for (rank, &block) in blocks.iter().enumerate() {
        let innermost = loops.innermost(block);
        solver.add_member(node_of(innermost), rank, rank);
        if let Some(headed) = innermost.filter(|_| loops.is_header(block)) {
            solver.nodes[rank].returned = Some(0);
            solver.add_member(node_of(loops.parent(headed)), node_of(innermost), rank);
        }
    }
    let mut frequencies = SecondaryMap::with_capacity(function.blocks.len());
    if blocks.is_empty() {
        return frequencies;
    }
    (blocks.len()..=root).for_each(|region| solver.solve_natural(region));

    let mut reals = vec![Real::power_of_two(0); blocks.len()];
    let mut regions = vec![(root, Real::power_of_two(0))];
    while let Some((region, factor)) = regions.pop() {
        for &member in &solver.nodes[region].members {
            let Node { mass, scale, .. } = solver.nodes[member];
            match scale {
                Some(scale) => regions.push((member, factor * scale * Real::of_mass(mass))),
                None => reals[member] = factor * Real::of_mass(mass),
            }
        }
    }
    let factor = HOTTEST / reals.iter().copied().fold(reals[0], Real::max);
    for (&block, real) in blocks.iter().zip(reals) {
        frequencies[block] = (real * factor).floor().max(1);
    }
    frequencies
}

impl Solver<'_> {
    fn add_member(&mut self, region: NodeId, member: NodeId, rank: usize) {
        (self.nodes[member].rank, self.nodes[member].region) = (rank, Some(region));
        self.nodes[region].members.push(member);
    }

    /// The outermost solved region that holds a node, or the node itself.
    fn resolve(&self, mut node: NodeId) -> NodeId {
        while let Some(region) = self.nodes[node].region.filter(|&region| self.nodes[region].scale.is_some()) {
            node = region;
        }
        node
    }

    /// Replaces `edges` by the targets and weights of a node's out-edges.
    fn collect_edges(&self, node: NodeId, edges: &mut Vec<(NodeId, u64)>) {
        edges.clear();
        if let Some(&block) = self.dominators.reverse_post_order().get(node) {
            let data = &self.function[block];
            let sum = match self.function.properties.contains(Properties::AS_COMPILED) {
                true => Probability::ONE.0.into(),
                false => data.probabilities.iter().map(|probability| u64::from(probability.0)).sum::<u64>().max(1),
            };
            let weights = data.probabilities.iter().map(|written| ((u64::from(written.0) << 31) + sum / 2) / sum);
            let ranks = data.successors.iter().filter_map(|&successor| self.dominators.rank(successor));
            edges.extend(ranks.zip(weights.chain(std::iter::repeat(0))));
        } else {
            edges.extend(&self.nodes[node].exits);
        }
        edges.iter_mut().for_each(|edge| *edge = (self.resolve(edge.0), edge.1.max(1)));
    }

    fn solve_natural(&mut self, region: NodeId) {
        let header = self.nodes[region].members[0];
        self.nodes[header].mass = FULL;
        if !self.propagate(region) {
            self.collapse_cycles(region);
            self.nodes[header].mass = FULL;
            self.propagate(region);
        }
        self.finish(region);
    }

    fn solve_irreducible(&mut self, region: NodeId, headers: &[NodeId]) {
        let share_among_headers = |solver: &mut Self, mut weights: Vec<(NodeId, u64)>| {
            solver.share(FULL, &mut weights);
            weights.into_iter().for_each(|(header, mass)| solver.nodes[header].mass = mass);
        };
        headers.iter().for_each(|&header| self.nodes[header].returned = Some(0));
        share_among_headers(self, headers.iter().map(|&header| (header, 1)).collect());
        self.propagate(region);
        let returns = headers.iter().filter_map(|&header| Some((header, self.nodes[header].returned?)));
        let returns = returns.filter(|&(_, mass)| mass > 0).collect();
        share_among_headers(self, returns);
        self.finish(region);
    }

    fn finish(&mut self, region: NodeId) {
        let returns = self.nodes[region].members.iter().filter_map(|&member| self.nodes[member].returned);
        let leaving = returns.fold(FULL, u64::saturating_sub);
        let scale = if leaving == 0 { ENDLESS_LOOP_SCALE } else { Real::power_of_two(0) / Real::of_mass(leaving) };
        self.nodes[region].scale = Some(scale);
    }

    /// Passes each member's mass on. Gives up at an edge that runs backward to anything but a header.
    fn propagate(&mut self, region: NodeId) -> bool {
        let mut edges = Vec::new();
        for position in 0..self.nodes[region].members.len() {
            let member = self.nodes[region].members[position];
            let Node { rank, mass, returned, .. } = self.nodes[member];
            self.collect_edges(member, &mut edges);
            self.share(mass, &mut edges);
            for &(target, share) in &edges {
                let node = &mut self.nodes[target];
                if node.region != Some(region) {
                    self.nodes[region].exits.push((target, share));
                } else if let Some(total) = &mut node.returned {
                    *total = total.saturating_add(share);
                } else if node.rank < rank && returned.is_none() {
                    return false;
                } else {
                    node.mass = node.mass.saturating_add(share);
                }
            }
        }
        true
    }

    /// Turns the weights of edges into their shares of `mass`, one for each target.
    fn share(&self, mut mass: u64, edges: &mut Vec<(NodeId, u64)>) {
        let total: u128 = edges.iter().map(|&(_, weight)| u128::from(weight)).sum();
        self.order_edges(edges);
        edges.dedup_by(|later, earlier| {
            let is_same = later.0 == earlier.0;
            if is_same {
                earlier.1 = earlier.1.saturating_add(later.1);
            }
            is_same
        });
        if total > u32::MAX.into() {
            let shift = (total.ilog2() - 30).min(33);
            edges
                .iter_mut()
                .for_each(|(_, weight)| *weight = ((*weight >> shift) + (*weight >> (shift - 1) & 1)).max(1));
        }
        let mut left: u64 = edges.iter().map(|&(_, weight)| weight).sum();
        for (_, weight) in edges {
            let share = Probability::of(*weight as u32, left as u32).scale(mass);
            (left, mass) = (left - *weight, mass - share);
            *weight = share;
        }
    }

    /// Puts edges in the order in which LLVM serves them, which decides the low bits, and so ties between costs.
    /// That is by rank unless they are many: then as they are or, if targets repeat, as its hash table has them.
    fn order_edges(&self, edges: &mut [(NodeId, u64)]) {
        if edges.len() <= MANY_EDGES {
            return edges.sort_unstable_by_key(|&(target, _)| self.nodes[target].rank);
        }
        let size = ((2 * edges.len() + 1).next_power_of_two() * 4 / 3 + 2).next_power_of_two();
        let mut table = vec![None; size];
        let mut bucket_of = |&(target, _): &(NodeId, u64)| {
            let (mut bucket, mut step) = (self.nodes[target].rank * 37 % size, 1);
            while *table[bucket].get_or_insert(target) != target {
                (bucket, step) = ((bucket + step) % size, step + 1);
            }
            bucket
        };
        let mut by_bucket: Vec<_> = edges.iter().map(|edge| (bucket_of(edge), *edge)).collect();
        if table.iter().flatten().count() < edges.len() {
            by_bucket.sort_unstable();
            edges.iter_mut().zip(by_bucket).for_each(|(edge, (_, sorted))| *edge = sorted);
        }
    }

    /// Makes a solved region of each strongly connected part of `region`, and clears what had flowed so far.
    fn collapse_cycles(&mut self, region: NodeId) {
        let members = std::mem::take(&mut self.nodes[region].members);
        self.nodes[region].exits.clear();
        let mut sources = vec![Vec::new(); members.len()];
        let mut edges = Vec::new();
        for (source, &member) in members.iter().enumerate() {
            let node = &mut self.nodes[member];
            (node.mass, node.returned) = (0, node.returned.and(Some(0)));
            self.collect_edges(member, &mut edges);
            for target in edges.iter().map(|&(target, _)| &self.nodes[target]) {
                if target.region == Some(region) && target.returned.is_none() {
                    sources[members.partition_point(|&member| self.nodes[member].rank < target.rank)].push(source);
                }
            }
        }
        // Members are in reverse post-order, so walking edges backward from each in turn finds the components.
        let mut component_of = vec![None; members.len()];
        for first in 0..members.len() {
            let mut component = Vec::new();
            let mut waiting = vec![first];
            while let Some(position) = waiting.pop() {
                if component_of[position].is_none() {
                    component_of[position] = Some(first);
                    component.push(position);
                    waiting.extend(&sources[position]);
                }
            }
            if component.len() < 2 {
                self.nodes[region].members.extend(component.first().map(|&only| members[only]));
                continue;
            }
            let is_entry =
                |position: usize| sources[position].iter().any(|&source| component_of[source] != Some(first));
            let is_header = |position: usize| {
                is_entry(position) || sources[position].iter().any(|&source| source >= position && !is_entry(source))
            };
            component.sort_by_cached_key(|&position| (!is_header(position), position));
            let headers: Vec<_> = component.iter().take_while(|&&at| is_header(at)).map(|&at| members[at]).collect();
            let cycle = self.nodes.len();
            self.nodes.push(Node::default());
            self.add_member(region, cycle, self.nodes[members[first]].rank);
            component.iter().for_each(|&at| self.add_member(cycle, members[at], self.nodes[members[at]].rank));
            self.solve_irreducible(cycle, &headers);
        }
    }
}
