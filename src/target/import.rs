//! Describes a target of the user's own LLVM, by building the describer against it.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use tempfile::{NamedTempFile, TempDir};

use super::catalog::{BUILT_IN, Listing, checked_architecture, import_path};
use super::description::{Description, Heading, compress};
use super::{Opcode, TargetError};

/// The describer builds against no earlier one.
const OLDEST_LLVM: u32 = 19;

macro_rules! sources {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("describer/", $name)))),*] };
}

const SOURCES: &[(&str, &str)] = sources! {
    "main.cpp" "answers.h" "learner.h" "modes.h" "opcodes.h" "registers.h" "situations.h" "support.h"
};

/// Describes `triple` and stores the result in `folder`, in place of any for that architecture.
pub fn import(llvm_config: &Path, triple: &str, folder: &Path) -> Result<Listing, TargetError> {
    let path = import_path(folder, checked_architecture(triple)?);
    let json = Describer::build(llvm_config)?.describe(triple)?;
    Description::from_json(&json)?;
    replace_file(folder, &path, &compress(&json, 12)?)?;
    Ok(Listing::new(Heading::from_json(&json)?, Some(path)))
}

/// Remakes the files of `src/target/descriptions` in `folder`.
pub fn describe_built_in(llvm_config: &Path, folder: &Path) -> Result<(), TargetError> {
    let describer = Describer::build(llvm_config)?;
    for (triple, _) in BUILT_IN {
        let description = Description::from_json(&describer.describe(triple)?)?;
        let path = folder.join(format!("{}.zst", checked_architecture(triple)?));
        replace_file(folder, &path, &description.to_built_in()?)?;
    }
    Ok(())
}

fn replace_file(folder: &Path, path: &Path, bytes: &[u8]) -> Result<(), TargetError> {
    let write = || {
        fs::create_dir_all(folder)?;
        let mut file = NamedTempFile::new_in(folder)?;
        file.write_all(bytes)?;
        file.persist(path)?;
        std::io::Result::Ok(())
    };
    write().map_err(|cause| TargetError::file(path, cause))
}

struct Describer {
    folder: TempDir,
}

impl Describer {
    fn build(llvm_config: &Path) -> Result<Self, TargetError> {
        let ask = |options: &[&str]| {
            let advice = "give the llvm-config of your LLVM (on Debian and Ubuntu it comes with llvm-N-dev)";
            let answer = run(Command::new(llvm_config).args(options), advice)?;
            Ok::<_, TargetError>(String::from_utf8_lossy(&answer).trim().to_owned())
        };
        let major: String = ask(&["--version"])?.split('.').take(1).collect();
        if major.parse().is_ok_and(|major: u32| major < OLDEST_LLVM) {
            return Err(TargetError::TooOld { config: llvm_config.into(), major, least: OLDEST_LLVM });
        }
        let headers = PathBuf::from(ask(&["--includedir"])?);
        if !headers.join("llvm/CodeGen/TargetInstrInfo.h").exists() {
            return Err(TargetError::MissingHeaders { folder: headers, major });
        }
        let folder = TempDir::new().map_err(|cause| TargetError::file(&env::temp_dir(), cause))?;
        for (name, text) in SOURCES {
            let path = folder.path().join(name);
            fs::write(&path, text).map_err(|cause| TargetError::file(&path, cause))?;
        }
        let describer = Self { folder };

        let libraries = ask(&["--libdir"])?;
        let mut compile = Command::new(env::var_os("CXX").unwrap_or(OsString::from("c++")));
        compile.arg(describer.folder.path().join("main.cpp")).arg("-o").arg(describer.program());
        compile.args(ask(&["--cxxflags", "--ldflags", "--libs", "--system-libs"])?.split_whitespace());
        compile.args(["-O1", "-w", "-fno-access-control", &format!("-Wl,-rpath,{libraries}")]);
        if ask(&["--assertion-mode"])? == "OFF" {
            compile.arg("-DNDEBUG");
        }
        // The shared library hides x86's fold tables.
        let fold_tables = Path::new(&libraries).join("libLLVMX86CodeGen.a");
        if fold_tables.exists() {
            compile.arg("-DWITH_X86_FOLD_TABLES").arg(fold_tables);
        }
        run(&mut compile, "install a C++ compiler (on Debian and Ubuntu, g++), or name one in CXX")?;
        Ok(describer)
    }

    fn program(&self) -> PathBuf {
        self.folder.path().join("describer")
    }

    fn describe(&self, triple: &str) -> Result<Vec<u8>, TargetError> {
        let advice = "set TMPDIR to a folder that programs may run from";
        run(Command::new(self.program()).arg(triple).args(Opcode::GENERIC_NAMES), advice)
    }
}

/// The program's output. `advice` is for when it cannot be started.
fn run(command: &mut Command, advice: &'static str) -> Result<Vec<u8>, TargetError> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = match command.output() {
        Ok(output) => output,
        Err(cause) => return Err(TargetError::MissingProgram { program, cause: cause.to_string(), advice }),
    };
    if output.status.success() {
        return Ok(output.stdout);
    }
    let complaints = String::from_utf8_lossy(&output.stderr);
    let first_lines: Vec<_> = complaints.lines().take(30).collect();
    Err(TargetError::ProgramFailed { program, status: output.status.to_string(), output: first_lines.join("\n") })
}
