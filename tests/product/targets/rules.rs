//! The rules of AMDGPU, Arm, AVR, Hexagon and PowerPC.

use regscope::mir::{Function, Inst};
use regscope::rules;

use crate::common::{code, function, run};

/// The branches left after splitting the edge to `bb.2`, on which a PHI's input lives on elsewhere.
fn branches_after_split(triple: &str, class: &str, reg: &str, branch: &str) -> Vec<String> {
    let body = format!(
        "bb.0:\n successors: %bb.2, %bb.1\n liveins: ${reg}\n %0:{class} = COPY ${reg}\n {branch}\n\
         bb.1:\n successors: %bb.2\n %1:{class} = COPY %0\n\
         bb.2:\n %2:{class} = PHI %0, %bb.0, %1, %bb.1\n ${reg} = COPY %2"
    );
    let lines = code(&run(function(triple, &body), "phi-node-elimination"));
    let branches = lines.iter().filter(|line| line.contains("%bb."));
    branches.map(|line| line.split(", implicit").next().unwrap().to_owned()).collect()
}

#[test]
fn a_split_edge_reverses_the_branch_above_it() {
    let avr = branches_after_split("avr", "gpr8", "r24", "BREQk %bb.2, implicit undef $sreg");
    assert_eq!(avr, ["BRNEk %bb.1", "RJMPk %bb.2"]);
    let hexagon = branches_after_split("hexagon", "intregs", "r0", "J2_jumpt undef $p0, %bb.2, implicit-def $pc");
    assert_eq!(hexagon, ["J2_jumpf undef $p0, %bb.1", "J2_jump %bb.2"]);
    let power = branches_after_split("powerpc64le", "g8rc", "x3", "BCC 14, undef $cr0, %bb.2");
    assert_eq!(power, ["BCC 7, undef $cr0, %bb.1", "B %bb.2"]);
    let thumb = branches_after_split("thumbv7em", "rgpr", "r0", "t2Bcc %bb.2, 0, undef $cpsr");
    assert!(thumb[0].starts_with("t2Bcc %bb.1, 1") && thumb[1].starts_with("t2B %bb.2, 14"), "{thumb:?}");
    let gpu = branches_after_split("amdgcn", "sreg_32", "sgpr4", "S_CBRANCH_SCC1 %bb.2, implicit undef $scc");
    assert_eq!(gpu, ["S_CBRANCH_SCC0 %bb.1", "S_BRANCH %bb.2"]);
}

#[test]
fn a_branch_that_changes_the_mask_is_left_alone() {
    let branch = "SI_LOOP undef $vcc, %bb.2, implicit-def $exec, implicit-def $scc, implicit $exec";
    assert_eq!(branches_after_split("amdgcn", "sreg_32", "sgpr4", branch), ["SI_LOOP undef $vcc, %bb.2"]);
}

fn one(triple: &str, line: &str) -> (Function, Inst) {
    let function = function(triple, &format!("bb.0:\n {line}"));
    let inst = function.all_insts().next().unwrap();
    (function, inst)
}

#[test]
fn only_what_is_safe_to_repeat_is_rematerializable() {
    let can = |triple, line| {
        let (function, inst) = one(triple, line);
        rules::allocation(&function).is_rematerializable(&function, inst)
    };
    assert!(can("amdgcn", "%0:vgpr_32 = V_MOV_B32_e32 7, implicit $exec"));
    assert!(!can("amdgcn", "%0:vgpr_32 = V_MOV_B32_e32 7, implicit $exec, implicit $vcc"));
    assert!(can("thumbv7em", "%0:rgpr = t2MOVi 7, 14, $noreg, $noreg"));
    assert!(!can("thumbv7em", "%0:rgpr = t2MOVi 7, 14, $noreg, def $cpsr"));
    assert!(can("powerpc64le", "%0:g8rc = ADDIStocHA8 $x2, @g"));
}

#[test]
fn vector_code_stays_below_the_restoring_of_the_mask() {
    let (function, inst) =
        one("amdgcn", "$exec = S_OR_B64 $exec, undef %0:sreg_64, implicit-def $scc, implicit undef %1:vgpr_32");
    let holds_back =
        |number| rules::allocation(&function).is_block_prologue(&function, inst, function.virt_reg_by_number(number));
    assert!(!holds_back(0) && holds_back(1));
}

#[test]
fn commuting_adjusts_the_immediates() {
    let immediates = |triple, line| {
        let (function, inst) = one(triple, line);
        let swapped = rules::lowering(&function).commute(&function, &function[inst], 1, 2)?;
        Some(swapped.operands.iter().filter_map(|operand| operand.imm()).collect::<Vec<_>>())
    };
    let insert = "%0:gprc = RLWIMI undef %1:gprc, undef %2:gprc, 0, 24, 31";
    assert_eq!(immediates("powerpc64le", insert), Some(vec![0, 0, 23]));
    let rotated = "%0:gprc = RLWIMI undef %1:gprc, undef %2:gprc, 8, 24, 31";
    assert_eq!(immediates("powerpc64le", rotated), None);
    let select = "%0:rgpr = t2MOVCCr undef %1:rgpr, undef %2:rgpr, 10, undef $cpsr";
    assert_eq!(immediates("thumbv7em", select), Some(vec![11]));
}
