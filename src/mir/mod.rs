//! The model of a machine function, with its reader and its printer.

mod arena;
mod block;
mod document;
mod frame;
mod function;
mod identity;
mod inline_asm;
mod instr;
mod operand;
mod print;
mod queries;
mod read;
mod register;
mod text;
mod unknown;

pub use arena::Arena;
pub use block::{Block, BlockData, Probability};
pub use frame::{Frame, StackObject, StackSlot};
pub use function::{Function, GivenSlots, Place, Properties};
pub use inline_asm::{AsmEffects, AsmGroup};
pub use instr::{Inst, Instr, InstrFlags, MemoryFlags, MemoryOperand};
pub use operand::{Mask, Operand, RegFlags, RegOperand, Verbatim};
pub use print::Show;
pub use read::{DUMP_END, DUMP_START, LoadOptions, Module, ReadError, RunLine, SLOT_SPACING, defined_name};
pub use register::{Reg, RegKind, VirtReg, VirtRegData, VirtRegName};
pub use text::{Text, Texts, is_harmful};
pub use unknown::{UnknownFact, UnknownKind};
