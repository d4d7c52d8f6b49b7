//! Holds regscope against `llc-22` on the IR files in `$REGSCOPE_IR`: how many functions come out the same, and how fast.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::Instant;

use regscope::llvm::Listing;
use regscope::mir::{LoadOptions, Module};

const PHIS: &str = "phi-node-elimination";
const TWO_ADDRESS: &str = "phi-node-elimination,twoaddressinstruction";
const GREEDY: &str = "greedy,virtregrewriter";

fn main() {
    let Some(files) = std::env::var_os("REGSCOPE_IR") else {
        return println!("set REGSCOPE_IR to IR files, with colons between them");
    };
    for ir in std::env::split_paths(&files) {
        println!("{}", ir.display());
        let folder = tempfile::tempdir().unwrap();
        let stage = |input: &Path, flag: &str, name: &str| {
            let output = folder.path().join(name).with_extension("mir");
            succeed(llc(input, flag).arg("-o").arg(&output));
            output
        };
        // llc splits edges as in a real compile only if these analyses run first.
        let lowered = |input, passes| stage(input, &format!("-run-pass=livevars,machine-loops,{passes}"), passes);
        let ssa = stage(&ir, "-stop-before=phi-node-elimination", "ssa");
        let scheduled = stage(&ir, "-stop-before=greedy", "scheduled");
        let two_address = lowered(&ssa, TWO_ADDRESS);
        agreement(&ssa, PHIS, &lowered(&ssa, PHIS));
        agreement(&ssa, TWO_ADDRESS, &two_address);
        for (input, passes) in [(&two_address, "register-coalescer"), (&scheduled, GREEDY)] {
            agreement(input, passes, &stage(input, &format!("-run-pass={passes}"), passes));
        }
        speed(&scheduled);
    }
}

fn llc(input: &Path, flag: &str) -> Command {
    let mut llc = Command::new("llc-22");
    // MIR cannot say that an x86 function pushes its arguments.
    llc.args(["-O2", "-relocation-model=pic", "-no-x86-call-frame-opt", flag]).arg(input);
    llc
}

fn regscope(input: &Path, passes: &str) -> (Command, PathBuf) {
    let (mut regscope, output) = (Command::new(env!("CARGO_BIN_EXE_regscope")), input.with_extension("ours"));
    regscope.arg("run").arg(input).args(["--passes", passes, "-o"]).arg(&output);
    (regscope, output)
}

fn succeed(command: &mut Command) -> Output {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    output
}

fn read(path: &Path) -> Module {
    Module::parse("stage.mir", std::fs::read_to_string(path).unwrap(), &LoadOptions::default()).unwrap()
}

fn agreement(input: &Path, passes: &str, expected: &Path) {
    let (mut command, output) = regscope(input, passes);
    succeed(&mut command);
    let (ours, theirs) = (read(&output), read(expected));
    let listing = |module: &Module, index| Listing::of(&module.function(index).unwrap());
    let same = (0..theirs.len()).filter(|&index| listing(&ours, index) == listing(&theirs, index)).count();
    println!("  {passes}: {same} of {} functions are the same", theirs.len());
}

/// The median wall time of five runs.
fn seconds(command: &mut Command) -> f64 {
    let mut times = [(); 5].map(|()| {
        let start = Instant::now();
        succeed(command);
        start.elapsed().as_secs_f64()
    });
    times.sort_by(f64::total_cmp);
    times[2]
}

fn speed(input: &Path) {
    let start = Instant::now();
    let report = succeed(llc(input, &format!("-run-pass={GREEDY}")).args(["-time-passes", "-o", "/dev/null"])).stderr;
    let whole = start.elapsed().as_secs_f64();
    let on_one_core = |passes| seconds(regscope(input, passes).0.env("RAYON_NUM_THREADS", "1"));
    let module = read(input);
    let largest = module.name((0..module.len()).max_by_key(|&index| module.source(index).len()).unwrap());
    let mut open = Command::new(env!("CARGO_BIN_EXE_regscope"));
    open.arg(input).args(["--function", largest, "--batch", "-e", "continue", "-e", "goto 0"]);
    let rows = [
        (
            "the passes, on one core",
            on_one_core(GREEDY) - on_one_core("none"),
            pass_seconds(&String::from_utf8_lossy(&report)),
        ),
        ("the whole file", seconds(&mut regscope(input, GREEDY).0), whole),
        ("open, record and rewind the largest function", seconds(&mut open), whole),
    ];
    for (what, ours, theirs) in rows {
        println!("  {what}: {ours:.3} s, llc {theirs:.3} s, {:.1}x", theirs / ours);
    }
}

/// The wall time of the passes and their analyses in a `-time-passes` report, without printing and verifying.
fn pass_seconds(report: &str) -> f64 {
    let table = report
        .lines()
        .skip_while(|line| !line.contains("Pass execution timing"))
        .take_while(|line| !line.ends_with(" Total"));
    let counted = table.filter(|line| !["Printing", "Free", "Verif"].iter().any(|word| line.contains(word)));
    counted
        .filter_map(|line| line.rsplit_once("%)")?.0.rsplit_once('(')?.0.split_whitespace().last()?.parse::<f64>().ok())
        .sum()
}
