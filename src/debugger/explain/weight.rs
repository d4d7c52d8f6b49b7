//! A spill weight, broken down by use and block frequency.

use super::inquiry::{Inquiry, list};
use crate::analysis::{Flow, UseLists};
use crate::debugger::text::counted;
use crate::mir::VirtReg;
use crate::passes::weights::{self, Term, Unspillable};
use crate::timeline::{EventId, Fact, Kind};

impl Inquiry<'_> {
    /// Explains the weight with which a range first came before the allocator at `select`.
    pub fn weight(&mut self, reg: VirtReg, select: EventId) {
        let seeded =
            self.timeline.iter().take(select.index()).rfind(|(_, event)| event.kind == Kind::SEED).map(|(id, _)| id);
        let weighed = self.about(reg, &[Kind::WEIGH]).into_iter().rfind(|&id| id < select).max(seeded);
        let Some(event) = weighed.filter(|_| self.may_rederive) else { return };
        self.timeline.goto(event);
        let state = self.timeline.state();
        let (uses, flow) = (UseLists::compute(&state.function), Flow::compute(&state.function));
        let mut terms = Vec::new();
        let appraisal = weights::appraise(state, &uses, &flow, reg, |term| terms.push(term));
        let name = self.name(reg);
        if let Some(cause) = appraisal.unspillable {
            let cause = match cause {
                // By now the verdict itself is on record, which hides its first cause.
                Unspillable::Inherited | Unspillable::TooShort => "it is too short for a spill to free anything",
                Unspillable::Terminator => "a terminator defines it, and no store can follow that",
            };
            self.say("unspillable", event, format!("{name} cannot be spilled: {cause}.")).with("subject", reg);
            return;
        }
        let factors = [
            (!appraisal.hints.is_empty()).then(|| format!(" × {} for having a hint", weights::HINT_FACTOR)),
            appraisal.is_rematerializable.then(|| format!(" × {} as it can be recomputed", weights::REMAT_FACTOR)),
            Some(state.function.subtarget.spill_weight_scale(state.function.class(reg)))
                .filter(|&scale| scale != 1.0)
                .map(|scale| format!(" × {scale} for its class")),
        ];
        terms.sort_by(|a, b| b.amount.total_cmp(&a.amount));
        let heaviest = list(terms.iter().take(3).map(|term| self.term(term)).collect());
        let text = format!(
            "{name} weighs {}: {} from {} by block frequency{}, over a length of {} + {}. {} {heaviest}.",
            self.name(appraisal.weight),
            self.name(appraisal.sum),
            counted(terms.len(), "instruction"),
            factors.into_iter().flatten().collect::<String>(),
            appraisal.size,
            weights::SIZE_OFFSET,
            if terms.len() > 3 { "The heaviest are" } else { "That is" },
        );
        let records: Vec<_> = (terms.iter())
            .map(|term| {
                let block = state.function.block_of(term.inst);
                let record = vec![
                    Fact::new("instruction", term.inst, state),
                    Fact::new("block", block, state),
                    Fact::new("frequency", flow.relative(block), state),
                    Fact::new("reads", term.reads, state),
                    Fact::new("writes", term.writes, state),
                    Fact::new("amount", term.amount, state),
                ];
                Fact::new("use", record, state)
            })
            .collect();
        self.say("weight", event, text)
            .with("subject", reg)
            .with("weight", appraisal.weight)
            .with("size", appraisal.size)
            .with_all(&records);
    }

    fn term(&self, term: &Term) -> String {
        let state = self.state();
        let access = match (term.reads, term.writes) {
            (true, true) => "update",
            (false, true) => "write",
            _ => "read",
        };
        let tripled = if term.leaves_loop { ", tripled as it leaves a loop" } else { "" };
        let (slot, block) = (state.slots().of(term.inst), state.function.block_of(term.inst));
        format!("{} for the {access} at {} in {}{tripled}", self.name(term.amount), self.name(slot), self.name(block))
    }
}
