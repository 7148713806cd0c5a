//! `goal config`: shows and changes the settings that a new Goal in this folder would get.

use std::path::Path;

use console::style;
use goal_core::text;
use goal_settings::{Key, Layer, Origin, Scope, Settings, Sources};
use serde::Serialize;

use crate::engine::ticket::Ticket;
use crate::error::{Error, Result};
use crate::ops::context::{Context, refuse_inside_turn};
use crate::ui::Format;
use crate::ui::{print, print_json, report, warn};
use crate::workspace::check_globs;

/// The id of the argument that names a setting.
pub const KEY_ARGUMENT: &str = "key";
const WIDEST_VALUE: usize = 40;

// Not deferred: completions add the names of settings to these arguments.
#[derive(Debug, clap::Subcommand)]
pub enum Config {
    /// Show every setting, its value, and where that comes from
    List(Format),
    /// Print the value of one setting
    Get {
        /// A setting, such as model.goalMaxTurns
        key: String,
        #[command(flatten)]
        format: Format,
    },
    /// Save a value in your settings file, keeping its comments and other settings
    Set {
        /// A setting, such as model.goalMaxTurns
        key: String,
        /// As for the setting's flag; a list takes several, after `--` if one starts with a dash
        #[arg(value_name = "VALUE", required = true, allow_negative_numbers = true)]
        values: Vec<String>,
        #[command(flatten)]
        file: WhichFile,
    },
    /// Remove a value from your settings file
    Unset {
        /// A setting, or a misspelt name that the file holds
        key: String,
        #[command(flatten)]
        file: WhichFile,
    },
    /// Print the JSON Schema of a settings file
    Schema,
}

#[derive(Clone, Copy, Debug, clap::Args)]
pub struct WhichFile {
    /// Change the workspace's .goal/settings.json instead
    #[arg(long)]
    workspace: bool,
}

impl WhichFile {
    const fn scope(self) -> Scope {
        if self.workspace { Scope::Workspace } else { Scope::User }
    }

    fn shown(self, sources: &Sources) -> String {
        text::plain(&sources.path(self.scope()).unwrap_or(Path::new("")).to_string_lossy())
    }
}

impl Config {
    pub fn run(self, context: &Context) -> Result {
        let workspace = context.here()?.workspace;
        let mut sources = context.home.settings(&workspace);
        if !matches!(Ticket::from_env(), Ok(None)) {
            sources = sources.flags(Layer::from_words(Key::HiddenChecks, &[""])?);
        }
        if matches!(self, Self::Set { .. } | Self::Unset { .. }) {
            refuse_agent(context)?;
        }
        match self {
            Self::List(format) => list(&sources, format),
            Self::Get { key, format } => get(&sources, known(&key)?, format),
            Self::Set { key, values, file } => {
                set(&sources, &workspace, file, known(&key)?, &values)
            }
            Self::Unset { key, file } => unset(&sources, file, &key),
            Self::Schema => print(goal_settings::json_schema().trim_end()),
        }
    }
}

fn known(name: &str) -> Result<Key> {
    name.parse().map_err(|unknown| Error::usage(unknown).hint("`goal config list` shows them all"))
}

/// Settings hold the caps and permissions of later runs, which are not an agent's to lift.
fn refuse_agent(context: &Context) -> Result {
    if matches!(Ticket::from_env(), Ok(None)) {
        return Ok(());
    }
    context.of_turn()?.store.map_or(Ok(()), |store| refuse_inside_turn(store.state()))
}

/// What `goal config get --json` prints. `goal config list --json` prints a list of them.
#[derive(Serialize, schemars::JsonSchema)]
#[schemars(rename = "SettingView")]
pub struct SettingView<V> {
    key: &'static str,
    value: V,
    origin: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
}

fn entry(settings: &Settings, key: Key) -> impl Serialize {
    let origin = settings.origin(key);
    let file = origin.path().map(|path| path.display().to_string());
    SettingView { key: key.name(), value: settings.value(key), origin: origin.as_str(), file }
}

fn source(settings: &Settings, key: Key) -> String {
    let origin = settings.origin(key);
    match origin.path() {
        Some(path) => text::plain(&format!("{} ({})", origin.as_str(), path.display())),
        None if *origin == Origin::Environment => format!("{} ({})", origin.as_str(), key.env()),
        None => origin.as_str().to_owned(),
    }
}

/// Shows what can be read even when something is wrong, since that is when people look.
fn list(sources: &Sources, format: Format) -> Result {
    let (settings, mut errors) = sources.inspect();
    if format.json {
        print_json(&Key::ALL.iter().map(|&key| entry(&settings, key)).collect::<Vec<_>>())?;
    } else {
        print(table(&settings))?;
    }
    settings.warnings().iter().for_each(warn);
    let Some(last) = errors.pop() else { return Ok(()) };
    errors.into_iter().for_each(|error| report(&error.into()));
    Err(last.into())
}

fn table(settings: &Settings) -> String {
    let value = |key: Key| match text::one_line(&settings.value(key).to_string(), WIDEST_VALUE) {
        value if value.is_empty() => "(not set)".to_owned(),
        value => value,
    };
    let widest = |cell: &dyn Fn(Key) -> String| {
        Key::ALL.iter().map(|&key| console::measure_text_width(&cell(key))).max().unwrap_or(0)
    };
    let key_width = widest(&|key| key.to_string());
    let value_width = widest(&value);
    let rows = Key::ALL.iter().map(|&key| {
        let value = value(key);
        let value = console::pad_str(&value, value_width, console::Alignment::Left, None);
        let row = style(format!("{key:key_width$}  {value}  {}", source(settings, key)));
        if *settings.origin(key) == Origin::Default { row } else { row.bold() }.to_string()
    });
    rows.collect::<Vec<_>>().join("\n")
}

fn get(sources: &Sources, key: Key, format: Format) -> Result {
    let (settings, errors) = sources.inspect();
    settings.warnings().iter().for_each(warn);
    for error in errors {
        if error.key().is_none_or(|faulty| faulty == key) {
            return Err(error.into());
        }
        warn(Error::from(error));
    }
    if format.json {
        print_json(&entry(&settings, key))
    } else {
        print(text::plain(&settings.value(key).to_string()))
    }
}

fn set(sources: &Sources, workspace: &Path, file: WhichFile, key: Key, words: &[String]) -> Result {
    let layer = Layer::from_words(key, words)?;
    let given = Sources::new().flags(layer.clone()).load()?;
    check_globs(workspace, given.protect())?;
    check_globs(workspace, given.freeze())?;
    check_globs(workspace, given.tests())?;
    sources.save(file.scope(), &layer).map_err(|error| match error.key() {
        // The usual hint is to remove the value, but this one is not in the file.
        Some(faulty) if faulty == key => Error::usage(error),
        _ => error.into(),
    })?;
    let settings = warn_of_what_remains(sources);
    let origin = settings.origin(key);
    if *origin != Origin::Default && origin.path() != sources.path(file.scope()) {
        warn(format!("{key} is also set by a higher source: {}", source(&settings, key)));
    }
    let value = text::plain(&serde_json::to_string(&given.value(key))?);
    print(format!("Saved {key} = {value} in {}.", file.shown(sources)))
}

fn unset(sources: &Sources, file: WhichFile, name: &str) -> Result {
    let removed = sources.unset(file.scope(), name)?;
    if !removed {
        known(name)?;
    }
    warn_of_what_remains(sources);
    let name = text::plain(name);
    let path = file.shown(sources);
    print(if removed {
        format!("Removed {name} from {path}.")
    } else {
        format!("{name} was not set in {path}.")
    })
}

fn warn_of_what_remains(sources: &Sources) -> Settings {
    let (settings, errors) = sources.inspect();
    settings.warnings().iter().for_each(warn);
    errors.into_iter().map(Error::from).for_each(warn);
    settings
}
