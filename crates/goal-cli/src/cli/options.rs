//! Arguments that several commands share. The lasting options come from the table of settings.

use std::fs::File;
use std::io::{self, Read};
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgAction, ArgMatches};
use goal_core::limits::MAX_OBJECTIVE_BYTES;
use goal_settings::{Arity, Key, Layer};

use super::help::SECTIONS;
use crate::error::{Error, Result};

/// Chooses the settings that a command takes as flags.
pub trait Selection {
    const HAS_HEADINGS: bool = true;

    fn takes(key: Key) -> bool;

    fn help(key: Key) -> String {
        key.help()
    }
}

#[derive(Clone, Debug)]
pub enum Everything {}

impl Selection for Everything {
    fn takes(key: Key) -> bool {
        key.flag().is_some() || key == Key::AgentArgs
    }
}

#[derive(Clone, Debug)]
pub enum Budgets {}

impl Selection for Budgets {
    const HAS_HEADINGS: bool = false;

    fn takes(key: Key) -> bool {
        key.budget().is_some()
    }

    /// A ceiling that is not named stays as it is, so no default applies.
    fn help(key: Key) -> String {
        format!("The new ceiling: {}", key.accepts())
    }
}

/// Settings as they were typed.
#[derive(Clone, Debug)]
pub struct Flags<S = Everything> {
    pub given: Vec<(Key, String)>,
    selection: PhantomData<S>,
}

impl<S: Selection> Flags<S> {
    pub fn layer(&self) -> Result<Layer> {
        let mut layer = Layer::new();
        for (key, text) in &self.given {
            layer.set_text(*key, text)?;
        }
        Ok(layer)
    }

    fn keys() -> impl Iterator<Item = Key> {
        Key::ALL.iter().copied().filter(|key| S::takes(*key))
    }
}

fn argument(key: Key) -> Arg {
    let arg = Arg::new(key.name()).value_name(key.value_name());
    let Some(flag) = key.flag() else { return arg.last(true).action(ArgAction::Append) };
    let arg = arg.long(flag).allow_negative_numbers(true);
    match key.arity() {
        Arity::Switch => arg.num_args(0..=1).require_equals(true).default_missing_value("true"),
        Arity::Repeating => arg.action(ArgAction::Append),
        Arity::Single if key.choices().is_empty() => arg,
        Arity::Single => {
            arg.value_parser(PossibleValuesParser::new(key.choices())).hide_possible_values(true)
        }
    }
}

impl<S: Selection> clap::Args for Flags<S> {
    fn augment_args(command: clap::Command) -> clap::Command {
        let keys =
            SECTIONS.iter().flat_map(|(heading, keys)| keys.iter().map(|key| (*key, *heading)));
        let arguments = keys.filter(|(key, _)| S::takes(*key)).map(|(key, heading)| {
            let heading = if S::HAS_HEADINGS { heading } else { None };
            argument(key).help(S::help(key)).help_heading(heading)
        });
        command.args(arguments)
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl<S: Selection> clap::FromArgMatches for Flags<S> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let values = |key: Key| matches.get_many::<String>(key.name()).into_iter().flatten();
        let given = Self::keys().flat_map(|key| values(key).map(move |text| (key, text.clone())));
        Ok(Self { given: given.collect(), selection: PhantomData })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

#[derive(Clone, Debug, clap::Args)]
pub struct Objective {
    /// What is to be achieved, in words
    #[arg(value_name = "OBJECTIVE")]
    text: Option<String>,
    /// Read the objective from FILE; `-` is stdin
    #[arg(short, long, conflicts_with = "text")]
    file: Option<PathBuf>,
}

impl Objective {
    pub fn is_on_stdin(&self) -> bool {
        self.file
            .as_deref()
            .is_some_and(|file| file == Path::new("-") || file == Path::new("/dev/stdin"))
    }

    pub fn read(self) -> Result<Option<String>> {
        self.file.as_deref().map_or(Ok(self.text), |file| read_text(file).map(Some))
    }
}

/// Line ends and blank space may make a file longer than the text that it holds.
pub const MAX_FILE_BYTES: usize = 4 * MAX_OBJECTIVE_BYTES;

/// Reads an objective or a message. The rules check its exact length.
pub fn read_text(file: &Path) -> Result<String> {
    read_bounded(file, MAX_OBJECTIVE_BYTES)
}

/// Reads up to [`MAX_FILE_BYTES`] of text from `file`, or from stdin for `-`. `limit` is only
/// named in the error for a longer file, and must not exceed that constant.
pub fn read_bounded(file: &Path, limit: usize) -> Result<String> {
    let is_stdin = file == Path::new("-");
    let name = if is_stdin { "stdin".to_owned() } else { file.display().to_string() };
    let mut bytes = Vec::new();
    let mut read = || {
        let source: Box<dyn Read> =
            if is_stdin { Box::new(io::stdin()) } else { Box::new(File::open(file)?) };
        source.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)
    };
    read().map_err(|cause| Error::usage(format!("cannot read {name}: {cause}")))?;
    if bytes.len() > MAX_FILE_BYTES {
        return Err(Error::usage(format!("{name} is too long: the limit is {limit} bytes"))
            .hint("shorten it, and name a file in the workspace for the details"));
    }
    String::from_utf8(bytes).map_err(|_| {
        Error::usage(format!("{name} is not UTF-8 text (it may be UTF-16 or a Windows code page)"))
            .hint("save it as UTF-8")
    })
}
