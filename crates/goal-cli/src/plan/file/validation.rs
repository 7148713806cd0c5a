//! A section of validation commands, which gives every task's checks.

use std::ops::Range;

use super::document::{Document, Kind, Section, Source};
use super::entry::PlanFile;
use super::options::begins_with_option;
use super::remark::Remark;
use super::titles;

#[derive(Default)]
pub struct Validation {
    /// The lines that it takes up.
    pub spans: Vec<Range<usize>>,
    commands: Vec<(usize, String)>,
    /// The items in which no command can be told.
    unclear: Vec<Remark>,
}

impl Validation {
    /// Collects the commands of the validation sections for which `is_outside_tasks` holds.
    pub fn find(document: &Document, is_outside_tasks: impl Fn(&Section) -> bool) -> Self {
        let mut all = Self::default();
        for section in document.below_title() {
            let body = document.introduction(section);
            let is_named = titles::is_validation(section.title);
            let may_be = is_named || titles::may_be_validation(section.title);
            if !may_be || !is_outside_tasks(section) || begins_with_option(body) {
                continue;
            }
            let own = Self::read(body);
            let has_only_commands = own.unclear.is_empty() && body.iter().all(is_bare_command);
            if is_named || has_only_commands && !own.commands.is_empty() {
                all.spans.push(section.span.start..section.span.start + 1 + body.len());
                all.commands.extend(own.commands);
                all.unclear.extend(own.unclear);
            }
        }
        all
    }

    fn read(body: &[Source]) -> Self {
        let mut found = Self::default();
        let mut lines = body.iter();
        while let Some(line) = lines.next() {
            let mut text = line.text.trim().to_owned();
            match line.kind {
                Kind::Code | Kind::Indented if is_script_line(&text) => {
                    while let Some(start) = text.strip_suffix('\\')
                        && let Some(next) = lines.next()
                    {
                        text = format!("{start}{}", next.text.trim());
                    }
                    found.commands.push((line.number, text.trim_start_matches("$ ").to_owned()));
                }
                Kind::Other => match (command_in(&text), item(&text)) {
                    (Some(command), _) => found.commands.push((line.number, command.to_owned())),
                    (None, Some(_)) => found.unclear.push(Remark::at(
                        line.number,
                        "no command can be told in this item; put exactly one in backticks",
                    )),
                    (None, None) => {}
                },
                _ => {}
            }
        }
        found
    }

    pub fn add_to(self, plan: &mut PlanFile) {
        plan.checks = self.commands;
        plan.warnings.extend(self.unclear);
    }
}

fn is_script_line(text: &str) -> bool {
    !text.is_empty() && !["```", "~~~", "#"].iter().any(|start| text.starts_with(start))
}

/// The text of a list's item, without its box.
fn item(line: &str) -> Option<&str> {
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let text =
        ["- ", "* ", "+ ", ". ", ") "].iter().find_map(|it| after_number.strip_prefix(it))?;
    Some(["[ ]", "[x]"].iter().find_map(|it| text.strip_prefix(it)).unwrap_or(text).trim())
}

/// The command of a line such as ``- Lint: `make lint` `` or `- make lint`.
fn command_in(line: &str) -> Option<&str> {
    let text = item(line).unwrap_or(line);
    let is_item = text != line;
    match text.split('`').collect::<Vec<_>>()[..] {
        ["", command, ""] => Some(command),
        [_, command, _] if is_item => Some(command),
        [plain] if is_item && plain.starts_with(|c: char| c.is_ascii_lowercase() || c == '.') => {
            Some(plain)
        }
        _ => None,
    }
    .filter(|command| !command.trim().is_empty())
}

fn is_bare_command(line: &Source) -> bool {
    let text = item(line.text.trim()).unwrap_or(line.text.trim());
    line.kind != Kind::Other || text.is_empty() || text.starts_with('`') && text.ends_with('`')
}
