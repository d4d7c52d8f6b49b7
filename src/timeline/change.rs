//! The small reversible changes that a timeline is made of.

use std::mem::swap;
use std::rc::Rc;

use smallvec::SmallVec;

use super::{Allocation, State};
use crate::analysis::{Interval, Liveness, SlotChange, Span};
use crate::mir::{Block, BlockData, Inst, Instr, Operand, Place, Properties, Reg, StackSlot, VirtReg, VirtRegData};
use crate::target::{LaneMask, PhysReg, RegUnit};

/// A change holds whichever value is not in force, and [`Change::swap`] exchanges the two.
/// Undoing and redoing are therefore one operation, and cannot disagree.
#[derive(Clone)]
pub enum Change {
    /// Puts an instruction at a place or, with none, takes it out.
    Place(Inst, Option<Place>),
    Instr(Inst, Box<Instr>),
    Operand(Inst, u32, Operand),
    /// Shows or hides the newest register.
    NewVirtReg(VirtReg),
    VirtReg(VirtReg, Box<VirtRegData>),
    Hints(VirtReg, SmallVec<Reg, 2>),
    /// Shows the newest block at this position of the layout, or hides it.
    NewBlock(Block, u32),
    Block(Block, Box<BlockData>),
    /// Puts a predecessor at this place of the list or, with none, takes it out. A block can have thousands.
    Predecessor(Block, u32, Option<Block>),
    BlockLiveIns(Block, Vec<(PhysReg, LaneMask)>),
    Layout(Vec<Block>),
    JumpTable(u32, Vec<Block>),
    /// Shows or hides the newest stack object.
    NewStackObject(StackSlot),
    /// Adds an entry to a list of the header or, with none, takes the newest away.
    HeaderEntry(Option<Box<(&'static str, String)>>),
    LiveIns(Vec<(PhysReg, Option<VirtReg>)>),
    Properties(Properties),
    Liveness(Box<Liveness>),
    Slots(SlotChange),
    Interval(VirtReg, Option<Rc<Interval>>),
    /// Adds a span of fixed liveness or, if it is there, removes it.
    Fixed(RegUnit, Span),
    Allocation(VirtReg, Allocation),
    Withheld(Vec<PhysReg>),
    /// A step that regscope did not make itself, such as the passes of a real compile that it does not model.
    Whole(Box<State>),
}

impl Change {
    /// Where the kind of change is known, inlining leaves only its arm.
    #[inline(always)]
    pub fn swap(&mut self, state: &mut State) {
        let function = &mut state.function;
        match self {
            Self::Place(inst, place) => match place.take() {
                Some(place) => function.place(*inst, place),
                None => *place = Some(function.unplace(*inst)),
            },
            Self::Instr(inst, instr) => swap(&mut function.instrs[*inst], instr),
            Self::Operand(inst, index, operand) => swap(&mut function.instrs[*inst].operands[*index as usize], operand),
            Self::NewVirtReg(reg) => function.virt_regs.toggle(*reg),
            Self::VirtReg(reg, data) => swap(&mut function.virt_regs[*reg], data),
            Self::Hints(reg, hints) => swap(&mut function.virt_regs[*reg].hints, hints),
            Self::NewBlock(block, position) => {
                function.blocks.toggle(*block);
                if function.blocks.contains(*block) {
                    function.layout.insert(*position as usize, *block);
                } else {
                    function.layout.remove(*position as usize);
                }
            }
            Self::Block(block, data) => swap(&mut function.blocks[*block], data),
            Self::Predecessor(block, index, other) => {
                let (list, index) = (&mut function.blocks[*block].predecessors, *index as usize);
                match other.take() {
                    Some(other) => list.insert(index, other),
                    None => *other = Some(list.remove(index)),
                }
            }
            Self::BlockLiveIns(block, live_ins) => swap(&mut function.blocks[*block].live_ins, live_ins),
            Self::Layout(layout) => swap(&mut function.layout, layout),
            Self::JumpTable(index, blocks) => swap(&mut function.jump_tables[*index as usize], blocks),
            Self::NewStackObject(slot) => function.frame.objects.toggle(*slot),
            Self::HeaderEntry(entry) => match entry.take() {
                Some(entry) => function.added_entries.push(*entry),
                None => *entry = function.added_entries.pop().map(Box::new),
            },
            Self::LiveIns(live_ins) => swap(&mut function.live_ins, live_ins),
            Self::Properties(properties) => swap(&mut function.properties, properties),
            Self::Liveness(live) => swap(&mut state.live, live),
            Self::Slots(change) => state.live.slots.swap(change),
            Self::Interval(reg, interval) => swap(&mut state.live.intervals[*reg], interval),
            Self::Fixed(unit, span) => {
                let spans = &mut state.live.fixed[*unit];
                match spans.binary_search(span) {
                    Ok(index) => drop(spans.remove(index)),
                    Err(index) => spans.insert(index, *span),
                }
            }
            Self::Allocation(reg, allocation) => swap(&mut state.allocations[*reg], allocation),
            Self::Withheld(regs) => swap(&mut state.withheld, regs),
            Self::Whole(other) => swap(state, other),
        }
    }
}
