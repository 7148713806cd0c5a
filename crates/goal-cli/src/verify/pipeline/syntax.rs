//! A shell command as a small tree, made from the parser's much larger one.

use std::ops::Range;

use brush_parser::ast::{self, CommandPrefixOrSuffixItem as Item, CompoundCommand, IoRedirect};
use brush_parser::{SourceSpan, Token};

use super::parse::parse;

pub struct Script {
    pub body: Vec<Chain>,
    /// It has a `case`, a function, a here-document or the like, so its stages' ranges may be wrong.
    pub is_intricate: bool,
}

/// Pipelines joined by `&&` and `||`.
pub struct Chain {
    pub pipelines: Vec<Pipeline>,
    pub is_background: bool,
}

pub struct Pipeline {
    /// It follows `||`, so it runs only after a failure.
    pub is_fallback: bool,
    pub is_negated: bool,
    pub stages: Vec<Stage>,
}

pub struct Stage {
    /// Its bytes in the script, redirections included.
    pub range: Range<usize>,
    pub command: Command,
}

pub enum Command {
    /// Words are unquoted, but not expanded.
    Simple {
        assignments: Vec<String>,
        words: Vec<String>,
    },
    Subshell(Vec<Chain>),
    Group(Vec<Chain>),
    /// The branch of an `else` has no condition.
    Branches(Vec<Branch>),
    Loop(Branch),
    Other,
}

pub struct Branch {
    pub condition: Vec<Chain>,
    pub body: Vec<Chain>,
}

impl Script {
    /// `None` if it cannot be parsed. What is in quotes and substitutions stays text.
    pub fn parse(text: &str) -> Option<Self> {
        let (program, tokens) = parse(text)?;
        let offsets = text.char_indices().map(|(offset, _)| offset).chain([text.len()]).collect();
        let is_intricate = tokens.iter().any(|token| matches!(token.to_str(), "<<" | "<<-"));
        let mut reader = Reader { text, tokens, offsets, is_intricate, last_token: 0 };
        let body = program.complete_commands.iter().flat_map(|list| reader.list(list)).collect();
        Some(Self { body, is_intricate: reader.is_intricate })
    }
}

impl Stage {
    /// The program and its arguments. Empty for a compound command.
    pub fn words(&self) -> &[String] {
        match &self.command {
            Command::Simple { words, .. } => words,
            _ => &[],
        }
    }

    /// The program's name without its folder. Empty for a compound command.
    pub fn program(&self) -> &str {
        self.words().first().map_or("", |word| file_name(word))
    }

    /// Whether it is a simple command that uses `$?`.
    pub fn reads_last_status(&self) -> bool {
        let Command::Simple { assignments, words } = &self.command else { return false };
        assignments.iter().chain(words).any(|word| word.contains("$?") || word.contains("${?}"))
    }
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The parser's tree lacks the places of redirections and of `fi`, so those come from its tokens.
struct Reader<'a> {
    text: &'a str,
    tokens: Vec<Token>,
    /// The byte at which each character starts, since the parser counts characters.
    offsets: Vec<usize>,
    is_intricate: bool,
    /// The index of the furthest token that has been read.
    last_token: usize,
}

impl Reader<'_> {
    fn list(&mut self, list: &ast::CompoundList) -> Vec<Chain> {
        let chain = |ast::CompoundListItem(chain, separator): &_| {
            let mut pipelines = vec![self.pipeline(&chain.first, false)];
            pipelines.extend(chain.additional.iter().map(|next| match next {
                ast::AndOr::And(pipeline) => self.pipeline(pipeline, false),
                ast::AndOr::Or(pipeline) => self.pipeline(pipeline, true),
            }));
            Chain { pipelines, is_background: matches!(separator, ast::SeparatorOperator::Async) }
        };
        list.0.iter().map(chain).collect()
    }

    fn pipeline(&mut self, pipeline: &ast::Pipeline, is_fallback: bool) -> Pipeline {
        let mut stages: Vec<Stage> = pipeline.seq.iter().map(|it| self.stage(it)).collect();
        // In dash `time` is a program, so it must stay with its arguments.
        if let Some(ast::PipelineTimed::Timed(at) | ast::PipelineTimed::TimedWithPosixOutput(at)) =
            &pipeline.timed
            && let Some(first) = stages.first_mut()
        {
            first.range.start = self.start_of(self.first_token(at));
        }
        Pipeline { is_fallback, is_negated: pipeline.bang, stages }
    }

    fn stage(&mut self, command: &ast::Command) -> Stage {
        let (first_token, command, redirections) = match command {
            ast::Command::Simple(simple) => {
                let (first_token, command) = self.simple(simple);
                (first_token, command, &None)
            }
            ast::Command::Compound(compound, redirections) => {
                let command = self.compound(compound);
                let span = ast::SourceLocation::location(compound);
                (self.read(span.as_ref()), command, redirections)
            }
            ast::Command::ExtendedTest(test, redirections) => {
                (self.read(Some(&test.loc)), Command::Other, redirections)
            }
            ast::Command::Function(_) => (self.read(None), Command::Other, &None),
        };
        for redirection in redirections.iter().flat_map(|list| &list.0) {
            self.redirection(redirection);
        }
        Stage { range: self.start_of(first_token)..self.end_of(self.last_token), command }
    }

    /// Also returns the index of its first token.
    fn simple(&mut self, simple: &ast::SimpleCommand) -> (usize, Command) {
        let prefix = simple.prefix.iter().flat_map(|it| &it.0);
        let name = simple.word_or_name.clone().map(Item::Word);
        let suffix = simple.suffix.iter().flat_map(|it| &it.0);
        let mut assignments = Vec::new();
        let mut words = Vec::new();
        let mut first_token = None;
        for item in prefix.chain(&name).chain(suffix) {
            let token = match item {
                Item::AssignmentWord(_, word) if words.is_empty() => {
                    assignments.push(unquoted(word));
                    self.read(word.loc.as_ref())
                }
                Item::Word(word) | Item::AssignmentWord(_, word) => {
                    words.push(unquoted(word));
                    self.read(word.loc.as_ref())
                }
                Item::IoRedirect(redirection) => self.redirection(redirection),
                Item::ProcessSubstitution(_, subshell) => self.read(Some(&subshell.loc)),
            };
            first_token.get_or_insert(token);
        }
        (first_token.unwrap_or_default(), Command::Simple { assignments, words })
    }

    fn compound(&mut self, compound: &CompoundCommand) -> Command {
        match compound {
            CompoundCommand::Subshell(it) => Command::Subshell(self.list(&it.list)),
            CompoundCommand::BraceGroup(it) => Command::Group(self.list(&it.list)),
            CompoundCommand::ForClause(it) => Command::Loop(self.branch(None, &it.body.list)),
            CompoundCommand::WhileClause(it) | CompoundCommand::UntilClause(it) => {
                Command::Loop(self.branch(Some(&it.0), &it.1.list))
            }
            CompoundCommand::IfClause(it) => {
                let mut branches = vec![self.branch(Some(&it.condition), &it.then)];
                for other in it.elses.iter().flatten() {
                    branches.push(self.branch(other.condition.as_ref(), &other.body));
                }
                let mut unread = self.tokens.iter().skip(self.last_token + 1);
                self.last_token += unread.position(|it| it.to_str() == "fi").map_or(0, |at| at + 1);
                Command::Branches(branches)
            }
            CompoundCommand::CaseClause(it) => {
                self.is_intricate = true;
                let bodies = it.cases.iter().filter_map(|case| case.cmd.as_ref());
                Command::Branches(bodies.map(|body| self.branch(None, body)).collect())
            }
            // To dash, `((a | b))` is a pipeline in two subshells.
            CompoundCommand::Arithmetic(it) => {
                self.is_intricate |= it.expr.value.contains('|');
                Command::Other
            }
            CompoundCommand::ArithmeticForClause(_) | CompoundCommand::Coprocess(_) => {
                self.is_intricate = true;
                Command::Other
            }
        }
    }

    fn branch(
        &mut self,
        condition: Option<&ast::CompoundList>,
        body: &ast::CompoundList,
    ) -> Branch {
        let condition = condition.map(|list| self.list(list)).unwrap_or_default();
        Branch { condition, body: self.list(body) }
    }

    /// Reads it, and returns the index of its first token.
    fn redirection(&mut self, redirection: &IoRedirect) -> usize {
        use ast::IoFileRedirectTarget::{Duplicate, Filename};
        let (descriptor, target) = match redirection {
            IoRedirect::File(descriptor, _, Filename(target) | Duplicate(target))
            | IoRedirect::HereString(descriptor, target) => (*descriptor, target),
            IoRedirect::OutputAndError(target, _) => (None, target),
            _ => return self.read(None),
        };
        let tokens_before_target = if descriptor.is_some() { 2 } else { 1 };
        self.read(target.loc.as_ref()).saturating_sub(tokens_before_target)
    }

    /// Reads the tokens in `span`, and returns the index of the first. Without a span, the script
    /// is intricate.
    fn read(&mut self, span: Option<&SourceSpan>) -> usize {
        let Some(span) = span else {
            self.is_intricate = true;
            return self.last_token;
        };
        let last = self.tokens.partition_point(|it| it.location().end.index < span.end.index);
        self.last_token = self.last_token.max(last);
        self.first_token(span)
    }

    fn first_token(&self, span: &SourceSpan) -> usize {
        self.tokens.partition_point(|it| it.location().end.index <= span.start.index)
    }

    /// The parser misplaces the start of a token on a continued line, but not the end of the last.
    fn start_of(&self, token: usize) -> usize {
        let previous_end = token.checked_sub(1).map_or(0, |previous| self.end_of(previous));
        let mut rest = self.text[previous_end..].trim_start_matches([' ', '\t']);
        while let Some(next_line) = rest.strip_prefix("\\\n") {
            rest = next_line.trim_start_matches([' ', '\t']);
        }
        self.text.len() - rest.len()
    }

    fn end_of(&self, token: usize) -> usize {
        let end = self.tokens.get(token).and_then(|it| self.offsets.get(it.location().end.index));
        end.copied().unwrap_or(self.text.len())
    }
}

fn unquoted(word: &ast::Word) -> String {
    match shlex::split(&word.value).as_deref() {
        Some([unquoted]) => unquoted.clone(),
        _ => word.value.clone(),
    }
}
