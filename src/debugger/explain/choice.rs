//! Why a range did not get a register. The allocator's own tests are run again on the state that it saw.

use super::family::Family;
use super::inquiry::{Inquiry, list};
use crate::analysis::{Slot, UseLists};
use crate::debugger::text::counted;
use crate::mir::{Reg, VirtReg};
use crate::passes::allocator::{Claim, Cost, Goal, Interference, Judge, MOST_VICTIMS, Matrix, Order, Refusal};
use crate::target::PhysReg;
use crate::timeline::{EventId, Kind, Stage, State};

/// One candidate register at the moment of a decision.
struct Candidate {
    register: PhysReg,
    obstacle: Option<Interference>,
    /// Absent if eviction never came to consider it.
    eviction: Option<Result<Cost, Refusal>>,
}

/// A decision, heard again.
struct Hearing {
    reg: VirtReg,
    select: EventId,
    /// In the order in which they were tried.
    candidates: Vec<Candidate>,
    /// The register taken, and the word for how.
    taken: Option<(PhysReg, String)>,
}

impl Inquiry<'_> {
    /// Leaves the cursor at `select`. None if the engine cannot vouch for what was recorded.
    fn hear(&mut self, select: EventId) -> Option<Hearing> {
        let reg = self.timeline[select].subject.virt().filter(|_| self.may_rederive)?;
        self.timeline.goto(select);
        let timeline = &*self.timeline;
        let child = |kind| {
            timeline
                .children(select)
                .map(|id| &timeline[id])
                .find(|event| event.kind == kind && event.subject.virt() == Some(reg))
        };
        let taken = child(Kind::ASSIGN)
            .and_then(|event| Some((event.get("register").phys()?, event.get("how").text()?.to_owned())));
        let state = timeline.state();
        let (uses, matrix, claim) = (UseLists::compute(&state.function), Matrix::of(state), Claim::new(state, reg));
        let order = Order::new(&state.function.subtarget, state, &uses, reg);
        let candidate =
            |register| Candidate { register, obstacle: matrix.check(state, &claim, register), eviction: None };
        let mut candidates: Vec<_> = order.iter().map(candidate).collect();

        let first_free =
            candidates.iter().find(|candidate| candidate.obstacle.is_none()).map(|candidate| candidate.register);
        let is_greedy = timeline[select].get("allocator").text().is_none();
        let goal = match first_free {
            None => (state.allocations[reg].stage != Stage::Split).then_some(Goal::Any),
            Some(free) if order.is_hint(free) => None,
            Some(_) => state.first_hint(reg).and_then(Reg::phys).filter(|&hint| order.is_hint(hint)).map(Goal::Hint),
        };
        if let Some(goal) = goal.filter(|_| is_greedy) {
            let judge = Judge { state, uses: &uses, matrix: &matrix, next_cascade: next_cascade(state), pinned: &[] };
            let winner = judge.choose(&claim, &order, goal, |register, verdict| {
                candidates
                    .iter_mut()
                    .filter(|candidate| candidate.register == register)
                    .for_each(|candidate| candidate.eviction = Some(verdict));
            });
            if winner.is_some_and(|(winner, _)| taken.as_ref().is_some_and(|taken| taken.0 != winner)) {
                return None;
            }
        }
        Some(Hearing { reg, select, candidates, taken })
    }

    /// What stood in the way of all the registers of a range, in a sentence.
    pub fn obstacles(&mut self, select: EventId) {
        let Some(hearing) = self.hear(select) else { return };
        let (mut calls, mut fixed, mut holders) = (Vec::new(), Vec::new(), Vec::new());
        for candidate in &hearing.candidates {
            match (candidate.obstacle, candidate.eviction) {
                (None, _) => return,
                (Some(Interference::Mask(slot)), _) => calls.push(slot),
                (Some(Interference::Fixed(_)), _) => fixed.push(candidate.register),
                (_, Some(Err(refusal))) if refusal.victim().is_some() => {
                    holders.extend(refusal.victim().map(|victim| (victim, candidate.register)))
                }
                (Some(Interference::Virtual(holder)), _) => holders.push((holder.reg, candidate.register)),
            }
        }
        let weight = |reg: VirtReg| self.state().allocations[reg].weight;
        let lightest = holders.iter().copied().min_by(|a, b| weight(a.0).total_cmp(&weight(b.0)));
        let heavier = hearing
            .candidates
            .iter()
            .filter(|candidate| matches!(candidate.eviction, Some(Err(Refusal::Heavier(_)))))
            .count();
        let parts = [
            calls.iter().min().map(|&slot| format!("{} clobbers {}", self.call_at(slot), calls.len())),
            (!fixed.is_empty()).then(|| format!("the code itself needs {}", self.names(fixed.iter().copied()))),
            lightest.map(|(holder, register)| {
                let kind = if heavier == holders.len() { "heavier ranges" } else { "other ranges" };
                let (name, place, weight) = (self.name(holder), self.name(register), self.name(weight(holder)));
                format!("{kind} hold {}, the lightest in its way being {name} ({weight}) in {place}", holders.len())
            }),
        ];
        let (reg, class) = (hearing.reg, self.state().function.class(hearing.reg));
        let registers = counted(hearing.candidates.len(), &format!("{} register", self.name(class)));
        let text = format!(
            "None of the {registers} is free for {} ({}): {}.",
            self.name(reg),
            self.name(weight(reg)),
            list(parts.into_iter().flatten().collect())
        );
        self.say("none-free", select, text)
            .with("subject", reg)
            .with("clobbered", calls.len())
            .with("fixed", fixed.len());
        self.with("held", holders.len()).with("lightest", lightest.map(|lightest| lightest.0));
    }

    /// Answers `why %5 $rbx`.
    pub fn why_not(&mut self, asked: VirtReg, asked_register: PhysReg) {
        let reg = self.follow_joins(&Family::of(self.timeline), asked);
        let (name, selects) = (self.name(reg), self.about(reg, &[Kind::SELECT]));
        // A what-if with events in it has placed the range itself; one without has only changed its weight.
        let request = self.about(reg, &[Kind::WHAT_IF]).into_iter().rfind(|&id| self.timeline[id].last > id);
        let request = request.filter(|request| selects.last().is_none_or(|select| select < request));
        let Some(select) = request.or_else(|| self.decisive(&selects)) else {
            self.say("unallocated", None, format!("{name} never comes before an allocator in these passes."));
            return;
        };
        self.timeline.goto(select);
        let Some(register) = self.member_for(reg, asked_register, select) else { return };
        let place = self.name(register);
        if register != asked_register {
            self.say(
                "alias",
                None,
                format!("In the class of {name}, {} stands for {place}.", self.name(asked_register)),
            );
        }
        let is_it = |id: &EventId| self.timeline[*id].get("register").phys() == Some(register);
        let moves = self.about(reg, &[Kind::ASSIGN, Kind::HINT_RECOLOR, Kind::UNASSIGN]);
        if let Some(&held) = moves.iter().rfind(|id| is_it(id)) {
            let later = moves.iter().find(|&&id| id > held).copied();
            match (self.timeline[held].kind, later) {
                (Kind::UNASSIGN, _) => self.loss(held),
                (_, Some(moved)) => self.tell(moved),
                _ => {
                    self.say("has-it", held, format!("{name} does get {place}.")).with("register", register);
                    return;
                }
            }
            if held > select {
                return;
            }
        }
        if request.is_some() {
            return self.tell(select);
        }
        match self.hear(select) {
            Some(hearing) => self.verdict(&hearing, register),
            None => {
                let text = format!(
                    "The recording does not say why {name} did not get {place}, and these decisions are not regscope's own to retrace."
                );
                self.say("unknown", select, text);
            }
        }
    }

    /// The decision under the cursor or else the last, but not one in which the range was barred from evicting.
    fn decisive(&self, selects: &[EventId]) -> Option<EventId> {
        let is_open = |id: &&EventId| (**id..=self.timeline[**id].last).contains(&self.home());
        let could_evict = |id: &&EventId| {
            let assigns = self.timeline.children(**id).any(|child| self.timeline[child].kind == Kind::ASSIGN);
            assigns || self.timeline[**id].get("stage").text() != Some(Stage::Split.name())
        };
        selects.iter().find(is_open).or_else(|| selects.iter().rfind(could_evict)).or(selects.last()).copied()
    }

    /// The register of the range's class that the user means, or none after saying why there is no such candidate.
    fn member_for(&mut self, reg: VirtReg, asked: PhysReg, select: EventId) -> Option<PhysReg> {
        let state = self.timeline.state();
        let (function, class) = (&state.function, state.function.try_class(reg)?);
        let (members, order) = (function.target.class(class), function.subtarget.order(class));
        let alias =
            || order.iter().chain(members.members()).copied().find(|&member| function.target.overlap(member, asked));
        let Some(register) = Some(asked).filter(|&asked| members.contains(asked)).or_else(alias) else {
            let text = format!(
                "{} is of class {}, which does not include {}.",
                self.name(reg),
                self.name(class),
                self.name(asked)
            );
            self.say("wrong-class", select, text).with("class", class).with("register", asked);
            return None;
        };
        let cause = match (state.is_withheld(register), order.contains(&register)) {
            (true, _) => "by the `reserve` command",
            (false, false) if function.subtarget.is_reserved(register) => {
                "in this function, by its frame, its CPU or its platform"
            }
            (false, false) => "for other purposes: the target leaves it out of this class's order",
            (false, true) => return Some(register),
        };
        self.say("reserved", select, format!("{} is reserved {cause}.", self.name(register)))
            .with("register", register);
        None
    }

    fn verdict(&mut self, hearing: &Hearing, register: PhysReg) {
        let (name, place) = (self.name(hearing.reg), self.name(register));
        let Some(candidate) = hearing.candidates.iter().find(|candidate| candidate.register == register) else {
            self.say(
                "hints-only",
                hearing.select,
                format!("The target allows {name} only its hints, and {place} is not one."),
            );
            return;
        };
        let (reason, text, slot, holder) = match candidate.obstacle {
            Some(Interference::Mask(slot)) => (
                "clobbered",
                format!("{name} is live across {}, which clobbers {place}.", self.call_at(slot)),
                Some(slot),
                None,
            ),
            Some(Interference::Fixed(slot)) => (
                "fixed",
                format!("The code itself uses {place} at {}, where {name} is live.", self.name(slot)),
                Some(slot),
                None,
            ),
            Some(Interference::Virtual(first)) => {
                let holder = candidate.eviction.and_then(|verdict| verdict.err()?.victim()).unwrap_or(first.reg);
                let (reason, why) = self.unevicted(hearing, candidate.eviction);
                let text = format!(
                    "{place} is held by {} ({}) while {name} is live, {why}.",
                    self.name(holder),
                    self.name(self.state().allocations[holder].weight)
                );
                (reason, text, None, Some(holder))
            }
            None => {
                let (reason, why) = self.passed_over(hearing, register);
                (reason, format!("{place} is free for {name}, but {why}."), None, None)
            }
        };
        self.say(reason, hearing.select, text).with("subject", hearing.reg).with("register", register);
        slot.into_iter().for_each(|slot| _ = self.with("slot", slot));
        if let Some(holder) = holder {
            let [own, theirs] = [hearing.reg, holder].map(|reg| self.state().allocations[reg].weight);
            self.with("holder", holder).with("holder_weight", theirs).with("weight", own);
        }
    }

    /// The end of a sentence about a register that another range holds.
    fn unevicted(&self, hearing: &Hearing, eviction: Option<Result<Cost, Refusal>>) -> (&'static str, String) {
        let (name, own) = (self.name(hearing.reg), self.state().allocations[hearing.reg]);
        let taken = hearing.taken.as_ref().map(|(register, how)| (self.name(*register), how.as_str()));
        match (eviction, taken) {
            (Some(Err(Refusal::Heavier(_))), _) => {
                ("heavier", format!("and {name} ({}) is not heavier", self.name(own.weight)))
            }
            (Some(Err(Refusal::Cascade(victim))), _) => {
                let theirs = self.state().allocations[victim].cascade;
                (
                    "cascade",
                    format!(
                        "and the cascade forbids evicting it: its number {theirs} is not below {}, so the two could go on evicting each other",
                        own.cascade
                    ),
                )
            }
            (Some(Err(Refusal::Finished(_) | Refusal::Pinned(_))), _) => {
                ("finished", "and a spill product or a forced range is never evicted".into())
            }
            (Some(Err(Refusal::TooManyVictims)), _) => {
                ("crowded", format!("and with {MOST_VICTIMS} or more holders eviction is not considered"))
            }
            (Some(Err(Refusal::NowhereElse(_))), _) => {
                ("nowhere-else", "and that local range has no other register to go to".into())
            }
            (Some(Err(Refusal::Costlier(_))), Some((taken, "free" | "cheaper"))) => {
                ("breaks-hint", format!("and evicting it would break its own hint, so {name} takes the free {taken}"))
            }
            (Some(_), Some((taken, _))) => (
                "costlier",
                format!(
                    "and evicting from {taken} breaks fewer hints, or moves a lighter range, or comes first in the order"
                ),
            ),
            (None, Some((taken, "evicted"))) => {
                ("later", format!("and the search for victims ends earlier, at {taken}"))
            }
            (None, Some((taken, _))) => ("held", format!("and {taken} is free, so nothing needs evicting")),
            (_, None) if own.stage == Stage::Split => {
                ("deferred", format!("and {name}, having failed to evict once, may not try again before it is split"))
            }
            (_, None) => ("held", format!("and {name} ({}) does not displace it", self.name(own.weight))),
        }
    }

    /// The end of a sentence about a register that was there for the taking.
    fn passed_over(&self, hearing: &Hearing, register: PhysReg) -> (&'static str, String) {
        let position = |register| {
            hearing.candidates.iter().position(|candidate| candidate.register == register).map_or(0, |index| index + 1)
        };
        let Some((taken, how)) = &hearing.taken else {
            return (
                "split-instead",
                "a split or a spill costs less than missing its hint or saving a callee-saved register".into(),
            );
        };
        let name = self.name(*taken);
        match how.as_str() {
            "hint" => ("later", format!("so is its hint {name}, which saves a copy")),
            "evicted" => ("later", format!("it would rather evict from its hint {name}")),
            "cheaper" => ("later", format!("{name} is cheaper to use, or as cheap and found last")),
            _ => (
                "later",
                format!(
                    "{name} comes earlier in the order: number {} against {}",
                    position(*taken),
                    position(register)
                ),
            ),
        }
    }

    /// Such as "the call to @printf at 832r".
    fn call_at(&self, slot: Slot) -> String {
        let function = &self.state().function;
        let Some(call) = self.state().slots().inst_at(slot) else {
            return format!("the landing pad at {}", self.name(slot));
        };
        let callee = function
            .bundle(call)
            .flat_map(|member| &function[member].operands)
            .map(|&operand| function.show(operand))
            .find_map(|text| text.find(['@', '&']).map(|start| format!(" to {}", &text[start..])));
        format!("the call{} at {}", callee.unwrap_or_default(), self.name(slot))
    }
}

/// An evictor keeps its number, so the highest on record is the last one issued.
fn next_cascade(state: &State) -> u32 {
    1 + state.allocations.values().map(|allocation| allocation.cascade).max().unwrap_or(0)
}
