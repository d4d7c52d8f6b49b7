//! Finding and running LLVM's programs. Arguments go to them as they are, never through a shell.

use std::env;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use tempfile::TempDir;

use super::CompileError;

/// The version whose decisions regscope makes.
pub const MODELLED_VERSION: u32 = 22;

/// How many lines of a program's complaint are shown.
const COMPLAINT_LINES: usize = 30;

pub struct Finished {
    pub program: String,
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    /// The failure, in these words of the program's.
    pub fn failure(&self, words: &str) -> CompileError {
        let words = words.trim().lines().take(COMPLAINT_LINES).collect::<Vec<_>>().join("\n");
        CompileError::Failed { program: self.program.clone(), status: self.status.to_string(), words }
    }

    pub fn succeeded(self) -> Result<Self, CompileError> {
        if self.status.success() { Ok(self) } else { Err(self.failure(&self.stderr)) }
    }
}

pub fn run(command: &mut Command) -> Result<Finished, CompileError> {
    let program = command.get_program().to_string_lossy().into_owned();
    // LLVM writes its dumps a word at a time, which is far slower through a pipe than into a file.
    let mut finish = || {
        let (mut file, mut stderr) = (tempfile::tempfile()?, Vec::new());
        let output = command.stderr(file.try_clone()?).output()?;
        file.rewind()?;
        file.read_to_end(&mut stderr)?;
        Ok((output, stderr))
    };
    let (output, stderr) = finish().map_err(CompileError::io(format!("run `{program}`")))?;
    let [stdout, stderr] = [output.stdout, stderr].map(String::from_utf8_lossy_owned);
    Ok(Finished { program, status: output.status, stdout, stderr })
}

pub fn scratch_folder() -> Result<TempDir, CompileError> {
    TempDir::with_prefix("regscope-").map_err(CompileError::io("make a temporary folder"))
}

/// Of the programs on PATH called `llc` or `llc-N`, the first of the modelled version, or else the newest.
pub fn find_llc() -> Result<PathBuf, CompileError> {
    let in_folder = |folder: PathBuf| {
        let entries = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let mut found: Vec<PathBuf> = entries.filter(|path| is_named_llc(path)).collect();
        found.sort();
        found
    };
    let path = env::var_os("PATH").unwrap_or_default();
    let mut newest: Option<(u32, PathBuf)> = None;
    for llc in env::split_paths(&path).filter(|folder| folder.is_absolute()).flat_map(in_folder) {
        match version(&mut Command::new(&llc)) {
            Some(MODELLED_VERSION) => return Ok(llc),
            Some(version) if newest.as_ref().is_none_or(|(best, _)| version > *best) => newest = Some((version, llc)),
            _ => {}
        }
    }
    newest.map(|(_, llc)| llc).ok_or(CompileError::NoLlc)
}

fn is_named_llc(path: &Path) -> bool {
    let suffix = path.file_stem().and_then(|name| name.to_str()?.strip_prefix("llc"));
    suffix
        .is_some_and(|suffix| suffix.is_empty() || suffix.strip_prefix('-').is_some_and(|it| it.parse::<u32>().is_ok()))
}

/// The major version of the LLVM within a compiler.
pub fn version(compiler: &mut Command) -> Option<u32> {
    let answer = run(compiler.arg("--version")).ok()?.stdout;
    let (_, number) = answer.split_once("LLVM version").or_else(|| answer.split_once("clang version"))?;
    number.trim_start_matches([':', ' ']).split('.').next()?.parse().ok()
}

/// Another tool of the same LLVM: `llvm-dis-22` for `llc-22`.
pub fn beside(llc: &Path, tool: &str) -> PathBuf {
    let name = llc.file_name().unwrap_or_default().to_string_lossy();
    llc.with_file_name(format!("{tool}{}", name.split_once("llc").map_or("", |(_, suffix)| suffix)))
}
