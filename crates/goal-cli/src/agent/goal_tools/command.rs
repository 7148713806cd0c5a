//! Tells a shell command that only calls `goal` from one that also does work.
//!
//! Whatever is not understood is work: a dropped result is lost to the judge for good.

const VERBS: [&str; 5] = ["status", "log", "propose", "wait", "report"];
/// Programs that only trim what is piped to them, each with the operands it takes before a file's name.
const FILTERS: [(&str, usize); 4] = [("head", 0), ("tail", 0), ("grep", 1), ("jq", 1)];
const HARMLESS_REDIRECTIONS: [&str; 3] = [">&1", ">/dev/null", "> /dev/null"];

/// Whether a shell script does nothing but what the Goal's own tools do.
pub fn is_command(script: &str) -> bool {
    if !script.contains("goal") {
        return false;
    }
    let commands = split(script).unwrap_or_default();
    commands.iter().any(Simple::is_goal)
        && commands.iter().all(|command| command.is_goal() || command.only_assists())
}

/// A program with its arguments.
#[derive(Default)]
struct Simple {
    words: Vec<String>,
    reads_a_pipe: bool,
}

impl Simple {
    fn is_goal(&self) -> bool {
        // Under a Stop hook the agent names its turn itself.
        let mut words = self.words.iter().skip_while(|word| word.starts_with("GOAL_TURN="));
        words.next().is_some_and(|name| name == "goal")
            && words.next().is_some_and(|verb| VERBS.contains(&verb.as_str()))
    }

    fn only_assists(&self) -> bool {
        let Some((name, arguments)) = self.words.split_first() else { return true };
        let is_operand = |word: &&String| !word.starts_with('-') && word.parse::<i64>().is_err();
        let operands = arguments.iter().filter(is_operand).count();
        let searches_folders = name == "grep"
            && arguments.iter().any(|word| word.starts_with('-') && word.contains(['r', 'R']));
        let filters = FILTERS.iter().any(|(filter, most)| name == filter && operands <= *most);
        name == "cd" || (self.reads_a_pipe && filters && !searches_folders)
    }
}

/// The commands of a script, or `None` if it substitutes, groups or redirects. `shlex` alone cannot
/// find them: it takes a line break for a space, and forgets which punctuation was quoted.
fn split(script: &str) -> Option<Vec<Simple>> {
    let mut commands = Vec::new();
    let mut text = String::new();
    let mut reads_a_pipe = false;
    let mut rest = script;
    loop {
        let starts_word = text.is_empty() || text.ends_with([' ', '\t']);
        let mut unread = rest.chars();
        let next = unread.next();
        let after = unread.as_str();
        rest = match next {
            None | Some(';' | '&' | '|' | '\r' | '\n') => {
                let words = shlex::split(&std::mem::take(&mut text))?;
                // A pipeline may go on after a line break.
                if !words.is_empty() {
                    commands.push(Simple { words, reads_a_pipe });
                    reads_a_pipe = next == Some('|');
                } else if next == Some('|') {
                    reads_a_pipe = false;
                }
                if next.is_none() {
                    return Some(commands);
                }
                after
            }
            Some('#') if starts_word => after.trim_start_matches(|c| c != '\n'),
            Some('>') => HARMLESS_REDIRECTIONS.iter().find_map(|it| rest.strip_prefix(it))?,
            Some('`' | '(' | ')' | '<') => return None,
            Some('$') if after.starts_with('\'') => return None,
            // Nothing depends on what is quoted or escaped, only on its being part of a word.
            Some(quote @ ('\'' | '"' | '\\')) => {
                let after = after_quoted(quote, after)?;
                if !rest.starts_with("\\\n") {
                    text.push('_');
                }
                after
            }
            Some(other) => {
                text.push(other);
                after
            }
        };
    }
}

/// What follows the text that `quote` began, or `None` if that never ends or runs a command.
fn after_quoted(quote: char, mut rest: &str) -> Option<&str> {
    match quote {
        '\'' => return Some(rest.split_once('\'')?.1),
        '\\' => return rest.strip_prefix(|_| true),
        _ => {}
    }
    loop {
        let mut unread = rest.chars();
        rest = match (unread.next()?, unread.as_str()) {
            ('"', after) => return Some(after),
            ('`', _) => return None,
            ('\\', after) => after.strip_prefix(|_| true)?,
            ('$', after) if after.starts_with('(') => after_literal_document(after)?,
            (_, after) => after,
        };
    }
}

/// `$(cat <<'END' … END)` is how agents write a long argument, and runs nothing of theirs.
fn after_literal_document(substitution: &str) -> Option<&str> {
    let (end, body) = substitution.strip_prefix("(cat <<'")?.split_once("'\n")?;
    let (_, after) = body.split_once(&format!("\n{end}\n"))?;
    if end.contains('\'') {
        return None;
    }
    after.trim_start().strip_prefix(')')
}

#[cfg(test)]
mod tests {
    use super::is_command;

    const JOINS: [&str; 14] = [
        "\n",
        "\r\n",
        "\n\n",
        ";",
        " ; ",
        "&&",
        " && ",
        " &&\n",
        "||",
        " & ",
        "|",
        " |& ",
        " # it's a note\n",
        " 2>&1\n",
    ];

    #[test]
    fn work_joined_to_a_call_of_goal_is_work() {
        for join in JOINS {
            for own in ["goal status", "goal propose complete --reason 'all done'"] {
                assert!(!is_command(&format!("{own}{join}make test")), "{own}{join:?}");
                assert!(!is_command(&format!("make test{join}{own}")), "{join:?}{own}");
                assert!(is_command(&format!("{own}{join}goal log")), "{own}{join:?}");
            }
        }
    }

    #[test]
    fn work_within_a_call_of_goal_is_work() {
        for script in [
            "goal report --progress $(make test)",
            "goal report --progress `make test`",
            "goal propose complete --reason \"it says $(make test)\"",
            "goal propose complete --reason \"it says `make test`\"",
            "goal propose complete --reason \"${WHY:-$(make test)}\"",
            "goal propose complete --reason \"$(cat <<END\n$(make test)\nEND\n)\"",
            "goal propose complete --reason \"$(cat <<'END'\ndone\nEND\nmake test)\"",
            "goal propose complete --reason \"$(cat <<'A'; make 'B'\nx\nA'; make 'B\n)\"",
            "goal propose complete --reason 'all done';make\\ test",
            "goal propose complete --reason $'it\\'s'; make \\'",
            "goal status <(make test)",
            "goal status > >(make test)",
            "goal status#; make test",
            "GOAL_TURN=$(make test) goal status",
            "cd \"$(make test)\" && goal status",
            "(goal status; make test)",
            "{ goal status; make test; }",
            "goal status > 'my notes'",
            "goal log | tail > a",
            "goal status | tee a",
            "goal status | grep -r TODO",
            "goal status | grep TODO notes.md",
            "goal status | tail -n 5 build.log",
            "goal status; grep TODO",
            "goal status || grep TODO",
            "goal status | head\nmake test",
            "goal status 'never closed",
            "goal --version",
            "echo goal status",
            "cd goal",
            "",
        ] {
            assert!(!is_command(script), "{script:?}");
        }
    }

    #[test]
    fn quoted_punctuation_and_trimmed_output_are_no_work() {
        for script in [
            "goal status\n",
            "goal\tstatus # then; make test",
            "goal propose complete --reason 'built; tested & done'",
            "goal propose complete --reason 'a;b|c>d'",
            "goal propose complete --reason 'ran `make test`\nand $(more)'",
            "goal propose complete --reason \"ran \\`make\\` (twice), \\\"ok\\\"; in $HOME\"",
            "goal propose complete \\\n  --reason done\\;really",
            "goal propose complete --reason \"$(cat <<'END'\nran `make`; \"ok\"\nEND\n)\"",
            "cd /work && goal status 2>&1 | head -5",
            "cd '/my work'\ngoal status --json 2>/dev/null |\n jq -r '.status | length'",
            "goal log | grep -A 2 'turn 3' | tail -n +2",
            "GOAL_TURN=1.1.1 goal wait 5m >/dev/null",
        ] {
            assert!(is_command(script), "{script:?}");
        }
    }
}
