//! `regscope target`.

use std::path::PathBuf;

use clap::Subcommand;

use super::{print, tell};
use crate::debugger::Result;
use crate::target::{self, Listing};

#[derive(Subcommand)]
pub(super) enum TargetTool {
    /// List the built-in and the imported descriptions
    List,
    /// Describe a target of your own LLVM, and use that description from now on
    Import {
        /// The llvm-config of that LLVM
        #[arg(long, value_name = "PATH", default_value = "llvm-config")]
        llvm_config: PathBuf,
        /// The target, such as s390x-linux-gnu
        #[arg(long)]
        triple: String,
    },
}

impl TargetTool {
    pub fn run(self) -> Result<()> {
        let listings = match self {
            Self::List => target::list()?,
            Self::Import { llvm_config, triple } => {
                tell("note", "building the describer against your LLVM; this takes a minute or so");
                vec![target::import(&llvm_config, &triple, &target::import_folder()?)?]
            }
        };
        let line = |Listing { name, triple, llvm_version, path }: Listing| {
            let home = path.map_or("built in".into(), |path| format!("imported, in {}", path.display()));
            format!("{name:12} {triple:32} LLVM {llvm_version}, {home}")
        };
        print(&listings.into_iter().map(line).collect::<Vec<_>>().join("\n")).map(drop)
    }
}
