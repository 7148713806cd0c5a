//! The user's own rules that tell opencode to ask about certain commands or paths.
//!
//! A request does not say which rule has caused it, so the settings are read here. A rule for a
//! whole tool is only a default, and `--permissions all` stands above that.

use std::path::Path;

use goal_settings::AgentName;
use regex::bytes::{Regex, RegexBuilder};
use serde_json::{Map, Value};

use super::settings::OVERLAY;
use crate::agent::needs::{OwnPlaces, settings_file};
use crate::error::OrLog;

const PROJECT_FILES: [&str; 4] =
    ["opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"];

/// Each is a permission, such as `bash`, with a pattern for what is asked about.
#[derive(Clone, Debug, Default)]
pub struct AskRules(Vec<(String, Regex)>);

impl AskRules {
    pub fn read(workspace: &Path) -> Self {
        let in_project =
            workspace.ancestors().flat_map(|it| PROJECT_FILES.map(|name| it.join(name)));
        let named = std::env::var_os("OPENCODE_CONFIG").map(Into::into);
        let files =
            OwnPlaces::of(AgentName::Opencode).settings.into_iter().chain(named).chain(in_project);
        let in_variable = std::env::var(OVERLAY).ok().and_then(|it| serde_json::from_str(&it).ok());
        let mut rules = Self::default();
        for settings in files.filter_map(|file| settings_file::read(&file)).chain(in_variable) {
            rules.add(&settings);
            let agents =
                settings.get("agent").and_then(Value::as_object).into_iter().flat_map(Map::values);
            agents.filter_map(Value::as_object).for_each(|agent| rules.add(agent));
        }
        rules
    }

    fn add(&mut self, settings: &Map<String, Value>) {
        for (permission, rules) in
            settings.get("permission").and_then(Value::as_object).into_iter().flatten()
        {
            for (pattern, action) in rules.as_object().into_iter().flatten() {
                if action == "ask" && pattern != "*" {
                    self.0.extend(matcher(pattern).map(|it| (permission.clone(), it)));
                }
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn cover(&self, permission: &str, subjects: &[&str]) -> bool {
        let mut rules = self.0.iter().filter(|(own, _)| own == permission);
        rules
            .any(|(_, pattern)| subjects.iter().any(|subject| pattern.is_match(subject.as_bytes())))
    }
}

/// `*` is any text and `?` any character. A last ` *` also matches nothing at all.
fn matcher(pattern: &str) -> Option<Regex> {
    let (start, rest) = pattern.strip_suffix(" *").map_or((pattern, ""), |start| (start, "( .*)?"));
    let start = regex::escape(start).replace(r"\*", ".*").replace(r"\?", ".");
    let whole = RegexBuilder::new(&format!("(?s)^{start}{rest}$")).unicode(false).build();
    whole.or_log("read a rule of opencode's")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_rule_for_certain_commands_counts() {
        let settings =
            r#"{"permission": {"edit": "ask", "bash": {"*": "ask", "git push *": "ask"}}}"#;
        let mut rules = AskRules::default();
        rules.add(&serde_json::from_str(settings).unwrap());
        assert!(rules.cover("bash", &["ls", "git push"]) && rules.cover("bash", &["git push -f"]));
        assert!(!rules.cover("bash", &["git pushy", "ls"]) && !rules.cover("edit", &["git push"]));
    }
}
