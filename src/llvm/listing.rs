//! A function's code in a form that is the same whether it came from MIR, a dump or regscope's passes.

use std::fmt::Write;
use std::hash::Hash;

use rustc_hash::FxHashMap;
use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices, group_diff_ops};

use crate::mir::{Function, Operand, Reg, RegFlags};

/// How many unchanged lines surround each change in a diff.
const CONTEXT: usize = 2;

/// Listings are equal if they differ at most in liveness flags, memory operands, debug information and the
/// numbers of virtual registers, stack objects and blocks. Allocation never changes a symbol or a mask,
/// so those are not compared either.
#[derive(Clone, Debug)]
pub struct Listing {
    keys: Vec<String>,
    /// The same with the registers' own numbers, so that a line does not depend on those above it.
    named_keys: Vec<String>,
    lines: Vec<String>,
}

impl PartialEq for Listing {
    fn eq(&self, other: &Self) -> bool {
        self.keys == other.keys
    }
}

/// Numbers things in order of first appearance.
fn rank<T: Eq + Hash>(seen: &mut FxHashMap<T, usize>, thing: T) -> usize {
    let next = seen.len();
    *seen.entry(thing).or_insert(next)
}

impl Listing {
    pub fn of(function: &Function) -> Self {
        let mut listing = Self { keys: Vec::new(), named_keys: Vec::new(), lines: Vec::new() };
        let blocks: FxHashMap<_, _> = function.layout.iter().copied().zip(0..).collect();
        let (mut regs, mut slots) = (FxHashMap::default(), FxHashMap::default());
        for &block in &function.layout {
            listing.keys.push(String::new());
            listing.named_keys.push(String::new());
            listing.lines.push(format!("bb.{}:", function[block].label));
            for inst in function.insts(block).filter(|&inst| !function[inst].is_debug()) {
                let (mut shared, mut ranks, mut names) =
                    (function.opcode_name(&function[inst]).to_owned(), String::new(), String::new());
                for operand in &function[inst].operands {
                    _ = match *operand {
                        Operand::Reg(it) => {
                            if let Reg::Virt(reg) = it.reg {
                                _ = write!(ranks, " {}", rank(&mut regs, reg));
                                _ = write!(names, " {}", function.show(reg));
                            }
                            let role = it.flags & (RegFlags::DEF | RegFlags::IMPLICIT | RegFlags::UNDEF);
                            write!(shared, " r{:?}.{}.{}", it.phys(), it.sub.0, role.bits())
                        }
                        Operand::Imm(value) => write!(shared, " {value}"),
                        Operand::SubRegIndex(index) => write!(shared, " {}", index.0),
                        Operand::Block(block) => write!(shared, " b{:?}", blocks.get(&block)),
                        Operand::Stack(slot) => write!(shared, " s{}", rank(&mut slots, slot)),
                        _ => write!(shared, " _"),
                    };
                }
                listing.keys.push(format!("{shared}{ranks}"));
                listing.named_keys.push(shared + names.as_str());
                let shown = function[inst].abridged(RegFlags::KILL | RegFlags::DEAD | RegFlags::RENAMABLE);
                listing.lines.push(format!("  {}", function.show(&shown)));
            }
        }
        listing
    }

    /// The changes that lead to `other`, as the lines of a unified diff.
    pub fn diff(&self, other: &Self) -> Vec<String> {
        let changes = |old: &[String], new: &[String]| capture_diff_slices(Algorithm::Patience, old, new);
        let size = |changes: &Vec<DiffOp>| {
            let real = changes.iter().filter(|change| change.tag() != DiffTag::Equal);
            real.map(|change| change.old_range().len() + change.new_range().len()).sum::<usize>()
        };
        // Moved code upsets the order of first appearance, and an extra register upsets later numbers.
        let both = [changes(&self.named_keys, &other.named_keys), changes(&self.keys, &other.keys)];
        let mut diff = Vec::new();
        for group in group_diff_ops(both.into_iter().min_by_key(size).unwrap_or_default(), CONTEXT) {
            let above = &self.lines[..self.lines.len().min(group[0].old_range().start + 1)];
            diff.push(format!("@@ {}", above.iter().rfind(|line| line.starts_with("bb.")).map_or("", String::as_str)));
            for change in group {
                let sign = if change.tag() == DiffTag::Equal { ' ' } else { '-' };
                diff.extend(self.lines[change.old_range()].iter().map(|line| format!("{sign} {line}")));
                if sign == '-' {
                    diff.extend(other.lines[change.new_range()].iter().map(|line| format!("+ {line}")));
                }
            }
        }
        diff
    }
}
