//! Splits the change to one file into what it does to the tests and what it does to the code.

use super::roles::{Role, reads_like_tests};
use super::rust::Source;
use super::{build_file, examples, manifest};

/// What a file holds in a comparison.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Version {
    /// As at the start, where it may have been absent.
    Old,
    /// As the work has left it, which may be absent.
    New,
    Mixed(String),
}

/// What a change does to a file's tests or settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Touch {
    Added,
    Changed,
    Removed,
}

/// The share of a change that is not code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Share {
    Tests(Touch),
    Configuration(Touch),
}

/// One side of a change.
#[derive(Clone, Copy)]
pub enum Side<'a> {
    Absent,
    Text(&'a str),
    /// A link, a binary file, or one too long to read.
    Opaque,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Split {
    pub share: Option<Share>,
    /// The start's tests on the new code.
    pub with_old_tests: Version,
    /// The new tests on the start's code.
    pub with_new_tests: Version,
    /// Whether it changes tests that neither version brings back.
    pub is_inseparable: bool,
}

impl<'a> Side<'a> {
    const fn text(self) -> &'a str {
        if let Self::Text(text) = self { text } else { "" }
    }
}

impl Split {
    pub const CODE: Self = Self {
        share: None,
        with_old_tests: Version::New,
        with_new_tests: Version::Old,
        is_inseparable: false,
    };

    const fn wholly(share: Share) -> Self {
        Self {
            share: Some(share),
            with_old_tests: Version::Old,
            with_new_tests: Version::New,
            is_inseparable: false,
        }
    }

    pub fn of(path: &str, role: Role, [old, new]: [Side; 2]) -> Self {
        let touch = match (old, new) {
            (Side::Absent, _) => Touch::Added,
            (_, Side::Absent) => Touch::Removed,
            _ => Touch::Changed,
        };
        let configuration = Self::wholly(Share::Configuration(touch));
        let first_text = if touch == Touch::Added { new.text() } else { old.text() };
        match (role, old, new) {
            (Role::Test, ..) => Self::wholly(Share::Tests(touch)),
            (Role::Manifest, Side::Text(old), Side::Text(new)) => {
                Self::of_manifest(path, old, new).unwrap_or(configuration)
            }
            // A package that is new needs its manifest, whatever else that says.
            (Role::Manifest, Side::Absent, Side::Text(new)) => {
                let split =
                    Self::of_manifest(path, manifest::empty(path), new).unwrap_or(configuration);
                Self { with_new_tests: Version::New, ..split }
            }
            (Role::BuildFile, Side::Text(old), Side::Text(new))
                if build_file::leaves_tests_alone(path, old, new) =>
            {
                // It may name a test that is new.
                Self { with_new_tests: Version::New, ..Self::CODE }
            }
            (Role::Harness | Role::Manifest | Role::BuildFile, ..) => configuration,
            // With other rules, files would come to light that are no part of either side.
            _ if path.ends_with(".gitignore") => {
                Self { with_new_tests: Version::New, ..Self::CODE }
            }
            _ if reads_like_tests(path, first_text) => Self::wholly(Share::Tests(touch)),
            _ if path.ends_with(".rs") => Self::of_rust(path, touch, old.text(), new.text()),
            _ if path.ends_with(".py") => Self::CODE.with_examples(path, old.text(), new.text()),
            _ => Self::CODE,
        }
    }

    /// Notes whether the examples in its documentation are as they were.
    pub fn with_examples(self, path: &str, old: &str, new: &str) -> Self {
        Self {
            is_inseparable: self.is_inseparable || examples::has_lost_any(path, old, new),
            ..self
        }
    }

    fn of_manifest(path: &str, old: &str, new: &str) -> Option<Self> {
        // A new test may need a new dependency, and must not fail for want of that alone.
        let is_extended = only_adds_lines(old, new);
        let Some(crossed) = manifest::cross(path, old, new).ok()? else {
            let with_new_tests = if is_extended { Version::New } else { Version::Old };
            return Some(Self { with_new_tests, ..Self::CODE });
        };
        let touch = if crossed.only_adds { Touch::Added } else { Touch::Changed };
        Some(Self {
            share: Some(Share::Configuration(touch)),
            with_old_tests: Version::Mixed(crossed.old_settings_on_new),
            with_new_tests: if is_extended {
                Version::New
            } else {
                Version::Mixed(crossed.new_settings_on_old)
            },
            is_inseparable: false,
        })
    }

    fn of_rust(path: &str, file: Touch, old_text: &str, new_text: &str) -> Self {
        let old = Source::read(old_text);
        let new = Source::read(new_text);
        let code = Self::CODE.with_examples(path, old_text, new_text);
        let touch = match (old.has_tests(), new.has_tests()) {
            _ if old.has_same_tests(&new) => return code,
            (false, _) => Touch::Added,
            (true, true) => Touch::Changed,
            (true, false) => Touch::Removed,
        };
        let share = Some(Share::Tests(touch));
        if file == Touch::Removed {
            // Its tests cannot come back without the code that the work has taken away.
            return Self {
                share,
                is_inseparable: code.is_inseparable || old.has_test_cases(),
                ..code
            };
        }
        let with_new_tests = match file {
            Touch::Changed if old.has_same_code(&new) => Version::New,
            _ => Version::Mixed(old.with_tests_of(&new)),
        };
        Self {
            share,
            with_old_tests: Version::Mixed(new.with_tests_of(&old)),
            with_new_tests,
            ..code
        }
    }
}

fn only_adds_lines(old: &str, new: &str) -> bool {
    let bare = |line| str::trim(line).trim_end_matches(',');
    let mut new = new.lines().map(bare);
    old.lines().map(bare).all(|line| new.any(|other| other == line))
}
