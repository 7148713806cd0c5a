//! Knows the programs that pass on only a part of what is piped to them.

use super::flow::{Shell, Wanted, steps};
use super::launch::short_options;
use super::syntax::{Script, Stage};

/// Whether some of what a program of `command` prints may be left out by the next.
pub fn filters_output(command: &str) -> bool {
    let Some(script) = Script::parse(command) else { return command.contains(" | ") };
    let steps = steps(&script, Wanted::Success, Shell::default());
    steps.iter().any(|step| filters(&step.pipeline.stages))
}

fn filters(stages: &[Stage]) -> bool {
    let prints_nothing = stages.last().is_some_and(is_quiet_grep);
    let mut consumers = stages.iter().skip(1);
    !prints_nothing && consumers.any(|stage| !matches!(stage.program(), "tee" | "cat"))
}

/// Whether `stage` may end before it has read all its input.
pub fn stops_early(stage: &Stage) -> bool {
    stage.program() == "head"
        || is_quiet_grep(stage)
        || greps_with(stage, &['m', 'l'], &["--max-count", "--files-with"])
}

fn is_quiet_grep(stage: &Stage) -> bool {
    greps_with(stage, &['q'], &["--quiet", "--silent"])
}

fn greps_with(stage: &Stage, letters: &[char], long_options: &[&str]) -> bool {
    let is_option = |word: &String| {
        short_options(word).contains(letters) || long_options.iter().any(|it| word.starts_with(it))
    };
    matches!(stage.program(), "grep" | "egrep" | "fgrep" | "rg")
        && stage.words().iter().any(is_option)
}
