//! Takes a Rust file's tests apart from its code, and joins one version's with another's code.

use std::collections::HashMap;
use std::ops::Range;

use rustc_lexer::TokenKind;

/// The words with which an item can begin. A `#[cfg(test)]` on anything else is part of the code.
const ITEM_WORDS: [&str; 13] = [
    "mod", "fn", "use", "impl", "struct", "enum", "const", "static", "type", "trait", "async",
    "unsafe", "extern",
];

/// Blocks that lie deeper than this are not told apart.
const MAX_DEPTH: usize = 8;
/// How much of an item's head tells it from its neighbours.
const NAME_TOKENS: usize = 16;

/// A source file, with the places of its tests.
#[derive(Default)]
pub struct Source<'a> {
    text: &'a str,
    tests: Vec<Item>,
    /// Each `mod name;` at the top that is no test, by its name.
    modules: Vec<(&'a str, Range<usize>)>,
    /// Where each block of items ends, by its [`Item::within`].
    block_ends: HashMap<String, usize>,
}

/// An item that is a test, or is compiled only for tests.
struct Item {
    /// The heads of the blocks around it.
    within: String,
    /// Its words up to its body, such as `mod tests`.
    head: String,
    /// With its attributes and its documentation.
    place: Range<usize>,
    /// Without white space and comments.
    code: String,
}

#[derive(Clone, Copy)]
struct Token<'a> {
    text: &'a str,
    start: usize,
    /// Where the token before it ended.
    gap: usize,
}

impl<'a> Source<'a> {
    pub fn read(text: &'a str) -> Self {
        let tokens = tokens(text);
        let mut source = Self { text, ..Self::default() };
        let mut within = String::new();
        // For each open block, how long `within` was before it.
        let mut blocks = Vec::new();
        let mut next = 0;
        while next < tokens.len() {
            let rest = &tokens[next..];
            if let [hash, bang, ..] = rest
                && (hash.text, bang.text) == ("#", "!")
            {
                next += 2 + group_length(&rest[2..]);
                continue;
            }
            let attributes = attributes_length(rest);
            let head = &rest[attributes..];
            let head = &head[..head.iter().position(|it| is_any(it, "{};")).unwrap_or(head.len())];
            if is_for_tests(&rest[..attributes]) && is_item(head) {
                let item = &rest[..attributes + item_length(&rest[attributes..])];
                source.tests.push(Item {
                    within: within.clone(),
                    head: name_of(head),
                    place: place_of(text, item),
                    code: joined(item),
                });
                next += item.len();
                continue;
            }
            let length = attributes + head.len();
            match (rest.get(length), head) {
                (Some(end), _) if end.text == "{" => {
                    blocks.push(within.len());
                    if blocks.len() <= MAX_DEPTH {
                        within.push_str(&name_of(head));
                        within.push('{');
                    }
                }
                (Some(end), _) if end.text == "}" => {
                    source.block_ends.insert(within.clone(), end.gap);
                    within.truncate(blocks.pop().unwrap_or_default());
                }
                (Some(_), [.., word, name]) if word.text == "mod" && blocks.is_empty() => {
                    source.modules.push((name.text, place_of(text, &rest[..=length])));
                }
                _ => {}
            }
            next += length + 1;
        }
        source
    }

    pub const fn has_tests(&self) -> bool {
        !self.tests.is_empty()
    }

    /// Whether it holds a test function, and not only helpers or declarations.
    pub fn has_test_cases(&self) -> bool {
        self.tests.iter().any(|item| item.code.contains("test ]"))
    }

    pub fn has_same_tests(&self, other: &Self) -> bool {
        self.tests.iter().map(|it| &it.code).eq(other.tests.iter().map(|it| &it.code))
    }

    pub fn has_same_code(&self, other: &Self) -> bool {
        let code = |source: &Self| joined(&tokens(&source.with_tests_of(&Self::default())));
        code(self) == code(other)
    }

    /// Its code, with the tests of `other` in the place of its own.
    pub fn with_tests_of(&self, other: &Self) -> String {
        let mut theirs: HashMap<(&str, &str), Vec<&Item>> = HashMap::new();
        for item in other.tests.iter().rev() {
            theirs.entry((&item.within, &item.head)).or_default().push(item);
        }
        let mut edits = Vec::new();
        for own in &self.tests {
            let twin = theirs.get_mut(&(&*own.within, &*own.head)).and_then(Vec::pop);
            edits.push((own.place.clone(), twin));
        }
        let mut homeless: Vec<&Item> = theirs.into_values().flatten().collect();
        homeless.sort_by_key(|item| item.place.start);
        for item in homeless {
            let end = match self.block_ends.get(&item.within) {
                Some(end) if !item.within.is_empty() => *end,
                _ => self.text.trim_end().len(),
            };
            edits.push((end..end, Some(item)));
        }
        edits.sort_by_key(|(place, _)| place.start);

        let mut mixed = String::new();
        let mut copied = 0;
        for (place, item) in edits {
            mixed += &self.text[copied..place.start.max(copied)];
            if let Some(item) = item {
                let text = &other.text[item.place.clone()];
                if !mixed.is_empty() && !text.starts_with(['\n', '\r']) {
                    mixed.push('\n');
                }
                mixed += text;
            }
            copied = place.end.max(copied);
        }
        mixed + &self.text[copied..]
    }

    /// The names of the modules that it declares and `other` does not, each with its declaration.
    pub fn modules_beyond(&self, other: &Self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let is_new = |name: &str| other.modules.iter().all(|(known, _)| *known != name);
        let modules = self.modules.iter().filter(move |(name, _)| is_new(name));
        modules.map(|(name, place)| (*name, &self.text[place.clone()]))
    }
}

/// All but white space and comments.
fn tokens(text: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut start = 0;
    let mut gap = 0;
    for token in rustc_lexer::tokenize(text) {
        let end = start + token.len;
        let is_blank = matches!(
            token.kind,
            TokenKind::Whitespace | TokenKind::LineComment | TokenKind::BlockComment { .. }
        );
        if !is_blank {
            tokens.push(Token { text: &text[start..end], start, gap });
            gap = end;
        }
        start = end;
    }
    tokens
}

fn is_any(token: &Token, signs: &str) -> bool {
    token.text.len() == 1 && signs.contains(token.text)
}

fn joined(tokens: &[Token]) -> String {
    tokens.iter().map(|token| token.text).collect::<Vec<_>>().join(" ")
}

fn name_of(head: &[Token]) -> String {
    joined(&head[..head.len().min(NAME_TOKENS)])
}

/// From the end of the line before it, so that its comments and its indentation go with it.
fn place_of(text: &str, item: &[Token]) -> Range<usize> {
    let (Some(first), Some(last)) = (item.first(), item.last()) else { return 0..0 };
    let before = &text[first.gap..first.start];
    // A file's own documentation stays where it is.
    let kept = before.rfind("//!").unwrap_or(0);
    let line_end = before[kept..].find(['\r', '\n']).map_or(before.len(), |end| kept + end);
    first.gap + line_end..last.start + last.text.len()
}

/// How many of `tokens` the leading attributes take.
fn attributes_length(tokens: &[Token]) -> usize {
    let mut length = 0;
    while let [hash, bracket, ..] = &tokens[length..]
        && (hash.text, bracket.text) == ("#", "[")
    {
        length += 1 + group_length(&tokens[length + 1..]);
    }
    length
}

/// From an opening bracket through the one that closes it.
fn group_length(tokens: &[Token]) -> usize {
    let mut depth = 0_isize;
    let closes = |token: &Token| {
        depth += isize::from(is_any(token, "([{")) - isize::from(is_any(token, ")]}"));
        depth <= 0
    };
    tokens.iter().position(closes).map_or(tokens.len(), |end| end + 1)
}

/// Through its `;` or its body.
fn item_length(tokens: &[Token]) -> usize {
    let mut length = 0;
    while let Some(token) = tokens.get(length) {
        length += if is_any(token, "([{") { group_length(&tokens[length..]) } else { 1 };
        let goes_on = tokens.get(length).is_some_and(|next| is_any(next, ";.?"));
        if token.text == ";" || token.text == "{" && !goes_on {
            break;
        }
    }
    length
}

fn is_item(head: &[Token]) -> bool {
    let head = match head {
        [first, second, ..] if (first.text, second.text) == ("pub", "(") => {
            &head[1 + group_length(&head[1..])..]
        }
        [first, rest @ ..] if first.text == "pub" => rest,
        _ => head,
    };
    match head {
        // A macro that writes tests.
        [_, bang, ..] if bang.text == "!" => true,
        _ => head.first().is_some_and(|word| ITEM_WORDS.contains(&word.text)),
    }
}

fn is_for_tests(attributes: &[Token]) -> bool {
    const MARKS: [&str; 8] = [
        "[ cfg ( test )",
        "[ cfg ( all ( test ,",
        "[ test ]",
        ": test ]",
        ": test (",
        "[ rstest ",
        "[ test_case (",
        "[ quickcheck ]",
    ];
    let attributes = joined(attributes);
    let is_among_conditions =
        attributes.contains("[ cfg ( all (") && attributes.contains(", test ) ) ]");
    is_among_conditions || MARKS.iter().any(|mark| attributes.contains(mark))
}
