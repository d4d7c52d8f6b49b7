//! Opcodes: their flags and operands, and what probing LLVM showed about them.

use cranelift_entity::EntityRef;
use serde::{Deserialize, Serialize};

use super::description::{Counts, name_count};
use super::lazy::LazyTable;
use super::tables::Names;
use super::{Opcode, PhysReg, RegClass, Target};

#[derive(Serialize, Deserialize)]
pub(super) struct StoredOpcodes {
    names: String,
    info_of: Vec<u32>,
    infos: LazyTable<OpcodeInfo>,
    mode_count: u8,
    variable_classes: Vec<Vec<Option<RegClass>>>,
    folds: Vec<Fold>,
}

impl StoredOpcodes {
    pub fn count(&self) -> usize {
        self.info_of.len()
    }

    pub fn mode_count(&self) -> usize {
        self.mode_count.into()
    }

    pub fn is_consistent(&self, counts: &Counts) -> bool {
        let generic = self.names.split(' ').take(Opcode::GENERIC_NAMES.len());
        let fold_fits = |fold: &Fold| counts.has_opcode(fold.register_opcode) && counts.has_opcode(fold.memory_opcode);
        let covers_modes = |classes: &Vec<Option<RegClass>>| {
            classes.len() == counts.modes && classes.iter().flatten().all(|&class| counts.has_class(class))
        };
        name_count(&self.names) == counts.opcodes
            && generic.eq(Opcode::GENERIC_NAMES.iter().copied())
            && self.info_of.iter().all(|&info| (info as usize) < self.infos.len())
            && self.infos.iter().all(|info| info.is_consistent(counts, self.variable_classes.len()))
            && self.variable_classes.iter().all(covers_modes)
            && self.folds.iter().all(fold_fits)
    }

    pub fn load(mut self) -> Opcodes {
        self.folds.sort_by_key(Fold::key);
        Opcodes {
            names: Names::starting_at(1, self.names),
            info_of: self.info_of,
            infos: self.infos,
            variable_classes: self.variable_classes,
            folds: self.folds,
        }
    }
}

pub(super) struct Opcodes {
    names: Names,
    /// Many opcodes differ only in name, and share one of the `infos`.
    info_of: Vec<u32>,
    infos: LazyTable<OpcodeInfo>,
    /// For operands whose class varies, that class in each mode.
    variable_classes: Vec<Vec<Option<RegClass>>>,
    /// Sorted by register opcode, then by operand.
    folds: Vec<Fold>,
}

impl Opcodes {
    pub fn count(&self) -> usize {
        self.info_of.len()
    }

    #[cold]
    fn decode(&self, opcode: Opcode, mode: usize) -> Box<OpcodeInfo> {
        let mut info = self.infos.decode(self.info_of[opcode.index()] as usize);
        for operand in &mut info.operands {
            if let Some(row) = operand.variable_class {
                operand.class = self.variable_classes[usize::from(row)][mode];
            }
        }
        info
    }
}

/// The flags of LLVM's `MCInstrDesc`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct OpcodeFlags(u64);

bitflags::bitflags! {
    impl OpcodeFlags: u64 {
        const PRE_ISEL = 1 << 0;
        const VARIADIC = 1 << 1;
        const HAS_OPTIONAL_DEF = 1 << 2;
        const PSEUDO = 1 << 3;
        const META = 1 << 4;
        const RETURN = 1 << 5;
        const EH_SCOPE_RETURN = 1 << 6;
        const CALL = 1 << 7;
        const BARRIER = 1 << 8;
        const TERMINATOR = 1 << 9;
        const BRANCH = 1 << 10;
        const INDIRECT_BRANCH = 1 << 11;
        const COMPARE = 1 << 12;
        const MOVE_IMM = 1 << 13;
        const MOVE_REG = 1 << 14;
        const BITCAST = 1 << 15;
        const SELECT = 1 << 16;
        const DELAY_SLOT = 1 << 17;
        const FOLDABLE_AS_LOAD = 1 << 18;
        const MAY_LOAD = 1 << 19;
        const MAY_STORE = 1 << 20;
        const MAY_RAISE_FP_EXCEPTION = 1 << 21;
        const PREDICABLE = 1 << 22;
        const NOT_DUPLICABLE = 1 << 23;
        const UNMODELED_SIDE_EFFECTS = 1 << 24;
        const COMMUTABLE = 1 << 25;
        const CONVERTIBLE_TO_THREE_ADDRESS = 1 << 26;
        const USES_CUSTOM_INSERTER = 1 << 27;
        const HAS_POST_ISEL_HOOK = 1 << 28;
        const REMATERIALIZABLE = 1 << 29;
        const CHEAP_AS_A_MOVE = 1 << 30;
        const EXTRA_SOURCE_ALLOCATION_REQUIREMENT = 1 << 31;
        const EXTRA_DEF_ALLOCATION_REQUIREMENT = 1 << 32;
        const REG_SEQUENCE_LIKE = 1 << 33;
        const EXTRACT_SUBREG_LIKE = 1 << 34;
        const INSERT_SUBREG_LIKE = 1 << 35;
        const CONVERGENT = 1 << 36;
        const ADD = 1 << 37;
        const TRAP = 1 << 38;
        const VARIADIC_OPERANDS_ARE_DEFS = 1 << 39;
        const AUTHENTICATED = 1 << 40;
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct OpcodeInfo {
    pub flags: OpcodeFlags,
    /// How many of the explicit operands are defs.
    pub def_count: usize,
    /// The explicit operands. A variadic instruction may have more.
    pub operands: Vec<OperandInfo>,
    pub implicit_defs: Vec<PhysReg>,
    pub implicit_uses: Vec<PhysReg>,
    /// The target's own flags.
    pub ts_flags: u64,
    /// What LLVM's two-address pass is told: itinerary cycles, on the default CPU.
    pub latency: u32,
    pub commutations: Vec<Commutation>,
    pub stack_access: Option<StackAccess>,
}

impl OpcodeInfo {
    /// Whether the opcode has any of the flags.
    #[inline]
    pub fn has(&self, flags: OpcodeFlags) -> bool {
        self.flags.intersects(flags)
    }

    /// The class that an operand's register must be in, if the opcode says.
    #[inline]
    pub fn operand_class(&self, operand: usize) -> Option<RegClass> {
        self.operands.get(operand)?.class
    }

    fn is_consistent(&self, counts: &Counts, variable_classes: usize) -> bool {
        let exists = |operand: u8| usize::from(operand) < self.operands.len();
        let operand_fits = |operand: &OperandInfo| {
            operand.class.is_none_or(|class| counts.has_class(class))
                && operand.variable_class.is_none_or(|row| usize::from(row) < variable_classes)
                && operand.tied_to.is_none_or(exists)
        };
        let swap_fits = |swap: &Commutation| {
            exists(swap.first) && exists(swap.second) && swap.opcode.is_none_or(|opcode| counts.has_opcode(opcode))
        };
        let access_fits = |access: &StackAccess| {
            let fixed = access.immediates.iter().map(|(operand, _)| operand);
            fixed.chain(&access.absent_regs).chain([&access.value, &access.slot]).all(|&operand| exists(operand))
        };
        self.def_count <= self.operands.len()
            && self.operands.iter().all(operand_fits)
            && self.implicit_defs.iter().chain(&self.implicit_uses).all(|&reg| counts.has_reg(reg))
            && self.commutations.iter().all(swap_fits)
            && self.stack_access.as_ref().is_none_or(access_fits)
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct OperandInfo {
    pub class: Option<RegClass>,
    variable_class: Option<u16>,
    /// On a use, the def that must get the same register.
    pub tied_to: Option<u8>,
    pub early_clobber: bool,
    pub is_predicate: bool,
    pub is_optional_def: bool,
    pub kind: OperandType,
}

/// LLVM's `MCOI::OperandType`. The other numbers matter to no pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OperandType(pub u8);

impl OperandType {
    pub const IMMEDIATE: Self = Self(1);
    pub const REGISTER: Self = Self(2);
}

/// Two operands that LLVM swapped in a sample instruction whose immediates were all 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Commutation {
    pub first: u8,
    pub second: u8,
    /// The opcode afterwards, if it changes.
    pub opcode: Option<Opcode>,
    /// Whether the swap changed or depended on an immediate, so that only a rule can do it.
    pub involves_immediate: bool,
}

/// The shape in which an opcode is a plain load from a stack slot or store to one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StackAccess {
    pub is_store: bool,
    /// The operand that is loaded or stored.
    pub value: u8,
    /// The operand that names the slot.
    pub slot: u8,
    /// Operands that must be these immediates: a scale of 1, an offset of 0.
    pub immediates: Vec<(u8, i64)>,
    /// Operands that must be `$noreg`.
    pub absent_regs: Vec<u8>,
    /// Whether the value may have a sub-register index.
    pub allows_sub_reg: bool,
    /// How many bytes move, or 0 if LLVM does not say.
    pub bytes: u32,
}

/// An opcode that takes an address where another takes a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fold {
    pub register_opcode: Opcode,
    /// The operand that is replaced; none if that is the def and its tied use together.
    pub operand: Option<u8>,
    pub memory_opcode: Opcode,
    pub loads: bool,
    pub stores: bool,
    /// In bytes.
    pub min_align: u32,
    /// Whether the memory form may be unfolded into this register form again.
    pub reversible: bool,
    /// If the memory form reads one element and repeats it, the size of that.
    #[serde(default)]
    pub element_bits: Option<u8>,
}

impl Fold {
    fn key(&self) -> (Opcode, Option<u8>, bool) {
        (self.register_opcode, self.operand, self.element_bits.is_some())
    }
}

impl Target {
    pub fn opcode_count(&self) -> usize {
        self.opcode_infos.len()
    }

    /// Every opcode but [`Opcode::UNKNOWN`].
    pub fn opcodes(&self) -> impl Iterator<Item = Opcode> + use<> {
        (1..self.opcode_count()).map(Opcode::new)
    }

    #[inline]
    pub fn opcode(&self, opcode: Opcode) -> &OpcodeInfo {
        self.opcode_infos[opcode.index()].get_or_init(|| self.tables.opcodes.decode(opcode, self.mode))
    }

    pub fn opcode_name(&self, opcode: Opcode) -> &str {
        self.tables.opcodes.names.list[opcode.index()]
    }

    pub fn opcode_by_name(&self, name: &str) -> Option<Opcode> {
        self.tables.opcodes.names.find(name)
    }

    /// The form of `opcode` with memory in place of one operand.
    pub fn fold(&self, opcode: Opcode, operand: usize) -> Option<&Fold> {
        self.find_fold((opcode, Some(operand.try_into().ok()?), false))
    }

    /// The form that takes the operand from one element in memory.
    pub fn broadcast_fold(&self, opcode: Opcode, operand: usize) -> Option<&Fold> {
        self.find_fold((opcode, Some(operand.try_into().ok()?), true))
    }

    /// The form of a two-address `opcode` that reads, changes and writes memory.
    pub fn read_modify_write_fold(&self, opcode: Opcode) -> Option<&Fold> {
        self.find_fold((opcode, None, false))
    }

    /// The fold that made a memory opcode, if it can be undone. This searches the whole table.
    pub fn unfold(&self, memory_opcode: Opcode) -> Option<&Fold> {
        let mut folds = self.tables.opcodes.folds.iter();
        folds.find(|fold| fold.memory_opcode == memory_opcode && fold.reversible)
    }

    fn find_fold(&self, key: (Opcode, Option<u8>, bool)) -> Option<&Fold> {
        let folds = &self.tables.opcodes.folds;
        Some(&folds[folds.binary_search_by_key(&key, Fold::key).ok()?])
    }
}
