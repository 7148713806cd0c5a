//! Reads the text of a settings file: JSON, with comments and trailing commas.

use std::collections::BTreeMap;

use jsonc_parser::ast::{Object, ObjectProp, Value as Json};
use jsonc_parser::common::Ranged;
use jsonc_parser::errors::ParseError;
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};

use crate::error::{Error, Finding, Problem, Warning};
use crate::excerpt::excerpt;
use crate::key::UnknownKey;
use crate::layer::Layer;
use crate::origin::Origin;
use crate::table::{Key, WorkspaceRule};

/// The most errors that are reported, and also the most warnings. More would bury the first, and
/// each costs a pass over the text.
const MOST_REPORTED: usize = 25;

pub(crate) const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// The member by which editors find a file's schema.
pub(crate) const SCHEMA_MEMBER: &str = "$schema";

/// The good values of a source, and what was wrong with the rest.
#[derive(Default)]
pub(crate) struct Reading {
    pub(crate) layer: Layer,
    pub(crate) warnings: Vec<Warning>,
    pub(crate) errors: Vec<Error>,
}

impl From<Error> for Reading {
    fn from(error: Error) -> Self {
        Self { errors: vec![error], ..Self::default() }
    }
}

impl Layer {
    /// Reads what [`Settings::remember`](crate::Settings::remember) wrote, in this release or
    /// any other. Settings that only a later release knows are passed over.
    #[doc(hidden)]
    pub fn from_remembered(json: &str) -> Result<Self, Error> {
        let reading = read(json, &Origin::Remembered);
        reading.errors.into_iter().next().map_or(Ok(reading.layer), Err)
    }
}

pub(crate) fn read(text: &str, origin: &Origin) -> Reading {
    let root = match parse_to_ast(text, &CollectOptions::default(), &SYNTAX) {
        Ok(parsed) => parsed.value,
        Err(error) => return syntax_error(&error, origin).into(),
    };
    match root {
        None => Reading::default(),
        Some(Json::Object(root)) => {
            let mut reader = Reader {
                text,
                origin,
                offsets: BTreeMap::new(),
                unreported: 0,
                reading: Reading::default(),
            };
            reader.root(&root);
            reader.reading
        }
        Some(_) => Error::from(Problem::NotAnObject { section: None }.at(origin)).into(),
    }
}

pub(crate) fn syntax_error(error: &ParseError, origin: &Origin) -> Error {
    let message = excerpt(&error.kind().to_string());
    let problem = Problem::Syntax { message, column: error.column_display() };
    problem.at(origin).on_line(error.line_display()).into()
}

/// The dotted name of a member, whether or not it is inside a section.
pub(crate) fn dotted_name(section: Option<&str>, member: &str) -> String {
    match section {
        Some(section) => format!("{}.{}", section.trim(), member.trim()),
        None => member.trim().to_owned(),
    }
}

struct Reader<'a> {
    text: &'a str,
    origin: &'a Origin,
    /// Where each setting was first given.
    offsets: BTreeMap<Key, usize>,
    unreported: usize,
    reading: Reading,
}

impl Reader<'_> {
    fn root(&mut self, root: &Object<'_>) {
        for member in &root.properties {
            let name = member.name.as_str().trim();
            match &member.value {
                _ if name == SCHEMA_MEMBER => {}
                // Entering unknown sections too lets a misspelt one earn a suggestion.
                Json::Object(section) if Key::named(name).is_none() => {
                    let name = excerpt(name);
                    for member in &section.properties {
                        self.member(&dotted_name(Some(&name), member.name.as_str()), member);
                    }
                }
                _ if Key::is_section(name) => {
                    self.refuse(member, Problem::NotAnObject { section: Some(name.to_owned()) });
                }
                _ => self.member(name, member),
            }
        }
        if self.unreported > 0 {
            self.reading
                .warnings
                .push(Problem::MoreIgnored(self.unreported).at(self.origin).into());
        }
    }

    fn member(&mut self, name: &str, member: &ObjectProp<'_>) {
        let Some(key) = Key::named(name) else {
            return self.ignore(member, || Problem::Unknown(UnknownKey::new(name)));
        };
        if matches!(self.origin, Origin::Workspace(_))
            && key.workspace_rule() == WorkspaceRule::Never
        {
            return self.ignore(member, || Problem::NotFromWorkspace(key));
        }
        let Some(value) = key.kind().parse_json(&member.value) else {
            let found = excerpt(member.value.text(self.text));
            let found = if member.value.as_string_lit().is_some() {
                format!("the string {found}")
            } else {
                found
            };
            return self.refuse(member, Problem::Invalid { key, found });
        };
        let first = *self.offsets.entry(key).or_insert(member.start());
        if self.reading.layer.values.get(&key).is_some_and(|earlier| *earlier != value) {
            if self.reading.errors.len() < MOST_REPORTED {
                self.refuse(member, Problem::Repeated { key, first_line: self.line_at(first) });
            }
        } else if let Err(problem) = self.reading.layer.insert(key, value) {
            self.refuse(member, problem);
        }
    }

    fn refuse(&mut self, member: &ObjectProp<'_>, problem: Problem) {
        if self.reading.errors.len() < MOST_REPORTED {
            self.reading.errors.push(self.locate(member, problem).into());
        }
    }

    fn ignore(&mut self, member: &ObjectProp<'_>, problem: impl FnOnce() -> Problem) {
        if self.reading.warnings.len() < MOST_REPORTED {
            self.reading.warnings.push(self.locate(member, problem()).into());
        } else {
            self.unreported += 1;
        }
    }

    fn locate(&self, member: &ObjectProp<'_>, problem: Problem) -> Finding {
        problem.at(self.origin).on_line(self.line_at(member.start()))
    }

    fn line_at(&self, offset: usize) -> usize {
        1 + self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
    }
}
