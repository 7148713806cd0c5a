//! Calls `brush-parser`, and keeps from it the input that would crash or stall it.
//!
//! It recurses once for each level of nesting, and backtracks exponentially in brackets and `case`.
//! The limits count every opening, nested or not, since only a parser could tell which are closed.

use brush_parser::ast::Program;
use brush_parser::{ParserOptions, SourceSpan, Token, parse_tokens, uncached_tokenize_str};

const MAX_TOKENS: usize = 4000;
const MAX_RECURSING: usize = 48;
const MAX_BACKTRACKING: usize = 14;
/// Brackets in a word such as `a[b[1]]`, which the parser tries as an assignment to an array.
const MAX_IN_SUBSCRIPT: usize = 4;
const RECURSING_WORDS: [&str; 7] = ["{", "if", "for", "while", "until", "coproc", "!"];

/// `None` if `script` is not valid, or is beyond the limits.
pub fn parse(script: &str) -> Option<(Program, Vec<Token>)> {
    let expansions: usize = ["$(", "${", "$["].iter().map(|it| script.matches(it).count()).sum();
    let joined = script.replace("\\\n", "");
    // The tokenizer can panic on an expansion while a here-document is pending.
    let most_expansions = if joined.contains("<<") { 0 } else { MAX_RECURSING };
    if expansions > most_expansions || !has_only_plain_here_tags(&joined) {
        return None;
    }
    let options = ParserOptions { enable_extended_globbing: false, ..ParserOptions::default() };
    let tokens = uncached_tokenize_str(script, &options.tokenizer_options()).ok()?;
    if !is_within_limits(&tokens) {
        return None;
    }
    let tokens = with_subshells_apart(tokens);
    let program = parse_tokens(&tokens, &options).ok()?;
    Some((program, tokens))
}

/// The tokenizer never ends if the tag of a here-document comes out empty, as in `<<''`.
fn has_only_plain_here_tags(script: &str) -> bool {
    script.split("<<").skip(1).all(|rest| {
        let rest = rest.strip_prefix('-').unwrap_or(rest).trim_start_matches([' ', '\t']);
        let word = rest.split([' ', '\t', '\n']).next().unwrap_or_default();
        let unquote = |quote| word.strip_prefix(quote)?.strip_suffix(quote);
        let tag = unquote('\'').or(unquote('"')).unwrap_or(word);
        !tag.is_empty() && tag.chars().all(|c| c.is_alphanumeric() || c == '_')
    })
}

fn is_within_limits(tokens: &[Token]) -> bool {
    let count = |texts: &[&str]| tokens.iter().filter(|it| texts.contains(&it.to_str())).count();
    tokens.len() <= MAX_TOKENS
        && count(&RECURSING_WORDS) <= MAX_RECURSING
        && count(&["(", "case"]) <= MAX_BACKTRACKING
        && !tokens.iter().any(|token| has_deep_subscript(token.to_str()))
        && !tokens.windows(2).any(is_oversized_descriptor)
}

fn has_deep_subscript(word: &str) -> bool {
    let after_name = word.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    after_name.starts_with('[') && word.matches(['[', '(', '{']).count() > MAX_IN_SUBSCRIPT
}

/// The parser panics on a number before `<` or `>` that does not fit an `i32`.
fn is_oversized_descriptor(pair: &[Token]) -> bool {
    let [Token::Word(number, _), Token::Operator(operator, _)] = pair else { return false };
    operator.starts_with(['<', '>'])
        && number.bytes().all(|byte| byte.is_ascii_digit())
        && number.parse::<i32>().is_err()
}

/// The parser takes `( (a | b) )` for arithmetic. A line break between the brackets prevents that.
fn with_subshells_apart(tokens: Vec<Token>) -> Vec<Token> {
    let mut parted: Vec<Token> = Vec::new();
    for token in tokens {
        if let Some(last) = parted.last()
            && [last.to_str(), token.to_str()] == ["(", "("]
            && last.location().end.index != token.location().start.index
        {
            let end = &last.location().end;
            let nowhere = SourceSpan { start: end.clone(), end: end.clone() };
            parted.push(Token::Operator("\n".to_owned(), nowhere));
        }
        parted.push(token);
    }
    parted
}
