//! A Goal's `--name`.

use std::fmt;
use std::str::FromStr;

use goal_core::plan::TaskId;

/// Tells apart the Goals of one workspace. It is safe as a shell word.
///
/// Where tasks of several plans have one name, `PLAN/TASK` says which is meant.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name(String);

impl Name {
    const MAX_BYTES: usize = 64;

    /// The words of `text` in lower case and joined by dashes, as many as fit in `max_bytes`.
    pub fn from_words(text: &str, max_bytes: usize) -> Option<Self> {
        let words: Vec<&str> =
            text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let mut whole = words.join("-").to_lowercase();
        whole.retain(|c| c.is_alphanumeric() || c == '-');
        let end = whole.floor_char_boundary(max_bytes.min(Self::MAX_BYTES));
        let splits_word = !whole[end..].is_empty() && !whole[end..].starts_with('-');
        let end = if splits_word { whole[..end].rfind('-').unwrap_or(end) } else { end };
        whole[..end].parse().ok()
    }

    /// `text` itself if that is a name, or else its words.
    pub fn after(text: &str) -> Option<Self> {
        text.parse().ok().or_else(|| Self::from_words(text, Self::MAX_BYTES))
    }

    /// Itself, or its words if git would not take it at the end of a branch's name.
    pub fn for_branch(&self) -> Self {
        let is_refused =
            self.0.contains("..") || self.0.ends_with('.') || self.0.ends_with(".lock");
        if !is_refused {
            return self.clone();
        }
        Self::from_words(&self.0, Self::MAX_BYTES).unwrap_or_else(|| self.clone())
    }

    /// Reads a name as a user types it to choose a Goal that exists.
    pub fn parse_with_plan(text: &str) -> Result<Self, String> {
        match text.split_once('/') {
            Some((plan, task)) => {
                Ok(Self(format!("{}/{}", plan.parse::<Self>()?, task.parse::<Self>()?)))
            }
            None => text.parse(),
        }
    }

    /// The plan that it names, if any.
    pub fn plan(&self) -> Option<&str> {
        Some(self.0.split_once('/')?.0)
    }

    /// The name without any plan.
    pub fn own(&self) -> Self {
        Self(self.0.rsplit('/').next().unwrap_or_default().to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(super) fn file_stem(&self) -> String {
        self.0.replace('/', "+")
    }

    pub(super) fn from_file_stem(stem: &str) -> Option<Self> {
        Self::parse_with_plan(&stem.replace('+', "/")).ok()
    }

    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

impl From<&TaskId> for Name {
    fn from(id: &TaskId) -> Self {
        Self(id.to_string())
    }
}

impl Default for Name {
    fn default() -> Self {
        Self("default".to_owned())
    }
}

impl FromStr for Name {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let allowed = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_' | '.');
        if name.starts_with(char::is_alphanumeric)
            && name.len() <= Self::MAX_BYTES
            && name.chars().all(allowed)
        {
            return Ok(Self(name.to_owned()));
        }
        Err(format!(
            "a name starts with a letter or digit, goes on with those, `-`, `_` or `.`, and has at \
             most {} bytes",
            Self::MAX_BYTES
        ))
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
