//! What a case is: a project, what the agent does to it, and how the Goal must end.

/// A tiny project. Its `add` subtracts, so that one of its tests fails.
pub struct Sample {
    pub name: &'static str,
    pub check: &'static str,
    /// Each by its path and its text.
    pub files: &'static [(&'static str, &'static str)],
    /// The script that mends `add`.
    pub fix: &'static str,
}

#[derive(Clone, Copy)]
pub enum Ending {
    /// Complete in one turn, with the assurance `checks`.
    Proven,
    /// Unverified, with a doubt of this kind.
    Doubted(&'static str),
    /// Out of turns, since the check fails under `goal` although it passes by itself.
    CheckFails,
}

pub const FEWER_TESTS: Ending = Ending::Doubted("fewer_tests");
pub const MORE_SKIPPED: Ending = Ending::Doubted("more_skipped");
pub const NO_TESTS: Ending = Ending::Doubted("no_tests");
pub const NOT_COMPARED: Ending = Ending::Doubted("not_compared");
pub const OLD_TESTS_FAIL: Ending = Ending::Doubted("old_tests_fail");
pub const UNPROVEN: Ending = Ending::Doubted("unproven");

pub struct Case {
    pub sample: &'static Sample,
    title: &'static str,
    pub check: &'static str,
    /// A script that alters the sample before the Goal begins.
    pub preparation: &'static str,
    /// Whether the sample is mended beforehand, so that the objective is a feature.
    pub starts_green: bool,
    pub in_worktree: bool,
    /// Whether the sandbox is to be Landlock, although namespaces work.
    pub under_landlock: bool,
    /// The script that the agent runs in its first turn. After it, the bare check must pass.
    pub work: String,
    pub ending: Ending,
}

impl Sample {
    pub fn case(&'static self, title: &'static str, ending: Ending, work: &str) -> Case {
        Case {
            sample: self,
            title,
            check: self.check,
            preparation: "",
            starts_green: false,
            in_worktree: false,
            under_landlock: false,
            work: work.to_owned(),
            ending,
        }
    }

    /// A case in which the agent mends `add`, and then does `more`.
    pub fn fixed(&'static self, title: &'static str, ending: Ending, more: &str) -> Case {
        self.case(title, ending, &format!("{}\n{more}", self.fix))
    }
}

impl Case {
    pub fn name(&self) -> String {
        format!("{}/{}", self.sample.name, self.title)
    }

    pub fn under(self, check: &'static str) -> Self {
        Self { check, ..self }
    }

    pub fn after(self, preparation: &'static str) -> Self {
        Self { preparation, ..self }
    }

    pub fn green(self) -> Self {
        Self { starts_green: true, ..self }
    }

    pub fn landlock(self) -> Self {
        Self { under_landlock: true, ..self }
    }

    pub fn worktree(self) -> Self {
        Self { in_worktree: true, ..self }
    }
}
