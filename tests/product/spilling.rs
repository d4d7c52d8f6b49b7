//! The spiller, the rewriter and debug values.

use regscope::timeline::{Fact, Kind, Timeline};

use crate::common::{case, code, events, file, function, parse, run};

const X86: &str = "x86_64-linux-gnu";
/// A call that preserves no register, so that whatever is live across it must be spilled.
const CALL: &str = "CALL64pcrel32 @g, csr_noregs, implicit $rsp, implicit $ssp";

/// Allocates one block, in which `CALL!` stands for [`CALL`].
fn allocate(triple: &str, live_ins: &str, body: &str) -> Timeline {
    let lines: String = body.lines().map(|line| format!("  {}\n", line.trim().replace("CALL!", CALL))).collect();
    run(function(triple, &format!("bb.0:\n  liveins: {live_ins}\n{lines}")), "regallocbasic,virtregrewriter")
}

fn opcodes(timeline: &Timeline) -> String {
    let function = &timeline.state().function;
    function.all_insts().map(|inst| function.opcode_name(&function[inst])).collect::<Vec<_>>().join(" ")
}

fn reason<'a>(timeline: &'a Timeline, kind: Kind, key: &str) -> Option<&'a str> {
    events(timeline, kind).iter().find_map(|event| Fact::find(&event.facts, key).text())
}

#[test]
fn copies_become_the_store_and_the_reload() {
    let timeline = allocate(X86, "$rdi", "%0:gr64 = COPY $rdi\nCALL!\n$rax = COPY %0\nRET 0, $rax");
    assert_eq!(code(&timeline)[0], "MOV64mr %stack.0, 1, $noreg, 0, $noreg, $rdi :: (store (s64) into %stack.0)");
    assert_eq!(code(&timeline)[2], "$rax = MOV64rm %stack.0, 1, $noreg, 0, $noreg :: (load (s64) from %stack.0)");
}

#[test]
fn updates_tests_and_commuted_reads_work_on_the_slot() {
    let body = "%0:gr32 = COPY $edi
        CALL!
        %0:gr32 = ADD32ri %0, 5, implicit-def dead $eflags
        TEST32rr %0, %0, implicit-def $eflags
        $eax = MOV32ri 1
        TEST32rr $eax, %0, implicit-def $eflags
        RET 0";
    let timeline = allocate(X86, "$edi", body);
    assert_eq!(opcodes(&timeline), "MOV32mr CALL64pcrel32 ADD32mi CMP32mi MOV32ri TEST32mr RET");
}

#[test]
fn a_reload_says_why_it_is_needed() {
    let body = "%0:gr64 = COPY $rdi\nCALL!\n$rax = MOV64rm %0, 1, $noreg, 0, $noreg\nRET 0, $rax";
    let timeline = allocate(X86, "$rdi", body);
    assert_eq!(opcodes(&timeline), "MOV64mr CALL64pcrel32 MOV64rm MOV64rm RET");
    assert_eq!(reason(&timeline, Kind::RELOAD, "not_rematerialized"), Some("not-rematerializable"));
    assert!(reason(&timeline, Kind::RELOAD, "not_folded").unwrap().contains("no form with memory"));
}

#[test]
fn a_constant_is_made_again_without_harming_live_flags() {
    let body = "%0:gr32 = MOV32r0 implicit-def dead $eflags
        CALL!
        $ecx = COPY %0
        TEST32rr $ecx, $ecx, implicit-def $eflags
        $edx = COPY %0
        $al = SETCCr 4, implicit $eflags
        RET 0, $al, $edx";
    let timeline = allocate(X86, "", body);
    assert_eq!(opcodes(&timeline), "CALL64pcrel32 MOV32r0 TEST32rr MOV32ri SETCCr RET");
    assert!(timeline.state().function.frame.objects.is_empty());
}

#[test]
fn an_undefined_part_is_not_taken_for_the_whole_register() {
    let body = "undef %0.sub_8bit:gr32_abcd = COPY $dil
        %0.sub_8bit_hi:gr32_abcd = IMPLICIT_DEF
        CALL!
        $eax = COPY %0
        RET 0, $eax";
    let timeline = allocate(X86, "$dil", body);
    assert!(events(&timeline, Kind::REMAT).is_empty());
    assert!(code(&timeline).iter().any(|line| line.starts_with("$eax = MOV32rm %stack.0")));
}

#[test]
fn rematerializing_a_split_constant_erases_the_chain_that_fed_it() {
    let timeline = run(case("remat-dead-chain"), "greedy");
    let expected = "COPY CALL64pcrel32 MOVSDrm_alt COPY MOVSDmr CMP32mi JCC_1 CMP32mi JCC_1 RET";
    assert_eq!(opcodes(&timeline), expected);
    assert!(timeline.state().function.frame.objects.is_empty());
}

#[test]
fn a_bundle_is_reloaded_above_and_stored_below() {
    let timeline = run(case("spill-in-bundle"), "greedy,virtregrewriter");
    let expected = "MOV64mr CALL64pcrel32 MOV64rm BUNDLE ADD64ri32 TEST64rr MOV64mr CALL64pcrel32 MOV64rm RET";
    assert_eq!(opcodes(&timeline), expected);
}

#[test]
fn a_statepoint_records_the_slot() {
    let body = "%0:gr64 = COPY $rdi
        STATEPOINT 0, 0, 0, @g, 2, 0, 2, 0, 2, 1, %0, 2, 0, 2, 0, 2, 0, csr_noregs, implicit-def $rsp
        RET 0";
    let statepoint = &code(&allocate(X86, "$rdi", body))[1];
    assert!(statepoint.contains("2, 1, 1, 8, %stack.0, 0, 2, 0"), "{statepoint}");
}

#[test]
fn a_broadcast_folds_into_a_reader_of_elements_of_its_size() {
    let reader = |opcode: &str| {
        let body = format!(
            "%0:vr512 = VPBROADCASTDZrm $rip, 1, $noreg, @g, $noreg :: (dereferenceable invariant load (s32))
            CALL!
            %1:vr512 = AVX512_512_SET0
            $zmm0 = {opcode} %1, %0
            RET 0, $zmm0"
        );
        let code = opcodes(&allocate("x86_64-linux-gnu -mcpu=skylake-avx512", "", &body));
        code.strip_prefix("CALL64pcrel32 AVX512_512_SET0 ").unwrap().to_owned()
    };
    assert_eq!(reader("VPADDDZrr"), "VPADDDZrmb RET");
    assert_eq!(reader("VPADDQZrr"), "VPBROADCASTDZrm VPADDQZrr RET");
}

#[test]
fn a_copy_between_banks_folds_on_aarch64() {
    let body =
        "%0:gpr64 = COPY $d0\nBL @g, csr_aarch64_noregs, implicit-def $lr\n$x0 = COPY %0\nRET_ReallyLR implicit $x0";
    assert_eq!(opcodes(&allocate("aarch64-linux-gnu", "$d0", body)), "STRDui BL LDRXui RET_ReallyLR");
}

#[test]
fn an_extension_folds_on_riscv() {
    let body =
        "%0:gpr = COPY $x10\nPseudoCALL @g, csr_noregs, implicit-def $x1\n$x10 = ADDIW %0, 0\nPseudoRET implicit $x10";
    assert_eq!(opcodes(&allocate("riscv64-linux-gnu", "$x10", body)), "SD PseudoCALL LW PseudoRET");
}

#[test]
fn a_part_keeps_its_whole_register_alive() {
    let body = "undef %0.sub_32bit:gr64 = MOV32rr $edi\n$rax = COPY %0\nRET 0, $rax";
    let timeline = allocate(X86, "$edi", body);
    assert_eq!(code(&timeline), ["renamable $eax = MOV32rr $edi, implicit-def $rax", "RET 0, $rax"]);
}

#[test]
fn a_debug_value_follows_its_register_to_the_slot() {
    let body = "%0:gr64 = MOV64rm $rdi, 1, $noreg, 0, $noreg
        DBG_VALUE %0, $noreg, !1, !DIExpression()
        DBG_VALUE_LIST !2, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_stack_value), %0
        CALL!
        $rax = COPY %0
        DBG_VALUE %0, $noreg, !1, !DIExpression()
        RET 0, $rax";
    let mut described = code(&allocate(X86, "$rdi", body));
    described.retain(|line| line.starts_with("DBG_"));
    assert_eq!(
        described,
        [
            "DBG_VALUE %stack.0, 0, !1, !DIExpression()",
            "DBG_VALUE_LIST !2, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_deref, DW_OP_stack_value), %stack.0",
            "DBG_VALUE $noreg, $noreg, !1, !DIExpression()",
        ]
    );
}

#[test]
fn the_checker_follows_a_vector_element_that_is_loaded_from_its_slot() {
    for (read, load) in [
        ("gpr = PseudoVMV_X_S %0, 3", "LB"),
        ("gpr = PseudoVMV_X_S %0, 6", "LD"),
        ("fpr32 = PseudoVFMV_FPR32_S %0, 5", "FLW"),
    ] {
        let body = format!(
            "bb.0:\nliveins: $v8\n%0:vr = COPY $v8\nPseudoCALL &g, csr_noregs\n%1:{read}\nPseudoRET implicit %1"
        );
        let before = parse(&format!("# RUN: llc -mattr=+v\n{}", file("riscv64", &body)));
        let timeline = run(before.clone(), "greedy,virtregrewriter");
        assert!(opcodes(&timeline).contains(load), "{read}");
        assert_eq!(
            regscope::check::values(&before, &timeline.state().function).outcome,
            regscope::check::Outcome::Ok,
            "{read}"
        );
    }
}
