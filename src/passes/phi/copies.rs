//! Replacing each PHI by copies through a temporary.

use std::iter::successors;

use rustc_hash::{FxHashMap, FxHashSet};

use super::live_sets::LiveSets;
use super::{Input, inputs, phis};
use crate::mir::{Block, Function, Inst, Instr, Place, Reg, RegFlags, RegOperand, VirtReg};
use crate::rules;
use crate::target::{Opcode, SubReg};
use crate::timeline::{Kind, PhiReuse, Recorder};

pub fn lower_phis(rec: &mut Recorder, live: &LiveSets) {
    let function = &rec.function;
    let mut lowering =
        Lowering { live, waiting: FxHashMap::default(), offers: FxHashMap::default(), undefined: Vec::new() };
    for phi in function.layout.iter().flat_map(|&block| phis(function, block)) {
        for input in inputs(&function[phi]).filter(|input| !input.value.is_undef()) {
            *lowering.waiting.entry((input.from, input.value.reg)).or_default() += 1;
        }
    }
    for block in function.layout.clone() {
        lowering.lower_block(rec, block);
    }
    for reg in lowering.undefined {
        if let Some(def) = rec.uses().unique_def(reg).filter(|_| rec.uses().uses(reg).is_empty()) {
            rec.event(Kind::DROP_UNDEFINED, reg).erase(def);
        }
    }
}

struct Lowering<'a> {
    live: &'a LiveSets,
    /// How many inputs of PHIs not yet lowered read each register from each predecessor.
    waiting: FxHashMap<(Block, Reg), u32>,
    /// The latest PHI with each list of inputs that may share its temporary.
    offers: FxHashMap<Vec<(Reg, SubReg, Block)>, Offer>,
    /// Inputs that hold no value, whose IMPLICIT_DEFs may be left unread.
    undefined: Vec<VirtReg>,
}

#[derive(Clone, Copy)]
struct Offer {
    phi: Inst,
    result: VirtReg,
    temporary: VirtReg,
}

impl Lowering<'_> {
    fn lower_block(&mut self, rec: &mut Recorder, block: Block) {
        let function = &rec.function;
        if phis(function, block).next().is_none() {
            return;
        }
        let Some(last_leader) = function.above(below_leaders(function, function.start_of(block))) else { return };
        // Sharing saves copies only where no edge has a block of its own to hide them in.
        let predecessors = &function[block].predecessors;
        let may_share = predecessors.len() > 1 && predecessors.iter().all(|&from| function[from].successors.len() > 1);
        while let Some(phi) = rec.function.first(block).filter(|&first| rec.function[first].is_phi()) {
            let Some(result) = rec.function[phi].reg(0).virt() else { break };
            let scope = rec.event(Kind::LOWER_PHI, result).fact("block", block).fact("phi", phi).nest();
            let inputs: Vec<Input> = inputs(&rec.function[phi]).collect();
            for input in inputs.iter().filter(|input| !input.value.is_undef()) {
                self.waiting.entry((input.from, input.value.reg)).and_modify(|count| *count -= 1);
            }
            let temporary = if inputs.iter().all(|input| is_undefined(rec, input.value, phi)) {
                rec.fact("reason", "every input is undefined");
                None
            } else {
                let temporary = self.fill_temporary(rec, phi, result, &inputs, may_share);
                rec.fact_on(scope, "temporary", temporary);
                Some(temporary)
            };
            define_result(rec, phi, result, temporary, rec.function.after(last_leader));
            rec.end(scope);
        }
    }

    /// A register that holds the right input at the end of each predecessor.
    fn fill_temporary(
        &mut self,
        rec: &mut Recorder,
        phi: Inst,
        result: VirtReg,
        inputs: &[Input],
        may_share: bool,
    ) -> VirtReg {
        let key =
            may_share.then(|| inputs.iter().map(|input| (input.value.reg, input.value.sub, input.from)).collect());
        if let Some(&offer) = key.as_ref().and_then(|key| self.offers.get(key))
            && may_reuse(rec, offer, phi, result)
        {
            for input in inputs.iter().filter(|input| !input.value.is_undef()) {
                input.value.virt().into_iter().for_each(|reg| self.kill_if_last(rec, reg, input.from));
            }
            return offer.temporary;
        }
        let temporary = rec.new_reg(rec.function.class(result));
        self.offers.extend(key.map(|key| (key, Offer { phi, result, temporary })));
        let mut served = FxHashSet::default();
        for &input in inputs.iter().rev().filter(|input| served.insert(input.from)) {
            self.copy_input(rec, phi, input, temporary);
        }
        temporary
    }

    fn copy_input(&mut self, rec: &mut Recorder, phi: Inst, Input { value, from, .. }: Input, temporary: VirtReg) {
        let Some(input) = value.virt() else { return };
        let rules = rules::lowering(&rec.function);
        let (place, reason) = input_place(rec, input, from, rec.function.block_of(phi));
        let result = rec.function[phi].reg(0).reg;
        rec.event(Kind::PHI_INPUT, temporary).fact("input", input).fact("block", from).fact("result", result);
        let def = RegOperand::def(temporary);
        if value.is_undef() || rec.uses().defs(input).iter().all(|def| is_implicit_def(&rec.function, def.inst)) {
            rec.fact("reason", "which is undefined").insert(place, Instr::new(Opcode::IMPLICIT_DEF, [def.into()]));
            let defs = rec.uses().defs(input);
            self.undefined.extend(defs.iter().any(|def| is_implicit_def(&rec.function, def.inst)).then_some(input));
        } else if let [only] = *rec.uses().defs(input)
            && rules.is_unspillable_terminator(&rec.function, only.inst)
        {
            rec.fact("reason", "by renaming the def of a terminator").set_reg(only.inst, only.index(), temporary);
        } else {
            let (place, opcode) = rules.phi_input_copy(&rec.function, place, input);
            let source = RegOperand::read(input).with_sub(value.sub);
            let copy = rec.insert(place, Instr::build(rec.function.target, opcode, [def.into(), source.into()]));
            rec.fact("copy", copy);
            if let Some(reason) = reason {
                rec.fact("reason", reason);
            }
            self.kill_if_last(rec, input, from);
        }
    }

    /// Ends the life of an input in a predecessor, once no PHI and no successor needs it.
    fn kill_if_last(&self, rec: &mut Recorder, input: VirtReg, from: Block) {
        let function = &rec.function;
        if self.waiting[&(from, input.into())] > 0 || self.live.needing_successor(function, input, from).is_some() {
            return;
        }
        let reads = |&inst: &Inst| !function[inst].is_debug() && function[inst].reads_writes(input).0;
        let last = function.insts_backward(from).take_while(|&inst| !function[inst].is_phi()).find(reads);
        if let Some(last) = last {
            rec.set_killed(last, input.into(), true);
        }
    }
}

/// Puts the question to the hook.
fn may_reuse(rec: &mut Recorder, offer: Offer, phi: Inst, result: VirtReg) -> bool {
    let function = &rec.function;
    let [temporary_class, first_class, class] = [offer.temporary, offer.result, result].map(|reg| function.class(reg));
    let [first_text, text] = [offer.phi, phi].map(|phi| function.show(phi).to_string());
    let suits = function.target.common_sub_class(temporary_class, class).is_some();
    rec.event(Kind::PHI_REUSE, result).fact("temporary", offer.temporary).fact("first_result", offer.result);
    rec.fact("first_phi", first_text).fact("phi", text);
    rec.fact("temporary_class", temporary_class).fact("first_class", first_class).fact("class", class);
    if !suits {
        rec.fact("warning", "the temporary's class has no register that suits this result");
    }
    rec.ask(match rec.phi_reuse() {
        PhiReuse::Never => Some("phi-reuse never"),
        PhiReuse::SameClass if temporary_class != class => Some("phi-reuse same-class"),
        _ => None,
    })
}

/// Replaces the PHI by a copy from its temporary or, if it has none, by an IMPLICIT_DEF.
fn define_result(rec: &mut Recorder, phi: Inst, result: VirtReg, temporary: Option<VirtReg>, top: Place) {
    rec.event(Kind::PHI_RESULT, result).fact("block", top.block);
    let function = &rec.function;
    let (def, location) = (function[phi].reg(0), function[phi].debug_location);
    let Some(temporary) = temporary else {
        rec.insert(top, Instr::new(Opcode::IMPLICIT_DEF, [def.into()]).with_debug_location(location));
        return rec.fact("temporary", "undefined").erase(phi);
    };
    let wanted = rules::lowering(function).phi_result_place(function, top, result);
    // In a loop of one block, the temporary takes its next value above the terminators.
    let mut own_defs =
        rec.uses().defs(temporary).iter().map(|def| def.inst).filter(|&def| function.block_of(def) == top.block);
    let next_value = own_defs
        .next_back()
        .filter(|&def| wanted != top && wanted.before.is_some_and(|it| is_above(function, def, it)));
    let place = next_value.map_or(wanted, |def| function.before(def));
    let copy = rec.insert(place, Instr::copy(def, RegOperand::read(temporary)).with_debug_location(location));
    rec.fact("temporary", temporary).fact("copy", copy).erase(phi);

    // Of the copies in this block that share the temporary, the lowest ends its life.
    let readers = rec.uses().uses(temporary).iter().map(|read| read.inst);
    let rival = readers
        .filter(|&other| other != copy && rec.function.block_of(other) == top.block)
        .find(|&other| rec.function[other].reg(1).is_kill());
    if rival.is_none_or(|rival| is_above(&rec.function, rival, copy)) {
        rival.into_iter().for_each(|rival| rec.set_flag(rival, 1, RegFlags::KILL, false));
        rec.set_flag(copy, 1, RegFlags::KILL, true);
    }
}

/// Where the copy of an input goes, and why if that is not before the terminators.
fn input_place(rec: &Recorder, input: VirtReg, from: Block, to: Block) -> (Place, Option<&'static str>) {
    let function = &rec.function;
    let unwinds = function[to].is_landing_pad;
    if !unwinds && !function[to].is_asm_goto_target {
        return (function.first_terminator(from), None);
    }
    // Control leaves from the middle of the block.
    let found = function.insts_backward(from).find_map(|inst| {
        let leaves = (unwinds && function.is_call(inst)) || function[inst].opcode == Opcode::INLINEASM_BR;
        if function[inst].reads_writes(input).1 {
            Some(function.after(inst))
        } else {
            leaves.then(|| function.before(function.bundle_start(inst)))
        }
    });
    let reason = if unwinds { "in time for the call that may unwind" } else { "in time for the asm goto" };
    (below_leaders(function, found.unwrap_or(function.start_of(from))), Some(reason))
}

/// The first place at or below `place` that is not above a PHI, a label or the target's prologue of the block.
fn below_leaders(function: &Function, mut place: Place) -> Place {
    loop {
        place = function.skip_phis_and_labels(place);
        match place.before.filter(|&inst| rules::allocation(function).is_block_prologue(function, inst, None)) {
            Some(prologue) => place = function.after(prologue),
            None => return place,
        }
    }
}

/// Whether an input of `phi` holds no value, whatever the PHI itself may hold.
fn is_undefined(rec: &Recorder, input: RegOperand, phi: Inst) -> bool {
    let defs = input.virt().map_or(&[][..], |reg| rec.uses().defs(reg));
    input.is_undef() || defs.iter().all(|def| def.inst == phi || is_implicit_def(&rec.function, def.inst))
}

fn is_implicit_def(function: &Function, inst: Inst) -> bool {
    function[inst].opcode == Opcode::IMPLICIT_DEF
}

fn is_above(function: &Function, upper: Inst, lower: Inst) -> bool {
    successors(function.previous(lower), |&inst| function.previous(inst)).any(|inst| inst == upper)
}
