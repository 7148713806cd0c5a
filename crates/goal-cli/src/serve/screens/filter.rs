//! Which cards the text in the filter finds, and how well.

/// These find a card only by its state, so that `running` does not find "not running", nor
/// `verified` "unverified". Those of two words come first.
const STATES: [&str; 16] = [
    "not running",
    "usage limited",
    "folder gone",
    "asks you",
    "usage_limited",
    "running",
    "active",
    "waiting",
    "paused",
    "blocked",
    "stopped",
    "complete",
    "verified",
    "unverified",
    "replaced",
    "cleared",
];

/// The best comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// One of the card's texts is just what was typed.
    Whole,
    /// One has those very words, in their order.
    Phrase,
    /// Each word is part of some text.
    Words,
}

pub struct Filter {
    /// All that was typed, in lower case and with single spaces.
    phrase: String,
    states: Vec<&'static str>,
    /// What remains without the states.
    words: Vec<String>,
}

impl Filter {
    pub fn new(typed: &str) -> Self {
        let phrase = normalised(typed);
        let mut rest = format!(" {phrase} ");
        let mut states = Vec::new();
        for state in STATES {
            let spaced = format!(" {state} ");
            if rest.contains(&spaced) {
                rest = rest.replace(&spaced, " ");
                states.push(state);
            }
        }
        Self { phrase, states, words: rest.split_whitespace().map(str::to_owned).collect() }
    }

    /// How well it fits a card that is in `states`. `None` if it does not.
    pub fn fit(&self, states: &[&str], texts: &[&str]) -> Option<Fit> {
        let has_state = |wanted: &&str| {
            states.iter().any(|state| state.replace('_', " ") == wanted.replace('_', " "))
        };
        let has_states = self.states.iter().all(has_state);
        if self.words.is_empty() {
            return has_states.then_some(Fit::Words);
        }
        let texts: Vec<String> = texts.iter().map(|text| normalised(text)).collect();
        if texts.contains(&self.phrase) {
            return Some(Fit::Whole);
        }
        if texts.iter().any(|text| has_phrase(text, &self.phrase)) {
            return Some(Fit::Phrase);
        }
        let has_word = |word: &String| texts.iter().any(|text| text.contains(word));
        (has_states && self.words.iter().all(has_word)).then_some(Fit::Words)
    }
}

fn normalised(text: &str) -> String {
    text.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Whether `phrase` is in `text`, and neither begins nor ends inside a word.
fn has_phrase(text: &str, phrase: &str) -> bool {
    text.match_indices(phrase).any(|(start, _)| {
        !text[..start].ends_with(char::is_alphanumeric)
            && !text[start + phrase.len()..].starts_with(char::is_alphanumeric)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_state_is_found_only_as_a_state_and_a_phrase_fits_best() {
        let fit = |typed, states: &[&str], text| Filter::new(typed).fit(states, &[text]);
        assert_eq!(fit("verified", &["complete", "unverified"], "verified"), None);
        assert_eq!(fit("running", &["not running"], "x"), None);
        assert_eq!(fit("Not  running", &["not running"], "x"), Some(Fit::Words));
        assert_eq!(fit("usage limited x", &["usage_limited"], "x y"), Some(Fit::Words));
        assert_eq!(fit("running tests", &["paused"], "Fix running tests"), Some(Fit::Phrase));
        assert_eq!(fit("ticket 7", &[], "Ticket 7"), Some(Fit::Whole));
        assert_eq!(fit("ticket 7", &[], "Fix ticket 7."), Some(Fit::Phrase));
        assert_eq!(fit("ticket 7", &[], "Fix ticket 70"), Some(Fit::Words));
        assert_eq!(fit("ticket 7", &[], "Fix ticket 8"), None);
    }
}
