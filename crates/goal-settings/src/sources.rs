//! Stacks the sources of settings in their order.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::PathBuf;

use crate::document::{self, Reading};
use crate::error::{Error, Problem, Warning};
use crate::file;
use crate::layer::{Layer, parse_whole};
use crate::origin::Origin;
use crate::settings::Settings;
use crate::table::Key;

/// Where to look for settings. Whatever order they are given in, each of system file, user file,
/// workspace file, environment, remembered options and flags overrides those before it.
///
/// A file that does not exist sets nothing.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Sources {
    system: Option<PathBuf>,
    pub(crate) user: Option<PathBuf>,
    pub(crate) workspace: Option<PathBuf>,
    /// The text of the workspace's file when the user accepted it.
    trusted_text: Option<String>,
    environment: BTreeMap<Key, OsString>,
    remembered: Layer,
    flags: Layer,
}

/// A workspace's file, as a user is asked to trust it.
#[doc(hidden)]
#[derive(Debug)]
pub struct Wishes {
    pub path: PathBuf,
    /// For [`Sources::trusting`].
    pub text: String,
    /// Each setting with its value, as JSON.
    pub values: Vec<(Key, String)>,
    pub warnings: Vec<Warning>,
    pub is_trusted: bool,
}

impl Sources {
    /// No sources: every setting has its default.
    pub fn new() -> Self {
        Self::default()
    }

    /// The file for every user of the machine.
    pub fn system_file(self, path: impl Into<PathBuf>) -> Self {
        Self { system: Some(path.into()), ..self }
    }

    /// The user's own file.
    pub fn user_file(self, path: impl Into<PathBuf>) -> Self {
        Self { user: Some(path.into()), ..self }
    }

    /// The workspace's file, which may come from a stranger and so cannot set everything.
    pub fn workspace_file(self, path: impl Into<PathBuf>) -> Self {
        Self { workspace: Some(path.into()), ..self }
    }

    /// Lets the workspace's file set anything, for as long as it has exactly this text.
    #[doc(hidden)]
    pub fn trusting(self, text: Option<String>) -> Self {
        Self { trusted_text: text, ..self }
    }

    /// What the workspace's file asks for. `None` if there is no such file, or it is empty.
    #[doc(hidden)]
    pub fn workspace_wishes(&self) -> Result<Option<Wishes>, Error> {
        let Some(path) = self.untrusted_file().and_then(|it| Some(it.path()?.to_owned())) else {
            return Ok(None);
        };
        let origin = Origin::TrustedWorkspace(path.clone());
        let text = file::read(&path).map_err(|problem| problem.at(&origin))?.text;
        let Reading { layer, warnings, errors } = document::read(&text, &origin);
        if let Some(error) = errors.into_iter().next() {
            return Err(error);
        }
        // The user's own limits may change, so every value is shown.
        let values = layer.values.iter().map(|(key, value)| (*key, value.to_json().to_string()));
        let is_trusted = self.trusted_text.as_ref() == Some(&text);
        let wishes = Wishes { path, values: values.collect(), warnings, is_trusted, text };
        Ok((!wishes.text.is_empty()).then_some(wishes))
    }

    /// Environment variables, such as [`std::env::vars_os`]. An empty one counts as not set.
    pub fn environment<N: AsRef<OsStr>, V: AsRef<OsStr>>(
        self,
        variables: impl IntoIterator<Item = (N, V)>,
    ) -> Self {
        let environment = variables.into_iter().filter_map(|(name, value)| {
            let key = Key::ALL.iter().find(|key| name.as_ref() == key.env())?;
            (!value.as_ref().is_empty()).then(|| (*key, value.as_ref().to_owned()))
        });
        Self { environment: environment.collect(), ..self }
    }

    /// What a Goal was last run with, from [`Layer::from_remembered`].
    #[doc(hidden)]
    pub fn remembered(self, remembered: Layer) -> Self {
        Self { remembered, ..self }
    }

    /// The command line.
    pub fn flags(self, flags: Layer) -> Self {
        Self { flags, ..self }
    }

    /// Reads every source. A bad value is an error even where a higher source overrides it.
    pub fn load(&self) -> Result<Settings, Error> {
        let (settings, errors) = self.inspect();
        errors.into_iter().next().map_or(Ok(settings), Err)
    }

    /// Reads every source and carries on past what is wrong, to show it all at once.
    ///
    /// With any error, the settings lack a value that someone meant: show them, but do not run
    /// a Goal with them.
    #[doc(hidden)]
    pub fn inspect(&self) -> (Settings, Vec<Error>) {
        let files =
            self.trusted_files().chain(self.untrusted_file()).map(|origin| self.read_file(origin));
        let layer = |layer: &Layer| Reading { layer: layer.clone(), ..Reading::default() };
        stack(files.chain([
            (Origin::Environment, self.read_environment()),
            (Origin::Remembered, layer(&self.remembered)),
            (Origin::Flag, layer(&self.flags)),
        ]))
    }

    /// The settings that the workspace's file may tighten.
    pub(crate) fn below_workspace(&self) -> Settings {
        stack(self.trusted_files().map(|origin| self.read_file(origin))).0
    }

    fn trusted_files(&self) -> impl Iterator<Item = Origin> {
        let system = self.system.clone();
        let user = self.user.clone();
        system.map(Origin::System).into_iter().chain(user.map(Origin::User))
    }

    /// The workspace's file, unless it is the user's own file. The two are the same when the
    /// workspace is the folder that holds the user's settings.
    fn untrusted_file(&self) -> Option<Origin> {
        let real = |path: &Option<PathBuf>| fs::canonicalize(path.as_ref()?).ok();
        let same = real(&self.workspace).is_some_and(|path| Some(path) == real(&self.user));
        if same {
            return None;
        }
        self.workspace.clone().map(Origin::Workspace)
    }

    /// The file is read once, so that what is trusted is also what takes effect.
    fn read_file(&self, origin: Origin) -> (Origin, Reading) {
        let text = match origin.path().map(file::read).transpose() {
            Ok(contents) => contents.unwrap_or_default().text,
            Err(problem) => {
                let error = Error::from(problem.at(&origin));
                return (origin, error.into());
            }
        };
        let (origin, has_lapsed) = match (origin, &self.trusted_text) {
            (Origin::Workspace(path), Some(trusted)) if *trusted == text => {
                (Origin::TrustedWorkspace(path), false)
            }
            (origin @ Origin::Workspace(_), Some(_)) => (origin, true),
            (origin, _) => (origin, false),
        };
        let mut reading = document::read(&text, &origin);
        if has_lapsed {
            reading.warnings.insert(0, Warning::trust_has_lapsed(&origin));
        }
        (origin, reading)
    }

    fn read_environment(&self) -> Reading {
        let mut reading = Reading::default();
        for (&key, text) in &self.environment {
            let not_text = || Problem::Invalid { key, found: "bytes that are not UTF-8".into() };
            let value = text.to_str().ok_or_else(not_text).and_then(|text| parse_whole(key, text));
            if let Err(problem) = value.and_then(|value| reading.layer.insert(key, value)) {
                reading.errors.push(problem.at(&Origin::Environment).into());
            }
        }
        reading
    }
}

fn stack(readings: impl Iterator<Item = (Origin, Reading)>) -> (Settings, Vec<Error>) {
    let mut settings = Settings::default();
    let mut errors = Vec::new();
    for (origin, reading) in readings {
        errors.extend(reading.errors);
        settings.warnings.extend(reading.warnings);
        settings.overlay(reading.layer, &origin);
    }
    settings.allow_for_a_score();
    (settings, errors)
}
