//! What people read. Text from users and agents passes through `goal_core::text` on its way here.

pub mod live;
pub mod meters;
pub mod question;
pub mod story;
pub mod summary;
pub mod table;

use std::fmt::Display;
use std::io::{self, Write};
use std::time::SystemTime;

use console::style;
use goal_core::view::StatusView;
use goal_core::{Timestamp, text};
use goal_journal::Store;

use crate::error::{Error, Result};

pub fn now() -> Timestamp {
    SystemTime::now().into()
}

pub fn status_of(store: &Store) -> StatusView {
    StatusView::new(store.state(), now(), store.is_attached())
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

/// `word` as a shell would need it typed.
pub fn shell_word(word: &str) -> String {
    let word = text::plain(word);
    shlex::try_quote(&word).unwrap_or_default().into_owned()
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
fn hang(text: &str, width: usize) -> String {
    text.replace('\n', &format!("\n{:width$}", ""))
}
