//! Holding a bundle's header against its members.

use super::summary::{Summary, Traced};
use crate::mir::{Function, Inst, RegFlags, RegOperand};
use crate::target::Opcode;

#[derive(Clone, Debug, PartialEq)]
pub struct Description {
    pub header: Option<Inst>,
    pub members: Vec<Inst>,
    /// The header's operands or, without a header, those that finalizing would give it.
    pub operands: Vec<Traced>,
    /// Where the header or an `internal` flag is not what the members call for, in sentences.
    pub disagreements: Vec<String>,
}

/// The bundle that holds `inst`, if one does.
pub fn describe(function: &Function, inst: Inst) -> Option<Description> {
    let mut members: Vec<Inst> = function.is_bundled(inst).then(|| function.bundle(inst).collect())?;
    let header = (function[members[0]].opcode == Opcode::BUNDLE).then(|| members.remove(0));
    let summary = Summary::of(function, &members);
    let Some(written) = header.map(|header| &function[header]) else {
        return Some(Description {
            header,
            members,
            operands: summary.operands().collect(),
            disagreements: Vec::new(),
        });
    };

    let is_same = |a: RegOperand, b: RegOperand| (a.reg, a.is_def()) == (b.reg, b.is_def());
    let name = |operand: RegOperand| {
        format!("the {} of {}", if operand.is_def() { "def" } else { "read" }, function.show(operand.reg))
    };
    let (mut operands, mut disagreements) = (Vec::new(), Vec::new());
    for (_, operand) in written.regs() {
        let expected = summary.operands().find(|expected| is_same(expected.operand, operand));
        // Earlier versions of LLVM list each part of a def as well.
        let whole = || {
            let mut defs = summary.operands().filter(|it| it.operand.is_def() && operand.is_def());
            let holds = |(whole, part)| function.target.has_sub_reg_eq(whole, part);
            defs.find(|def| def.operand.phys().zip(operand.phys()).is_some_and(holds))
        };
        let member = expected.or_else(whole).and_then(|source| source.member);
        operands.push(Traced { operand, member });
        if member.is_none() {
            disagreements.push(format!("{} comes from no member", name(operand)));
        }
        for (flag, word) in [(RegFlags::DEAD, "dead"), (RegFlags::KILL, "killed"), (RegFlags::UNDEF, "undef")] {
            let is_set = operand.flags.contains(flag);
            if expected.is_some_and(|expected| expected.operand.flags.contains(flag) != is_set) {
                let (has, lacks) = if is_set { ("header", "members") } else { ("members", "header") };
                disagreements.push(format!("{} is {word} by the {has} but not by the {lacks}", name(operand)));
            }
        }
    }
    let unlisted =
        summary.operands().filter(|expected| !operands.iter().any(|it| is_same(it.operand, expected.operand)));
    disagreements.extend(unlisted.map(|expected| format!("the header lacks {}", name(expected.operand))));
    for &member in &members {
        let marked = function[member].regs().filter(|(_, operand)| operand.is_use() && operand.is_internal());
        for (_, read) in marked.filter(|&(index, _)| !summary.internal_reads.contains(&(member, index))) {
            disagreements.push(format!("{} is internal, but no earlier member defines it", name(read)));
        }
    }
    Some(Description { header, members, operands, disagreements })
}
