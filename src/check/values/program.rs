//! One side of the check as a list of writes, and the search for where the bits in some place came from.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::forms::{Form, Keys};
use super::storage::{self, Cell, Layouts, Span, Spans};
use crate::mir::{Block, Function, Inst, Mask, Properties, RegOperand};
use crate::target::{Opcode, PhysReg, RegUnit};

/// Blocks and instructions are counted through the function. A read at a position sees the writes of all
/// earlier ones.
pub type Position = u32;

/// Some bits, as they are just before a position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Point {
    pub span: Span,
    pub at: Position,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    /// In the code before, bits that may be anything; in the code after, bits that cannot be relied on.
    Undefined,
    /// What the unit held when the function was called.
    Initial(RegUnit),
    /// A result that both sides know by one number, because they have the same instruction in the same place.
    Shared(usize),
    /// One result of one of [`Program::computations`].
    Computed { index: usize, result: usize },
}

#[derive(Clone, Copy)]
pub enum Source {
    /// From this bit of the value on.
    Value(Value, u32),
    Moved(Point),
}

#[derive(Clone, Copy)]
struct Write {
    span: Span,
    at: Position,
    source: Source,
}

/// A result that depends only on the inputs, so that it may be computed again anywhere.
pub struct Computation<'a> {
    pub inst: Inst,
    pub form: Form<'a>,
    pub inputs: Vec<(RegOperand, Spans)>,
}

/// Where bits came from, as far as their block tells.
#[derive(Clone, Copy)]
pub struct Trace {
    /// The bits as they were written, or as they were at the start of the block. This may be only the
    /// first of those asked for.
    pub span: Span,
    /// The value and the first bit of it, unless it comes from outside the block.
    pub value: Option<(Value, u32)>,
    pub written_at: Position,
    /// The earliest of the copies, spills and reloads that it passed through.
    pub moved_at: Option<Position>,
}

/// All that may be in some bits at the start of a block.
#[derive(Default)]
pub struct Reach {
    /// Each with its distance from the first bit asked for.
    pub origins: Vec<(u32, Trace)>,
    /// The code between those origins and the block.
    pub stretches: Vec<Range<Position>>,
}

pub struct Program<'a> {
    pub function: &'a Function,
    pub layouts: &'a Layouts,
    pub keys: Keys<'a>,
    /// Whether this is the code before allocation.
    pub is_reference: bool,
    pub computations: Vec<Computation<'a>>,
    /// By position; none at the start of a block.
    insts: Vec<Option<Inst>>,
    positions: SecondaryMap<Inst, Position>,
    extents: SecondaryMap<Block, Range<Position>>,
    writes: FxHashMap<Cell, Vec<Write>>,
    masks: Vec<(Position, Mask)>,
}

impl<'a> Program<'a> {
    pub fn new(function: &'a Function, reference: &Function, layouts: &'a Layouts, is_reference: bool) -> Self {
        let (mut insts, mut positions, mut extents) = (Vec::new(), SecondaryMap::new(), SecondaryMap::new());
        let mut masks = Vec::new();
        for &block in &function.layout {
            let start = insts.len() as Position;
            let unwinder = function.subtarget.landing_pad_mask().filter(|_| function[block].is_landing_pad);
            masks.extend(unwinder.map(|mask| (start, Mask::Named(mask))));
            insts.push(None);
            for inst in function.insts(block) {
                positions[inst] = insts.len() as Position;
                masks.extend(function[inst].masks().map(|mask| (positions[inst], mask)));
                insts.push(Some(inst));
            }
            extents[block] = start..insts.len() as Position;
        }
        let (keys, computations, writes) = (Keys::new(function, reference), Vec::new(), FxHashMap::default());
        Self { function, layouts, keys, is_reference, computations, insts, positions, extents, writes, masks }
    }

    pub fn position(&self, inst: Inst) -> Position {
        self.positions[inst]
    }

    pub fn inst_at(&self, at: Position) -> Option<Inst> {
        self.insts[at as usize]
    }

    /// The members of a bundle read before any of them writes, unless the operand is `internal`.
    pub fn read_position(&self, inst: Inst, operand: RegOperand) -> Position {
        self.position(if operand.is_internal() { inst } else { self.function.bundle_start(inst) })
    }

    /// An implicit read of a fixed register, with the flags that the instruction gives it.
    pub fn implicit_read(&self, inst: Inst, reg: PhysReg) -> RegOperand {
        let mut operands = self.function[inst].regs().map(|(_, operand)| operand);
        let is_it = |operand: &RegOperand| operand.is_use() && operand.is_implicit() && operand.phys() == Some(reg);
        operands.find(is_it).unwrap_or(RegOperand::read(reg))
    }

    pub fn start(&self, block: Block) -> Position {
        self.extents[block].start
    }

    /// Where control leaves `block` for `successor`: an exception or an `asm goto` leaves in the middle.
    pub fn exit(&self, block: Block, successor: Block) -> Position {
        let (function, to) = (self.function, &self.function[successor]);
        let leaves = |&inst: &Inst| {
            (to.is_landing_pad && function.is_call(inst))
                || (to.is_asm_goto_target && function[inst].opcode == Opcode::INLINEASM_BR)
        };
        let early = (to.is_landing_pad || to.is_asm_goto_target).then(|| function.insts_backward(block).find(leaves));
        early.flatten().map_or(self.extents[block].end, |inst| self.position(inst) + 1)
    }

    pub fn spans(&self, operand: RegOperand) -> Spans {
        self.layouts.operand(self.function, operand)
    }

    /// Of two writes at one position, the later call wins.
    pub fn write(&mut self, span: Span, at: Position, source: Source) {
        let writes = self.writes.entry(span.cell).or_default();
        writes.insert(writes.partition_point(|write| write.at <= at), Write { span, at, source });
    }

    pub fn write_value(&mut self, spans: &[Span], at: Position, value: Value) {
        let mut offset = 0;
        for &span in spans {
            self.write(span, at, Source::Value(value, offset));
            offset += span.bits;
        }
    }

    /// What `from` is too short for becomes undefined.
    pub fn write_move(&mut self, to: &[Span], at: Position, from: &[Span], read_at: Position) {
        self.write_value(&storage::split(to, storage::width(from)).1, at, Value::Undefined);
        for (to, from) in storage::zip(to, from) {
            self.write(to, at, Source::Moved(Point { span: from, at: read_at }));
        }
    }

    pub fn is_written(&self, span: Span, stretch: &Range<Position>) -> bool {
        self.last_write(span, stretch).1.is_some()
    }

    /// The latest write to the first bit of `span`, and how much of `span` has the same one.
    fn last_write(&self, mut span: Span, stretch: &Range<Position>) -> (Span, Option<Write>) {
        let writes = self.writes.get(&span.cell).map_or(&[][..], |writes| writes);
        let earlier = writes[..writes.partition_point(|write| write.at < stretch.end)].iter().rev();
        let mut found = None;
        for write in earlier.take_while(|write| write.at >= stretch.start) {
            if write.span.offset > span.offset {
                span = span.take(write.span.offset - span.offset);
            } else if write.span.end() > span.offset {
                (span, found) = (span.take(write.span.end() - span.offset), Some(*write));
                break;
            }
        }
        // A call's own results come after its mask.
        let since = found.map_or(stretch.start, |write| write.at + 1);
        let masks = self.masks[..self.masks.partition_point(|&(at, _)| at < stretch.end)].iter().rev();
        if let Cell::Unit(unit) = span.cell {
            for &(at, mask) in masks.take_while(|&&(at, _)| at >= since) {
                match self.preserved_bits(mask, unit, span.end()).checked_sub(span.offset) {
                    Some(kept @ 1..) => span = span.take(kept),
                    _ => return (span, Some(Write { span, at, source: Source::Value(Value::Undefined, 0) })),
                }
            }
        }
        (span, found)
    }

    /// How many of the unit's first `wanted` bits survive a call.
    fn preserved_bits(&self, mask: Mask, unit: RegUnit, wanted: u32) -> u32 {
        let function = self.function;
        let mut kept = if function.subtarget.is_unit_reserved(unit) { wanted } else { 0 };
        for &reg in function.target.unit_regs(unit) {
            if kept < wanted && !function.clobbers(mask, reg) {
                kept = self
                    .layouts
                    .layout(reg)
                    .iter()
                    .filter(|part| part.0 == unit)
                    .fold(kept, |most, part| most.max(part.1));
            }
        }
        kept
    }

    /// Follows the bits back through copies, spills and reloads, within the block.
    pub fn trace(&self, block: Block, mut point: Point) -> Trace {
        let (start, mut moved_at) = (self.start(block), None);
        loop {
            if let Cell::Unit(unit) = point.span.cell
                && self.is_constant(unit)
            {
                let value = Some((Value::Initial(unit), point.span.offset));
                return Trace { span: point.span, value, written_at: start, moved_at };
            }
            let (span, write) = self.last_write(point.span, &(start..point.at));
            let Some(write) = write else { return Trace { span, value: None, written_at: start, moved_at } };
            let distance = span.offset - write.span.offset;
            match write.source {
                Source::Value(value, offset) => {
                    return Trace { span, value: Some((value, offset + distance)), written_at: write.at, moved_at };
                }
                Source::Moved(from) => {
                    point = Point { span: from.span.skip(distance).take(span.bits), at: from.at };
                    moved_at = Some(write.at);
                }
            }
        }
    }

    fn is_constant(&self, unit: RegUnit) -> bool {
        let subtarget = &self.function.subtarget;
        subtarget.is_unit_reserved(unit)
            && self.function.target.unit_regs(unit).iter().any(|&reg| subtarget.is_constant(reg))
    }

    /// What is in the bits when the function is called.
    pub fn initial(&self, span: Span) -> Trace {
        let function = self.function;
        let value = match span.cell {
            Cell::Unit(unit) => {
                let has_unit = |&(reg, _): &(PhysReg, _)| function.target.units(reg).contains(&unit);
                let is_given = !self.is_reference
                    || !function.properties.contains(Properties::TRACKS_LIVENESS)
                    || function.subtarget.is_unit_reserved(unit)
                    || function[function.layout[0]].live_ins.iter().any(has_unit);
                if is_given { Value::Initial(unit) } else { Value::Undefined }
            }
            _ => Value::Undefined,
        };
        Trace { span, value: Some((value, span.offset)), written_at: 0, moved_at: None }
    }

    /// Follows the bits back from the start of a block, along every path.
    pub fn reach(&self, block: Block, span: Span) -> Reach {
        let (mut reach, mut seen) = (Reach::default(), FxHashSet::default());
        let mut pending = vec![(block, span, 0)];
        while let Some((block, span, distance)) = pending.pop() {
            if block == self.function.layout[0] {
                reach.origins.push((distance, self.initial(span)));
            }
            for &predecessor in &self.function[block].predecessors {
                let (exit, mut done) = (self.exit(predecessor, block), 0);
                while done < span.bits {
                    let trace = self.trace(predecessor, Point { span: span.skip(done), at: exit });
                    reach.stretches.push(trace.written_at..exit);
                    if trace.value.is_some() {
                        reach.origins.push((distance + done, trace));
                    } else if seen.insert((predecessor, trace.span, distance + done)) {
                        pending.push((predecessor, trace.span, distance + done));
                    }
                    done += trace.span.bits;
                }
            }
        }
        reach
    }
}
