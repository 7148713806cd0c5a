//! What a check's command line tells of its purpose.

use super::run::Check;

/// Programs and tasks that read code without running its tests.
const LINTERS: [&str; 24] = [
    "biome",
    "black",
    "clang-format",
    "clang-tidy",
    "clippy",
    "eslint",
    "flake8",
    "fmt",
    "format",
    "gofmt",
    "golangci-lint",
    "isort",
    "lint",
    "mypy",
    "prettier",
    "pylint",
    "pyright",
    "rubocop",
    "ruff",
    "rustfmt",
    "shellcheck",
    "tsc",
    "typecheck",
    "vet",
];

/// The options with which test runners pick tests by name.
const SELECTORS: [&str; 8] =
    ["-k", "-t", "-g", "-run", "-R", "--grep", "--filter", "--test-name-pattern"];

impl Check {
    /// Whether each of its commands is a linter. Old tests may well fail one, as that can be the task.
    pub(crate) fn only_lints(&self) -> bool {
        let lints = |command: &str| {
            // Later words are arguments, such as a folder that happens to be called `lint`.
            let mut leading = command.split_whitespace().take(3).take_while(|it| !is_test(it));
            leading.any(|word| LINTERS.contains(&word))
        };
        let commands = self.command().split(['&', ';', '\n']);
        commands.filter(|command| !command.trim().is_empty()).all(lints)
    }

    /// Whether it runs only the tests of a certain name, which may be yet to write.
    pub(crate) fn selects_tests(&self) -> bool {
        let mut words = self.command().split(|c: char| c.is_whitespace() || c == '=');
        words.any(|word| word.contains("::") || SELECTORS.contains(&word))
    }
}

fn is_test(word: &str) -> bool {
    ["test", "jest", "mocha", "spec"].iter().any(|runner| word.contains(runner))
}
