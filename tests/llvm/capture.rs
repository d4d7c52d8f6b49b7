//! Capturing compiles, and opening IR.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use regscope::llvm::debug_info::{self, SourceFiles};
use regscope::llvm::{Captured, Comparison, Compile, CompilerCommand, RealCompile};
use regscope::timeline::{Kind, Plan};

use crate::lowering::{SAMPLE, output_of};

fn source(name: &str) -> String {
    Path::new(SAMPLE).with_file_name(name).display().to_string()
}

fn compile(words: &[&str]) -> Compile {
    let words: Vec<OsString> = words.iter().map(OsString::from).collect();
    Compile::of_command(CompilerCommand::new(&words).unwrap()).unwrap()
}

fn compare(captured: Captured) -> Comparison {
    let real = RealCompile::new(captured).unwrap();
    real.compare(&mut real.record(&real.passes(), &Plan::default()))
}

fn regscope(folder: &Path, arguments: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_regscope")).current_dir(folder).args(arguments).output().unwrap()
}

fn printed(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}

#[test]
fn clangs_allocations_are_reproduced() {
    for triple in ["x86_64-linux-gnu", "aarch64-linux-gnu", "riscv64-linux-gnu"] {
        for captured in compile(&["clang-22", "-target", triple, "-O2", "-c", SAMPLE]).capture_all().unwrap() {
            let comparison = compare(captured.unwrap());
            assert_eq!(comparison.to_string(), "same as clang", "{triple}");
        }
    }
}

#[test]
fn another_allocation_is_never_called_the_compilers() {
    let real = RealCompile::new(compile(&["clang-22", "-O2", "-c", SAMPLE]).capture("crowd").unwrap()).unwrap();
    let passes = regscope::passes::parse_passes("regallocbasic,virtregrewriter").unwrap();
    let comparison = real.compare(&mut real.record(&passes, &Plan::default()));
    assert_eq!(comparison.summary(), "allocation differs from clang");
    assert!(comparison.verdicts[0].diff.iter().any(|line| line.starts_with('+')));
}

#[test]
fn the_users_files_are_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("sample.o"), "earlier").unwrap();
    let command = ["clang-22", "-O2", "-MD", "-MF", "sample.d", "-save-temps", "-c", SAMPLE, "-o", "sample.o"];
    let output = regscope(folder.path(), &[&["capture", "--batch", "-e", "diff llc", "--"], &command[..]].concat());
    assert!(printed(&output).contains("same as clang"), "{}", printed(&output));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    assert_eq!(fs::read_to_string(folder.path().join("sample.o")).unwrap(), "earlier");
}

#[test]
fn each_codegen_unit_of_a_crate_is_captured() {
    let compile = compile(&["rustc", "--crate-type=lib", "-Copt-level=3", "-Ccodegen-units=4", &source("units.rs")]);
    assert!(compile.modules().unwrap().len() > 1);
    assert!(compile.functions().iter().any(|symbol| symbol.contains("weighted")));
    for captured in compile.capture_all().unwrap() {
        assert_eq!(compare(captured.unwrap()).summary(), "same as rustc");
    }
}

#[test]
fn a_kernel_has_a_stretch_for_each_greedy_run() {
    let command =
        ["clang-22", "-target", "amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-nogpulib", "-O2", "-c", &source("kernel.cl")];
    let real = RealCompile::new(compile(&command).capture("blend").unwrap()).unwrap();
    let passes: Vec<String> = real.passes().iter().map(ToString::to_string).collect();
    assert_eq!(passes[3..], ["greedy<sgpr>", "virtregrewriter", "greedy", "virtregrewriter"]);
    let timeline = real.record(&real.passes(), &Plan::default());
    assert!(timeline.failure().is_none());
    assert_eq!(timeline.events().iter().filter(|event| event.kind == Kind::OPAQUE).count(), 3);
}

#[test]
fn variables_and_lines_come_from_debug_information() {
    for triple in ["x86_64-linux-gnu", "aarch64-linux-gnu"] {
        let captured =
            compile(&["clang-22", "-target", triple, "-O2", "-g", "-c", SAMPLE]).capture("dispatch").unwrap();
        let real = RealCompile::new(captured).unwrap();
        let (module, function) = (real.module(), &real.start().function);
        let variables = debug_info::variables(module, function);
        for name in ["count", "total"] {
            assert!(variables.iter().any(|variable| variable.name == name && !variable.regs.is_empty()), "{name}");
        }
        let call = function.all_insts().find(|&inst| function.is_call(inst)).unwrap();
        let location = debug_info::user_location(module, function, call).unwrap();
        assert_eq!(location.function, "dispatch");
        assert!(SourceFiles::default().line(&location).unwrap().contains("step("));
    }
}

#[test]
fn ir_opens_as_text_or_bitcode_and_its_session_replays_without_it() {
    let folder = tempfile::tempdir().unwrap();
    for (name, mode) in [("sample.ll", "-S"), ("sample.bc", "-c")] {
        let path = folder.path().join(name);
        output_of("clang-22", &["-O2", "-fPIC", "-emit-llvm", mode, SAMPLE, "-o", path.to_str().unwrap()], "");
        let output = regscope(folder.path(), &[name, "--batch", "-e", "diff llc", "-e", "save session.jsonl"]);
        assert!(printed(&output).contains("assumed -relocation-model=pic"), "{}", printed(&output));
        assert!(printed(&output).contains("same as llc"), "{}", printed(&output));
        fs::remove_file(path).unwrap();
        let replay = regscope(folder.path(), &["replay", "session.jsonl"]);
        assert!(replay.status.success(), "{}", printed(&replay));
        fs::remove_file(folder.path().join("session.jsonl")).unwrap();
    }
}

#[test]
fn a_missing_or_failing_llc_is_reported_in_its_own_words() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("bad.ll"), "define i32 @f() {\n  ret i32 %nothing\n}\n").unwrap();
    for (arguments, words) in [
        (&["bad.ll", "--batch"][..], "use of undefined value '%nothing'"),
        (&["bad.ll", "--batch", "--llc", "./no-llc"], "cannot run `./no-llc`"),
        (&["capture", "--batch", "--", "clang-22", "-O0", "-c", SAMPLE], "-O0"),
    ] {
        let output = regscope(folder.path(), arguments);
        assert_eq!(output.status.code(), Some(2));
        assert!(printed(&output).contains(words), "{}", printed(&output));
    }
}

#[test]
fn a_function_opens_though_llc_runs_out_of_registers() {
    let arguments =
        ["i64 %x"; 20].iter().zip(0..).map(|(it, index)| format!("{it}{index}")).collect::<Vec<_>>().join(", ");
    let constraints = ["r"; 20].join(",");
    let ir = format!(
        "target triple = \"x86_64-linux-gnu\"\ndefine void @f({arguments}) {{\n  \
         call void asm sideeffect \"\", \"{constraints}\"({arguments})\n  ret void\n}}\n"
    );
    let captured = Compile::of_ir("crowded.ll", ir.into(), None, &[]).unwrap().capture("f").unwrap();
    assert!(captured.failure.as_ref().unwrap().contains("more registers than available"));
    assert_eq!(compare(captured).summary(), "fails, as in llc");
}

#[test]
fn functions_open_whatever_their_names() {
    let definitions = [r#""gr\C3\B6\C3\9Fe""#, r#""\01plain""#, r#""a,b""#, "0", "1"]
        .map(|name| format!("define i32 @{name}(i32 %a) {{\n  ret i32 %a\n}}\n"));
    let compile = Compile::of_ir("names.ll", definitions.concat().into(), None, &["-mtriple=x86_64".into()]).unwrap();
    assert_eq!(compile.functions(), ["größe", "\u{1}plain", "a,b"]);
    for name in compile.functions() {
        assert_eq!(compare(compile.capture(name).unwrap()).summary(), "same as llc");
    }
}

#[test]
fn a_compile_is_ranked_with_its_variables_and_opens_at_its_costliest_function() {
    let said = |arguments: &[&str]| {
        printed(&regscope(".".as_ref(), &[arguments, &["--", "clang-22", "-O2", "-g", "-c", SAMPLE]].concat()))
    };
    let report: serde_json::Value = serde_json::from_str(&said(&["report", "--json", "--top", "1"])).unwrap();
    assert!(said(&["capture", "--batch"]).starts_with(&format!("{} (", report["function"].as_str().unwrap())));
    let named = report["registers"].as_array().unwrap().iter().find(|part| part["variables"].is_array()).unwrap();
    let variable = named["variables"][0].as_str().unwrap();
    assert!(variable.contains("(sample.c:") && said(&["capture", "--batch", "-e", "spills"]).contains(variable));
    let story = said(&["capture", "--batch", "-e", &format!("why {}", named["name"].as_str().unwrap())]);
    assert!(story.lines().next().unwrap().contains(variable), "{story}");
}

#[test]
fn a_rust_program_opens_at_its_own_code() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("hello.rs"), "fn main() { println!(\"hello\"); }").unwrap();
    let output = regscope(folder.path(), &["capture", "--batch", "--", "rustc", "-O", "hello.rs"]);
    assert!(output.status.success() && printed(&output).contains("same as rustc"), "{}", printed(&output));
}
