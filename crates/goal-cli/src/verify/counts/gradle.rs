//! Which of Gradle's JUnit reports a command stands for.
//!
//! Gradle prints counts only on failure, and leaves the reports of a task that is up to date as they
//! are. So neither its output nor the age of a report tells, and the command's tasks decide.

use std::path::Path;

use super::words;

/// Where a module keeps its JUnit XML, in a folder for each task.
pub const REPORTS_FOLDER: &str = "build/test-results";

/// The words that follow `gradle` or `gradlew` in a command, such as `:app:test`.
pub struct Tasks<'a>(Vec<&'a str>);

impl<'a> Tasks<'a> {
    /// `None` if the command does not run Gradle, or leaves out tests.
    pub fn of(command: &'a str) -> Option<Self> {
        let is_gradle = |word: &str| matches!(word.rsplit('/').next(), Some("gradle" | "gradlew"));
        let words: Vec<&str> = words(command).skip_while(|word| !is_gradle(word)).collect();
        let leaves_out_tests = words.windows(2).any(|pair| match pair {
            ["-x" | "--exclude-task", task] => {
                task.to_lowercase().contains("test") || task.ends_with("check")
            }
            _ => false,
        });
        (!words.is_empty() && !leaves_out_tests).then_some(Self(words))
    }

    /// Whether one of them runs the test task `task` of the module in the folder `module`.
    pub fn include(&self, module: &Path, task: &str) -> bool {
        self.0.iter().any(|word| {
            let mut path = word.rsplit(':');
            let name = path.next().unwrap_or(word);
            let project = path.next().filter(|project| !project.is_empty());
            let is_in_module = project.is_none_or(|project| module.ends_with(project));
            // Android's `test` runs `testDebugUnitTest` and the like.
            let is_task = task == name || (name == "test" && task.starts_with("test"));
            is_in_module && (is_task || matches!(name, "check" | "build"))
        })
    }
}
