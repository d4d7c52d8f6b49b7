//! Random functions as an allocator gets them: with loops, lanes, ties, early-clobbers and calls.

use crate::reading::file;
use crate::reading::random::Random;

/// In its lines, `%a` and `%b` stand for narrow variables, `%w` and `%v` for wide ones, `%k` for a constant
/// that is defined once, `%t` for a new register, and `#` for a small number.
pub struct Machine {
    pub triple: &'static str,
    /// Registers that a test may reserve and still leave enough for any one instruction.
    pub spare: &'static str,
    live_ins: &'static str,
    /// The ways to define a narrow variable, a wide one and a constant.
    definitions: [&'static [&'static str]; 3],
    statements: &'static [&'static str],
    /// Ends with a conditional branch to `%bb`.
    branch: &'static str,
    /// Has an effect that needs `%a`, and one that needs `%w`.
    sinks: [&'static str; 2],
    exit: &'static str,
}

pub const MACHINES: [Machine; 4] = [
    Machine {
        triple: "x86_64-linux-gnu",
        spare: "r8 r9 r10 r11 r12 r13 r14 r15 rbp",
        live_ins: "$rdi, $rsi",
        definitions: [
            &["%a:gr32 = COPY $edi", "%a:gr32_abcd = COPY $esi", "%a:gr32 = MOV32ri #"],
            &["%w:gr64 = COPY $rsi", "undef %w.sub_32bit:gr64_with_sub_8bit = COPY $edi"],
            &["%k:gr32 = MOV32r0 implicit-def dead $eflags", "%k:gr32 = MOV32ri #"],
        ],
        statements: &[
            "%a = ADD32rr %a, %b, implicit-def dead $eflags",
            "%a = XOR32rr %a, %k, implicit-def dead $eflags",
            "%a = IMUL32rri %b, #, implicit-def dead $eflags",
            "%a = COPY %b",
            "%a = COPY %k",
            "%w = COPY %v",
            "%a = MOV32rm %w, 1, $noreg, #, $noreg",
            "%w = SUB64rr %w, %v, implicit-def dead $eflags",
            "%t:gr64 = LEA64r %w, 1, $noreg, #, $noreg\nMOV32mr %v, 1, $noreg, 0, $noreg, %a\n%v = COPY %t",
            "%t:gr64_with_sub_8bit = COPY %w\n%t.sub_8bit = NOT8r %t.sub_8bit\n%a = COPY %t.sub_32bit\n%v = COPY %t",
            "CMP32rr %a, %b, implicit-def $eflags\n%b = CMOV32rr %b, %k, 4, implicit $eflags",
            "$ecx = COPY %b\n%a = SHL32rCL %a, implicit-def dead $eflags, implicit $cl",
            "INLINEASM &\"\", 1, 11, def early-clobber %t:gr32, 9, %a, 9, %b\n%a = COPY %t",
            "$edi = COPY %a\nCALL64pcrel32 &g, csr_64, implicit $rsp, implicit $ssp, implicit $edi, implicit-def $eax\n%b = COPY $eax",
        ],
        branch: "TEST32rr %a, %a, implicit-def $eflags\nJCC_1 %bb, 5, implicit $eflags",
        sinks: ["MOV32mr $rsp, 1, $noreg, #, $noreg, %a", "MOV64mr $rsp, 1, $noreg, #, $noreg, %w"],
        exit: "RET 0",
    },
    Machine {
        triple: "aarch64-linux-gnu",
        spare: "x3 x4 x5 x6 x7 x8 x9 x10 x11 x12 x13 x14 x15 x16 x17 x18 x21 x22 x23 x24 x25 x26 x27 x28",
        live_ins: "$x0, $d0, $d1",
        definitions: [
            &["%a:gpr64 = COPY $x0", "%a:gpr64 = COPY $xzr"],
            &["undef %w.dsub0:dd = COPY $d0\n%w.dsub1:dd = COPY $d1", "undef %w.dsub1:dd = COPY $d0"],
            &["%k:gpr64 = MOVi64imm #", "undef %k.sub_32:gpr64 = MOVi32imm #"],
        ],
        statements: &[
            "%a = MADDXrrr %a, %b, %k",
            "%a = EORXrs %b, %k, 0",
            "%a = MOVKXi %a, #, 16",
            "%a.sub_32 = MADDWrrr %a.sub_32, %b.sub_32, $wzr",
            "%a = COPY %b",
            "%w = COPY %v",
            "%w.dsub0 = COPY %a",
            "%a = COPY %w.dsub1",
            "%w.dsub1 = ADDv2i32 %w.dsub0, %v.dsub1",
            "$x0 = COPY %a\nBL &g, csr_aarch64_aapcs, implicit-def dead $lr, implicit $sp, implicit $x0, implicit-def $x0\n%b = COPY $x0",
        ],
        branch: "CBZX %a, %bb",
        sinks: ["STRXui %a, $sp, #", "ST1Twov2s %w, $sp"],
        exit: "RET_ReallyLR",
    },
    Machine {
        triple: "riscv64 -mattr=+m,+v",
        spare: "x5 x6 x7 x14 x15 x16 x17 x19 x20 x21 x22 x23 x24 x25 x26 x27 x28 x29 x30 x31 v16m8 v24m8",
        live_ins: "$x10, $v8, $v10m2",
        definitions: [
            &["%a:gpr = COPY $x10", "%a:gpr = ADDI $x10, #"],
            &["%w:vrm2 = COPY $v10m2", "undef %w.sub_vrm1_1:vrm2 = COPY $v8\n%w.sub_vrm1_0:vrm2 = IMPLICIT_DEF"],
            &["%k:gpr = LUI #", "%k:gpr = ADDI $x0, #"],
        ],
        statements: &[
            "%a = MUL %b, %k",
            "%a = ADD %a, %b",
            "%a = ADDI %b, #",
            "%a = ADDIW %b, 0",
            "%a = ANDI %b, 255",
            "%a = COPY %b",
            "%w = COPY %v",
            "%w.sub_vrm1_0 = COPY %v.sub_vrm1_1",
            "%w.sub_vrm1_1 = VL1RE8_V %a",
            "VS1R_V %w.sub_vrm1_0, %a",
            "$x10 = COPY %a\nPseudoCALL &g, csr_ilp32_lp64, implicit-def dead $x1, implicit $x10, implicit-def $x10\n%b = COPY $x10",
        ],
        branch: "BNE %a, %k, %bb",
        sinks: ["SD %a, $x2, #", "VS2R_V %w, $x2"],
        exit: "PseudoRET",
    },
    Machine {
        triple: "amdgcn-amd-amdhsa -mcpu=gfx900",
        spare: "",
        live_ins: "$vgpr0, $vgpr4_vgpr5_vgpr6_vgpr7",
        definitions: [
            &["%a:vgpr_32 = COPY $vgpr0"],
            &[
                "%w:vreg_128 = COPY $vgpr4_vgpr5_vgpr6_vgpr7",
                "undef %w.sub0_sub1:vreg_128 = COPY $vgpr4_vgpr5\n%w.sub2_sub3:vreg_128 = COPY $vgpr4_vgpr5",
            ],
            &["%k:sreg_32 = S_MOV_B32 #", "%k:vgpr_32 = V_MOV_B32_e32 #, implicit $exec"],
        ],
        statements: &[
            "%a = V_XOR_B32_e32 %k, %b, implicit $exec",
            "%a = V_MAC_F32_e32 %b, %w.sub3, %a, implicit $mode, implicit $exec",
            "%w.sub1 = V_ADD_U32_e32 %a, %v.sub2, implicit $exec",
            "%w.sub2_sub3 = COPY %v.sub0_sub1",
            "%w.sub1_sub2 = COPY %v.sub2_sub3",
            "%w = COPY %v",
            "%a = COPY %w.sub0",
            "early-clobber %t:vreg_64 = V_QSAD_PK_U16_U8_e64 %w.sub0_sub1, %a, %v.sub2_sub3, 0, implicit $exec\n%w.sub0_sub1 = COPY %t",
            "S_NOP 0, csr_amdgpu",
        ],
        branch: "V_CMP_EQ_U32_e32 %k, %a, implicit-def $vcc, implicit $exec\nS_CBRANCH_VCCNZ %bb, implicit $vcc",
        sinks: ["S_NOP 0, implicit %a", "S_NOP 0, implicit %w"],
        exit: "S_ENDPGM 0",
    },
];

/// The first register number of the narrow variables, the wide ones, the constants and the new registers.
const FIRST: [usize; 4] = [0, 100, 200, 300];

struct Writer<'a> {
    random: &'a mut Random,
    counts: [usize; 3],
    blocks: usize,
    temporaries: usize,
    text: String,
}

impl Writer<'_> {
    /// Adds the lines, with `chosen` as the variable of its kind if one is given.
    fn write(&mut self, lines: &str, chosen: Option<usize>) {
        let mut lines = lines.replace("%bb", "@").replace('#', &self.random.below(100).to_string());
        for (name, kind) in [("%a", 0), ("%b", 0), ("%w", 1), ("%v", 1), ("%k", 2)] {
            let number = chosen.unwrap_or_else(|| self.random.below(self.counts[kind]));
            lines = lines.replace(name, &format!("%{}", FIRST[kind] + number));
        }
        self.temporaries += 1;
        lines = lines.replace("%t", &format!("%{}", FIRST[3] + self.temporaries));
        self.text.push_str(&lines.replace('@', &format!("%bb.{}", 1 + self.random.below(self.blocks))));
        self.text.push('\n');
    }
}

pub fn generate(machine: &Machine, random: &mut Random) -> String {
    let (counts, blocks) = ([2 + random.below(14), 1 + random.below(8), 1 + random.below(4)], 1 + random.below(8));
    let text = format!("bb.0:\nliveins: {}\n", machine.live_ins);
    let mut writer = Writer { random, counts, blocks, temporaries: 0, text };
    for (kind, ways) in machine.definitions.iter().enumerate() {
        for number in 0..counts[kind] {
            let way = writer.random.pick(ways);
            writer.write(way, Some(number));
        }
    }
    for block in 1..=blocks {
        writer.text.push_str(&format!("bb.{block}:\n"));
        for _ in 0..writer.random.below(10) {
            let statement = writer.random.pick(machine.statements);
            writer.write(statement, None);
        }
        if writer.random.below(4) > 0 {
            writer.write(machine.branch, None);
        }
    }
    writer.text.push_str(&format!("bb.{}:\n", blocks + 1));
    for (kind, sink) in machine.sinks.iter().enumerate() {
        for number in 0..counts[kind] {
            if writer.random.below(4) > 0 {
                writer.write(sink, Some(number));
            }
        }
    }
    file(machine.triple, "", &(writer.text + machine.exit))
}
