//! How time and memory grow beside `llc-22`'s, with a function and with a file of ten times the size.

mod common;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use common::{GREEDY, Program, Usage, largest_function, read, run, weighed};

const TIMES: usize = 10;

fn main() {
    for program in Program::all() {
        let file = program.before("greedy");
        let function = largest_function(&read(&file)).to_owned();
        let inlined = [1, TIMES].map(|times| Program::new(inlined(&program, &function, times)).before("greedy"));
        compare(&program, &format!("{function}, inlined {TIMES} times"), inlined);
        compare(&program, &format!("{}, each function {TIMES} times", program.name), [file.clone(), repeated(&file)]);
    }
}

fn compare(program: &Program, title: &str, inputs: [PathBuf; 2]) {
    let ours = inputs.each_ref().map(|input| Usage::median(3, &mut run(input, GREEDY).0));
    let llc = |input, seconds: f64| {
        let llc = program.llc(input, &format!("-run-pass={GREEDY}"));
        let mut limited = weighed("prlimit");
        limited.arg(format!("--cpu={seconds:.0}")).arg(llc.get_program()).args(llc.get_args());
        Usage::of_attempt(limited.args(["-time-passes", "-o", "/dev/null"]))
    };
    // Once llc has grown more than regscope, there is no need to wait for it.
    let small = llc(&inputs[0], 3600.0);
    let large = llc(&inputs[1], (1.2 * small.cpu * ours[1].cpu / ours[0].cpu).max(60.0));
    println!("{title}");
    for (name, [small, large]) in [("regscope", ours), ("llc", [small, large])] {
        let stopped = if large.succeeded { "" } else { ", when it was stopped" };
        let growth = |small: f64, large: f64, unit| format!("{small:.2} to {large:.2} {unit} ({:.1}x)", large / small);
        let (time, memory) = (growth(small.cpu, large.cpu, "s"), growth(small.peak, large.peak, "MB"));
        println!("  {name}: CPU time {time}, memory {memory}{stopped}");
        if large.pass_time() > 0.0 {
            println!("    of that, its passes: {}", growth(small.pass_time(), large.pass_time(), "s"));
        }
    }
}

/// IR of one function, which holds `times` inlined calls of `function`.
fn inlined(program: &Program, function: &str, times: usize) -> PathBuf {
    let path = |stage: &str| program.folder.join(format!("{}-{stage}-{times}.ll", program.name));
    let tool = |name: &str, flags: &[&str], from: &Path, to: &str| {
        Usage::of(Command::new(name).arg("-S").args(flags).arg(from).arg("-o").arg(path(to)));
        path(to)
    };
    let alone = tool("llvm-extract-22", &["--keep-const-init", "--func", function], &program.ir, "alone");
    let text = fs::read_to_string(&alone).unwrap();
    let heading = text.lines().find(|line| line.starts_with("define ")).unwrap();
    let (before, after) = heading.split_once(&format!(" @{function}(")).unwrap();
    let (parameters, attributes) = after.rsplit_once(')').unwrap();
    let convention = if before.contains("fastcc") { "fastcc" } else { "" };
    let result = before.rsplit(' ').next().unwrap();
    let calls = format!("  call {convention} {result} @{function}({parameters}) alwaysinline\n").repeat(times);
    fs::write(&alone, format!("{text}define void @many({parameters}){attributes}\nstart:\n{calls}  ret void\n}}\n"))
        .unwrap();
    let both = tool("opt-22", &["-passes=always-inline"], &alone, "both");
    tool("llvm-extract-22", &["--keep-const-init", "--func", "many"], &both, "inlined")
}

/// A MIR file that has each function under `TIMES` names.
fn repeated(file: &Path) -> PathBuf {
    let (module, mut preamble) = (read(file), Vec::new());
    module.write_preamble(&mut preamble).unwrap();
    let preamble = String::from_utf8(preamble).unwrap();
    let (ir, _) = preamble.rsplit_once("\n...").unwrap();
    let (mut text, mut documents) = (ir.to_owned(), String::new());
    for prefix in (0..TIMES).map(|copy| "again.".repeat(copy)) {
        for definition in ir.split("\n  define ").skip(1).filter(|_| !prefix.is_empty()) {
            let (definition, _) = definition.split_once("\n  }").unwrap();
            text.push_str(&format!("\n  define {}\n  }}", definition.replacen('@', &format!("@{prefix}"), 1)));
        }
        for index in 0..module.len() {
            let name = module.name(index);
            documents.push_str(&module.source(index).replacen(&format!(" {name}\n"), &format!(" {prefix}{name}\n"), 1));
        }
    }
    let path = file.with_file_name("repeated.mir");
    fs::write(&path, format!("{text}\n...\n{documents}")).unwrap();
    path
}
