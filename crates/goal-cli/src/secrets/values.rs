//! The user's own secret values, from the environment and from the project's `.env` files.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use super::env_file::settings_in;
use crate::error::OrLog;
use crate::workspace::env_files;
pub use crate::workspace::worktree::Secret;

/// A shorter value would be found all over an ordinary text.
pub const SHORTEST: usize = 8;
/// Longer than this, letters alone are no word.
const LONGEST_WORD: usize = 11;
const LONGEST_NUMBER: usize = 15;
/// A variable holds a secret if a part of its name ends in one of these.
const SECRET_ENDINGS: [&str; 9] = [
    "APIKEY",
    "CREDENTIAL",
    "CREDENTIALS",
    "PASSPHRASE",
    "PASSWD",
    "PASSWORD",
    "SECRET",
    "TOKEN",
    "WEBHOOK",
];
/// A variable holds a secret if its name, with a `_` on each side, holds one of these.
const SECRET_PARTS: [&str; 7] =
    ["_ACCESS_KEY", "_API_KEY", "_PASS_", "_PAT_", "_PRIVATE_KEY", "_PWD_", "_SALT_"];
/// Each may also be about a database's column or a sign-in's address, so the value decides.
const DOUBTFUL_ENDINGS: [&str; 5] = ["AUTH", "COOKIE", "DSN", "KEY", "KEYS"];
/// A name that ends in one of these only tells of a secret, or of something that looks like one.
const ABOUT_SECRETS: [&str; 22] = [
    "BUCKET", "COMMIT", "DIGEST", "DIR", "DOMAIN", "EMAIL", "ENDPOINT", "EXPIRY", "FILE", "HEADER",
    "HOST", "METHOD", "MODE", "MODEL", "NAME", "PATH", "PREFIX", "PROVIDER", "SHA", "SOCK", "TYPE",
    "USER",
];
/// How a value begins that only stands in for a secret.
const PLACEHOLDERS: [&str; 7] = ["<", "change", "example", "replace", "test_", "your-", "your_"];
/// A password or a token in an address, or in a database's connection string.
const EMBEDDED: &str = r"(?i)://(?:[^/:@\s]*:([^/\s]+)|([^/:@\s]+))@|\b(?:password|pwd)=([^;&\s]+)";

/// What a variable's name says of its value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Hint {
    Secret,
    Perhaps,
    Nothing,
    NoSecret,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    /// It is full of session ids and hashes, so a look alone says nothing there.
    Environment,
    EnvFile,
}

pub fn of_user(project: &Path) -> Vec<Secret> {
    let text = |text: std::ffi::OsString| text.into_string().ok();
    let variables = std::env::vars_os().filter_map(|(name, value)| text(name).zip(text(value)));
    let mut secrets = Vec::from_iter(variables.flat_map(|it| secrets_in(it, Source::Environment)));
    for setting in env_files(project).iter().flat_map(|file| settings_in(file)) {
        secrets.extend(secrets_in(setting, Source::EnvFile));
    }
    secrets
}

fn secrets_in((name, value): (String, String), source: Source) -> Vec<Secret> {
    let value = value.trim();
    let mut values = embedded_in(value);
    let is_secret = match hint_of(&name) {
        Hint::Secret => true,
        Hint::Perhaps => !is_made_of_words(value),
        Hint::Nothing => source == Source::EnvFile && looks_random(value),
        Hint::NoSecret => false,
    };
    if values.is_empty() && is_secret {
        values.push(value);
        // A program may print one item of a list, or one line of a key.
        let parts = value.split([',', ':', '\n']).map(str::trim);
        values.extend(
            parts.filter(|part| *part != value && !part.starts_with("//") && looks_random(part)),
        );
    }
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let secret = |value: &str| Secret { name: name.clone(), value: value.to_owned() };
    values.into_iter().filter(|value| !is_ordinary(value)).map(secret).collect()
}

fn embedded_in(value: &str) -> Vec<&str> {
    static PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| {
        RegexBuilder::new(EMBEDDED).unicode(false).build().or_log("compile the form of addresses")
    });
    if !value.contains(['@', '=']) {
        return Vec::new();
    }
    let all = PATTERN.iter().flat_map(|pattern| pattern.captures_iter(value.as_bytes()));
    let text = |found: regex::bytes::Match| value.get(found.range());
    all.filter_map(|found| match found.get(2) {
        Some(account) => text(account).filter(|account| looks_random(account)),
        None => found.get(1).or(found.get(3)).and_then(text),
    })
    .collect()
}

fn hint_of(name: &str) -> Hint {
    let name = name.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let parts: Vec<&str> = name.split('_').collect();
    let has_ending = |endings: &[&str]| {
        parts.iter().any(|part| endings.iter().any(|ending| part.ends_with(ending)))
    };
    let is_about_one = parts.last().is_some_and(|last| ABOUT_SECRETS.contains(last));
    // Git takes the name of a setting in GIT_CONFIG_KEY_0.
    if is_about_one || parts.contains(&"PUBLIC") || name.starts_with("GIT_CONFIG_KEY_") {
        Hint::NoSecret
    } else if has_ending(&SECRET_ENDINGS)
        || SECRET_PARTS.iter().any(|part| format!("_{name}_").contains(part))
    {
        Hint::Secret
    } else if has_ending(&DOUBTFUL_ENDINGS) {
        Hint::Perhaps
    } else {
        Hint::Nothing
    }
}

/// As `customer_id` and `keys/deploy.pem` are.
fn is_made_of_words(value: &str) -> bool {
    let mut words = value.split(['_', '.', '/']);
    words.all(|word| word.len() <= LONGEST_WORD && word.chars().all(char::is_alphabetic))
}

/// Whether masking `value` would hide words, numbers or paths that mean something else.
pub fn is_ordinary(value: &str) -> bool {
    let is_word = value.len() <= LONGEST_WORD
        && value.starts_with(char::is_alphabetic)
        && value.chars().skip(1).all(char::is_lowercase);
    let is_number = value.len() <= LONGEST_NUMBER && value.parse::<f64>().is_ok();
    let is_placeholder = PLACEHOLDERS.iter().any(|start| value.starts_with(start))
        && !value.contains(|c: char| c.is_ascii_digit());
    let is_address = value.contains("://");
    let has_key_in_address = value.split(['/', '=', '?']).skip(3).any(looks_random);
    let is_variable = value.starts_with('$') && !looks_random(value);
    value.len() < SHORTEST
        || is_word
        || is_number
        || is_placeholder
        || is_path(value)
        || is_variable
        || is_address && !has_key_in_address
}

/// A key in Base64 may begin with a slash too, but names no folder that is there.
fn is_path(value: &str) -> bool {
    let top: PathBuf = Path::new(value).iter().take(2).collect();
    value.starts_with("./") || value.starts_with("~/") || top.is_absolute() && top.is_dir()
}

/// Whether `value` has the look of something that a machine made up, and not of a name or a version.
pub fn looks_random(value: &str) -> bool {
    const SHORTEST_RUN: usize = 8;

    let is_mixed = |run: &str| {
        // With one number, as in `postgres16` or `word2vec`, it is a name unless its case is mixed.
        let numbers = run.split(char::is_alphabetic).filter(|number| !number.is_empty()).count();
        let has_digit_within = run.trim_end_matches(char::is_numeric).contains(char::is_numeric);
        let has_capital = run.contains(char::is_uppercase);
        run.len() >= SHORTEST_RUN && has_digit_within && (numbers > 1 || has_capital)
    };
    value.split(|c: char| !c.is_ascii_alphanumeric()).any(is_mixed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_secret_by_its_name_or_its_look_unless_it_is_ordinary() {
        for (name, value, expected) in [
            ("GITHUB_TOKEN", "made-up-value", Some("made-up-value")),
            ("PGPASSWORD", "hunter2!x", Some("hunter2!x")),
            ("npm_config__authToken", "correcthorsebattery", Some("correcthorsebattery")),
            ("DATABASE_URL", "postgres://app:pa55w0rd@db:5432/app", Some("pa55w0rd")),
            ("STRIPE", "x9Kq27mPz0", Some("x9Kq27mPz0")),
            (
                "HOOK",
                "https://example.com/in/x9Kq27mPz0",
                Some("https://example.com/in/x9Kq27mPz0"),
            ),
            ("DB_PWD", "Summer2024!", Some("Summer2024!")),
            ("SENTRY_DSN", "https://7a6b5c4d3e@o1.example.com/42", Some("7a6b5c4d3e")),
            ("DB", "Server=db;User Id=sa;Password=Summer2024!;", Some("Summer2024!")),
            ("DB", "mongodb://app:Summer2024@one:1,two:2/app", Some("Summer2024")),
            ("APP_KEY", "base64:x9Kq27mPz0=", Some("x9Kq27mPz0=")),
            ("PARTITION_KEY", "customer_id", None),
            ("SSH_KEY", "keys/deploy.pem", None),
            ("AUTH_DOMAIN", "login.example.com", None),
            ("JWT_SECRET", "your-secret-here", None),
            ("GIT_SHA", "1255b09c3f5e8a7d6b4c2e1f0a9b8c7d6e5f4a3b", None),
            ("NEXT_PUBLIC_SITE_KEY", "pk9a8b7c6d5e", None),
            ("EMBEDDING", "word2vec-google", None),
            ("REMOTE", "ssh://deployment@example.com/app", None),
            ("PWD", "/", None),
            ("DB_PASSWORD", "postgres", None),
            ("API_KEY", "dummy", None),
            ("MAX_TOKEN", "100000000", None),
            ("SSH_AUTH_SOCK", "/run/user/1000/agent", None),
            ("TOKEN_FILE", "config/token.txt", None),
            ("AUTH_URL", "https://login.example.com/oauth", None),
            ("NODE_ENV", "development", None),
            ("MODEL", "claude-sonnet-4-5-20250929", None),
            ("IMAGE", "postgres16", None),
            ("GIT_AUTHOR_NAME", "Made-up Name", None),
        ] {
            let found = secrets_in((name.into(), value.into()), Source::EnvFile).pop();
            assert_eq!(found.map(|it| it.value).as_deref(), expected, "{name}");
        }
    }
}
