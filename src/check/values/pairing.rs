//! Pairs the instructions that must stay, block by block. Each pair shares its results, and claims that
//! it reads the same on both sides.

use super::alignment::{self, Aligner};
use super::forms::{Form, Key};
use super::program::{Point, Program, Value};
use super::proof::{Claim, Found, Reader};
use super::shapes::{Counterpart, Mapping, Shapes};
use super::storage::{self, Spans};
use super::{Checker, SharedValue, Verdict};
use crate::check::structure::quote;
use crate::mir::{Block, Inst, Operand, Reg, RegOperand, Verbatim};

/// The ways to read one pair of instructions. The claims of one of them must all hold.
pub type Readings = Vec<Vec<Claim>>;

impl Checker<'_> {
    pub(super) fn pair_block(&mut self, blocks: [Block; 2], readings: &mut Vec<Readings>) -> Result<(), Verdict> {
        self.enter_landing_pad(blocks);
        let fixed = |program: &mut Program, block| -> Vec<Inst> {
            program.function.insts(block).filter(|&inst| !program.run_movable(inst)).collect()
        };
        let (olds, news) = (fixed(&mut self.before, blocks[0]), fixed(&mut self.after, blocks[1]));
        let Checker { before, after, .. } = &*self;
        let needed = || {
            self.needed
                .get_or_init(|| alignment::needed(Program::new(before.function, before.function, before.layouts, true)))
        };
        let alignment = Aligner { before, after, olds: &olds, news: &news }.align(|inst| needed().contains(&inst))?;
        self.doubtful = self.doubtful.or(alignment.doubtful);
        for (old, new) in olds.into_iter().zip(alignment.counterparts) {
            let Some(new) = new else {
                let shared = &mut self.shared;
                self.before.define_all(old, |reg| new_value(shared, reg, false));
                continue;
            };
            let mappings = Shapes { before: &self.before, after: &self.after, old, new }.mappings();
            self.check_constraints(old, new, &mappings[0])?;
            let claims = mappings.iter().map(|mapping| self.claims(blocks, old, new, mapping));
            readings.push(claims.collect::<Result<_, _>>()?);
            self.share_results(old, new, &mappings[0])?;
        }
        Ok(())
    }

    /// The unwinder sets the live-ins that a landing pad had from the start.
    fn enter_landing_pad(&mut self, [old, new]: [Block; 2]) {
        let data = &self.before.function[old];
        for &(reg, _) in data.live_ins.iter().filter(|_| data.is_landing_pad) {
            let (value, spans) = (new_value(&mut self.shared, reg.into(), true), self.before.layouts.physical(reg));
            self.before.write_value(&spans, self.before.start(old), value);
            self.after.write_value(&spans, self.after.start(new), value);
        }
    }

    /// The bits of a register operand or of a spill slot.
    fn storage_of(program: &Program, operand: &Operand) -> Spans {
        match (operand.reg(), program.keys.spill_slot(operand)) {
            (Some(operand), _) => program.read_spans(operand),
            (_, Some(slot)) => {
                program.slot_spans(slot, (program.function.frame.objects[slot].size.min(1 << 20) * 8) as u32)
            }
            _ => Spans::new(),
        }
    }

    /// Where the counterpart of an operand of `bits` bits is, unless that is memory other than a spill slot.
    fn counterpart_storage(&self, new: Inst, counterpart: &Counterpart, bits: u32) -> Result<Option<Spans>, Verdict> {
        let (after, operands) = (&self.after, &self.after.function[new].operands);
        let address = match counterpart {
            Counterpart::Operand(place) => return Ok(Some(Self::storage_of(after, &operands[*place]))),
            Counterpart::Memory(address) => &operands[address.clone()],
            Counterpart::Element(..) => return Ok(None),
            Counterpart::Part { found, .. } => return Ok(Some([*found].into_iter().collect())),
        };
        let Some(slot) = address.iter().find_map(|operand| after.keys.spill_slot(operand)) else { return Ok(None) };
        let keys: Vec<Key> = address.iter().map(|operand| after.keys.of(operand)).collect();
        // A scale of 1 may come before the index, and nothing but zeros after it.
        if let [Key::SpillSlot, rest @ ..] = &keys[..]
            && let [Key::Imm(1), Key::Absent, rest @ ..] | rest = rest
            && rest.iter().all(|key| matches!(key, Key::Imm(0) | Key::Absent))
        {
            return Ok(Some(after.slot_spans(slot, bits)));
        }
        Err(Verdict::unknown(
            format!("cannot tell which part of its slot {} uses", quote(after.function, new)),
            Some(new),
        ))
    }

    fn claims(&mut self, blocks: [Block; 2], old: Inst, new: Inst, mapping: &Mapping) -> Result<Vec<Claim>, Verdict> {
        let (before, after) = (self.before.function, self.after.function);
        let fixed = before[old].regs().filter(|(_, operand)| operand.is_implicit() && operand.phys().is_some());
        let operands = mapping.iter().map(|(index, counterpart)| (*index, Some(counterpart)));
        let may_be_commuted = Shapes { before: &self.before, after: &self.after, old, new }.may_be_commuted();
        let mut claims = Vec::new();
        for (index, counterpart) in operands.chain(fixed.map(|(index, _)| (index, None))) {
            let operand = &before[old].operands[index];
            if !operand.reg().map_or(before.may_load(old), RegOperand::is_use) {
                continue;
            }
            let mut wanted = Self::storage_of(&self.before, operand);
            if let Some(Counterpart::Part { read, .. }) = counterpart {
                wanted = storage::split(&storage::split(&wanted, read.end).0, read.start).1;
            }
            let read = operand.reg().unwrap_or_default();
            let place = match counterpart {
                Some(Counterpart::Operand(place) | Counterpart::Part { place, .. }) => after[new].operands[*place],
                Some(Counterpart::Memory(address) | Counterpart::Element(address, _)) => {
                    after[new].operands[address.start]
                }
                None => read.phys().map_or(*operand, |reg| self.after.implicit_read(new, reg).into()),
            };
            // Only one side may be bundled, so each goes by its own flags.
            let old_at = self.before.read_position(old, read);
            let new_at = self.after.read_position(new, place.reg().unwrap_or_default());
            let reader = Reader { inst: new, place, expected: *operand };
            let claim =
                |span, found| Claim { blocks, expected: Point { span, at: old_at }, found, reader, may_be_commuted };
            let found = match counterpart {
                Some(counterpart) => self.counterpart_storage(new, counterpart, storage::width(&wanted))?,
                None => Some(wanted.clone()),
            };
            if let Some(found) = found {
                let pairs = storage::zip(&wanted, &found);
                claims.extend(pairs.map(|(old, new)| claim(old, Found::At(Point { span: new, at: new_at }))));
            } else if let Some(memory @ (Counterpart::Memory(address) | Counterpart::Element(address, _))) = counterpart
            {
                let index = self.add_folded_load(new, &after[new].operands[address.clone()], memory.element_bits());
                let mut offset = 0;
                for span in wanted {
                    claims.push(claim(span, Found::Loaded { index, offset }));
                    offset += span.bits;
                }
            }
        }
        Ok(claims)
    }

    fn add_folded_load(&mut self, new: Inst, address: &[Operand], element_bits: Option<u8>) -> usize {
        let after = &mut self.after;
        let constant = address.iter().find_map(|operand| match *operand {
            Operand::Verbatim(Verbatim::ConstantPool, text) => {
                let id = after.function.texts[text].rsplit_once("%const.")?.1.parse().ok()?;
                uniform_bits(after.function.constant_value(id)?)
            }
            _ => None,
        });
        let form = Form::Folded {
            address: address.iter().map(|operand| after.keys.of(operand)).collect(),
            constant,
            element_bits,
        };
        let regs = address.iter().filter_map(Operand::reg).filter(|operand| operand.reg != Reg::None);
        after.add_computation(new, form, regs.map(|operand| (operand, after.spans(operand))).collect())
    }

    fn share_results(&mut self, old: Inst, new: Inst, mapping: &Mapping) -> Result<(), Verdict> {
        let before = self.before.function;
        self.before.prepare_defs(old);
        self.after.prepare_defs(new);
        let fixed = before[old].regs().filter(|(_, operand)| operand.is_implicit() && operand.phys().is_some());
        let operands = mapping.iter().map(|(index, counterpart)| (*index, Some(counterpart)));
        for (index, counterpart) in fixed.map(|(index, _)| (index, None)).chain(operands) {
            let operand = &before[old].operands[index];
            if !operand.reg().map_or(before.may_store(old), RegOperand::is_def) {
                continue;
            }
            let written = Self::storage_of(&self.before, operand);
            let found = match counterpart {
                Some(counterpart) => self.counterpart_storage(new, counterpart, storage::width(&written))?,
                None => Some(written.clone()),
            };
            let Some(found) = found else {
                let reason = format!("cannot follow the result that {} stores", quote(self.after.function, new));
                return Err(Verdict::unknown(reason, Some(new)));
            };
            let value = new_value(&mut self.shared, operand.reg().unwrap_or_default().reg, true);
            self.before.write_value(&written, self.before.position(old), value);
            self.after.write_value(&found, self.after.position(new), value);
        }
        Ok(())
    }

    /// Fixed registers stay, tied operands share a register, and an early-clobber shares none with an input.
    fn check_constraints(&self, old: Inst, new: Inst, mapping: &Mapping) -> Result<(), Verdict> {
        let (before, after) = (self.before.function, self.after.function);
        let wrong = |what: String| Err(Verdict::wrong(format!("{}: {what}", quote(after, new)), Some(new)));
        let given = |index: usize| match mapping.iter().find(|(mapped, _)| *mapped == index) {
            Some((_, Counterpart::Operand(place))) => after[new].reg_at(*place)?.phys(),
            Some(_) => None,
            None => before[old].reg(index).phys(),
        };
        for (index, operand) in before[old].regs() {
            let Some(reg) = given(index) else { continue };
            if operand.phys().is_some_and(|fixed| fixed != reg) {
                return wrong(format!("{} stands where the code had {}", after.show(reg), before.show(operand.reg)));
            }
            if let Some(def) = operand.tied_to().filter(|_| operand.is_use()).and_then(given).filter(|&def| def != reg)
            {
                return wrong(format!(
                    "{} and {} are tied, so they must be one register",
                    after.show(def),
                    after.show(reg)
                ));
            }
            for (other_index, other) in before[old].regs().filter(|_| operand.is_def() && operand.is_early_clobber()) {
                let is_chosen = operand.virt().is_some() || other.virt().is_some();
                let is_input =
                    other.is_use() && !other.is_undef() && other.tied_to() != Some(index) && other.reg != operand.reg;
                if let Some(input) =
                    given(other_index).filter(|&input| is_chosen && is_input && after.target.overlap(reg, input))
                {
                    return wrong(format!(
                        "the early-clobber {} overwrites the input {}",
                        after.show(reg),
                        after.show(input)
                    ));
                }
            }
        }
        Ok(())
    }
}

fn new_value(shared: &mut Vec<SharedValue>, reg: Reg, is_kept: bool) -> Value {
    shared.push(SharedValue { reg, is_kept });
    Value::Shared(shared.len() - 1)
}

/// 0 or -1, for an IR constant whose bits are all the same.
fn uniform_bits(constant: &str) -> Option<i64> {
    let value = constant.trim_end_matches(')').rsplit(' ').next()?;
    let digits = value.strip_prefix("0x").map(|digits| digits.trim_start_matches(['H', 'L', 'K', 'R']));
    match value {
        "zeroinitializer" | "0.000000e+00" | "0" => Some(0),
        "-1" => Some(-1),
        _ => digits.filter(|digits| digits.bytes().all(|digit| digit == b'0')).map(|_| 0),
    }
}
