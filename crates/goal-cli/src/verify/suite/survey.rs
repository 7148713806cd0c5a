//! All that the work has changed, sorted into tests and code, and the mixtures of the two.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use goal_core::{Check, Comparison, TestChanges, Touched};
use goal_settings::Settings;

use super::roles::Role;
use super::rust::Source;
use super::scripts::scripts_behind;
use super::split::{Share, Side, Split, Touch, Version};
use crate::workspace::covered_by;

/// Words in a script's path which show that it measures the score, and is not the program to improve.
const MEASURING_WORDS: [&str; 6] = ["bench", "score", "eval", "measure", "metric", "perf"];

/// The usual conventions, with what one Goal's settings add to them.
pub struct Conventions {
    /// What the checks run.
    scripts: BTreeSet<String>,
    score_scripts: BTreeSet<String>,
    is_named_test: Box<dyn Fn(&str) -> bool>,
    runs_doctests: bool,
}

impl Conventions {
    pub fn new(folder: &Path, settings: &Settings, checks: &[Check]) -> Self {
        let score = settings.aim().ok().flatten();
        let mut score_scripts =
            score.map(|aim| scripts_behind(folder, aim.command())).unwrap_or_default();
        score_scripts.retain(|path| {
            Role::of(path) == Role::Test || MEASURING_WORDS.iter().any(|word| path.contains(word))
        });
        Self {
            scripts: checks.iter().flat_map(|it| scripts_behind(folder, it.command())).collect(),
            score_scripts,
            is_named_test: Box::new(covered_by(folder, settings.tests())),
            runs_doctests: checks.iter().any(|check| check.command().contains("doctest")),
        }
    }

    pub fn role(&self, path: &str) -> Role {
        if self.scripts.contains(path) || (self.is_named_test)(path) {
            return Role::Test;
        }
        Role::of(path)
    }
}

/// The changed files, in the order in which they were added.
pub struct Survey {
    conventions: Conventions,
    files: Vec<File>,
    /// Changes to tests or their configuration whose content is not known.
    unseen: Vec<String>,
}

struct File {
    path: String,
    role: Role,
    split: Split,
    /// Only of a Rust file.
    modules: Option<Modules>,
}

/// What keeps the tests of a new Rust module running once its code is taken away.
struct Modules {
    /// The file with the new tests on the start's code, and with every new `mod name;`.
    with_declarations: String,
    /// The names of the modules that it newly declares.
    declared: Vec<String>,
    is_new_file: bool,
}

impl Survey {
    pub const fn new(conventions: Conventions) -> Self {
        Self { conventions, files: Vec::new(), unseen: Vec::new() }
    }

    /// `path` is relative to the project.
    pub fn add(&mut self, path: &str, sides: [Side; 2]) {
        let role = self.conventions.role(path);
        let mut split = Split::of(path, role, sides);
        if let [Side::Text(old), Side::Text(new)] = sides
            && role == Role::Code
            && self.conventions.runs_doctests
        {
            split = split.with_examples(path, old, new);
        }
        let is_rust_code = path.ends_with(".rs") && split.with_old_tests != Version::Old;
        let modules = if is_rust_code { Modules::of(sides) } else { None };
        self.files.push(File { path: path.to_owned(), role, split, modules });
    }

    /// Takes a change whose content is not known, as the file is ignored or too large.
    pub fn add_unseen(&mut self, path: &str, is_merely_ignored: bool) {
        let matters = match self.conventions.role(path) {
            // Runners leave their output among the tests.
            Role::Test => !is_merely_ignored,
            Role::Harness => true,
            _ => false,
        };
        if matters {
            self.unseen.push(path.to_owned());
        }
    }

    pub fn is_test(&self, path: &str) -> bool {
        Role::of(path) == Role::Test || (self.conventions.is_named_test)(path)
    }

    /// Whether it takes [`TestChanges::had_tests`] to tell what is due.
    pub fn adds_configuration(&self) -> bool {
        self.files.iter().any(|it| it.split.share == Some(Share::Configuration(Touch::Added)))
    }

    pub fn changes(&self, checks: &[Check]) -> TestChanges {
        let mut changes = TestChanges::default();
        for File { path, split, .. } in &self.files {
            match split.share {
                Some(Share::Tests(touch)) => note(&mut changes.tests, touch, path),
                Some(Share::Configuration(touch)) => note(&mut changes.configuration, touch, path),
                None => {}
            }
            if split.is_inseparable {
                changes.inseparable.push(path);
            }
            changes.has_code |= split.with_new_tests != Version::New;
            changes.alters_score |= self.conventions.score_scripts.contains(path);
        }
        self.unseen.iter().for_each(|path| changes.inseparable.push(path));
        let needs_any = |check: &&Check| self.files.iter().any(|file| file.is_needed_by(check));
        changes.need_added_tests = checks.iter().filter(needs_any).cloned().collect();
        changes
    }

    /// What each file holds in a comparison under `check`, in the order in which they were added.
    /// `None` leaves a file alone; a lock file is held as it is, in case the run rewrites it.
    pub fn mixture(&self, comparison: Comparison, check: &Check) -> Vec<Option<Version>> {
        let mut versions: Vec<Version> = match comparison {
            Comparison::NewTests => self.with_new_tests(),
            _ => self.files.iter().map(|file| file.with_old(comparison, check)).collect(),
        };
        let follows_manifest = |(file, version): (&File, &Version)| {
            file.role == Role::Manifest && *version != Version::New
        };
        let has_old_manifest = comparison == Comparison::NewTests
            && self.files.iter().zip(&versions).any(follows_manifest);
        for (file, version) in self.files.iter().zip(&mut versions) {
            if file.role == Role::Lock && !has_old_manifest {
                *version = Version::New;
            }
        }
        let versions = self.files.iter().zip(versions);
        let is_placed = |file: &File, it: &Version| *it != Version::New || file.role == Role::Lock;
        versions.map(|(file, version)| is_placed(file, &version).then_some(version)).collect()
    }

    fn with_new_tests(&self) -> Vec<Version> {
        let modules = || self.files.iter().filter_map(|file| Some((file, file.modules.as_ref()?)));
        let has_new_module_with_tests =
            modules().any(|(file, modules)| modules.is_new_file && file.split.share.is_some());
        let declared: HashSet<&str> =
            modules().flat_map(|(_, it)| it.declared.iter().map(String::as_str)).collect();
        let version = |file: &File| match &file.modules {
            Some(modules) if modules.is_new_file && !declared.contains(file.module_name()) => {
                Version::Old
            }
            Some(modules) if has_new_module_with_tests => {
                Version::Mixed(modules.with_declarations.clone())
            }
            _ => file.split.with_new_tests.clone(),
        };
        self.files.iter().map(version).collect()
    }
}

impl File {
    fn with_old(&self, comparison: Comparison, check: &Check) -> Version {
        let is_test = matches!(self.split.share, Some(Share::Tests(_)));
        if is_test && comparison == Comparison::OldConfiguration || self.is_needed_by(check) {
            return Version::New;
        }
        self.split.with_old_tests.clone()
    }

    /// Whether it is a new test that `check` names.
    fn is_needed_by(&self, check: &Check) -> bool {
        let name = self.path.rsplit('/').next().unwrap_or_default();
        let stem = name.split('.').next().unwrap_or_default();
        let is_between_words = |c: char| c.is_whitespace() || "\"'=;&|<>()/:".contains(c);
        let names_it = |word: &str| {
            // `npm test` does not name `test.js`.
            word == name
                || word.split('.').any(|part| part == stem && !["test", "tests"].contains(&part))
        };
        self.split.share == Some(Share::Tests(Touch::Added))
            && self.split.with_old_tests == Version::Old
            && check.command().split(is_between_words).any(names_it)
    }

    fn module_name(&self) -> &str {
        let path = self.path.trim_end_matches(".rs").trim_end_matches("/mod");
        path.rsplit('/').next().unwrap_or(path)
    }
}

impl Modules {
    fn of([old, new]: [Side; 2]) -> Option<Self> {
        let is_new_file = matches!(old, Side::Absent);
        let (old, new) = match (old, new) {
            (Side::Absent, Side::Text(new)) => (Source::default(), Source::read(new)),
            (Side::Text(old), Side::Text(new)) => (Source::read(old), Source::read(new)),
            _ => return None,
        };
        let mut with_declarations = old.with_tests_of(&new);
        let mut declared = Vec::new();
        for (name, declaration) in new.modules_beyond(&old) {
            with_declarations.extend(["\n", declaration]);
            declared.push(name.to_owned());
        }
        Some(Self { with_declarations, declared, is_new_file })
    }
}

fn note(touched: &mut Touched, touch: Touch, path: &str) {
    match touch {
        Touch::Added => touched.added.push(path),
        Touch::Changed => touched.changed.push(path),
        Touch::Removed => touched.removed.push(path),
    }
}
