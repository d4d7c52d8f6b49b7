//! Why a target could not be found, read or imported.

use std::path::{Path, PathBuf};

#[derive(Debug, Clone, thiserror::Error)]
pub enum TargetError {
    #[error("no description of the target `{0}`; make one with `regscope target import`")]
    UnknownTriple(String),
    #[error("`{0}` is not a target triple, such as `x86_64-linux-gnu`")]
    BadTriple(String),
    #[error("the target has no register `${0}`")]
    UnknownRegister(String),
    #[error("the target description is damaged: {0}")]
    Damaged(String),
    #[error("the target description has format {0}, which needs a later regscope")]
    LaterFormat(u32),
    #[error("{path}: {cause}")]
    File { path: PathBuf, cause: String },
    #[error("there is no home folder to keep targets in; set REGSCOPE_TARGETS to a folder")]
    NoFolder,
    #[error("cannot run `{program}`: {cause}; {advice}")]
    MissingProgram { program: String, cause: String, advice: &'static str },
    #[error("LLVM's headers are not in {folder}; install them (on Debian and Ubuntu, llvm-{major}-dev)")]
    MissingHeaders { folder: PathBuf, major: String },
    #[error("{config} is of LLVM {major}, and importing needs {least} or later; name another with `--llvm-config`")]
    TooOld { config: PathBuf, major: String, least: u32 },
    #[error("`{program}` failed ({status}):\n{output}")]
    ProgramFailed { program: String, status: String, output: String },
}

impl TargetError {
    pub(super) fn damaged(cause: impl ToString) -> Self {
        Self::Damaged(cause.to_string())
    }

    pub(super) fn file(path: &Path, cause: impl ToString) -> Self {
        Self::File { path: path.into(), cause: cause.to_string() }
    }
}
