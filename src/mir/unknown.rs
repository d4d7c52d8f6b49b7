//! What a function uses that its target description lacks, and other reasons why no pass can run on it.

use std::fmt;

use super::{Function, RegKind};
use crate::target::{OpcodeFlags, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnknownKind {
    Opcode,
    Register,
    Class,
    SubRegIndex,
    Mask,
    /// A dump shortens a mask so that it fits none of the target's, or several.
    DumpedMask,
}

#[derive(Clone, Debug)]
pub struct UnknownFact {
    pub kind: UnknownKind,
    pub name: String,
    target: &'static Target,
}

impl UnknownFact {
    /// The known name that is most like it.
    pub fn nearest(&self) -> Option<&'static str> {
        let target = self.target;
        let known: Vec<&str> = match self.kind {
            UnknownKind::Opcode => target.opcodes().map(|opcode| target.opcode_name(opcode)).collect(),
            UnknownKind::Register => target.regs().map(|reg| target.reg_name(reg)).collect(),
            UnknownKind::Class => target.classes().map(|class| target.class_name(class)).collect(),
            UnknownKind::SubRegIndex => target.sub_reg_indexes().map(|index| target.sub_reg_name(index)).collect(),
            UnknownKind::Mask => target.masks().map(|mask| target.mask_name(mask)).collect(),
            UnknownKind::DumpedMask => return None,
        };
        let name = self.name[..self.name.floor_char_boundary(100)].to_ascii_lowercase();
        known.into_iter().min_by_key(|known| strsim::osa_distance(&known.to_ascii_lowercase(), &name))
    }
}

impl fmt::Display for UnknownFact {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (name, target) = (self.name.escape_debug(), self.target);
        let what = match self.kind {
            UnknownKind::Opcode => "has no opcode",
            UnknownKind::Register => "has no register",
            UnknownKind::Class => "has no register class",
            UnknownKind::SubRegIndex => "has no sub-register index",
            UnknownKind::Mask => "has no register mask",
            UnknownKind::DumpedMask => {
                return f.write_str(
                    "the dump cuts a `<regmask>` too short to tell which it is; \
                     make the dump again with `-print-regmask-num-regs=-1`",
                );
            }
        };
        write!(f, "the description of {} from LLVM {} {what} `{name}`", target.name(), target.llvm_version())?;
        if let Some(nearest) = self.nearest() {
            write!(f, " (the nearest is `{nearest}`)")?;
        }
        f.write_str("; if the file comes from another LLVM, describe that one with `regscope target import`")
    }
}

impl Function {
    /// Every name in the function that the target description lacks, once each.
    pub fn unknown_facts(&self) -> Vec<UnknownFact> {
        let fact = |kind, name: &str| UnknownFact { kind, name: name.into(), target: self.target };
        let mut classes: Vec<&str> = (self.classless_regs().into_iter())
            .filter_map(|reg| match self[reg].kind {
                RegKind::Unknown(name) if !name.is_empty() => Some(&self.texts[name]),
                _ => None,
            })
            .collect();
        classes.sort_unstable();
        classes.dedup();
        let names = self.document.unknown.iter().map(|(kind, name)| fact(*kind, name));
        names.chain(classes.into_iter().map(|name| fact(UnknownKind::Class, name))).collect()
    }

    /// Whether some operand or opcode is carried as text because the target description lacks its name.
    pub fn has_unknown_names(&self) -> bool {
        !self.document.unknown.is_empty()
    }

    /// Each mention in the code of a register that has no class.
    fn classless_regs(&self) -> Vec<super::VirtReg> {
        if self.virt_regs.keys().all(|reg| self.try_class(reg).is_some()) {
            return Vec::new();
        }
        let operands = self.all_insts().flat_map(|inst| &self[inst].operands);
        operands.filter_map(|operand| operand.virt()).filter(|&reg| self.try_class(reg).is_none()).collect()
    }

    /// Why the function can be shown but not analysed or allocated, if that is so. Otherwise every register
    /// in its code has a class.
    pub fn obstacle(&self) -> Option<String> {
        if let Some(fact) = self.unknown_facts().first() {
            return Some(fact.to_string());
        }
        let generic =
            "the function is generic (GlobalISel) MIR, and registers are allocated after `instruction-select`";
        if let Some(inst) = self.all_insts().find(|&inst| self.info(inst).has(OpcodeFlags::PRE_ISEL)) {
            return Some(format!("`{}` is not selected: {generic}", self.opcode_name(&self[inst])));
        }
        let reg = *self.classless_regs().first()?;
        Some(match self[reg].kind {
            RegKind::Generic { .. } => format!("{} has no class: {generic}", self.show(reg)),
            _ => format!("{0} has no register class; give it one, as in `{0}:CLASS`", self.show(reg)),
        })
    }
}
