//! Keeps words in a commit or a pull request from making a forge act: from closing an issue,
//! notifying someone, or skipping its CI.

use std::ops::Range;

/// The stems of the verbs by which GitHub and GitLab close an issue.
const CLOSING: [&str; 4] = ["clos", "fix", "resolv", "implement"];
const SKIPS: [&str; 5] = ["skip ci", "ci skip", "no ci", "skip actions", "actions skip"];

/// `text` with each mention and each reference to an issue in a code span.
///
/// A forge reads no Markdown in a commit. So in code too, a reference after a verb such as "fixes"
/// is parted from that verb, by parentheses.
pub fn without_triggers(text: &str) -> String {
    let mut is_fenced = false;
    let mut safe = String::with_capacity(text.len());
    let mut follows_verb = false;
    for line in text.split_inclusive('\n') {
        is_fenced ^= line.trim_start().starts_with("```");
        for (piece, in_span) in pieces(line) {
            for word in piece.split_inclusive(char::is_whitespace) {
                safe += &defused(word, is_fenced || in_span, follows_verb);
                follows_verb = is_closing_verb(word) || follows_verb && is_filler(word);
            }
        }
    }
    for skip in SKIPS {
        while let Some(start) = safe.to_ascii_lowercase().find(&format!("[{skip}]")) {
            safe.replace_range(start..start + skip.len() + 2, &format!("({skip})"));
        }
    }
    safe.replace("skip-checks:", "skip-checks -")
}

/// The parts of `line`, each with whether it is a code span. That ends with as many backticks as began it.
fn pieces(line: &str) -> Vec<(&str, bool)> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    for (at, _) in line.match_indices('`') {
        match runs.last_mut().filter(|run| run.end == at) {
            Some(run) => run.end += 1,
            None => runs.push(at..at + 1),
        }
    }
    let mut pieces = Vec::new();
    let mut done = 0;
    for (position, opening) in runs.iter().enumerate() {
        if opening.start >= done
            && let Some(closing) =
                runs[position + 1..].iter().find(|run| run.len() == opening.len())
        {
            pieces.extend([
                (&line[done..opening.start], false),
                (&line[opening.start..closing.end], true),
            ]);
            done = closing.end;
        }
    }
    pieces.push((&line[done..], false));
    pieces
}

fn is_closing_verb(word: &str) -> bool {
    let word = word.trim_matches(|c: char| !c.is_alphanumeric()).to_ascii_lowercase();
    CLOSING.iter().any(|stem| word.starts_with(stem))
}

fn is_filler(word: &str) -> bool {
    matches!(word.trim().to_ascii_lowercase().as_str(), "" | ":" | "issue" | "issues")
}

/// `word` ends with its blank, if it has one.
fn defused(word: &str, is_code: bool, follows_verb: bool) -> String {
    let Some(start) = trigger_in(word) else { return word.to_owned() };
    let (before, rest) = word.split_at(start);
    let trigger = rest.trim_end_matches(|c: char| !c.is_alphanumeric());
    let after = &rest[trigger.len()..];
    let is_parted = before.ends_with(['(', '`']);
    let closes =
        !trigger.starts_with('@') && !is_parted && (follows_verb || is_closing_verb(before));
    match (is_code, closes) {
        (false, _) => format!("{before}`{trigger}`{after}"),
        (true, true) => format!("{before}({trigger}){after}"),
        (true, false) => word.to_owned(),
    }
}

/// Where in `word` a mention or a reference begins.
fn trigger_in(word: &str) -> Option<usize> {
    let lower = word.to_ascii_lowercase();
    let number_after = |mark: &'static str| {
        let mut marks = lower.match_indices(mark).map(|(at, _)| at);
        marks.find(|at| lower[at + mark.len()..].starts_with(|c: char| c.is_ascii_digit()))
    };
    // A reference may begin with its repository, or be a link.
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "-_./".contains(c);
    let name_before = |at: usize| lower[..at].trim_end_matches(is_in_name).len();
    let link = ["/issues/", "/pull/", "/merge_requests/"].into_iter().find_map(number_after);
    let link = link.map(|at| lower[..at].rfind("http").unwrap_or_else(|| name_before(at)));
    let reference = ["#", "gh-"].into_iter().find_map(number_after).map(name_before);
    let mention = lower.match_indices('@').map(|(at, _)| at).find(|at| {
        !lower[..*at].ends_with(char::is_alphanumeric)
            && lower[at + 1..].starts_with(char::is_alphanumeric)
    });
    [link, reference, mention].into_iter().flatten().min()
}

#[cfg(test)]
mod tests {
    use super::without_triggers;

    #[test]
    fn no_mention_reference_or_skip_is_left_live() {
        for (said, safe) in [
            ("Closes #1, thanks @ann.", "Closes `#1`, thanks `@ann`."),
            ("fixes:acme/app#12 (GH-3)", "fixes:`acme/app#12` (`GH-3`)"),
            (
                "Resolves https://forge.example/a/b/issues/4",
                "Resolves `https://forge.example/a/b/issues/4`",
            ),
            ("`Fixes issue #2` and `@types/node`", "`Fixes issue (#2)` and `@types/node`"),
            (
                "```\ncolor: #333\ncloses\n#5\n```\n@bo",
                "```\ncolor: #333\ncloses\n(#5)\n```\n`@bo`",
            ),
            ("``a` @ann `b`` @bo", "``a` @ann `b`` `@bo`"),
            ("Tidy [Skip CI]", "Tidy (skip ci)"),
            ("a@example.org, C# 9, # 1, é@", "a@example.org, C# 9, # 1, é@"),
        ] {
            assert_eq!(without_triggers(said), safe);
            assert_eq!(without_triggers(safe), safe);
        }
    }
}
