//! Local splitting: finding, within one block, a run of uses that would be heavy enough to win a register.

use super::graph::Graph;
use super::summary::Summary;
use crate::analysis::Slot;
use crate::mir::VirtReg;
use crate::passes::allocator::{Claim, Matrix, Order};
use crate::target::PhysReg;
use crate::timeline::{Stage, State};

/// A margin that keeps rounding from making two ranges evict each other for ever.
const HYSTERESIS: f32 = 2007.0 / 2048.0;
const SLOTS_PER_INSTRUCTION: u32 = 16;
/// What every spill weight adds to the size of its range.
const SIZE_BIAS: u32 = 25 * SLOTS_PER_INSTRUCTION;

/// The uses from `first` to `last`, by index. Gap i lies between use i and use i + 1.
#[derive(Clone, Copy)]
pub struct Window {
    pub first: usize,
    pub last: usize,
    pub register: PhysReg,
    /// The weight that the new range is expected to have.
    pub estimate: f32,
    /// The heaviest range that it would have to evict.
    pub obstacle: f32,
    /// Whether the new range has fewer gaps than the old.
    pub makes_progress: bool,
}

/// The window with the widest margin over what it must evict. The range must have one use record.
pub fn best_window(
    state: &State,
    matrix: &Matrix,
    graph: &Graph,
    summary: &Summary,
    reg: VirtReg,
    order: &Order,
) -> Option<Window> {
    let (uses, record) = (&summary.uses[..], summary.records[0]);
    let block = &graph[record.block];
    let frequency = block.frequency as f32 * (1.0 / graph.entry_frequency as f32);
    let needs_progress = state.allocations[reg].stage >= Stage::Split2;
    let claim = Claim::new(state, reg);
    let mut gaps = Gaps { uses, weights: vec![0.0; uses.len() - 1] };
    let (mut best, mut best_margin) = (None, 0.0);
    for register in order.iter() {
        gaps.weigh(state, matrix, summary, register);
        if claim.clobbered_at(state, register).is_some() {
            gaps.block_calls(state.live.masks_between(block.start, block.end).iter().map(|&(slot, _)| slot));
        }
        let (weights, count) = (&gaps.weights, gaps.weights.len());
        let (mut first, mut last, mut obstacle) = (0, 1, weights[0]);
        loop {
            let copies = usize::from(first > 0 || record.live_in) + usize::from(last < count || record.live_out);
            if copies == 0 {
                break;
            }
            let new_gaps = last - first + copies;
            let makes_progress = new_gaps < count;
            let estimate = (obstacle.is_finite() && (makes_progress || !needs_progress)).then(|| {
                let size = state.slots().distance(uses[first], uses[last]) + copies as u32 * SLOTS_PER_INSTRUCTION;
                frequency * (new_gaps + 1) as f32 / (size + SIZE_BIAS) as f32
            });
            match estimate.filter(|estimate| estimate * HYSTERESIS >= obstacle) {
                Some(estimate) if estimate - obstacle > best_margin => {
                    best_margin = HYSTERESIS * (estimate - obstacle);
                    best = Some(Window { first, last, register, estimate, obstacle, makes_progress });
                }
                Some(_) => {}
                None => {
                    first += 1;
                    if weights[first - 1] >= obstacle {
                        obstacle = weights[first..last].iter().copied().fold(0.0, f32::max);
                    }
                    if first < last {
                        continue;
                    }
                }
            }
            let Some(&next) = weights.get(last) else { break };
            (last, obstacle) = (last + 1, obstacle.max(next));
        }
    }
    best
}

/// For each gap between uses, the weight that a range must beat to have one register there.
struct Gaps<'a> {
    uses: &'a [Slot],
    weights: Vec<f32>,
}

impl Gaps<'_> {
    fn weigh(&mut self, state: &State, matrix: &Matrix, summary: &Summary, register: PhysReg) {
        let record = summary.records[0];
        let start = if record.live_in { record.first.base() } else { record.first };
        let end = if record.live_out { record.last.dead() } else { record.last };
        self.weights.fill(0.0);
        for &unit in matrix.units(register) {
            if matrix.first_overlap(unit, &summary.interval.main.segments).is_some() {
                let occupants = matrix.occupants_from(unit, start).take_while(|occupant| occupant.start < end);
                self.raise(occupants.map(|held| (held.start, held.end, state.allocations[held.reg].weight)));
            }
        }
        for &unit in state.function.target.units(register) {
            let spans = &state.live.fixed[unit];
            let spans = spans[spans.partition_point(|span| span.end <= start)..].iter();
            self.raise(spans.take_while(|span| span.start < end).map(|span| (span.start, span.end, f32::INFINITY)));
        }
    }

    /// What overlaps the instruction of a use counts on both sides of it.
    fn raise(&mut self, obstacles: impl Iterator<Item = (Slot, Slot, f32)>) {
        let mut gap = 0;
        for (start, end, weight) in obstacles {
            gap += self.uses[gap + 1..].iter().take_while(|next| next.dead() < start).count();
            while let Some(heaviest) = self.weights.get_mut(gap) {
                *heaviest = heaviest.max(weight);
                if self.uses[gap + 1].base() >= end {
                    break;
                }
                gap += 1;
            }
        }
    }

    /// A call that is itself the last use does no harm.
    fn block_calls(&mut self, calls: impl Iterator<Item = Slot>) {
        let (first, last) = (self.uses[0].register(), self.uses[self.uses.len() - 1].base());
        for call in calls.skip_while(|&call| call < first).take_while(|&call| call < last) {
            let next_use = self.uses.partition_point(|slot| slot.earlier_instr(call));
            self.weights[next_use.saturating_sub(1)] = f32::INFINITY;
            if self.uses[next_use].same_instr(call) {
                self.weights[next_use] = f32::INFINITY;
            }
        }
    }
}
