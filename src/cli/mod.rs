//! The command line.

mod check;
mod debug;
mod manual;
mod printer;
mod targets;
mod whole_file;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clap::{ArgMatches, Args, CommandFactory, FromArgMatches, Parser, Subcommand};
use printer::{print, tell};

use crate::debugger::input::OpenOptions;
use crate::debugger::{Result, reference};
use crate::mir::LoadOptions;

const AFTER_HELP: &str =
    "With no FILE, regscope opens an example with a short tour. `help` at its prompt lists the commands.

Exit status: 0 fine; 1 a failed expectation or pass, a wrong allocation or a divergence; 2 bad input or usage.";

/// A time-travel debugger for LLVM register allocation
#[derive(Parser)]
#[command(name = "regscope", version, args_conflicts_with_subcommands = true, after_help = AFTER_HELP)]
struct CommandLine {
    #[command(subcommand)]
    tool: Option<Tool>,
    #[command(flatten)]
    open: debug::Open,
}

#[derive(Subcommand)]
enum Tool {
    /// Run your own clang, rustc or llc command, and open what it allocated
    Capture(debug::Capture),
    /// Run a session's commands again, and report the first divergence
    Replay(debug::ReplayArguments),
    /// Run passes on every function, and write MIR that llc can go on from
    Run(whole_file::Run),
    /// Print live intervals in llc's words
    Intervals(whole_file::Intervals),
    /// Prove that an allocation keeps every value
    Check(check::Check),
    /// Rank functions by spill cost, to choose where to look
    Report(whole_file::Ranking),
    /// List and import target descriptions
    #[command(subcommand)]
    Target(targets::TargetTool),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
    /// Print the reference of the debugger's commands, in Markdown
    Reference,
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

#[derive(Args)]
struct LlcArguments {
    /// The llc to run on IR
    #[arg(long, value_name = "PATH")]
    llc: Option<PathBuf>,
    /// Further flags for llc
    #[arg(last = true)]
    llc_flags: Vec<String>,
}

impl LlcArguments {
    fn added_to(self, options: OpenOptions) -> OpenOptions {
        OpenOptions { llc: self.llc, llc_flags: self.llc_flags, ..options }
    }
}

pub fn main() -> ExitCode {
    // A write past the size limit should fail as one to a full disk does, not end the program.
    _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::<AtomicBool>::default());
    let matches = CommandLine::command().get_matches();
    let line = CommandLine::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    line.run(&matches).unwrap_or_else(|error| {
        tell("error", &error.to_string());
        error.exit_status().into()
    })
}

impl CommandLine {
    /// An exit status other than success means that its cause has been shown already.
    fn run(self, matches: &ArgMatches) -> Result<ExitCode> {
        let Some(tool) = self.tool else { return self.open.run(matches) };
        match tool {
            Tool::Check(arguments) => return arguments.run(),
            Tool::Capture(arguments) => return arguments.run(matches.subcommand().map_or(matches, |(_, own)| own)),
            Tool::Report(arguments) => arguments.run(),
            Tool::Replay(arguments) => arguments.run(),
            Tool::Run(arguments) => arguments.run(),
            Tool::Intervals(arguments) => arguments.run(),
            Tool::Target(tool) => tool.run(),
            Tool::Completions { shell } => manual::completions(shell, Self::command()),
            Tool::Man => manual::man_page(Self::command()),
            Tool::Reference => print(reference().trim_end()).map(drop),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}
