//! Writing to stdout and stderr.

use std::fmt::Display;
use std::io::{self, Write};

use console::style;
use goal_core::text;

use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, clap::Args)]
pub struct Format {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

/// Prints a line on stdout. Unlike `println!`, it does not panic when the reader has gone.
pub fn print(line: impl Display) -> Result {
    Ok(io::stdout().write_all(format!("{line}\n").as_bytes())?)
}

pub fn print_json(value: &impl serde::Serialize) -> Result {
    print(serde_json::to_string(value)?)
}

/// Prints a line on stderr, where a failure to do so has nowhere to be reported.
pub fn print_aside(line: impl Display) {
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

pub fn warn(message: impl Display) {
    let label = style("warning:").yellow().bold().for_stderr();
    print_aside(format!("{label} {}", text::plain(&message.to_string())));
}

pub fn report(error: &Error) {
    print_aside(format!(
        "{} {}",
        style("error:").red().bold().for_stderr(),
        text::plain(&error.cause)
    ));
    if let Some(hint) = &error.hint {
        print_aside(format!("{} {}", style("hint:").cyan().bold().for_stderr(), text::plain(hint)));
    }
}

/// One paragraph as lines of at most `width` columns. A longer word is left whole.
pub fn wrap(paragraph: &str, width: usize) -> Vec<String> {
    textwrap::wrap(
        paragraph,
        textwrap::Options::new(width)
            .break_words(false)
            .word_splitter(textwrap::WordSplitter::NoHyphenation),
    )
    .into_iter()
    .map(Into::into)
    .collect()
}

/// `text` with each line but the first indented by `width`.
pub fn hang(text: &str, width: usize) -> String {
    text.replace('\n', &format!("\n{:width$}", ""))
}
