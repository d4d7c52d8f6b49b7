//! Why a real compile cannot be opened.

use std::io;

use crate::mir::ReadError;

#[derive(Debug, thiserror::Error)]
pub enum CompileError {
    #[error("give a compiler's command after `--`, such as `regscope capture -- clang -O2 -c file.c`")]
    NoCommand,
    #[error(
        "`{0}` is not clang, rustc or llc; give the compiler's own command, which `cargo build -v` or `make -n` shows"
    )]
    UnknownCompiler(String),
    #[error("opening IR needs llc, and there is none on PATH; name one with `--llc`, or use `regscope capture`")]
    NoLlc,
    #[error("cannot {action}: {cause}")]
    Io { action: String, cause: io::Error },
    #[error("{program} failed ({status}):\n{words}")]
    Failed { program: String, status: String, words: String },
    #[error(
        "{0} generated no machine code: the file defines no function, an option such as -E or -emit-llvm stops it \
         early, or link-time optimisation leaves the registers to the linker"
    )]
    NoCode(String),
    #[error(
        "{compiler} did not run the greedy allocator on `{function}`; it does not at -O0, or under another `-regalloc`"
    )]
    NoGreedy { compiler: String, function: String },
    #[error("{compiler} did not compile `{function}` the same way each time that it was run")]
    Unrepeatable { compiler: String, function: String },
    #[error("the stored compile is damaged")]
    Damaged,
    #[error(transparent)]
    Read(#[from] ReadError),
}

impl CompileError {
    pub(super) fn io(action: impl Into<String>) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action: action.into(), cause }
    }
}
