//! What an instruction, or the whole bundle that holds it, does to one register.

use smallvec::SmallVec;

use crate::mir::{Function, Inst, Reg, VirtReg};
use crate::target::{LaneMask, PhysReg};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct VirtAccess {
    /// It needs the value from before the bundle.
    pub reads: bool,
    pub writes: bool,
    /// What it reads and what it writes must be one physical register.
    pub tied: bool,
    /// Includes reads of values made inside the bundle, and the lanes that a partial def keeps.
    pub read_lanes: LaneMask,
    pub written_lanes: LaneMask,
    /// Each instruction and operand index that names the register.
    pub operands: SmallVec<(Inst, usize), 4>,
}

impl VirtAccess {
    pub fn of(function: &Function, inst: Inst, reg: VirtReg) -> Self {
        let mut access = Self::default();
        for member in function.bundle(inst) {
            for (index, operand) in function[member].regs().filter(|(_, operand)| operand.reg == reg) {
                access.operands.push((member, index));
                access.reads |= operand.reads();
                access.writes |= operand.is_def();
                access.tied |= if operand.is_def() { operand.reads() } else { operand.is_tied() };
                let lanes =
                    if operand.sub.is_some() { function.target.sub_reg_lanes(operand.sub) } else { LaneMask::ALL };
                if operand.is_def() {
                    access.written_lanes |= lanes;
                }
                if !operand.is_undef() {
                    access.read_lanes |= if operand.is_def() { !lanes } else { lanes };
                }
            }
        }
        access
    }
}

/// An operand counts *fully* if it is the register or a super-register of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PhysAccess {
    /// By a register mask.
    pub clobbered: bool,
    pub defined: bool,
    pub fully_defined: bool,
    pub read: bool,
    pub fully_read: bool,
    pub killed: bool,
    /// All of it is overwritten, and nothing reads the result.
    pub dead: bool,
    /// Some of it is overwritten, and nothing reads the result.
    pub partly_dead: bool,
}

impl PhysAccess {
    pub fn of(function: &Function, inst: Inst, reg: PhysReg) -> Self {
        let (mut access, mut has_live_def) = (Self::default(), false);
        for instr in function.bundle(inst).map(|member| &function[member]) {
            access.clobbered |= instr.masks().any(|mask| function.clobbers(mask, reg));
            for (_, operand) in instr.regs() {
                let Reg::Phys(named) = operand.reg else { continue };
                if !function.target.overlap(named, reg) {
                    continue;
                }
                let covers = function.target.has_sub_reg_eq(named, reg);
                if operand.reads() {
                    access.read = true;
                    access.fully_read |= covers;
                    access.killed |= covers && operand.is_kill();
                } else if operand.is_def() {
                    access.defined = true;
                    access.fully_defined |= covers;
                    has_live_def |= !operand.is_dead();
                }
            }
        }
        access.dead = !has_live_def && (access.fully_defined || access.clobbered);
        access.partly_dead = !has_live_def && access.defined && !access.dead;
        access
    }
}
