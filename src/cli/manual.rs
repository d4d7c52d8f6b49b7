//! Shell completions and the man page, made from the command line's definition and the command table.

use std::io::{self, Write};

use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};

use crate::debugger::{Result, commands, files};

pub(super) fn completions(shell: clap_complete::Shell, mut command: clap::Command) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "regscope", &mut script);
    files::replace("-".as_ref(), |out| out.write_all(&script))
}

/// One page holds the tools and the debugger's commands too, so that there is one file to install.
pub(super) fn man_page(command: clap::Command) -> Result<()> {
    let mut command = command.disable_help_subcommand(true);
    command.build();
    let page = Man::new(command.clone());
    files::replace("-".as_ref(), |out| {
        page.render_title(out)?;
        page.render_name_section(out)?;
        page.render_synopsis_section(out)?;
        page.render_options_section(out)?;
        Roff::new().control("SH", ["TOOLS"]).to_writer(out)?;
        command.get_subcommands().try_for_each(|tool| write_tool(tool, out))?;
        let mut text = Roff::new();
        text.control("SH", ["COMMANDS"]);
        for command in commands() {
            text.control("TP", []).text([bold(command.usage)]);
            text.text([roman(format!("{}. {}", command.summary, command.details))]);
        }
        text.control("SH", ["NOTES"]).text([roman(super::AFTER_HELP)]).to_writer(out)
    })
}

fn write_tool(tool: &clap::Command, out: &mut dyn Write) -> io::Result<()> {
    if tool.has_subcommands() {
        return tool.get_subcommands().try_for_each(|tool| write_tool(tool, out));
    }
    let usage = tool.clone().render_usage().to_string();
    let about = tool.get_about().map_or_default(ToString::to_string);
    Roff::new().control("SS", [usage.trim_start_matches("Usage: ")]).text([roman(about)]).to_writer(out)?;
    let mut options = Vec::new();
    Man::new(tool.clone().mut_arg("help", |help| help.hide(true))).render_options_section(&mut options)?;
    out.write_all(String::from_utf8_lossy(&options).replace(".SH OPTIONS\n", "").as_bytes())
}
