//! The user's own secret values, from the environment and from the project's `.env` files.

use std::io::Read;
use std::path::{Path, PathBuf};

use ureq::http::Uri;

use crate::error::OrLog;
use crate::workspace::{env_files, open_regular};

/// A shorter value would be found all over an ordinary text.
pub const SHORTEST: usize = 8;
/// Longer than this, letters alone are no word.
const LONGEST_WORD: usize = 15;
const MAX_FILE_BYTES: u64 = 1 << 20;
/// A variable holds a secret if a part of its name ends in one of these.
const SECRET_ENDINGS: [&str; 10] = [
    "CREDENTIAL",
    "CREDENTIALS",
    "KEY",
    "KEYS",
    "PASSPHRASE",
    "PASSWD",
    "PASSWORD",
    "SECRET",
    "TOKEN",
    "WEBHOOK",
];
/// Or if it is one of these.
const SECRET_PARTS: [&str; 6] = ["AUTH", "COOKIE", "DSN", "PASS", "PAT", "SALT"];
/// Unless the last part says that it only tells of one, or that anyone may have it.
const ABOUT_SECRETS: [&str; 13] = [
    "DIR", "ENDPOINT", "FILE", "HEADER", "HOST", "METHOD", "MODE", "NAME", "PATH", "PROVIDER",
    "SOCK", "TYPE", "USER",
];

pub struct Secret {
    pub name: String,
    pub value: String,
}

pub fn of_user(project: &Path) -> Vec<Secret> {
    let text = |text: std::ffi::OsString| text.into_string().ok();
    let variables = std::env::vars_os().filter_map(|(name, value)| text(name).zip(text(value)));
    let mut secrets: Vec<Secret> = variables.filter_map(|it| secret_in(it, |_| false)).collect();
    for file in env_files(project) {
        secrets.extend(settings_in(&file).into_iter().filter_map(|it| secret_in(it, looks_random)));
    }
    secrets
}

fn settings_in(file: &Path) -> Vec<(String, String)> {
    let mut bytes = Vec::new();
    let read = open_regular(file).and_then(|it| it.take(MAX_FILE_BYTES).read_to_end(&mut bytes));
    read.or_log("read a .env file");
    let text = String::from_utf8_lossy(&bytes);
    let text = text.trim_start_matches('\u{feff}');
    // Programs differ in how they read such a file, so a value is also taken as it is written.
    let as_written = text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| {
        let (name, value) = line.trim().trim_start_matches("export ").split_once('=')?;
        Some((name.trim().to_owned(), value.trim().trim_matches(['"', '\'']).to_owned()))
    });
    dotenvy::from_read_iter(text.as_bytes()).flatten().chain(as_written).collect()
}

/// `is_secret_anyway` is asked about a value whose name says nothing.
fn secret_in(
    (name, value): (String, String),
    is_secret_anyway: fn(&str) -> bool,
) -> Option<Secret> {
    let value = value.trim();
    let value = match password_in(value) {
        Some(password) => password,
        None if names_a_secret(&name) || is_secret_anyway(value) => value.to_owned(),
        None => return None,
    };
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    (!is_ordinary(&value)).then_some(Secret { name, value })
}

fn password_in(address: &str) -> Option<String> {
    let address: Uri = address.contains("://").then(|| address.parse().ok())??;
    let (account, _) = address.authority()?.as_str().rsplit_once('@')?;
    Some(account.split_once(':')?.1.to_owned())
}

fn names_a_secret(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let parts: Vec<&str> = name.split(|c: char| !c.is_ascii_alphanumeric()).collect();
    let is_secret = |part: &&str| {
        SECRET_PARTS.contains(part) || SECRET_ENDINGS.iter().any(|ending| part.ends_with(ending))
    };
    let is_about_one = parts.last().is_some_and(|last| ABOUT_SECRETS.contains(last));
    // Git takes the name of a setting in GIT_CONFIG_KEY_0.
    let is_public = parts.contains(&"PUBLIC") || name.starts_with("GIT_CONFIG_KEY_");
    parts.iter().any(is_secret) && !is_about_one && !is_public
}

/// Whether masking `value` would hide words, numbers or paths that mean something else.
pub fn is_ordinary(value: &str) -> bool {
    let is_word = value.len() <= LONGEST_WORD
        && value.starts_with(char::is_alphabetic)
        && value.chars().skip(1).all(char::is_lowercase);
    let is_number = value.len() <= LONGEST_WORD && value.parse::<f64>().is_ok();
    let is_address = value.contains("://");
    let has_key_in_address = value.split(['/', '=', '?']).skip(3).any(looks_random);
    let is_variable = value.starts_with('$') && !looks_random(value);
    value.len() < SHORTEST
        || is_word
        || is_number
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
        // A word with a number at its end, such as `postgres16`, is a name.
        let has_digit_within = run
            .trim_end_matches(|c: char| c.is_ascii_digit())
            .contains(|c: char| c.is_ascii_digit());
        run.len() >= SHORTEST_RUN && has_digit_within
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
            let found = secret_in((name.into(), value.into()), looks_random);
            assert_eq!(found.map(|it| it.value).as_deref(), expected, "{name}");
        }
    }
}
