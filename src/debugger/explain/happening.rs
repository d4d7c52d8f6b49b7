//! One event in plain sentences, from the facts that the deciding code recorded on it.

use super::inquiry::{Inquiry, list};
use crate::timeline::{EventId, Kind, Value};

impl Inquiry<'_> {
    /// Answers a bare `why`: this event, then the decision that it is part of.
    pub fn why_event(&mut self, id: EventId) {
        let decision = self.enclosing(id, &[Kind::SELECT, Kind::COALESCE, Kind::WHAT_IF]);
        match (self.timeline[id].kind, decision) {
            (Kind::FAILURE, _) => self.failure(id),
            (Kind::SELECT, _) => {
                let reg = self.timeline[id].subject.virt();
                self.tell(id);
                reg.into_iter().for_each(|reg| self.weight(reg, id));
                self.decision(id, true);
            }
            (Kind::WEIGH, _) => {
                self.tell(id);
                self.timeline[id].subject.virt().into_iter().for_each(|reg| self.weight(reg, EventId(id.0 + 1)));
            }
            (Kind::NO_EVICTION | Kind::DEFER | Kind::EVICT, Some(select)) => {
                self.obstacles(select);
                self.tell(id);
            }
            (Kind::SPILL | Kind::SPLIT, Some(select)) if self.timeline[select].kind == Kind::SELECT => {
                self.obstacles(select);
                self.tell(id);
            }
            _ => {
                self.tell(id);
                let around = self.timeline[id].parent.and_then(|parent| {
                    self.enclosing(parent, &[Kind::SPILL, Kind::SPLIT, Kind::EVICT, Kind::COALESCE])
                });
                around.into_iter().for_each(|around| self.tell(around));
            }
        }
    }

    /// What came of one selection. `in_full` adds what stood in the way of a free register.
    pub fn decision(&mut self, select: EventId, in_full: bool) {
        let outcomes =
            [Kind::CALLEE_SAVED, Kind::EVICT, Kind::ASSIGN, Kind::DEFER, Kind::SPLIT, Kind::SPILL, Kind::FAILURE];
        let children: Vec<_> =
            self.timeline.children(select).filter(|&id| outcomes.contains(&self.timeline[id].kind)).collect();
        let is_made =
            |id: EventId| self.timeline[id].kind != Kind::SPLIT || *self.timeline[id].get("product") != Value::None;
        let is_spilled = children.iter().any(|&id| self.timeline[id].kind == Kind::SPILL);
        let evicts = children.iter().any(|&id| self.timeline[id].kind == Kind::EVICT);
        let is_implied = |id: EventId| evicts && self.timeline[id].kind == Kind::ASSIGN;
        let told: Vec<_> =
            children.iter().copied().filter(|&id| (is_made(id) || is_spilled) && !is_implied(id)).collect();
        if in_full {
            self.obstacles(select);
        }
        told.into_iter().for_each(|id| self.tell(id));
    }

    pub fn tell(&mut self, id: EventId) {
        // A slot's number can be traced to the user's only from the event that recorded it.
        let from = self.timeline.cursor();
        if self.timeline[id].facts.iter().any(|fact| fact.value.slot().is_some()) {
            self.timeline.goto(id);
        }
        self.word(id);
        self.timeline.goto(from);
    }

    fn word(&mut self, id: EventId) {
        let event = &self.timeline[id];
        let word = |key| event.get(key).text().unwrap_or_default();
        let template = match event.kind {
            Kind::FAILURE => return self.failure(id),
            Kind::SPLIT => return self.split(id),
            Kind::COALESCE => return self.coalescing(id),
            Kind::STORE | Kind::RELOAD | Kind::FOLD => return self.stack_access(id),
            Kind::UNASSIGN => return self.loss(id),
            Kind::INPUT => {
                "This is the function as it was loaded. Step forward, or ask `why %N` about a register or `why SLOT` about an instruction."
            }
            Kind::SELECT => "{subject}[ (weight {weight})] is at the head of the queue[, at stage {stage}].",
            Kind::ASSIGN => match word("how") {
                "hint" => "{subject} takes {register}: it is free, and a hint, so a copy can go.",
                "free" => "{subject} takes {register}, the first free register in its order.",
                "cheaper" => "{subject} takes {register}, which is cheaper to use than the first free register.",
                "evicted" => "{subject} takes {register}, which it has emptied by eviction.",
                "forced" => "{subject} is forced into {register}.",
                _ => "{subject} takes {register}[ ({how})].",
            },
            Kind::EVICT => match word("goal") {
                "hint" => {
                    "{subject} evicts {victim} from {register}, because that is its hint and no other hint is broken by it."
                }
                "cheaper" => "{subject} evicts the lighter {victim} from {register}, which is cheaper to use.",
                "any" => {
                    "{subject} evicts {victim} from {register}, the cheapest to empty: broken hints {broken_hints}, heaviest victim {heaviest}."
                }
                _ => "{subject} evicts {victim} from {register}.",
            },
            Kind::NO_EVICTION => "{subject} may not evict any of the holders.",
            Kind::DEFER => {
                "{subject} can evict nothing, so it waits until all others have had a turn, and may then be split."
            }
            Kind::CALLEE_SAVED => {
                "{subject} declines {register}: saving that register costs {cost}, and spilling only {spill_cost}."
            }
            Kind::HINT_RECOLOR => {
                "{subject} moves from {from} to {register}, to match a range that it is copied to or from[; copies of frequency {saved} go]."
            }
            Kind::SPILL if *event.get("slot") == Value::None => {
                "{subject} is spilled without a slot: every read of it is recomputed."
            }
            Kind::SPILL => "{subject} is spilled to {slot}[, together with {snippet}].",
            Kind::REMAT => {
                "{subject} is recomputed[ by {instruction}][, a clone of {original}], in place of a reload or a copy."
            }

            Kind::SPLIT_COPY => "Splitting {from} puts {instruction} here, to carry its value into {subject}.",
            Kind::WHAT_IF => "A what-if asks to {request}.",
            Kind::JOIN => "The coalescer joins {subject} into {into}, which removes the copy between them.",
            Kind::PHI_INPUT => "PHI elimination copies {input} into the temporary {subject} at the end of {block}.",
            Kind::PHI_RESULT => {
                "PHI elimination puts this copy from the temporary {temporary} in place of the PHI of {subject}."
            }
            Kind::TIED_COPY => {
                "{instruction} overwrites its source, so two-address lowering first copies {source} to {subject}[: {source} {reason}].\
                 [ Not commuted: {not_commuted}.][ Not moved down: {not_sunk}.][ No three-address form: {not_converted}.]\
                 [ Its last reader is not moved up: {not_hoisted}.]"
            }
            Kind::OPAQUE => "Here the real compile ran {subject}, which regscope does not model.[\n{diff}]",
            _ => {
                let (headline, help) = (event.headline(self.state()), event.kind.info().help);
                self.say_of(id, format!("{help} Here: {headline}."));
                return;
            }
        };
        self.say_filled(id, template);
    }

    /// Why a range lost its register at an `unassign`.
    pub fn loss(&mut self, id: EventId) {
        let cause = self.enclosing(id, &[Kind::EVICT, Kind::WHAT_IF, Kind::RECOLOR, Kind::WILL_SHRINK, Kind::SPILL]);
        let template = match cause.map(|cause| (self.timeline[cause].kind, self.timeline[cause].get("goal").text())) {
            Some((Kind::EVICT, Some("hint"))) => " to {subject}, whose hint it is",
            Some((Kind::EVICT, _)) => " to {subject}",
            Some((Kind::WHAT_IF, _)) => " to the request to {request}",
            Some((Kind::RECOLOR, _)) => " while recolouring makes room for {subject}",
            Some((Kind::WILL_SHRINK, _)) => " because it is about to shrink, and is queued again",
            Some((Kind::SPILL, _)) => " in the spill of {subject}",
            _ => "",
        };
        let mut text =
            self.fill(id, "{subject} loses {register}") + &*cause.map_or_default(|cause| self.fill(cause, template));
        let evictor = cause
            .filter(|&cause| self.timeline[cause].kind == Kind::EVICT)
            .and_then(|cause| self.enclosing(cause, &[Kind::SELECT]));
        text.push_str(&evictor.map_or_default(|select| self.fill(select, "[ (weight {weight})]")));
        let evictor = evictor.map(|select| self.timeline[select].subject.clone());
        self.say_of(id, text + ".").with("evictor", evictor);
    }

    fn split(&mut self, id: EventId) {
        let event = &self.timeline[id];
        let attempt = match event.get("method").text() {
            Some("hint") => "A split around the hint",
            Some("callee-saved") => "A split to avoid a callee-saved register",
            Some("instruction") => "A split around single instructions",
            Some(_) => "A {method} split",
            None => "A split",
        };
        let mut text = if *event.get("product") == Value::None {
            self.fill(id, &format!("{attempt} of {{subject}} is not made[: {{declined}}][ ({{bound}})]."))
        } else {
            let products = self.names(event.all("product").cloned());
            let terms = "[ {winner} wins, its copies costing {cost}][ against a bound of {bound}][{cost?}.]\
                         [ From {from} to {until} it would weigh {estimate}, and the heaviest range in its way in {winner} weighs {obstacle}.]\
                         [{compact?} The blocks that use it densely get a range of their own.]";
            format!(
                "{} cuts {} into {products}.{}",
                self.fill(id, attempt),
                self.text(&event.subject),
                self.fill(id, terms)
            )
        };
        let price = |candidate: &Value| candidate.get("cost").real().or(candidate.get("at_least").real());
        let mut costed: Vec<_> =
            event.all("candidate").filter_map(|candidate| Some((price(candidate)?, candidate))).collect();
        costed.sort_by(|a, b| a.0.total_cmp(&b.0));
        let dropped = event.all("candidate").count() - costed.len();
        if !costed.is_empty() {
            let bid = |&(cost, candidate): &(f64, &Value)| {
                let bound = if candidate.get("cost").real().is_some() { "" } else { "≥" };
                format!("{} {bound}{}", self.text(candidate.get("register")), self.name(cost))
            };
            let others =
                if dropped > 0 { format!("; {dropped} more have no region worth having") } else { String::new() };
            text = format!("{text} Candidates: {}{others}.", list(costed.iter().map(bid).collect()));
        }
        self.say_of(id, text);
    }

    fn stack_access(&mut self, id: EventId) {
        let event = &self.timeline[id];
        let mut text = match event.kind {
            Kind::STORE => self.fill(id, "{instruction} stores the spilled {subject}[ to {slot}][ ({how})]."),
            Kind::FOLD => {
                self.fill(id, "{instruction} works on memory directly: the spilled {subject} is folded into {user}.")
            }
            _ => self.fill(id, "{instruction} reloads the spilled {subject}[ from {slot}][ for {user}][ ({how})]."),
        };
        if let Some(reason) = event.get("not_rematerialized").text() {
            text.push_str(&format!(" It is not recomputed, because {}.", remat_refusal(reason)));
        }
        text.push_str(&self.fill(id, "[ It is not folded: {not_folded}.]"));
        self.say_of(id, text);
    }

    fn coalescing(&mut self, id: EventId) {
        let event = &self.timeline[id];
        if event.get("outcome").text() != Some("stays") {
            self.say_filled(id, "The coalescer removes the copy from {source} to {destination}[: {outcome}].");
            return;
        }
        let cause = match event.get("reason").text().unwrap_or_default() {
            "overlap" => {
                "their values overlap: {writer} is written at {written_at}, while {holder} still holds another from {held_from} to {held_until}"
            }
            "no-common-class" => "no register is in both {source_class} and {destination_class}",
            "outside-class" => "the physical register is not in the class [{source_class}][{destination_class}]",
            "empty-class" => "together they would be of class {class}, which has no register to hand out",
            "veto" => "the target forbids joining {source_class} and {destination_class} into {class}",
            "unreserved" => "one is physical, and only the allocator hands those out; the copy becomes a hint",
            "both-physical" => "both are physical",
            "own-parts" => "they are different parts of one register",
            "too-costly" => "{register} has so many values that it has used up its attempts",
            "several-values" => "a reserved register can stand in for one value only",
            "reserved-in-use" => "the reserved register is in use at {at}",
            "shared-value" => "the value has other readers, or comes from another block",
            _ => "[{reason}]",
        };
        let mut text = self.fill(id, &format!("The coalescer cannot join {{source}} and {{destination}}: {cause}."));
        if let Some(reason) = event.get("no_remat").text() {
            text.push_str(&format!(" Nor is the source recomputed, because {}.", remat_refusal(reason)));
        }
        self.say_of(id, text);
    }

    fn failure(&mut self, id: EventId) {
        let event = self.event(id);
        self.say_filled(id, "The pass fails: {message}.");
        let groups = [("held_by", "held by"), ("fixed_at", "used by the code at"), ("clobbered_at", "clobbered at")];
        for (key, words) in groups {
            let members = event.all("member").filter(|member| *member.get(key) != Value::None);
            let parts: Vec<_> = members
                .map(|member| {
                    format!("{} is {words} {}", self.text(member.get("register")), self.text(member.get(key)))
                })
                .collect();
            if !parts.is_empty() {
                self.say("member", None, parts.join(", ") + ".");
            }
        }
        let taken = event.all("member").filter(|member| member.get("withheld").flag().is_some());
        let taken: Vec<_> = taken.map(|member| member.get("register").clone()).collect();
        if !taken.is_empty() {
            self.say("member", None, format!("Taken away by `reserve`: {}.", self.names(taken)));
        }
        let reserved: Vec<_> = event
            .all("member")
            .filter(|member| member.get("reserved").flag().is_some())
            .map(|member| member.get("register").clone())
            .collect();
        if !reserved.is_empty() {
            self.say("member", None, format!("Reserved: {}.", self.names(reserved)));
        }
    }
}

fn remat_refusal(word: &str) -> &str {
    match word {
        "no-single-def" => "no one instruction defines its value",
        "not-cheap" => "its def costs more than a move",
        "not-rematerializable" => "its def cannot be repeated",
        "inputs-changed" => "the inputs of its def no longer hold their values there",
        "tied" => "the reader also overwrites it",
        "physical-source" => "it is a physical register",
        "copied-value" => "its value is itself a copy",
        "partial-copy" => "the copy keeps other lanes of its destination",
        "wrong-class" => "its def cannot write the destination's class",
        other => other,
    }
}
