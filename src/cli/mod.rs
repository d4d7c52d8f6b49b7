//! The command line.

mod whole_file;

use std::io::Write;
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};

use crate::debugger::text::harmless;
use crate::mir::LoadOptions;

/// A time-travel debugger for LLVM register allocation
#[derive(Parser)]
#[command(name = "regscope", version, args_conflicts_with_subcommands = true)]
struct CommandLine {
    #[command(subcommand)]
    tool: Tool,
}

#[derive(Subcommand)]
enum Tool {
    /// Run passes on every function, and write MIR that llc can go on from
    Run(whole_file::Run),
    /// Print live intervals in llc's words
    Intervals(whole_file::Intervals),
}

/// What overrides the file's own word on its target.
#[derive(Args, Clone)]
struct TargetArguments {
    /// The target, such as x86_64-linux-gnu
    #[arg(long)]
    triple: Option<String>,
    /// The CPU, such as skylake-avx512
    #[arg(long)]
    cpu: Option<String>,
    /// CPU features, such as +avx2,-sse4.2
    #[arg(long, allow_hyphen_values = true, value_name = "LIST")]
    features: Option<String>,
}

impl TargetArguments {
    fn options(&self) -> LoadOptions {
        let Self { triple, cpu, features } = self.clone();
        LoadOptions { triple, cpu, features }
    }
}

pub fn main() -> ExitCode {
    let outcome = match CommandLine::parse().tool {
        Tool::Run(arguments) => arguments.run(),
        Tool::Intervals(arguments) => arguments.run(),
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    tell("error", &error.to_string());
    error.exit_status().into()
}

/// Writes to standard error, which may be closed.
fn tell(label: &str, message: &str) {
    let _ = writeln!(std::io::stderr(), "{label}: {}", harmless(message));
}
