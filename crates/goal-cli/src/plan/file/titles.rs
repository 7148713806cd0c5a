//! What a heading's words say of its section.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

/// Nobody means work by a section of one of these names.
const REFERENCE: &str = "overview|introduction|intro|background|context|summary|notes?|references?|\
    motivation|rationale|problem( statement)?|current (state|behaviou?r)|assumptions|constraints|risks?|\
    glossary|appendix.*|table of contents|legend|tl;?dr|about|\
    (key )?\\w+ (notes|overview|considerations|decisions)|notes? on .*|guardrails|\
    quick ?start.*|getting started|(\\w+ )?recommendations?|.*\\?|(file|executive|change|plan) summary|\
    summary of .*";
/// These may also name a task, so they are reference only in a file that was not written for `goal`.
const MAYBE_REFERENCE: &str = "goals?|objectives?|purpose|scope|approach|(proposed )?solution|design|\
    architecture|requirements|prerequisites|dependencies|resources|links|conventions|guidelines|rules|\
    timeline|status|progress.*|(technical |implementation )?details|testing|tests|test plan|verification|\
    validation|rollback.*|alternatives.*|decisions|trade-?offs|edge cases|format|\
    (key |critical |affected |relevant )?files( to .*| by .*| changed| modified)?|\
    \\w+ (strategy|approach|summary|map)|(validation|testing|smoke test) .*";
/// The boxes of such a section are a reviewer's, or are not to be done.
const NO_WORK: &str = "(acceptance|success|exit|completion) criteria.*|definition of done|done when|\
    (review|verification|validation|testing|qa) checklist|out of scope|non-?goals|open questions|\
    post-?completion|deferred|won'?t (do|fix)";
/// Such a section only groups work.
const GROUP: &str = "to ?-?dos?|tasks?|task list|steps|plan|work|changes|proposed changes|checklist|backlog|\
    (implementation|action|next|execution) (steps|plan|tasks|items)|implementation|\
    (high|medium|normal|low)( priority)?|priority.*|p[0-4]|bugs|features|ideas|chores|now|next|later|\
    in progress|doing|done|completed?";
const FINISHED: &str = "done|completed?|finished";
const VALIDATION: &str = "(validation|verification|test|testing|check|quality) commands?|\
    commands to (validate|verify).*";
/// Such a section gives the checks if it holds nothing but commands.
const MAYBE_VALIDATION: &str = "validation|verification|checks|quality gates?";

/// How a heading is numbered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Numbering {
    /// `Task 1`, which is one piece of work wherever it stands.
    Task,
    /// `Step 1`.
    Step,
    /// `Phase 1`, which may hold tasks.
    Phase,
    /// `1.`, as any section of a document may have.
    Bare,
}

/// The patterns are ASCII and constant, and a test reaches each.
pub fn pattern(source: &str) -> Regex {
    #[allow(clippy::expect_used, reason = "the pattern is a constant")]
    RegexBuilder::new(source)
        .unicode(false)
        .case_insensitive(true)
        .build()
        .expect("a valid pattern")
}

/// A pattern for titles that are one of `names`, perhaps with more after a colon or an "and".
fn named(names: &str) -> Regex {
    pattern(&format!(r"^({names})\s*($|[:(&/]|and |- )"))
}

static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    let word = "(?<task>task|story|ticket)|(?<step>step|iteration)|\
                (?<phase>phase|milestone|stage|sprint|part|chunk|wave|(?-i:M))";
    let labelled =
        format!(r"({word})[ #-]*(\d+[a-z]?(\.\d+)*\b|\b(?-i:[A-Z]|[IVX]+)\s*($|[^\w\s]))");
    pattern(&format!(
        r"^({labelled}|\d{{1,3}}(\.\d+)*[.):]\s|\d{{1,2}}(\.\d+)+\s|(?-i:T|US)-?\d+\b)"
    ))
});

/// The title without the emphasis, the box or the emoji before its words.
fn words(title: &str) -> &str {
    let unboxed = ["[x]", "[X]", "[ ]"].iter().find_map(|mark| title.strip_prefix(mark));
    let words = unboxed.unwrap_or(title).trim_start_matches(|c: char| !c.is_alphanumeric());
    words.trim_end_matches(['*', '_', '~', '#', ':', ' '])
}

pub fn numbering(title: &str) -> Option<Numbering> {
    let found = NUMBER.captures(words(title).as_bytes())?;
    let kinds = [("task", Numbering::Task), ("step", Numbering::Step), ("phase", Numbering::Phase)];
    let kind = kinds.into_iter().find(|(group, _)| found.name(group).is_some());
    Some(kind.map_or(Numbering::Bare, |(_, kind)| kind))
}

/// The number at the title's start, with its word: `step 2`, or `2.1`.
pub fn label(title: &str) -> Option<String> {
    let number = NUMBER.find(words(title).as_bytes())?;
    let label = String::from_utf8_lossy(number.as_bytes()).to_lowercase();
    Some(label.trim_end_matches(|c: char| !c.is_alphanumeric()).to_owned())
}

/// What the title says after its number.
pub fn subject(title: &str) -> &str {
    let words = words(title);
    let end = NUMBER.find(words.as_bytes()).map_or(0, |number| number.end());
    let subject = words[words.ceil_char_boundary(end)..]
        .trim_start_matches([' ', ':', '.', '-', '–', '—', ')', '*']);
    if subject.is_empty() { words } else { subject }
}

macro_rules! title_tests {
    ($($name:ident: $names:ident,)+) => {$(
        pub fn $name(title: &str) -> bool {
            static NAMES: LazyLock<Regex> = LazyLock::new(|| named($names));
            NAMES.is_match(subject(title).as_bytes())
        }
    )+};
}

title_tests! {
    is_reference: REFERENCE,
    may_be_reference: MAYBE_REFERENCE,
    holds_no_work: NO_WORK,
    is_group: GROUP,
    lists_finished_work: FINISHED,
    is_validation: VALIDATION,
    may_be_validation: MAYBE_VALIDATION,
}

/// Whether it names reference of any kind.
pub fn is_any_reference(title: &str) -> bool {
    is_reference(title) || may_be_reference(title) || holds_no_work(title) || is_validation(title)
}

/// Whether it names one of several ways, of which only one is to be taken.
pub fn is_alternative(title: &str) -> bool {
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(option|alternative|approach|variant|plan) (\d+|[a-z])\b"));
    NAME.is_match(words(title).as_bytes())
}

/// The title without the mark that says that its work is done, if it has one.
pub fn without_done_mark(title: &str) -> Option<String> {
    static MARK: LazyLock<Regex> = LazyLock::new(|| {
        let done = "(done|completed?|finished)";
        pattern(&format!(
            r"^\[x\]|\[x\]$|[(\[]{done}[)\]]|\s-+ {done}$|\s(?-i:DONE|COMPLETED?)$|^~~|~~$"
        ))
    });
    let without_ticks = title.replace(['✅', '✔', '✓', '☑', '\u{fe0f}'], "");
    let cleaned = MARK.replace_all(without_ticks.trim().as_bytes(), b"");
    let cleaned = String::from_utf8_lossy(&cleaned).trim().to_owned();
    // The variation selector U+FE0F may follow any emoji, so by itself it is no mark.
    let had_mark = cleaned != title && cleaned != title.replace('\u{fe0f}', "");
    had_mark.then_some(cleaned)
}

/// Whether `line` is one such as `**Status:** Complete`.
pub fn says_done(line: &str) -> bool {
    static STATUS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^[\s*_-]*status[\s*_:]+[^\w\[]*(done|completed?|finished)\W*$"));
    STATUS.is_match(line.as_bytes())
}
