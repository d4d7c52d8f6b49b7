//! The instructions that an allocator may add, drop or repeat: copies, spills, reloads and whatever can be
//! rematerialised. Each side runs its own, and they are never paired.

use super::forms::{Form, Key};
use super::program::{Computation, Program, Value};
use super::storage::{self, Cell, Span, Spans};
use crate::mir::{Inst, Instr, Operand, Reg, RegOperand, StackSlot};
use crate::rules::meaning::{self, Meaning};
use crate::target::{FormOperand, Opcode, OpcodeFlags};

/// Stands for "to the end" in a span's length.
const UNBOUNDED: u32 = 1 << 24;

pub fn explicit(instr: &Instr) -> impl Iterator<Item = (usize, &Operand)> {
    instr.operands.iter().enumerate().filter(|(_, operand)| !operand.reg().is_some_and(RegOperand::is_implicit))
}

fn explicit_regs(instr: &Instr) -> impl Iterator<Item = RegOperand> {
    explicit(instr).filter_map(|(_, operand)| operand.reg()).filter(|operand| operand.reg != Reg::None)
}

impl<'a> Program<'a> {
    /// Records what the instruction does and returns true, if it is one of these.
    pub fn run_movable(&mut self, inst: Inst) -> bool {
        let instr = &self.function[inst];
        if instr.is_debug() || matches!(instr.opcode, Opcode::BUNDLE | Opcode::CFI_INSTRUCTION) {
            return true;
        }
        match instr.opcode {
            // It makes no code, so a physical register keeps its bits.
            Opcode::KILL => self.undefine(inst, |operand| operand.virt().is_some()),
            Opcode::IMPLICIT_DEF => {
                self.prepare_defs(inst);
                self.undefine(inst, |operand| !operand.is_implicit());
            }
            _ => {
                return self.run_known_meaning(inst).is_some()
                    || self.run_copy(inst).is_some()
                    || self.run_slot_access(inst).is_some()
                    || self.run_computation(inst).is_some();
            }
        }
        true
    }

    fn undefine(&mut self, inst: Inst, is_lost: impl Fn(RegOperand) -> bool) {
        for (_, def) in self.function[inst].regs().filter(|&(_, operand)| operand.is_def() && is_lost(operand)) {
            self.write_value(&self.spans(def), self.position(inst), Value::Undefined);
        }
    }

    /// Records all that the defs destroy, before they are given their values.
    pub fn prepare_defs(&mut self, inst: Inst) {
        let (function, at) = (self.function, self.position(inst));
        for (_, def) in function[inst].regs().filter(|(_, operand)| operand.is_def()) {
            let lost = match def.reg {
                Reg::Virt(reg) if def.is_undef() => self.spans(RegOperand::def(reg)),
                // The rewriter marks the whole register when a part is written, but the other parts stay.
                Reg::Phys(reg) if def.is_implicit() && !function.info(inst).implicit_defs.contains(&reg) => {
                    if !self.is_reference || function.subtarget.is_reserved(reg) {
                        continue;
                    }
                    self.spans(def)
                }
                // No one may count on the bits of a unit that lie beyond the register written.
                Reg::Phys(_) if self.is_reference => {
                    self.spans(def).into_iter().map(|span| Span { bits: UNBOUNDED, ..span }).collect()
                }
                _ => self.spans(def),
            };
            self.write_value(&lost, at, Value::Undefined);
        }
    }

    /// Gives each def of an instruction that has no counterpart a value.
    pub fn define_all(&mut self, inst: Inst, mut value: impl FnMut(Reg) -> Value) {
        self.prepare_defs(inst);
        for (_, def) in self.function[inst].regs().filter(|(_, operand)| operand.is_def()) {
            self.write_value(&self.spans(def), self.position(inst), value(def.reg));
        }
    }

    /// Empty where the code before says that the value does not matter.
    pub fn read_spans(&self, operand: RegOperand) -> Spans {
        if self.is_reference && operand.is_use() && operand.is_undef() { Spans::new() } else { self.spans(operand) }
    }

    pub fn slot_spans(&self, slot: StackSlot, bits: u32) -> Spans {
        [Span { cell: Cell::Slot(slot), offset: 0, bits }].into_iter().collect()
    }

    /// A `COPY`, or a move of the target's that becomes a plain spill or reload when it is folded.
    fn run_copy(&mut self, inst: Inst) -> Option<()> {
        let (target, instr) = (self.function.target, &self.function[inst]);
        let (to, from) = (instr.reg_at(0).filter(|to| to.is_def())?, instr.reg_at(1).filter(|from| from.is_use())?);
        let mut source = self.read_spans(from);
        if !instr.is_copy() {
            let folds = [1, 0].into_iter().filter_map(|operand| target.fold(instr.opcode, operand));
            let access = folds.filter_map(|fold| target.opcode(fold.memory_opcode).stack_access.as_ref()).next();
            let bytes = access.filter(|_| explicit(instr).count() == 2)?.bytes;
            source = storage::split(&source, if bytes == 0 { UNBOUNDED } else { bytes * 8 }).0;
        }
        self.prepare_defs(inst);
        self.write_move(&self.spans(to), self.position(inst), &source, self.read_position(inst, from));
        Some(())
    }

    fn run_slot_access(&mut self, inst: Inst) -> Option<()> {
        let (function, instr) = (self.function, &self.function[inst]);
        let slot = instr.operands.iter().find_map(|operand| self.keys.spill_slot(operand))?;
        let (is_store, values, bytes) = self.described_access(inst).or_else(|| self.access_like_a_spill(inst))?;
        let spans: Spans = values.iter().flat_map(|&value| self.read_spans(value)).collect();

        let sizes = [u64::from(bytes), function.frame.objects[slot].size];
        let room = sizes.into_iter().filter(|&size| size > 0).map(|size| size.saturating_mul(8)).min();
        let nominal = |value: &RegOperand| value.phys().and_then(|reg| self.layouts.reg_width(reg)).unwrap_or(0);
        let is_cut = |&room: &u64| room < values.iter().map(nominal).sum::<u32>().into();
        let in_slot = self.slot_spans(slot, room.filter(is_cut).map_or(storage::width(&spans), |room| room as u32));

        let (at, read_at) = (self.position(inst), self.read_position(inst, *values.first()?));
        self.prepare_defs(inst);
        if is_store {
            self.write_value(
                &self.slot_spans(slot, if spans.is_empty() { UNBOUNDED } else { 0 }),
                at,
                Value::Undefined,
            );
            self.write_move(&in_slot, at, &spans, read_at);
        } else {
            self.write_move(&spans, at, &in_slot, read_at);
        }
        Some(())
    }

    /// Whether it stores, the registers that move, and how many bytes if that is known.
    fn described_access(&self, inst: Inst) -> Option<(bool, Vec<RegOperand>, u32)> {
        let (instr, access) = (&self.function[inst], self.function.info(inst).stack_access.as_ref()?);
        let key = |index: u8| instr.operands.get(usize::from(index)).map(|operand| self.keys.of(operand));
        let is_plain = key(access.slot) == Some(Key::SpillSlot)
            && access.immediates.iter().all(|&(index, value)| key(index) == Some(Key::Imm(value)))
            && access.absent_regs.iter().all(|&index| key(index) == Some(Key::Absent));
        let value = instr.reg_at(access.value.into()).filter(|_| is_plain)?;
        Some((access.is_store, vec![value], access.bytes))
    }

    /// An access in the very form in which the target spills or reloads some class, such as a pair by its halves.
    fn access_like_a_spill(&self, inst: Inst) -> Option<(bool, Vec<RegOperand>, u32)> {
        let (function, instr) = (self.function, &self.function[inst]);
        let (is_store, subtarget) = (function.may_store(inst), &function.subtarget);
        if is_store == function.may_load(inst) {
            return None;
        }
        let forms = function
            .target
            .classes()
            .filter_map(|class| if is_store { subtarget.spill_form(class) } else { subtarget.reload_form(class) });
        forms.filter(|form| form.opcode == instr.opcode).find_map(|form| {
            let mut values = Vec::new();
            for (expected, (_, operand)) in form.operands.iter().zip(explicit(instr)) {
                match *expected {
                    FormOperand::Value(..) => values.push(operand.reg()?),
                    FormOperand::Imm(value) if operand.imm() != Some(value) => return None,
                    _ => {}
                }
            }
            Some((is_store, values, 0))
        })
    }

    /// Copies, constants and extensions, which an allocator may make with another opcode than the code before.
    fn run_known_meaning(&mut self, inst: Inst) -> Option<()> {
        let (instr, at) = (&self.function[inst], self.position(inst));
        let meaning = meaning::of(self.function, instr)?;
        let slot = |index: usize| self.keys.spill_slot(instr.operands.get(index)?);
        match meaning {
            Meaning::Copy { source } => {
                let (to, from) = (instr.reg_at(0)?, instr.reg_at(source)?);
                self.prepare_defs(inst);
                self.write_move(&self.spans(to), at, &self.read_spans(from), self.read_position(inst, from));
            }
            Meaning::Constant { value, stored_bits } => {
                let result = match stored_bits {
                    Some(bits) => self.slot_spans(slot(0)?, bits),
                    None => self.spans(instr.reg_at(0)?),
                };
                let index = self.add_computation(inst, Form::Constant(self.keys.of(&value)), Vec::new());
                self.prepare_defs(inst);
                self.write_value(&result, at, Value::Computed { index, result: 0 });
            }
            Meaning::Extension { bits, is_signed, is_load } => {
                let operand = if is_load { RegOperand::default() } else { instr.reg_at(1)? };
                let source = if is_load { self.slot_spans(slot(1)?, bits) } else { self.read_spans(operand) };
                let source = storage::split(&source, bits).0;
                let (low, high) = storage::split(&self.spans(instr.reg_at(0)?), bits);
                let index = self.add_computation(inst, Form::Extension { is_signed }, vec![(operand, source.clone())]);
                self.prepare_defs(inst);
                self.write_move(&low, at, &source, self.read_position(inst, operand));
                self.write_value(&high, at, Value::Computed { index, result: bits as usize });
            }
        }
        Some(())
    }

    fn run_computation(&mut self, inst: Inst) -> Option<()> {
        let (function, instr, info) = (self.function, &self.function[inst], self.function.info(inst));
        let reads = || explicit_regs(instr).filter(|operand| operand.is_use());
        let is_pure = info.has(OpcodeFlags::REMATERIALIZABLE)
            && !info.has(OpcodeFlags::MAY_STORE | OpcodeFlags::CALL | OpcodeFlags::TERMINATOR)
            && (!function.may_load(inst) || function.is_invariant_load(inst))
            && !instr.operands.iter().any(|operand| self.keys.spill_slot(operand).is_some());
        // Ties and early-clobbers are checked as instructions are paired.
        let is_constrained = instr.regs().any(|(_, operand)| {
            (operand.is_use() && operand.is_tied() && !operand.is_undef())
                || (operand.is_early_clobber() && reads().any(|read| !read.is_undef()))
        });
        if !is_pure || is_constrained || info.def_count == 0 {
            return None;
        }
        // An implicit read of a reserved register, such as a mode, does not stop a target from rematerialising.
        let implicit = info.implicit_uses.iter().filter(|&&reg| !function.subtarget.is_reserved(reg));
        let inputs = reads().chain(implicit.map(|&reg| self.implicit_read(inst, reg)));
        let form = Form::Operation {
            opcode: instr.opcode,
            operands: explicit(instr).skip(info.def_count).map(|(_, operand)| self.keys.of(operand)).collect(),
            is_plain_load: info.has(OpcodeFlags::FOLDABLE_AS_LOAD),
            element_bits: meaning::element_bits(self.function.target, instr.opcode),
        };
        let index = self.add_computation(inst, form, inputs.map(|input| (input, self.read_spans(input))).collect());
        self.prepare_defs(inst);
        let defs = explicit_regs(instr).filter(|operand| operand.is_def());
        for (result, def) in defs.chain(info.implicit_defs.iter().map(|&reg| RegOperand::def(reg))).enumerate() {
            self.write_value(&self.spans(def), self.position(inst), Value::Computed { index, result });
        }
        Some(())
    }

    pub fn add_computation(&mut self, inst: Inst, form: Form<'a>, inputs: Vec<(RegOperand, Spans)>) -> usize {
        self.computations.push(Computation { inst, form, inputs });
        self.computations.len() - 1
    }
}
