//! Keys that are known by their form.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use super::values::{is_ordinary, looks_random};
use crate::error::OrLog;

/// Each is a key's whole form, as its issuer documents it.
const KEYS: [&str; 15] = [
    r"gh[pousr]_[A-Za-z0-9]{30,}",
    r"github_pat_\w{40,}",
    r"gl(?:pat|dt|rt)-[\w-]{20,}",
    r"sk-(?:[\w-]*-)?[A-Za-z0-9_]{20}[\w-]*",
    r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}",
    r"A[KS]IA[A-Z0-9]{16}\b",
    r"AIza[\w-]{35,}",
    r"ya29\.[\w.-]{30,}",
    r"xox[abprs]-[0-9][A-Za-z0-9-]{10,}",
    r"hooks\.slack\.com/services/[A-Za-z0-9/]{30,}",
    r"npm_[A-Za-z0-9]{36,}",
    r"pypi-AgE[\w-]{50,}",
    r"hf_[A-Za-z0-9]{30,}",
    r"dckr_pat_[\w-]{20,}",
    r"eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,}",
];
/// The end may have been cut off, and the lines may be parted by an escape, as in JSON.
const PRIVATE_KEY: &str = r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:(?:\s|\\[nr])+[A-Za-z0-9+/=]{16,})+(?:(?:\s|\\[nr]|[A-Za-z0-9+/=]){0,40}-----END [A-Z ]*-----)?";
const IN_ADDRESS: &str = r"://[\w.%+-]*:(?<password>[\w.%+~!*,;=&-]+)@";
const IN_HEADER: &str = r"\b(?:Bearer|Authorization: (?:Basic|token)) (?<token>[\w.~+/-]+=*)";

/// Where `text` holds a key. Every form is ASCII, so no range splits a character.
pub fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    static ANY: LazyLock<Option<Regex>> = LazyLock::new(|| {
        // In JSON, a key may follow the letter of an escape.
        let key = format!(r"(?:\b|\\[nrt])(?<key>{})", KEYS.join("|"));
        let any = [&key, PRIVATE_KEY, IN_ADDRESS, IN_HEADER].join("|");
        RegexBuilder::new(&any).unicode(false).build().or_log("compile the shapes of keys")
    });
    let all = ANY.iter().flat_map(|any| any.captures_iter(text.as_bytes()));
    all.filter_map(|found| match (found.name("password"), found.name("token")) {
        (Some(password), _) => Some(password.range()).filter(|it| !is_ordinary(&text[it.clone()])),
        (_, Some(token)) => Some(token.range()).filter(|it| looks_random(&text[it.clone()])),
        _ => Some(found.name("key").unwrap_or(found.get_match()).range()),
    })
}

#[cfg(test)]
mod tests {
    use super::find;

    fn found(text: &str) -> Vec<&str> {
        find(text).map(|range| &text[range]).collect()
    }

    #[test]
    fn keys_are_found_whole() {
        let filler = "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6";
        let keys = [
            format!("ghp_{filler}"),
            format!("github_pat_11{filler}_{filler}"),
            format!("sk-ant-api03-{filler}-x_y"),
            format!("sk-{filler}"),
            format!("npm_{filler}"),
            format!("AKIA{}", "MADEUP7EXAMPLE23"),
            format!("eyJ{filler}.eyJ{filler}.{filler}"),
            format!(
                "-----BEGIN RSA PRIVATE KEY-----\n{filler}\nab==\n-----END RSA PRIVATE KEY-----"
            ),
            format!("-----BEGIN PRIVATE KEY-----\\n{filler}\\n{filler}"),
        ];
        for key in keys {
            assert_eq!(found(&format!("é KEY='{key}', then")), [&key]);
            assert_eq!(found(&format!("a\\n{key}")), [&key]);
        }
        assert_eq!(found("postgres://app:s3cr3t-Pass@db/app"), ["s3cr3t-Pass"]);
        assert_eq!(found(&format!("-H 'Authorization: Bearer {filler}'")), [filler]);
    }

    #[test]
    fn words_and_hashes_are_left_alone() {
        for text in [
            "commit 1255b09c3f5e8a7d6b4c2e1f0a9b8c7d6e5f4a3b, id 123e4567-e89b-12d3-a456-426614174000",
            "task-runner-for-everything-in-the-project sk-learn-is-a-library-for-learning",
            "postgres://postgres:postgres@localhost and https://user:$TOKEN@example.com:8080/a@b",
            "Bearer authentication, or Bearer $API_TOKEN",
            "it begins with -----BEGIN PRIVATE KEY----- as usual",
            "sha512-z4PhNX7vuL3xVChQ1m2AB9Yg5AULVxXcg/SpIdNs6c5H0NE8XYXysP+DGNKHfuwvY7kxvUdBeoGlODJ6",
        ] {
            assert_eq!(found(text), [""; 0], "{text}");
        }
    }
}
