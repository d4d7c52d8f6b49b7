//! An instruction as highlighted MIR, shortened until it fits.

use unicode_width::UnicodeWidthStr;

use crate::mir::{Function, Instr, InstrFlags, Operand, RegFlags, Text};
use crate::target::Opcode;
use crate::ui::canvas::Phrase;
use crate::ui::look::Look;
use crate::ui::theme;

/// What an instruction gives up for room, the least missed first.
const NOISE: [fn(&mut Instr); 4] = [drop_attachments, drop_memory, drop_implicit_operands, drop_flags];

impl Look<'_> {
    pub(super) fn instruction(&self, instr: &Instr, width: usize) -> Phrase {
        let mut lean = instr.clone();
        let mut text = self.function.show(&lean);
        for shed in NOISE {
            if text.width() > width {
                shed(&mut lean);
                text = self.function.show(&lean);
            }
        }
        NOISE[..3].iter().for_each(|shed| shed(&mut lean));
        let core = self.function.show(&lean);
        let noise = text.strip_prefix(&core).unwrap_or_default();
        let mut core = text[..text.len() - noise.len()].to_owned();
        if text.width() > width {
            core = without_classes(self.function, &lean, core)
                .replace("$noreg", "_")
                .replace("implicit-", "")
                .replace("implicit ", "");
        }
        let opcode = self.function.opcode_name(instr);
        let results = core.find(" = ").filter(|&at| !core[..at].contains(opcode)).unwrap_or(0);
        let at = results + core[results..].find(opcode).unwrap_or(0);
        let (before, after) = (&core[..at], core[at..].strip_prefix(opcode).unwrap_or_default());
        let phrase = self.operands(before).and(opcode, theme::STRONG).then(self.operands(after));
        phrase.then(self.prose(noise, theme::FAINT))
    }

    /// A read of a value that was made inside the same bundle is marked.
    fn operands(&self, text: &str) -> Phrase {
        let mut parts = text.split("internal ");
        let first = self.prose(parts.next().unwrap_or_default(), theme::PLAIN);
        parts.fold(first, |phrase, part| {
            phrase.and("internal ", theme::WARNING.italic()).then(self.prose(part, theme::PLAIN))
        })
    }
}

fn drop_attachments(instr: &mut Instr) {
    (instr.carried_attachments, instr.debug_location, instr.debug_number) = (Text::default(), Text::default(), 0);
}

fn drop_memory(instr: &mut Instr) {
    instr.memory.clear();
}

/// Virtual registers stay, and so does all of a bundle's header, which has nothing else.
fn drop_implicit_operands(instr: &mut Instr) {
    let is_noise = |operand: &Operand| match operand {
        Operand::Reg(operand) => operand.is_implicit() && operand.virt().is_none(),
        other => matches!(other, Operand::Mask(_)),
    };
    while instr.opcode != Opcode::BUNDLE && instr.operands.last().is_some_and(is_noise) {
        instr.remove_operand(instr.operands.len() - 1);
    }
}

fn drop_flags(instr: &mut Instr) {
    instr.carried_flags = Text::default();
    instr.flags &= InstrFlags::BUNDLED_WITH_PREVIOUS;
    for operand in instr.operands.iter_mut().filter_map(Operand::reg_mut) {
        operand.flags.remove(RegFlags::KILL | RegFlags::RENAMABLE | RegFlags::DEAD);
    }
}

fn without_classes(function: &Function, instr: &Instr, text: String) -> String {
    let classes = instr
        .regs()
        .filter(|(_, operand)| operand.is_def())
        .filter_map(|(_, operand)| function.try_class(operand.virt()?));
    classes.fold(text, |text, class| text.replacen(&format!(":{}", function.show(class)), "", 1))
}
