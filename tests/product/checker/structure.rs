//! Each kind of invalid MIR is found, at its instruction.

use regscope::check::{run_if_valid, structure};
use regscope::mir::Function;
use regscope::passes::Pass;
use regscope::timeline::Plan;

use crate::reading::{PICK, PICK_ALLOCATED, file, function, x86};

fn faults(function: &Function) -> Vec<String> {
    structure(function).iter().map(|fault| fault.describe(function)).collect()
}

#[test]
fn what_llc_wrote_has_no_fault() {
    assert_eq!(faults(&function(PICK)), [""; 0]);
    assert_eq!(faults(&function(PICK_ALLOCATED)), [""; 0]);
}

#[test]
fn a_faulty_instruction_is_named() {
    for (line, message) in [
        ("$eax = COPY %9:gr32", "%9 is read, but nothing defines it"),
        ("%1:gr32 = COPY $esi", "$esi is read, but is neither defined above nor among the block's `liveins`"),
        ("%1:gr64 = NOT64r %0", "operand 1 needs the class gr64, but %0 has the class gr32"),
        ("$rax = MOV32ri 1", "operand 0 needs a register of the class gr32, and $rax is none"),
        ("$al = COPY %0.sub_8bit_hi", "%0 has the class gr32, whose registers do not all have the part sub_8bit_hi"),
        ("$eax = NOT32r undef $ecx", "$eax and $ecx are tied, so they must be one register"),
        ("$eax = MOV32ri", "MOV32ri takes 2 explicit operands, results included, but has 1"),
        ("$eax = MOV32rr 1", "operand 1 must be a register"),
        ("MOV32ri %0, 1", "operand 0 must be a register that it defines"),
        ("$eax = COPY 1", "the form of this instruction is `REGISTER = COPY REGISTER`"),
        ("%1:gr32 = PHI", "a PHI must come before every other instruction of its block"),
    ] {
        let found = faults(&x86(&format!("bb.0:\n%0:gr32 = MOV32ri 1\n{line}")));
        assert_eq!(found, [format!("`{}` in bb.0: {message}", line.replace("%9:gr32", "%9"))]);
    }
}

#[test]
fn faults_along_paths_are_found() {
    let diamond =
        "bb.0:\n%0:gr32 = MOV32ri 1\nJCC_1 %bb.2, 4, implicit undef $eflags\nbb.1:\n%1:gr32 = MOV32ri 2\nbb.2:\n";
    for (join, message) in [
        ("%2:gr32 = PHI %0, %bb.0", "it has no value for the predecessor bb.1"),
        ("%2:gr32 = PHI %0, %bb.0, %1, %bb.1, %0, %bb.2", "bb.2 is not a predecessor of this block"),
        ("%2:gr32 = PHI %1, %bb.0, %1, %bb.1", "%1 is read, but some path from the entry does not define it"),
        ("$eax = COPY %1", "%1 is read, but some path from the entry does not define it"),
    ] {
        assert_eq!(faults(&x86(&format!("{diamond}{join}"))), [format!("`{join}` in bb.2: {message}")]);
    }
    assert_eq!(faults(&x86(&format!("{diamond}%2:gr32 = PHI %0, %bb.0, %1, %bb.1"))), [""; 0]);
}

#[test]
fn blocks_must_agree_with_their_branches() {
    for (body, fault) in [
        (
            "bb.0:\nsuccessors:\nJMP_1 %bb.0",
            "`JMP_1 %bb.0` in bb.0: it branches to bb.0, which is not among the block's successors",
        ),
        ("bb.0:\nsuccessors: %bb.0", "bb.0: bb.0 is a successor, but nothing branches or falls through to it"),
        ("bb.0:\nRET 0\nNOOP", "`NOOP` in bb.0: only terminators may follow a terminator"),
    ] {
        assert_eq!(faults(&x86(body)), [fault]);
    }
}

#[test]
fn a_claim_to_be_ssa_is_checked() {
    let twice = function(&file("x86_64", "isSSA: true\n", "bb.0:\n%0:gr32 = MOV32ri 1\n%0 = MOV32ri 2"));
    assert_eq!(structure(&twice)[0].message, "%0 is defined a second time, but the function says `isSSA: true`");
}

#[test]
fn no_pass_runs_on_invalid_code() {
    let timeline = run_if_valid(x86("bb.0:\n$eax = COPY %9:gr32"), &[Pass::Greedy(None)], &Plan::default());
    assert_eq!(
        timeline.failure().unwrap().headline(timeline.state()),
        "failed: the MIR is not valid: `$eax = COPY %9` in bb.0: %9 is read, but nothing defines it"
    );
}
