//! The user's compiler command, and the same command with LLVM's options added and its output sent elsewhere.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::CompileError;
use super::program::{MODELLED_VERSION, version};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Compiler {
    Clang,
    Rustc,
    Llc,
}

/// Programs that run the compiler which their first argument names. A cache would hide the compile.
const WRAPPERS: [&str; 3] = ["ccache", "sccache", "distcc"];

impl Compiler {
    fn named(program: &Path) -> Option<Self> {
        let name = program.file_stem()?.to_str()?;
        name.split('-').find_map(|word| match word {
            "clang" | "clang++" | "cc" | "c++" | "amdclang" | "amdclang++" => Some(Self::Clang),
            "rustc" => Some(Self::Rustc),
            "llc" => Some(Self::Llc),
            _ => None,
        })
    }

    /// The options that name a file to write or a style for messages, with a value that is joined to them or comes next.
    fn outputs(self) -> &'static [&'static str] {
        match self {
            Self::Clang => {
                &["-o", "--output", "-MF", "-MJ", "-MT", "-MQ", "--serialize-diagnostics", "-serialize-diagnostics"]
            }
            Self::Rustc => &["-o", "--out-dir", "-Cincremental", "--print", "--color", "--error-format", "--json"],
            Self::Llc => &[
                "-o",
                "--o",
                "-split-dwarf-output",
                "--split-dwarf-output",
                "-pass-remarks-output",
                "--pass-remarks-output",
            ],
        }
    }

    /// The beginnings of the other options that write files.
    fn side_effects(self) -> &'static [&'static str] {
        match self {
            Self::Clang => &[
                "-MD",
                "-MMD",
                "-MP",
                "-Wp,-MD",
                "-Wp,-MMD",
                "-save-temps",
                "--save-temps",
                "-save-stats",
                "-ftime-trace",
                "-fsave-optimization-record",
                "-foptimization-record-",
                "-fproc-stat-report",
                "-fmodule-output",
            ],
            Self::Rustc => &[],
            Self::Llc => &["-time-trace", "--time-trace", "-stats-json", "-info-output-file="],
        }
    }
}

#[derive(Clone, Debug)]
pub struct CompilerCommand {
    compiler: Compiler,
    program: PathBuf,
    /// Without those that write files.
    arguments: Vec<OsString>,
    /// The user gave these, and rustc divides a crate into codegen units by whether they are there.
    names_output_file: bool,
    is_incremental: bool,
}

impl CompilerCommand {
    pub fn new(words: &[OsString]) -> Result<Self, CompileError> {
        let is_wrapper =
            |word: &&OsString| WRAPPERS.iter().any(|name| Path::new(word).file_stem() == Some(name.as_ref()));
        let mut words = words.iter().skip_while(is_wrapper);
        let program = PathBuf::from(words.next().ok_or(CompileError::NoCommand)?);
        let unknown = || CompileError::UnknownCompiler(program.display().to_string());
        let compiler = Compiler::named(&program).ok_or_else(unknown)?;
        let mut given = Vec::new();
        for word in words {
            given.extend(expand(compiler, word)?);
        }
        Ok(Self::of(compiler, program, given.into_iter()))
    }

    pub(super) fn llc(program: &Path, flags: &[String], input: &Path) -> Self {
        Self::of(Compiler::Llc, program.into(), [input.into()].into_iter().chain(flags.iter().map(OsString::from)))
    }

    fn of(compiler: Compiler, program: PathBuf, mut given: impl Iterator<Item = OsString>) -> Self {
        let mut command =
            Self { compiler, program, arguments: Vec::new(), names_output_file: false, is_incremental: false };
        while let Some(word) = given.next() {
            command.take(word, &mut given);
        }
        command
    }

    /// Keeps an argument, unless it writes a file.
    fn take(&mut self, mut word: OsString, rest: &mut impl Iterator<Item = OsString>) {
        // Spelled as one word, an option is easier to recognise.
        match (self.compiler, word.to_str()) {
            (Compiler::Rustc, Some("-C" | "--codegen")) => word = joined("-C", rest.next().unwrap_or_default()),
            (Compiler::Rustc, Some("--emit")) => word = joined("--emit=", rest.next().unwrap_or_default()),
            (Compiler::Clang, Some("-mllvm" | "-Xclang" | "-Xlinker" | "-Xassembler")) => {
                return self.arguments.extend([word].into_iter().chain(rest.next()));
            }
            _ => {}
        }
        let text = word.to_string_lossy();
        let is_named = |option: &str| {
            let may_join = self.compiler != Compiler::Llc && option.len() <= 3;
            text.strip_prefix(option).is_some_and(|value| value.is_empty() || value.starts_with('=') || may_join)
        };
        if let Some(&option) = self.compiler.outputs().iter().find(|option| is_named(option)) {
            self.names_output_file |= option == "-o";
            self.is_incremental |= option == "-Cincremental";
            if text == option {
                rest.next();
            }
        } else if let (Compiler::Rustc, Some(kinds)) = (self.compiler, text.strip_prefix("--emit=")) {
            let kinds: Vec<&str> = kinds.split(',').filter_map(|kind| kind.split('=').next()).collect();
            self.arguments.push(format!("--emit={}", kinds.join(",")).into());
        } else if !self.compiler.side_effects().iter().any(|start| text.starts_with(start)) {
            self.arguments.push(word);
        }
    }

    /// What messages call the compiler.
    pub fn name(&self) -> &'static str {
        match self.compiler {
            Compiler::Clang => "clang",
            Compiler::Rustc => "rustc",
            Compiler::Llc => "llc",
        }
    }

    /// A warning, if the compiler has another LLVM than the one that regscope models.
    pub(super) fn version_note(&self) -> Option<String> {
        let mut asking = Command::new(&self.program);
        if self.compiler == Compiler::Rustc {
            let toolchain = self.arguments.first().filter(|word| word.as_encoded_bytes().starts_with(b"+"));
            asking.args(toolchain).arg("--verbose");
        }
        let own = version(&mut asking).filter(|&own| own != MODELLED_VERSION)?;
        Some(format!("{} has LLVM {own} and regscope models LLVM {MODELLED_VERSION}, so they may differ", self.name()))
    }

    /// The command with these options for LLVM, and with everything that it writes going into `folder`.
    pub(super) fn with(&self, llvm_options: &[String], folder: &Path) -> Command {
        let mut command = Command::new(&self.program);
        // After a `--`, clang takes every argument for a file.
        let (options, files) = self.arguments.split_at(self.arguments.iter().take_while(|word| *word != "--").count());
        let output = folder.join("output");
        command.args(options);
        match self.compiler {
            Compiler::Clang => {
                command.args(llvm_options.iter().flat_map(|option| ["-mllvm", option]));
                command
                    .args(["-S", "-Qunused-arguments", "-fno-crash-diagnostics", "-fno-color-diagnostics", "-o"])
                    .arg(output);
            }
            // Its temporary files are the only place where each codegen unit can be had as it is.
            Compiler::Rustc => {
                command.args(llvm_options.iter().map(|option| format!("-Cllvm-args={option}"))).arg("-Csave-temps");
                if self.names_output_file {
                    command.arg("-o").arg(output);
                } else {
                    command.arg("--out-dir").arg(folder);
                }
                command.args(self.is_incremental.then(|| joined("-Cincremental=", folder.join("incremental"))));
            }
            Compiler::Llc => _ = command.args(llvm_options).arg("-o").arg(output),
        }
        command.args(files);
        command
    }
}

fn joined(option: &str, value: impl AsRef<OsStr>) -> OsString {
    [option.as_ref(), value.as_ref()].join(OsStr::new(""))
}

/// The arguments in the file that `@FILE` names, or else the argument itself.
fn expand(compiler: Compiler, word: &OsString) -> Result<Vec<OsString>, CompileError> {
    let Some(path) = word.to_str().and_then(|word| word.strip_prefix('@')) else { return Ok(vec![word.clone()]) };
    let text = fs::read_to_string(path).map_err(CompileError::io(format!("read the arguments in `{path}`")))?;
    Ok(match compiler {
        Compiler::Rustc => text.lines().map(OsString::from).collect(),
        _ => shlex::Shlex::new(&text).map(OsString::from).collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rewritten(line: &str) -> String {
        let words: Vec<OsString> = line.split(' ').map(OsString::from).collect();
        let command = CompilerCommand::new(&words).unwrap().with(&["-x".into()], Path::new("T"));
        command.get_args().map(OsStr::to_string_lossy).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn everything_that_clang_writes_goes_to_the_folder() {
        assert_eq!(
            rewritten("ccache clang-22 -O2 -MD -MF a.d -MT a.o -mllvm -opt-x -c a.c -oa.o -save-temps=cwd"),
            "-O2 -mllvm -opt-x -c a.c -mllvm -x -S -Qunused-arguments -fno-crash-diagnostics -fno-color-diagnostics -o T/output"
        );
    }

    #[test]
    fn everything_that_rustc_writes_goes_to_the_folder() {
        assert_eq!(
            rewritten(
                "rustc a.rs --color always --emit dep-info=a.d,link -C incremental=inc --out-dir deps -C opt-level=3"
            ),
            "a.rs --emit=dep-info,link -Copt-level=3 -Cllvm-args=-x -Csave-temps --out-dir T -Cincremental=T/incremental"
        );
    }

    #[test]
    fn llc_keeps_options_that_only_begin_like_its_output() {
        assert_eq!(rewritten("llc -optimize-regalloc a.ll -o a.s"), "-optimize-regalloc a.ll -x -o T/output");
    }

    #[test]
    fn other_programs_are_refused() {
        let error = CompilerCommand::new(&["cargo".into(), "build".into()]).unwrap_err();
        assert!(error.to_string().starts_with("`cargo` is not clang, rustc or llc"));
    }
}
