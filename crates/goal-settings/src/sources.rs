//! Stacks the sources of settings in their order.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::PathBuf;

use crate::document::{self, Reading};
use crate::error::{Error, Problem};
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
    environment: BTreeMap<Key, OsString>,
    remembered: Layer,
    flags: Layer,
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
        let files = self.trusted_files().chain(self.untrusted_file()).map(read_file);
        let layer = |layer: &Layer| Reading { layer: layer.clone(), ..Reading::default() };
        stack(files.chain([
            (Origin::Environment, self.read_environment()),
            (Origin::Remembered, layer(&self.remembered)),
            (Origin::Flag, layer(&self.flags)),
        ]))
    }

    /// The settings that the workspace's file may tighten.
    pub(crate) fn below_workspace(&self) -> Settings {
        stack(self.trusted_files().map(read_file)).0
    }

    fn trusted_files(&self) -> impl Iterator<Item = Origin> {
        let (system, user) = (self.system.clone(), self.user.clone());
        system.map(Origin::System).into_iter().chain(user.map(Origin::User))
    }

    /// In the folder that holds the user's settings, the workspace's file is that same file.
    fn untrusted_file(&self) -> Option<Origin> {
        let real = |path: &Option<PathBuf>| fs::canonicalize(path.as_ref()?).ok();
        let same = real(&self.workspace).is_some_and(|path| Some(path) == real(&self.user));
        self.workspace.clone().filter(|_| !same).map(Origin::Workspace)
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

fn read_file(origin: Origin) -> (Origin, Reading) {
    let reading = match origin.path().map(file::read).transpose() {
        Ok(contents) => document::read(&contents.unwrap_or_default().text, &origin),
        Err(problem) => Error::from(problem.at(&origin)).into(),
    };
    (origin, reading)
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
