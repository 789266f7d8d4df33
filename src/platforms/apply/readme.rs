//! `README.md`: how to apply each file, and how to go back.

use super::{ApplyFile, Instruction};

pub(crate) const README: &str = "README.md";

const OPENING: &str = "# Applying this advice

Apply the files in this order, from this folder, and go back in the reverse order. Set any `$NAME` \
in a command first. If Terraform, Flux or the like manages an object, make the change there \
instead, or it will be undone.

poolsim has simulated these settings, and has not run them against your systems. To test them on \
another history, run `poolsim compare --from FILE... --patch` with this folder.
";

pub(super) fn file(instructions: &[Instruction]) -> ApplyFile {
    let mut text = OPENING.to_owned();
    for (number, instruction) in (1..).zip(instructions) {
        text += &format!("\n## {number}. `{}`\n\n{}.\n", instruction.file.0, instruction.title);
        if !instruction.notes.is_empty() {
            text += "\n";
            text.extend(instruction.notes.iter().map(|note| format!("- {note}\n")));
        }
        if !instruction.commands.is_empty() {
            text += &format!("\nTo apply it:\n{}", block(&instruction.commands));
        }
        text += &match &instruction.way_back {
            Some(words) => {
                format!("\nThe way back: {}{}\n", words[..1].to_lowercase(), &words[1..])
            }
            None => "\nThe way back:\n".to_owned(),
        };
        text += &block(&instruction.commands_back);
    }
    (README.to_owned(), text)
}

/// Indented, since a name could close a fence.
fn block(commands: &[String]) -> String {
    let lines: String = commands.iter().map(|command| format!("    {command}\n")).collect();
    if lines.is_empty() { lines } else { format!("\n{lines}") }
}
