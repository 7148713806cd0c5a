//! Finds the pipelines in a shell command. It reads as much of the language as command lines use,
//! and gives up on the rest.

use std::ops::Range;

const OPERATORS: [&str; 8] = ["&&", "||", "|", "&", ";", "\n", "(", ")"];
/// Each ends the list of commands before it.
const CLOSERS: [&str; 8] = [")", "}", "then", "elif", "else", "fi", "do", "done"];
const MAX_DEPTH: usize = 32;

pub struct Pipeline {
    /// Two or more.
    pub stages: Vec<Range<usize>>,
    /// Its status is an answer that the command acts on, as after `if` or `!`.
    pub is_question: bool,
}

/// Inner pipelines come first. Those in quotes and substitutions are not found.
pub fn pipelines(script: &str) -> Option<Vec<Pipeline>> {
    let mut parser =
        Parser { script, tokens: tokens(script)?, next: 0, depth: 0, found: Vec::new() };
    parser.list(false)?;
    parser.peek().is_none().then_some(parser.found)
}

/// Words and operators. A redirection is part of a word.
fn tokens(script: &str) -> Option<Vec<Range<usize>>> {
    let (mut tokens, mut at) = (Vec::new(), 0);
    while let Some(rest) = script.get(at..).filter(|rest| !rest.is_empty()) {
        if rest.starts_with([' ', '\t']) {
            at += 1;
        } else if rest.starts_with("\\\n") {
            at += 2;
        } else if rest.starts_with('#') {
            at += rest.find('\n').unwrap_or(rest.len());
        } else {
            let operator = OPERATORS.iter().find(|operator| rest.starts_with(**operator));
            let length =
                operator.map_or_else(|| word_length(rest.as_bytes()), |it| Some(it.len()))?;
            tokens.push(at..at + length);
            at += length;
        }
    }
    Some(tokens)
}

fn word_length(text: &[u8]) -> Option<usize> {
    // The quotes and brackets that are open, by what closes them.
    let (mut open, mut at) = (Vec::new(), 0);
    while let Some(rest) = text.get(at..).filter(|rest| !rest.is_empty()) {
        at += 1;
        match (open.last().copied(), rest) {
            (Some(closer), [byte, ..]) if *byte == closer => _ = open.pop(),
            (Some(b'\''), _) => {}
            (_, [b'\\', _, ..]) | (None, [b'>' | b'<', b'&' | b'|', ..]) => at += 1,
            (Some(b'`'), _) => {}
            (_, [b'$', bracket @ (b'(' | b'{'), ..]) => {
                open.push(if *bracket == b'(' { b')' } else { b'}' });
                at += 1;
            }
            (_, [quote @ (b'"' | b'`'), ..]) => open.push(*quote),
            (Some(b'"'), _) => {}
            (_, [b'\'', ..]) => open.push(b'\''),
            (Some(b')'), [b'(', ..]) => open.push(b')'),
            (_, [b'<', b'<', ..]) => return None,
            (None, [byte, ..]) if b" \t\n&|;()".contains(byte) => return Some(at - 1),
            _ => {}
        }
    }
    open.is_empty().then_some(at)
}

struct Parser<'a> {
    script: &'a str,
    tokens: Vec<Range<usize>>,
    next: usize,
    depth: usize,
    found: Vec<Pipeline>,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Option<&'a str> {
        self.ahead(0)
    }

    fn ahead(&self, count: usize) -> Option<&'a str> {
        self.script.get(self.tokens.get(self.next + count)?.clone())
    }

    fn take(&mut self, wanted: &[&str]) -> Option<&'a str> {
        let token = self.peek().filter(|token| wanted.contains(token))?;
        self.next += 1;
        Some(token)
    }

    /// Commands up to the end, or to a closer.
    fn list(&mut self, is_question: bool) -> Option<()> {
        self.depth += 1;
        loop {
            while self.take(&["&&", "||", "&", ";", "\n"]).is_some() {}
            if self.peek().is_none_or(|token| CLOSERS.contains(&token)) {
                self.depth -= 1;
                return Some(());
            }
            (self.depth < MAX_DEPTH).then_some(())?;
            self.pipeline(is_question)?;
        }
    }

    fn pipeline(&mut self, is_question: bool) -> Option<()> {
        let is_question = self.take(&["!"]).is_some() || is_question;
        let mut stages = vec![self.command(is_question)?];
        while self.take(&["|"]).is_some() {
            while self.take(&["\n"]).is_some() {}
            stages.push(self.command(is_question)?);
        }
        let is_question = is_question || self.passing_ends_badly();
        self.found.extend((stages.len() > 1).then_some(Pipeline { stages, is_question }));
        Some(())
    }

    /// As in `build | grep warning && exit 1`, where a failure of the pipeline would pass the check.
    fn passing_ends_badly(&self) -> bool {
        let rest = (1..).map_while(|count| self.ahead(count));
        let mut rest = rest.take_while(|token| !matches!(*token, "||" | "\n")).take(MAX_DEPTH);
        self.peek() == Some("&&") && rest.any(|token| matches!(token, "exit" | "false" | "return"))
    }

    fn command(&mut self, is_question: bool) -> Option<Range<usize>> {
        let first = self.next;
        match self.take(&["(", "{", "if", "while", "until", "for", "case"]) {
            Some("case") => return None,
            Some("(") => _ = self.list(is_question).and_then(|()| self.take(&[")"]))?,
            Some("{") => _ = self.list(is_question).and_then(|()| self.take(&["}"]))?,
            Some("for") => {
                self.words();
                self.clauses(is_question, is_question)?;
            }
            Some(_) => self.clauses(true, is_question)?,
            None => {}
        }
        // A closer may follow a compound command directly, but is a plain word after any other.
        if self.next == first || self.peek().is_some_and(|token| !CLOSERS.contains(&token)) {
            self.words();
        }
        // The brackets of a function's definition.
        (self.next > first && self.peek() != Some("(")).then_some(())?;
        Some(self.tokens[first].start..self.tokens[self.next - 1].end)
    }

    /// The rest of an `if` or a loop.
    fn clauses(&mut self, mut is_condition: bool, is_question: bool) -> Option<()> {
        loop {
            self.list(is_condition || is_question)?;
            match self.take(&CLOSERS[2..])? {
                "fi" | "done" => return Some(()),
                keyword => is_condition = keyword == "elif",
            }
        }
    }

    fn words(&mut self) {
        while self.peek().is_some_and(|token| !OPERATORS.contains(&token)) {
            self.next += 1;
        }
    }
}
