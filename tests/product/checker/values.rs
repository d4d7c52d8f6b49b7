//! Right allocations are proved, and each is made wrong in one way after another.

use regscope::check::{Outcome, Verdict, reference, values};

use crate::reading::{PICK, PICK_ALLOCATED, file, function};

const SLOTS: &str = "stack:\n  - { id: 0, type: spill-slot, size: 8 }\n  - { id: 1, type: spill-slot, size: 8 }\n  - { id: 2, type: spill-slot, size: 64 }\n";

struct Allocation {
    triple: &'static str,
    before: &'static str,
    after: &'static str,
}

impl Allocation {
    /// Checks that it is right, and returns the verdict once `from` is replaced by `to` in the code after.
    fn with(&self, from: &str, to: &str) -> Verdict {
        let before = function(&file(self.triple, "", self.before));
        let check = |after: &str| values(&before, &function(&file(self.triple, SLOTS, after)));
        let verdict = check(self.after);
        assert_eq!(verdict.outcome, Outcome::Ok, "{}", verdict.reason);
        assert!(self.after.contains(from));
        check(&self.after.replace(from, to))
    }

    #[track_caller]
    fn is_wrong_with(&self, from: &str, to: &str, words: &str) {
        let verdict = self.with(from, to);
        assert!(verdict.outcome == Outcome::Wrong && verdict.reason.contains(words), "{verdict:?}");
    }
}

#[test]
fn the_allocation_of_llc_is_proved() {
    assert_eq!(values(&function(PICK), &function(PICK_ALLOCATED)).outcome, Outcome::Ok);
}

const AROUND_A_CALL: Allocation = Allocation {
    triple: "x86_64",
    before: "bb.0:
        liveins: $rdi, $rsi
        %0:gr64 = COPY $rdi
        %1:gr64 = COPY $rsi
        %1:gr64 = NOT64r %1
        CALL64pcrel32 &g, csr_64
        %1:gr64 = SUB64rr %1, %0, implicit-def dead $eflags
        $rax = COPY %1
        RET 0, $rax",
    after: "bb.0:
        liveins: $rdi, $rsi
        MOV64mr %stack.0, 1, $noreg, 0, $noreg, $rdi
        $rsi = NOT64r $rsi
        $rbx = COPY $rsi
        CALL64pcrel32 &g, csr_64
        $rbx = SUB64rm $rbx, %stack.0, 1, $noreg, 0, $noreg, implicit-def dead $eflags
        $rax = COPY $rbx
        RET 0, $rax",
};

#[test]
fn a_fault_names_the_reader_both_values_and_the_writer() {
    assert_eq!(
        AROUND_A_CALL.with("CALL64", "MOV64mr %stack.0, 1, $noreg, 0, $noreg, $rsi\nCALL64").reason,
        "`$rbx = SUB64rm $rbx, %stack.0, 1, $noreg, 0, $noreg, implicit-def dead $eflags` in bb.0 should read %0 in \
         %stack.0, the value that $rdi had on entry; but it finds %1, written by `$rsi = NOT64r $rsi` in bb.0, by way \
         of `MOV64mr %stack.0, 1, $noreg, 0, $noreg, $rsi` in bb.0"
    );
}

#[test]
fn masks_slots_and_widths_are_followed() {
    AROUND_A_CALL.is_wrong_with("$rbx", "$rcx", "overwritten by `CALL64pcrel32 &g, csr_64`");
    AROUND_A_CALL.is_wrong_with("MOV64mr %stack.0", "MOV64mr %stack.1", "nothing is stored to %stack.0");
    AROUND_A_CALL.is_wrong_with("$rbx = COPY $rsi", "$ebx = COPY $esi", "should read %1 in $rbx");
    AROUND_A_CALL.is_wrong_with(
        "MOV64mr %stack.0, 1, $noreg, 0, $noreg, $rdi",
        "MOV32mr %stack.0, 1, $noreg, 0, $noreg, $edi",
        "should read %0",
    );
}

#[test]
fn classes_ties_and_reserved_registers_are_checked() {
    AROUND_A_CALL.is_wrong_with("$rsi = NOT64r $rsi", "$esi = NOT64r $esi", "needs a register of the class gr64");
    AROUND_A_CALL.is_wrong_with("$rsi = NOT64r $rsi", "$rdx = NOT64r $rsi", "are tied");
    AROUND_A_CALL.is_wrong_with("$rbx", "$rsp", "$rsp, which is reserved");
}

#[test]
fn what_cannot_be_followed_is_unknown() {
    for (from, to) in [
        ("SUB64rm", "ADD64rm"),
        ("&g", "&h"),
        ("$rbx, %stack.0, 1, $noreg, 0", "$rbx, %stack.0, 1, $noreg, 4"),
        ("NOT64r", "NOT65r"),
    ] {
        assert_eq!(AROUND_A_CALL.with(from, to).outcome, Outcome::Unknown, "{to}");
    }
}

#[test]
fn a_value_from_an_earlier_turn_of_a_loop_is_stale() {
    let allocation = Allocation {
        triple: "x86_64",
        before: "bb.0:
            liveins: $rdi
            %0:gr64 = COPY $rdi
            bb.1:
            %0:gr64 = DEC64r %0, implicit-def $eflags
            JCC_1 %bb.1, 5, implicit $eflags
            bb.2:
            RET 0",
        after: "bb.0:
            liveins: $rdi
            MOV64mr %stack.0, 1, $noreg, 0, $noreg, $rdi
            bb.1:
            $rax = MOV64rm %stack.0, 1, $noreg, 0, $noreg
            $rax = DEC64r $rax, implicit-def $eflags
            MOV64mr %stack.0, 1, $noreg, 0, $noreg, $rax
            JCC_1 %bb.1, 5, implicit $eflags
            bb.2:
            RET 0",
    };
    allocation.is_wrong_with(
        "MOV64mr %stack.0, 1, $noreg, 0, $noreg, $rax",
        "",
        "but it finds the value that $rdi had on entry",
    );
    allocation.is_wrong_with("JCC_1", "$ecx = MOV32r0 implicit-def dead $eflags\nJCC_1", "in $eflags");
}

#[test]
fn rematerialised_values_need_the_same_operation_and_inputs() {
    let allocation = Allocation {
        triple: "x86_64",
        before: "bb.0:
            liveins: $rdi, $rsi
            %0:gr64 = COPY $rdi
            %1:gr64 = LEA64r %0, 1, $noreg, 8, $noreg
            %2:gr32 = MOV32r0 implicit-def dead $eflags
            bb.1:
            MOV32mr %1, 1, $noreg, 0, $noreg, %2
            RET 0, implicit %0",
        after: "bb.0:
            liveins: $rdi, $rsi
            bb.1:
            $rax = LEA64r $rdi, 1, $noreg, 8, $noreg
            $ecx = MOV32ri 0
            MOV32mr $rax, 1, $noreg, 0, $noreg, $ecx
            RET 0, implicit $rdi",
    };
    allocation.is_wrong_with("MOV32ri 0", "MOV32ri 65536", "the result of `$ecx = MOV32ri 65536`");
    allocation.is_wrong_with("$noreg, 8", "$noreg, 9", "should read %1 in $rax");
    allocation.is_wrong_with("LEA64r $rdi", "LEA64r $rsi", "should read %0 in $rsi");
    allocation.is_wrong_with("implicit $rdi", "implicit $rax", "should read %0 in $rax");
}

#[test]
fn lanes_are_followed_one_by_one_and_undefined_ones_are_free() {
    let allocation = Allocation {
        triple: "amdgcn -mcpu=gfx900",
        before: "bb.0:
            liveins: $vgpr0, $vgpr1
            undef %0.sub0:vreg_96 = COPY $vgpr1
            %0.sub2:vreg_96 = COPY $vgpr0
            S_ENDPGM 0, implicit %0",
        after: "bb.0:
            liveins: $vgpr0, $vgpr1
            $vgpr3 = COPY $vgpr0
            S_ENDPGM 0, implicit $vgpr1_vgpr2_vgpr3",
    };
    allocation.is_wrong_with("$vgpr3 = COPY", "$vgpr2 = COPY", "the value that $vgpr0 had on entry");
}

#[test]
fn a_call_may_keep_only_part_of_a_register() {
    let allocation = Allocation {
        triple: "aarch64",
        before: "bb.0:
            liveins: $d0, $q1
            %0:fpr64 = COPY $d0
            %1:fpr128 = COPY $q1
            BL &g, csr_aarch64_aapcs
            RET_ReallyLR implicit %0, implicit %1.dsub",
        after: "bb.0:
            liveins: $d0, $q1
            $d8 = COPY $d0
            $q9 = COPY $q1
            BL &g, csr_aarch64_aapcs
            RET_ReallyLR implicit $d8, implicit $d9",
    };
    allocation.is_wrong_with("$d8", "$d7", "overwritten by `BL");
    let whole = |body: &str| {
        function(&file("aarch64", "", &body.replace("%1.dsub", "%1").replace("implicit $d9", "implicit $q9")))
    };
    assert_eq!(values(&whole(allocation.before), &whole(allocation.after)).outcome, Outcome::Wrong);
}

#[test]
fn an_early_clobber_shares_no_register_with_an_input() {
    let allocation = Allocation {
        triple: "x86_64",
        before: "bb.0:
            liveins: $edi
            %0:gr32 = COPY $edi
            INLINEASM &\"\", 0, 11, def early-clobber %1:gr32, 9, %0",
        after: "bb.0:
            liveins: $edi
            INLINEASM &\"\", 0, 11, def early-clobber $eax, 9, $edi",
    };
    allocation.is_wrong_with("$eax", "$edi", "the early-clobber $edi overwrites the input $edi");
}

#[test]
fn a_landing_pad_sees_nothing_that_follows_the_call() {
    let allocation = Allocation {
        triple: "x86_64",
        before: "bb.0:
            successors: %bb.1
            liveins: $rbx
            %0:gr64 = COPY $rbx
            CALL64pcrel32 &g, csr_64
            bb.1 (landing-pad):
            liveins: $rax
            RET 0, implicit %0, implicit $rax",
        after: "bb.0:
            successors: %bb.1
            liveins: $rbx
            $r12 = COPY $rbx
            CALL64pcrel32 &g, csr_64
            bb.1 (landing-pad):
            liveins: $rax, $r12
            RET 0, implicit $r12, implicit $rax",
    };
    let (copy, call) = ("$r12 = COPY $rbx", "CALL64pcrel32 &g, csr_64");
    allocation.is_wrong_with(
        &format!("{copy}\n            {call}"),
        &format!("{call}\n{copy}"),
        "should read %0 in $r12",
    );
    allocation.is_wrong_with("RET 0", "$rax = COPY $r12\nRET 0", "which the unwinder sets");
}

#[test]
fn a_bundle_of_copies_reads_before_it_writes() {
    let allocation = Allocation {
        triple: "x86_64",
        before: "bb.0:
            liveins: $rdi, $rsi
            $rdi = COPY $rsi {
            $rsi = COPY $rdi
            }
            RET 0, $rdi, $rsi",
        after: "bb.0:
            liveins: $rdi, $rsi
            $rax = COPY $rdi
            $rdi = COPY $rsi
            $rsi = COPY $rax
            RET 0, $rdi, $rsi",
    };
    allocation.is_wrong_with("COPY $rax", "COPY $rdi", "but it finds the value that $rsi had on entry");
}

#[test]
fn a_statepoint_may_keep_a_pointer_in_its_slot() {
    let allocation = Allocation {
        triple: "x86_64",
        before: "bb.0:
            liveins: $rdi
            %0:gr64 = COPY $rdi
            %0:gr64 = STATEPOINT 0, 0, 0, &g, 2, 0, 2, 0, 2, 0, 2, 1, %0(tied-def 0), 2, 0, 2, 1, 0, 0, csr_64
            RET 0, implicit %0",
        after: "bb.0:
            liveins: $rdi
            MOV64mr %stack.0, 1, $noreg, 0, $noreg, $rdi
            MOV64mr %stack.1, 1, $noreg, 0, $noreg, $rdi
            STATEPOINT 0, 0, 0, &g, 2, 0, 2, 0, 2, 0, 2, 1, 1, 8, %stack.0, 0, 2, 0, 2, 1, 0, 0, csr_64
            $rax = MOV64rm %stack.0, 1, $noreg, 0, $noreg
            RET 0, implicit $rax",
    };
    allocation.is_wrong_with("MOV64rm %stack.0", "MOV64rm %stack.1", "but it finds the value that $rdi had on entry");
}

#[test]
fn a_dead_instruction_may_go_though_the_next_looks_the_same() {
    let allocation = Allocation {
        triple: "x86_64",
        before: "bb.0:
            liveins: $edi, $esi
            %0:gr32 = POPCNT32rr $edi, implicit-def $eflags
            %1:gr32 = POPCNT32rr $esi, implicit-def $eflags
            RET 0, implicit %1",
        after: "bb.0:
            liveins: $edi, $esi
            $eax = POPCNT32rr $esi, implicit-def $eflags
            RET 0, implicit $eax",
    };
    allocation.is_wrong_with("$eax = POPCNT32rr $esi, implicit-def $eflags", "", "which is gone");
}

#[test]
fn a_copy_in_disguise_may_go() {
    let allocation = Allocation {
        triple: "riscv64",
        before: "bb.0:
            liveins: $x10, $x11
            %0:gpr = OR $x0, $x10
            %0:gpr = ADDI %0, 0
            PseudoRET implicit %0",
        after: "bb.0:
            liveins: $x10, $x11
            PseudoRET implicit $x10",
    };
    allocation.is_wrong_with("implicit $x10", "implicit $x11", "the value that $x11 had on entry");
}

#[test]
fn inputs_that_an_immediate_may_let_swap_raise_no_alarm() {
    let allocation = Allocation {
        triple: "x86_64 -mcpu=skx",
        before: "bb.0:
            liveins: $zmm0, $zmm1, $zmm2
            %1:vr512 = COPY $zmm1
            %2:vr512 = COPY $zmm2
            $zmm0 = VPTERNLOGDZrri $zmm0, %1, %2, 150",
        after: "bb.0:
            liveins: $zmm0, $zmm1, $zmm2
            VMOVUPSZmr %stack.2, 1, $noreg, 0, $noreg, $zmm2
            $zmm0 = VPTERNLOGDZrmi $zmm0, $zmm1, %stack.2, 1, $noreg, 0, $noreg, 150",
    };
    let (kept, swapped) =
        ("$zmm2\n            $zmm0 = VPTERNLOGDZrmi $zmm0, $zmm1", "$zmm1\n$zmm0 = VPTERNLOGDZrmi $zmm0, $zmm2");
    assert_eq!(allocation.with(kept, swapped).outcome, Outcome::Unknown);
}

#[test]
fn an_internal_read_in_a_new_bundle_sees_the_members_above_it() {
    let allocation = Allocation {
        triple: "x86_64",
        before: "bb.0:
            liveins: $rdi, $rsi
            %0:gr64 = POPCNT64rr $rdi, implicit-def dead $eflags
            %0:gr64 = ADD64rr %0, $rsi, implicit-def $eflags
            %1:gr64 = LEA64r %0, 1, $noreg, 8, $noreg
            %1:gr64 = ADC64rr %1, $rsi, implicit-def dead $eflags, implicit $eflags
            RET 0, implicit %1",
        after: "bb.0:
            liveins: $rdi, $rsi
            $rax = POPCNT64rr $rdi, implicit-def dead $eflags {
            $rax = ADD64rr internal $rax, $rsi, implicit-def $eflags
            $rax = LEA64r internal $rax, 1, $noreg, 8, $noreg
            $rax = ADC64rr internal $rax, $rsi, implicit-def dead $eflags, implicit internal $eflags
            }
            RET 0, implicit $rax",
    };
    allocation.is_wrong_with("ADD64rr internal", "ADD64rr", "should read %0 in $rax");
    allocation.is_wrong_with("LEA64r internal", "LEA64r", "should read %0 in $rax");
    allocation.is_wrong_with("implicit internal", "implicit", "in $eflags");
}

#[test]
fn a_lane_that_coalescing_leaves_without_a_value_is_not_demanded() {
    let code = |body: &str| function(&file("amdgcn -mcpu=gfx900", "", body));
    let before = "bb.0:
        liveins: $vgpr0
        undef %0.sub0:vreg_64 = COPY $vgpr0
        bb.1:
        undef %1.sub0:vreg_64 = COPY %0.sub0
        %0:vreg_64 = V_LSHLREV_B64_e64 1, %1, implicit $exec
        S_NOP 0, implicit %0.sub1
        S_BRANCH %bb.1";
    let after = "bb.0:
        liveins: $vgpr0
        bb.1:
        $vgpr0_vgpr1 = V_LSHLREV_B64_e64 1, $vgpr0_vgpr1, implicit $exec
        S_NOP 0, implicit $vgpr1
        $vgpr1 = V_MOV_B32_e32 0, implicit $exec
        S_BRANCH %bb.1";
    let outcome = |before: &str, after: &str| {
        let coalesced = crate::common::run(code(before), "register-coalescer");
        assert_eq!(crate::common::code(&coalesced).iter().filter(|line| line.contains("COPY")).count(), 1);
        values(&reference(coalesced.state()), &code(after)).outcome
    };
    assert_eq!(outcome(before, after), Outcome::Ok);
    assert_eq!(outcome(before, &after.replace("$vgpr1 = V_MOV", "$vgpr0 = V_MOV")), Outcome::Wrong);
    let whole = before.replace("undef %1.sub0:vreg_64 = COPY %0.sub0", "%1:vreg_64 = COPY %0");
    assert_eq!(outcome(&whole, after), Outcome::Wrong);
}

#[test]
fn one_element_of_a_slot_may_be_folded() {
    let allocation = Allocation {
        triple: "x86_64 -mattr=+avx",
        before: "bb.0:
            liveins: $xmm0, $xmm1
            %0:vr128 = COPY $xmm0
            %1:vr128 = COPY $xmm1
            %2:vr128 = VINSERTPSrri %0, %1, 144
            %3:vr128 = VMOVHLPSrr %2, %1
            $xmm0 = COPY %3
            RET 0, $xmm0",
        after: "bb.0:
            liveins: $xmm0, $xmm1
            VMOVAPSmr %stack.2, 1, $noreg, 0, $noreg, $xmm1
            $xmm0 = VINSERTPSrmi $xmm0, %stack.2, 1, $noreg, 8, $noreg, 16
            $xmm0 = VMOVLPSrm $xmm0, %stack.2, 1, $noreg, 8, $noreg
            RET 0, $xmm0",
    };
    allocation.is_wrong_with("8, $noreg, 16", "4, $noreg, 16", "finds another part of that");
    allocation.is_wrong_with("8, $noreg\n", "0, $noreg\n", "should read %1");
    assert_ne!(allocation.with("$noreg, 16", "$noreg, 32").outcome, Outcome::Ok);
}

#[test]
fn a_broadcast_may_be_folded_if_its_elements_have_the_size() {
    let allocation = Allocation {
        triple: "x86_64 -mcpu=skylake-avx512",
        before: "bb.0:
            liveins: $zmm0
            %0:vr512 = COPY $zmm0
            %1:vr512 = VPBROADCASTDZrm $rip, 1, $noreg, &k, $noreg :: (dereferenceable invariant load (s32))
            %2:vr512 = VPADDDZrr %0, %1
            $zmm0 = COPY %2
            RET 0, $zmm0",
        after: "bb.0:
            liveins: $zmm0
            $zmm0 = VPADDDZrmb $zmm0, $rip, 1, $noreg, &k, $noreg
            RET 0, $zmm0",
    };
    allocation.is_wrong_with("&k", "&other", "should read %1");
    allocation.is_wrong_with("VPADDDZrmb", "VPADDDZrm", "should read %1");
}
