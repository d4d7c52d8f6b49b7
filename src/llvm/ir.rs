//! An LLVM IR file, and the llc command that compiles it as its own compiler would have.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::program::{beside, find_llc, run, scratch_folder};
use super::{CompileError, CompilerCommand};
use crate::mir::defined_name;

const BITCODE_MARKS: [&[u8]; 2] = [b"BC\xC0\xDE", b"\xDE\xC0\x17\x0B"];

/// In bytes of text. From a larger module a function is extracted first, since llc must be run several times.
const LARGE_MODULE: usize = 1 << 20;

/// Whether a file that begins so is IR, as bitcode or as text.
pub fn is_ir(head: &[u8]) -> bool {
    let starts =
        ["source_filename ", "target datalayout ", "target triple ", "define ", "declare ", "module asm ", "@"];
    let head_text = String::from_utf8_lossy(head);
    let first = head_text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with(';'));
    is_bitcode(head)
        || first.is_some_and(|line| starts.iter().any(|start| line.starts_with(start)) || line.contains(" = type "))
}

fn is_bitcode(bytes: &[u8]) -> bool {
    BITCODE_MARKS.iter().any(|mark| bytes.starts_with(mark))
}

pub struct IrFile {
    pub functions: Vec<String>,
    pub notes: Vec<String>,
    llc: PathBuf,
    flags: Vec<String>,
    /// A copy of the file, which may have come from a pipe.
    path: PathBuf,
    /// The `llvm-extract` to use, if the module is large and there is one.
    extractor: Option<PathBuf>,
    folder: TempDir,
}

impl IrFile {
    pub fn new(name: &str, bytes: Vec<u8>, llc: Option<&Path>, given_flags: &[String]) -> Result<Self, CompileError> {
        let (llc, folder) = (llc.map_or_else(find_llc, |llc| Ok(llc.into()))?, scratch_folder()?);
        let path = folder.path().join(Path::new(name).file_name().unwrap_or("input".as_ref()));
        fs::write(&path, &bytes).map_err(CompileError::io("write a temporary file"))?;
        let module = if is_bitcode(&bytes) {
            run(Command::new(beside(&llc, "llvm-dis")).arg(&path).args(["-o", "-"]))?.succeeded()?.stdout
        } else {
            String::from_utf8_lossy_owned(bytes)
        };

        let (mut flags, mut notes) = (given_flags.to_vec(), Vec::new());
        for (flag, reason) in implied_flags(&module).filter(|(flag, _)| !overrides(given_flags, flag)) {
            notes.push(format!("assumed {flag}: {reason}"));
            flags.push(flag.into());
        }
        notes.insert(0, format!("compiled by {} {}", llc.display(), flags.join(" ")));
        let exists = |tool: &PathBuf| run(Command::new(tool).arg("--version")).is_ok();
        let extractor = (module.len() > LARGE_MODULE).then(|| beside(&llc, "llvm-extract")).filter(exists);
        notes
            .extend(extractor.is_some().then(|| "the module is large, so the function was compiled on its own".into()));
        Ok(Self { functions: defined_functions(&module).collect(), notes, llc, flags, path, extractor, folder })
    }

    pub fn command(&self) -> CompilerCommand {
        CompilerCommand::llc(&self.llc, &self.flags, &self.path)
    }

    pub fn is_piecemeal(&self) -> bool {
        self.extractor.is_some()
    }

    /// A command that compiles only this function, if that is worth while.
    pub fn command_for(&self, function: &str) -> Result<Option<CompilerCommand>, CompileError> {
        let Some(extractor) = &self.extractor else { return Ok(None) };
        let path = self.folder.path().join("regscope-extracted.bc");
        // Without the initializers, loads from constants would no longer fold.
        let options = ["--keep-const-init".into(), format!("--func={function}")];
        run(Command::new(extractor).args(options).arg(&self.path).arg("-o").arg(&path))?.succeeded()?;
        Ok(Some(CompilerCommand::llc(&self.llc, &self.flags, &path)))
    }
}

/// The flags that the module's own compiler gave LLVM, as far as the module tells, each with its reason.
fn implied_flags(module: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let (is_pic, is_rust) = (module.contains("!\"PIC Level\""), module.contains("!\"rustc version"));
    let flags = [
        (is_pic, "-relocation-model=pic", "the module has a PIC Level"),
        (!is_rust, "-O2", "a module does not record its optimisation level"),
        (is_rust, "-O3", "a module does not record its optimisation level, and this one is rustc's"),
        (is_rust, "-trap-unreachable", "rustc sets it"),
        (is_rust, "-no-trap-after-noreturn", "rustc sets it"),
    ];
    flags.into_iter().filter(|(applies, ..)| *applies).map(|(_, flag, reason)| (flag, reason))
}

fn overrides(given: &[String], flag: &str) -> bool {
    let option = |flag: &str| {
        let name = flag.trim_start_matches('-').split('=').next().unwrap_or_default();
        if name.starts_with('O') { "O".to_owned() } else { name.to_owned() }
    };
    given.iter().any(|other| other.starts_with('-') && option(other) == option(flag))
}

fn defined_functions(module: &str) -> impl Iterator<Item = String> {
    let definitions = module.lines().filter_map(|line| line.trim_start().strip_prefix("define "));
    // A function that has only a number cannot be asked for.
    let is_unnamed =
        |rest: &str| rest.split_once('@').is_some_and(|(_, name)| name.starts_with(|it: char| it.is_ascii_digit()));
    definitions
        .filter(move |rest| !rest.starts_with("available_externally ") && !is_unnamed(rest))
        .filter_map(defined_name)
}
