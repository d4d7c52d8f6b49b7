//! Memory operands in place of registers, on x86. The table of opcodes is part of the description.

use super::X86;
use crate::mir::{Function, Inst, Instr, InstrFlags, Operand, Properties, Reg, RegOperand, StackSlot};
use crate::rules::lowering::renamed;
use crate::rules::{AllocationRules, Declined, FoldResult, Folded, LoweringRules, PoolConstant};
use crate::target::{Fold, Opcode};

const DISPLACEMENT: usize = 3;
const TOO_NARROW: Declined = Declined::because("the operand is wider than the memory that holds it");

/// Base, scale, index, displacement and segment.
type Address = [Operand; 5];

#[derive(Clone, Copy)]
struct Memory {
    address: Address,
    /// The size of a stack slot. A load's own address is known to be wide enough.
    bytes: Option<u64>,
    align: u32,
    /// If it is one element that a load repeats, the size of that.
    element_bits: Option<u8>,
}

pub fn address(base: Operand) -> Address {
    let absent = RegOperand::read(Reg::None).into();
    [base, Operand::Imm(1), absent, Operand::Imm(0), absent]
}

pub fn fold_slot(function: &Function, instr: &Instr, operands: &[usize], slot: StackSlot) -> FoldResult {
    let is_awkward = |operand: RegOperand| {
        operand.sub.is_some() && (operand.is_def() || function.target.sub_reg_name(operand.sub) == "sub_8bit_hi")
    };
    if function.opcode_name(instr) != "MOV32r0" && operands.iter().any(|&index| is_awkward(instr.reg(index))) {
        return Err(Declined::SUB_REGISTER);
    }
    let (object, subtarget) = (&function.frame.objects[slot], &function.subtarget);
    let align = if subtarget.can_realign_stack() { object.align } else { object.align.min(subtarget.stack_align()) };
    fold(
        function,
        instr,
        operands,
        Memory { address: address(Operand::Stack(slot)), bytes: Some(object.size), align, element_bits: None },
    )
}

pub fn fold_load(function: &Function, instr: &Instr, operands: &[usize], load: Inst) -> FoldResult {
    let loader = &function[load];
    if operands.iter().any(|&index| instr.reg(index).sub.is_some()) {
        return Err(Declined::SUB_REGISTER);
    }
    let element_bits = embeddable_broadcast(function.opcode_name(loader));
    if element_bits.is_none() && reads_more_than_loaded(function, instr, loader) {
        return Err(TOO_NARROW);
    }
    if let Some(access) = X86.stack_access(function, load).filter(|_| element_bits.is_none()) {
        return fold_slot(function, instr, operands, access.slot);
    }
    if loader.reg(0).sub.is_some() {
        return Err(Declined::SUB_REGISTER);
    }
    if let Some((value, align)) = constant_made_by(function.opcode_name(loader)) {
        return fold_constant(function, instr, operands, value, align);
    }
    let explicit = loader.operands.get(..function.info(load).operands.len());
    let (Some(&address), [access]) = (explicit.and_then(<[_]>::last_chunk), &loader.memory[..]) else {
        return Err(Declined::because("the load does not say what it reads"));
    };
    let is_thread_offset = matches!(address[DISPLACEMENT],
        Operand::Verbatim(_, text) if function.texts[text].contains("x86-gottpoff"));
    if is_thread_offset && function.opcode_name(instr) != "ADD64rr" {
        return Err(Declined::because("the linker knows this relocation only in a move or an addition"));
    }
    let align = alignment(&function.texts[access.text]).unwrap_or(1);
    fold(function, instr, operands, Memory { address, bytes: None, align, element_bits })
}

fn fold_constant(
    function: &Function,
    instr: &Instr,
    operands: &[usize],
    value: &'static str,
    align: u32,
) -> FoldResult {
    let base = function.target.reg_by_name("rip").filter(|_| function.target.name() == "x86_64");
    let base = base.ok_or(Declined::because("the constant pool may need a base register"))?;
    let base = Operand::from(RegOperand::read(base));
    let mut folded =
        fold(function, instr, operands, Memory { address: address(base), bytes: None, align, element_bits: None })?;
    let start = folded.instr.operands.iter().position(|&operand| operand == base);
    folded.constant = start.map(|start| PoolConstant { operand: start + DISPLACEMENT, value, align });
    Ok(folded)
}

/// The value that an opcode without inputs makes, and its alignment in memory.
fn constant_made_by(name: &str) -> Option<(&'static str, u32)> {
    Some(match name.trim_start_matches("AVX512_") {
        "FsFLD0SH" => ("half 0xH0000", 2),
        "FsFLD0SS" => ("float 0.000000e+00", 4),
        "FsFLD0SD" => ("double 0.000000e+00", 8),
        "FsFLD0F128" => ("fp128 0xL00000000000000000000000000000000", 16),
        "MMX_SET0" => ("<2 x i32> zeroinitializer", 8),
        "V_SET0" | "128_SET0" => ("<4 x i32> zeroinitializer", 16),
        "AVX_SET0" | "256_SET0" => ("<8 x i32> zeroinitializer", 32),
        "512_SET0" => ("<16 x i32> zeroinitializer", 64),
        "V_SETALLONES" | "128_SETALLONES" => ("<4 x i32> splat (i32 -1)", 16),
        "AVX1_SETALLONES" | "AVX2_SETALLONES" | "256_SETALLONES" => ("<8 x i32> splat (i32 -1)", 32),
        "512_SETALLONES" => ("<16 x i32> splat (i32 -1)", 64),
        _ => return None,
    })
}

/// The alignment of a memory operand such as `(load (s128) from %ir.p, align 8)`. Unstated, it is the size.
pub(super) fn alignment(access: &str) -> Option<u32> {
    let number_after = |marker: &str| {
        let digits = access.split_once(marker)?.1.split(|letter: char| !letter.is_ascii_digit()).next()?;
        digits.parse::<u32>().ok()
    };
    let bits = || number_after("(s").or_else(|| Some(number_after("(<")? * number_after(" x s")?));
    number_after(", align ").or_else(|| Some(bits()? / 8))
}

/// The element size of a broadcast that AVX-512 can do within another instruction.
fn embeddable_broadcast(load: &str) -> Option<u8> {
    match load.split_once('Z')?.0 {
        "VPBROADCASTW" => Some(16),
        "VPBROADCASTD" | "VBROADCASTSS" => Some(32),
        "VPBROADCASTQ" | "VBROADCASTSD" => Some(64),
        _ => None,
    }
}

/// Whether the load fills a vector register from less memory than `user` would read in its place.
fn reads_more_than_loaded(function: &Function, user: &Instr, load: &Instr) -> bool {
    let (name, user) = (function.opcode_name(load).trim_start_matches('V'), function.opcode_name(user));
    let bits = load.reg(0).virt().map_or(u32::MAX, |reg| function.target.class(function.class(reg)).bits);
    let scalars = [("MOVSH", "SH", "SH2", 16), ("MOVSS", "SS", "SS2", 32), ("MOVSD", "SD", "SD2", 64)];
    name.contains("BROADCAST")
        || scalars.into_iter().any(|(loader, suffix, conversion, loaded_bits)| {
            let reads_scalar =
                user.contains("_Int") && user.contains(if user.contains("CVT") { conversion } else { suffix });
            name.starts_with(loader) && bits > loaded_bits && !reads_scalar
        })
}

fn fold(function: &Function, instr: &Instr, operands: &[usize], memory: Memory) -> FoldResult {
    let (instr, index) = match *operands {
        [index] => (instr, index),
        [0, 1] => (&compare_with_zero(function, instr).ok_or(Declined::SEVERAL_OPERANDS)?, 0),
        _ => return Err(Declined::SEVERAL_OPERANDS),
    };
    if let Some(outcome) = fold_operand(function, instr, index, memory) {
        return outcome;
    }
    let holds_result =
        |index: usize| instr.reg(index).tied_to().is_some_and(|def| instr.reg(def).reg == instr.reg(index).reg);
    let other =
        X86.commutable_with(function, instr, index).filter(|&other| !holds_result(index) && !holds_result(other));
    let commuted = other.and_then(|other| Some((other, X86.commute(function, instr, index, other)?)));
    let (other, commuted) = commuted.ok_or(Declined::NO_MEMORY_FORM)?;
    let outcome = fold_operand(function, &commuted, other, memory).unwrap_or(Err(Declined::NO_MEMORY_FORM));
    outcome.map_err(|declined| Declined { commuted: Some((index, other)), ..declined })
}

/// The comparison that sets the flags as a test of a register against itself does.
fn compare_with_zero(function: &Function, test: &Instr) -> Option<Instr> {
    let name = match function.opcode_name(test) {
        "TEST8rr" => "CMP8ri",
        "TEST16rr" => "CMP16ri",
        "TEST32rr" => "CMP32ri",
        "TEST64rr" => "CMP64ri32",
        _ => return None,
    };
    let mut compare = renamed(function, test, name)?;
    compare.operands[1] = Operand::Imm(0);
    Some(compare)
}

/// Nothing, if there is no memory form for this operand, so that commuting may still find one.
fn fold_operand(function: &Function, instr: &Instr, index: usize, memory: Memory) -> Option<FoldResult> {
    if memory.element_bits.is_some() {
        let entry = function.target.broadcast_fold(instr.opcode, index)?;
        let folded = || fuse(function, instr, entry.memory_opcode, index..index + 1, memory.address);
        return Some(
            (entry.element_bits == memory.element_bits)
                .then(folded)
                .ok_or(Declined::because("its elements have another size")),
        );
    }
    if let Some(reason) = objection(function, instr) {
        return Some(Err(Declined::because(reason)));
    }
    if let Some(folded) = fold_irregular(function, instr, index, memory) {
        return Some(Ok(folded));
    }
    let first_two = instr.reg_at(0).zip(instr.reg_at(1));
    let is_update = index < 2 && first_two.is_some_and(|(def, input)| def.reg == input.reg && !input.is_implicit());
    let target = function.target;
    let entry = if is_update { target.read_modify_write_fold(instr.opcode) } else { target.fold(instr.opcode, index) }?;
    Some(fold_from_table(function, instr, index, memory, entry))
}

fn fold_from_table(function: &Function, instr: &Instr, index: usize, memory: Memory, entry: &Fold) -> FoldResult {
    let target = function.target;
    if memory.align < entry.min_align {
        return Err(Declined::because("the memory form needs more alignment"));
    }
    let replaced = if entry.operand.is_some() { index..index + 1 } else { 0..2 };
    let mut folded = fuse(function, instr, entry.memory_opcode, replaced, memory.address);
    let width = target.opcode(instr.opcode).operand_class(index).map(|class| u64::from(target.class(class).bits / 8));
    match memory.bytes.zip(width) {
        Some((bytes, width)) if entry.stores && bytes != width => {
            return Err(Declined::because("the store would not be as wide as the slot"));
        }
        Some((bytes, width)) if bytes < width => {
            let is_whole = instr.regs().all(|(_, operand)| operand.sub.is_none());
            folded.instr = narrow_load(function, &folded.instr).filter(|_| bytes == 4 && is_whole).ok_or(TOO_NARROW)?;
        }
        _ => {}
    }
    Ok(folded)
}

/// The 32-bit load that clears the upper half of the register of a 64-bit one.
fn narrow_load(function: &Function, load: &Instr) -> Option<Instr> {
    let mut narrow = renamed(function, load, "MOV32rm").filter(|_| function.opcode_name(load) == "MOV64rm")?;
    let (half, def) = (function.target.sub_reg_by_name("sub_32bit")?, narrow.operands[0].reg_mut()?);
    match def.reg {
        Reg::Phys(whole) => def.reg = function.target.sub_reg(whole, half)?.into(),
        _ => def.sub = half,
    }
    Some(narrow)
}

/// The folds that change more than the opcode.
fn fold_irregular(function: &Function, instr: &Instr, index: usize, memory: Memory) -> Option<Folded> {
    let name = function.opcode_name(instr);
    if name == "MOV32r0" {
        let opcode = function.target.opcode_by_name(if memory.bytes == Some(4) { "MOV32mi" } else { "MOV64mi32" })?;
        let store = Instr::new(opcode, memory.address.into_iter().chain([Operand::Imm(0)]));
        return Some(Folded::new(store.with_debug_location(instr.debug_location)));
    }
    if index != 2 || memory.bytes.is_some_and(|bytes| bytes < 16) {
        return None;
    }
    // These read one element of their second source, which a narrower load can fetch.
    let selector = instr.operands.get(3).and_then(Operand::imm);
    let (narrower, offset) = match name {
        "INSERTPSrri" if memory.align >= 4 => ("INSERTPSrmi", (selector? >> 6 & 3) * 4),
        "VINSERTPSrri" => ("VINSERTPSrmi", (selector? >> 6 & 3) * 4),
        "VINSERTPSZrri" => ("VINSERTPSZrmi", (selector? >> 6 & 3) * 4),
        "MOVHLPSrr" if memory.align >= 8 => ("MOVLPSrm", 8),
        "VMOVHLPSrr" if memory.align >= 8 => ("VMOVLPSrm", 8),
        "VMOVHLPSZrr" if memory.align >= 8 => ("VMOVLPSZ128rm", 8),
        "UNPCKLPDrr" if memory.align < 16 => ("MOVHPDrm", 0),
        _ => return None,
    };
    let mut address = memory.address;
    if offset != 0 {
        let has_plain_base = address[0].reg().is_none_or(|base| base.virt().is_some());
        address[DISPLACEMENT] = Operand::Imm(address[DISPLACEMENT].imm().filter(|_| has_plain_base)? + offset);
    }
    let mut folded = fuse(function, instr, function.target.opcode_by_name(narrower)?, 2..3, address);
    if let Some(selector) = selector {
        folded.instr.operands[2 + address.len()] = Operand::Imm(selector & 0x3f);
    }
    Some(folded)
}

fn fuse(
    function: &Function,
    old: &Instr,
    opcode: Opcode,
    replaced: std::ops::Range<usize>,
    address: Address,
) -> Folded {
    let operands = old.operands[..replaced.start].iter().chain(&address).chain(&old.operands[replaced.end..]);
    let mut instr = Instr::new(opcode, operands.copied()).with_debug_location(old.debug_location);
    instr.flags = old.flags & InstrFlags::NO_FP_EXCEPT;
    instr.operands.iter_mut().filter_map(Operand::reg_mut).for_each(|operand| operand.set_tied_to(None));
    let info = function.target.opcode(opcode);
    instr.apply_constraints(info);
    let narrowings =
        instr.regs().filter_map(|(index, operand)| operand.virt().zip(info.operand_class(index))).collect();
    Folded { narrowings, ..Folded::new(instr) }
}

/// Why the instruction should keep its register operands, whatever memory forms it has.
fn objection(function: &Function, instr: &Instr) -> Option<&'static str> {
    let name = function.opcode_name(instr);
    let is_call_or_push = matches!(name, "CALL32r" | "CALL64r" | "PUSH16r" | "PUSH32r" | "PUSH64r");
    let is_for_size = function.properties.intersects(Properties::OPT_SIZE | Properties::MIN_SIZE);
    let says =
        |operand: &Operand, flag| matches!(*operand, Operand::Verbatim(_, text) if function.texts[text].contains(flag));
    if !is_for_size && has_false_dependence(function, instr, name) {
        Some("the memory form would wait for the old value of its destination")
    } else if is_call_or_push
        && !function.properties.contains(Properties::MIN_SIZE)
        && function.subtarget.has_feature("slow-two-mem-ops")
    {
        Some("the CPU is slow at two memory accesses in one instruction")
    } else if function.texts[instr.carried_attachments].contains("cfi-type") {
        Some("the call's target must be in a register to be checked")
    } else if name == "ADD32ri" && instr.operands.iter().any(|operand| says(operand, "x86-got-absolute-address")) {
        Some("the relocation needs the register form")
    } else {
        None
    }
}

fn has_false_dependence(function: &Function, instr: &Instr, name: &str) -> bool {
    const SCALAR: [&str; 6] = ["CVTSD2SS", "CVTSS2SD", "RCPSS", "ROUNDS", "RSQRTSS", "SQRTS"];
    const SCALAR_AVX512: [&str; 6] = ["GETEXPS", "GETMANTS", "RNDSCALES", "RCP14S", "RSQRT14S", "REDUCES"];
    const BY_FEATURE: [(&[&str], &str); 7] = [
        (&["POPCNT32", "POPCNT64"], "false-deps-popcnt"),
        (&["LZCNT32", "LZCNT64", "TZCNT32", "TZCNT64"], "false-deps-lzcnt-tzcnt"),
        (&["VFCMULC", "VFMULC"], "false-deps-mulc"),
        (&["VPERMD", "VPERMQ", "VPERMPS", "VPERMPD"], "false-deps-perm"),
        (&["VRANGE"], "false-deps-range"),
        (&["VGETMANT"], "false-deps-getmant"),
        (&["VPMULLQ"], "false-deps-mullq"),
    ];
    let is_among = |name: &str, prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    let merges_into_nothing = name.strip_prefix('V').is_some_and(|name| {
        instr.reg_at(1).is_some_and(RegOperand::is_undef) && (is_among(name, &SCALAR) || is_among(name, &SCALAR_AVX512))
    });
    merges_into_nothing
        || is_among(name, &SCALAR)
        || BY_FEATURE
            .iter()
            .any(|(prefixes, feature)| is_among(name, prefixes) && function.subtarget.has_feature(feature))
}
