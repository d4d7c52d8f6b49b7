//! What the benchmarks share: running programs under measurement, and llc's stages of the user's IR files.

#![allow(dead_code, reason = "each benchmark uses a part")]

use std::fs;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use regscope::mir::{LoadOptions, Module};
use wait4::Wait4;

pub const GREEDY: &str = "greedy,virtregrewriter";

/// What one run of a program took, in seconds and megabytes.
#[derive(Clone)]
pub struct Usage {
    pub wall: f64,
    pub cpu: f64,
    pub peak: f64,
    pub succeeded: bool,
    pub stderr: String,
}

impl Usage {
    pub fn of_attempt(command: &mut Command) -> Self {
        let (mut file, mut stderr, start) = (tempfile::tempfile().unwrap(), String::new(), Instant::now());
        let used = command.stdout(Stdio::null()).stderr(file.try_clone().unwrap()).spawn().unwrap().wait4().unwrap();
        let wall = start.elapsed().as_secs_f64();
        file.rewind().and_then(|()| file.read_to_string(&mut stderr)).unwrap();
        let cpu = (used.rusage.utime + used.rusage.stime).as_secs_f64();
        let peak = stderr.lines().last().and_then(|kibibytes| kibibytes.parse().ok()).unwrap_or(f64::NAN) * 1024e-6;
        Self { wall, cpu, peak, succeeded: used.status.success(), stderr }
    }

    pub fn of(command: &mut Command) -> Self {
        let usage = Self::of_attempt(command);
        assert!(usage.succeeded, "{command:?}: {}", usage.stderr);
        usage
    }

    /// The run of median CPU time.
    pub fn median(runs: usize, command: &mut Command) -> Self {
        let mut usages: Vec<_> = (0..runs).map(|_| Self::of(command)).collect();
        usages.sort_by(|one, other| one.cpu.total_cmp(&other.cpu));
        usages.swap_remove(runs / 2)
    }

    /// The time of llc's passes and their analyses under `-time-passes`, without printing and verifying.
    pub fn pass_time(&self) -> f64 {
        let table = self.stderr.lines().skip_while(|line| !line.contains("Pass execution timing"));
        let rows = table.take_while(|line| !line.ends_with(" Total"));
        let counted = rows.filter(|line| !["Printing", "Free", "Verif"].iter().any(|word| line.contains(word)));
        let wall = |line: &str| line.rsplit_once("%)")?.0.rsplit_once('(')?.0.split_whitespace().last()?.parse().ok();
        counted.filter_map(wall).fold(0.0, |sum, seconds: f64| sum + seconds)
    }
}

/// A command whose peak memory GNU time reports. A direct child's would be at least this process's own.
pub fn weighed(program: &str) -> Command {
    let mut command = Command::new("time");
    command.args(["-f", "%M", program]);
    command
}

pub fn regscope() -> Command {
    weighed(env!("CARGO_BIN_EXE_regscope"))
}

/// `regscope run`, and the file that it will write.
pub fn run(input: &Path, passes: &str) -> (Command, PathBuf) {
    let (mut command, output) = (regscope(), input.with_extension("ours"));
    command.arg("run").arg(input).args(["--passes", passes, "-o"]).arg(&output);
    (command, output)
}

/// Opens a function, records it to the end and rewinds.
pub fn open(input: &Path, function: &str) -> Command {
    let mut command = regscope();
    command.arg(input).args(["--function", function, "--batch", "-e", "continue", "-e", "goto 0"]);
    command
}

pub fn read(path: &Path) -> Module {
    Module::parse(&path.display().to_string(), fs::read_to_string(path).unwrap(), &LoadOptions::default()).unwrap()
}

pub fn largest_function(module: &Module) -> &str {
    module.name((0..module.len()).max_by_key(|&index| module.source(index).len()).unwrap())
}

/// An IR file. What llc makes of it is kept under `target/tmp` until the file changes.
pub struct Program {
    pub ir: PathBuf,
    pub name: String,
    pub flags: [&'static str; 2],
    pub folder: PathBuf,
}

impl Program {
    /// Those in `$REGSCOPE_IR`.
    pub fn all() -> Vec<Self> {
        let files = std::env::var_os("REGSCOPE_IR");
        if files.is_none() {
            println!("set REGSCOPE_IR to .ll files, with colons between them");
        }
        files.iter().flat_map(std::env::split_paths).map(Self::new).collect()
    }

    pub fn new(ir: PathBuf) -> Self {
        let (name, text) = (ir.file_stem().unwrap().display().to_string(), fs::read_to_string(&ir).unwrap());
        let model = if text.contains("PIC Level") { "-relocation-model=pic" } else { "-relocation-model=static" };
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("figures").join(&name);
        let copy = folder.join("program.ll");
        if fs::read_to_string(&copy).ok().as_ref() != Some(&text) {
            _ = fs::remove_dir_all(&folder);
            fs::create_dir_all(&folder).and_then(|()| fs::write(copy, text)).unwrap();
        }
        Self { ir, name, flags: ["-O2", model], folder }
    }

    pub fn llc(&self, input: &Path, flag: &str) -> Command {
        let mut llc = Command::new("llc-22");
        // MIR cannot say that an x86 function pushes its arguments.
        llc.args(self.flags).args(["-no-x86-call-frame-opt", flag]).arg(input);
        llc
    }

    /// The program as it stands before a pass.
    pub fn before(&self, pass: &str) -> PathBuf {
        self.stage(&format!("before-{pass}"), &self.ir, &format!("-stop-before={pass}"))
    }

    /// What these passes alone make of an earlier stage.
    pub fn after(&self, input: &Path, passes: &str) -> PathBuf {
        self.stage(&format!("after-{passes}"), input, &format!("-run-pass={passes}"))
    }

    fn stage(&self, name: &str, input: &Path, flag: &str) -> PathBuf {
        let (output, partial) = (self.folder.join(format!("{name}.mir")), self.folder.join("partial"));
        if !output.exists() {
            Usage::of(self.llc(input, flag).arg("-o").arg(&partial));
            fs::rename(partial, &output).unwrap();
        }
        output
    }
}
