//! The descriptions against llc, and importing from the installed LLVM.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

use regscope::target::{self, FrameFacts, FunctionFacts, Subtarget, Target};

#[derive(Clone, Copy, Debug, Default)]
struct Case {
    triple: &'static str,
    class: &'static str,
    convention: &'static str,
    attributes: &'static [(&'static str, &'static str)],
    dynamic_alloca: bool,
    max_align: u64,
}

impl Case {
    fn facts(&self) -> FunctionFacts {
        FunctionFacts {
            triple: self.triple.into(),
            calling_convention: self.convention.into(),
            attributes: self.attributes.iter().map(|&(key, value)| (key.into(), value.into())).collect(),
            frame: FrameFacts {
                has_dynamic_allocas: self.dynamic_alloca,
                has_stack_objects: self.dynamic_alloca,
                max_align: self.max_align,
                max_call_frame_size: Some(0),
                ..Default::default()
            },
            ..Default::default()
        }
    }

    /// The registers that llc gives to so many values that are live at once, unless it runs out.
    fn registers_of_llc(&self, count: usize) -> Option<Vec<String>> {
        let Self { triple, class, convention, max_align, .. } = self;
        let attributes: String = self.attributes.iter().map(|(key, value)| format!(" {key:?}={value:?}")).collect();
        let stack = if self.dynamic_alloca { "{ id: 0, type: variable-sized, alignment: 1 }" } else { "" };
        let mut text = format!(
            "--- |\n  define {convention} void @f(){attributes} {{ unreachable }}\n...\n---\nname: f\n\
             tracksRegLiveness: true\nframeInfo: {{ maxAlignment: {max_align}, maxCallFrameSize: 0 }}\n\
             stack: [{stack}]\nbody: |\n  bb.0:\n"
        );
        let mut uses = Vec::new();
        for value in 0..count {
            writeln!(text, "    %{value}:{class} = IMPLICIT_DEF").unwrap();
            uses.push(format!("implicit %{value}"));
        }
        writeln!(text, "    KILL {}\n...", uses.join(", ")).unwrap();
        let file = tempfile::Builder::new().suffix(".mir").tempfile().unwrap();
        fs::write(&file, text).unwrap();
        let mut llc = Command::new("llc-22");
        llc.args(["-mtriple", triple, "-run-pass=greedy,virtregrewriter", "-o", "-"]);
        let output = llc.arg(file.path()).output().expect("llc-22 is installed");
        let complaint = String::from_utf8_lossy(&output.stderr);
        if complaint.contains("ran out of registers") {
            return None;
        }
        assert!(output.status.success(), "{self:?}: {complaint}");
        let printed = String::from_utf8(output.stdout).unwrap();
        let defined = printed.lines().filter_map(|line| line.strip_suffix(" = IMPLICIT_DEF")?.split('$').nth(1));
        Some(defined.map(String::from).collect())
    }

    fn assert_agrees(&self, subtarget: &Subtarget) {
        let target = subtarget.target();
        let class = target.class_by_name(self.class).unwrap();
        let order = subtarget.order(class);
        let mut ours: Vec<_> = order.iter().map(|&reg| target.reg_name(reg)).collect();
        let mut theirs = self.registers_of_llc(ours.len()).unwrap_or_else(|| panic!("too many in {self:?}"));
        ours.sort_unstable();
        theirs.sort_unstable();
        assert_eq!(ours, theirs, "{self:?}");
        // With one value more, llc runs out or turns to a wider class.
        let with_more = self.registers_of_llc(ours.len() + 1).unwrap_or_default();
        let mut in_class =
            with_more.iter().filter(|name| target.class(class).contains(target.reg_by_name(name).unwrap()));
        assert_eq!(in_class.find(|name| !ours.contains(&name.as_str())), None, "{self:?}");
    }
}

#[test]
fn frames_leave_the_registers_that_llc_uses() {
    let platforms = [
        ("x86_64-linux-gnu", "gr64"),
        ("x86_64-pc-windows-msvc", "gr32"),
        ("i686-linux-gnu", "gr32"),
        ("aarch64-linux-gnu", "gpr64"),
        ("arm64-apple-ios", "gpr32"),
        ("aarch64-pc-windows-msvc", "gpr64"),
        ("riscv64-linux-gnu", "gpr"),
        ("riscv32", "gpr"),
        ("armv7-linux-gnueabihf", "gpr"),
        ("thumbv7em-none-eabi", "rgpr"),
        ("thumbv7-apple-ios", "rgpr"),
        ("thumbv6m-none-eabi", "tgpr"),
        ("hexagon", "intregs"),
        ("avr", "gpr8"),
    ];
    for (triple, class) in platforms {
        let plain = Case { triple, class, max_align: 1, ..Default::default() };
        for case in [
            plain,
            Case { attributes: &[("frame-pointer", "all")], ..plain },
            Case { dynamic_alloca: true, ..plain },
            Case { max_align: 128, ..plain },
            Case { dynamic_alloca: true, max_align: 128, convention: "fastcc", ..plain },
        ] {
            case.assert_agrees(&Subtarget::select(&case.facts()).unwrap());
        }
    }
}

#[test]
fn cpus_have_the_registers_that_llc_uses() {
    let cases: [(_, _, &[_]); 8] = [
        ("x86_64", "vr128x", &[("target-cpu", "skylake-avx512")]),
        ("x86_64", "gr64", &[("target-features", "+egpr")]),
        ("aarch64", "zpr", &[("target-features", "+sve")]),
        ("riscv32", "gpr", &[("target-features", "+e")]),
        ("riscv64", "vrm4", &[("target-features", "+v")]),
        ("thumbv7em-none-eabi", "dpr", &[("target-cpu", "cortex-m7")]),
        ("powerpc64le-linux-gnu", "g8rc", &[("target-cpu", "pwr10")]),
        ("avr", "gpr8", &[("target-cpu", "attiny10")]),
    ];
    for (triple, class, attributes) in cases {
        let case = Case { triple, class, attributes, max_align: 1, ..Default::default() };
        case.assert_agrees(&Subtarget::select(&case.facts()).unwrap());
    }
}

#[test]
fn gpu_budgets_are_those_of_llc() {
    let limits: [&[_]; 6] = [
        &[],
        &[("amdgpu-flat-work-group-size", "1,256")],
        &[("amdgpu-waves-per-eu", "8,8")],
        &[("amdgpu-waves-per-eu", "10,10")],
        &[("amdgpu-num-vgpr", "40"), ("amdgpu-num-sgpr", "40")],
        &[("amdgpu-agpr-alloc", "0")],
    ];
    for cpu in ["hawaii", "tonga", "gfx900", "gfx908", "gfx90a", "gfx1010", "gfx1030", "gfx1100", "gfx1250"] {
        for limit in limits {
            let attributes = [&[("target-cpu", cpu)], limit].concat().leak();
            for class in ["sgpr_32", "vgpr_32"] {
                let case = Case { triple: "amdgcn-amd-amdhsa", class, attributes, max_align: 1, ..Default::default() };
                case.assert_agrees(&Subtarget::select(&case.facts()).unwrap());
            }
        }
    }
}

#[test]
fn an_imported_target_has_the_registers_that_llc_uses() {
    let folder = tempfile::tempdir().unwrap();
    let listing = target::import(Path::new("llvm-config-22"), "s390x-linux-gnu", folder.path()).unwrap();
    let target = Target::from_file(&listing.path.unwrap()).unwrap();
    for dynamic_alloca in [false, true] {
        let case =
            Case { triple: "s390x-linux-gnu", class: "gr64bit", dynamic_alloca, max_align: 1, ..Default::default() };
        case.assert_agrees(&Subtarget::new(target, &case.facts()).unwrap());
    }
}

#[test]
#[ignore = "takes minutes, and holds only for the very build of LLVM that was described"]
fn built_in_descriptions_are_current() {
    let fresh = Path::new(env!("CARGO_TARGET_TMPDIR")).join("descriptions");
    let committed = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/target/descriptions");
    target::describe_built_in(Path::new("llvm-config-22"), &fresh).unwrap();
    for file in fs::read_dir(&fresh).unwrap().map(Result::unwrap) {
        let is_same = fs::read(file.path()).ok() == fs::read(committed.join(file.file_name())).ok();
        assert!(is_same, "{} differs; copy it to {}", file.path().display(), committed.display());
    }
}
