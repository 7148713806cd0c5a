//! A host that `--network` allows.

use std::net::Ipv6Addr;

/// A name or an address, perhaps with a port. `*.example.com` stands for the names below that one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct HostPattern {
    /// In lower case, and an IPv6 address without its brackets.
    pub name: String,
    /// `None` stands for any.
    pub port: Option<u16>,
}

impl HostPattern {
    /// Reads `HOST` or `HOST:PORT`.
    pub fn parse(text: &str) -> Option<Self> {
        let (name, port) = match text.rsplit_once(':') {
            Some((name, port)) if !text.ends_with(']') => (name, Some(port.parse().ok()?)),
            _ => (text, None),
        };
        if let Some(address) = name.strip_prefix('[') {
            let address: Ipv6Addr = address.strip_suffix(']')?.parse().ok()?;
            return Some(Self { name: address.to_string(), port });
        }
        let is_label = |label: &str| {
            !label.is_empty()
                && label.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        };
        let is_name = name.strip_prefix("*.").unwrap_or(name).split('.').all(is_label);
        is_name.then(|| Self { name: name.to_ascii_lowercase(), port })
    }

    /// Whether it stands for `port` of the host `name`, which must be in lower case.
    pub fn allows(&self, name: &str, port: u16) -> bool {
        let is_named = match self.name.strip_prefix('*') {
            Some(ending) => name.ends_with(ending),
            None => name == self.name,
        };
        is_named && self.port.is_none_or(|only| only == port)
    }
}

#[cfg(test)]
mod tests {
    use super::HostPattern;

    #[test]
    fn a_pattern_allows_only_what_it_names() {
        for (pattern, name, port, is_allowed) in [
            ("Crates.io", "crates.io", 443, true),
            ("crates.io", "index.crates.io", 443, false),
            ("*.crates.io", "index.crates.io", 443, true),
            ("*.crates.io", "evilcrates.io", 443, false),
            ("127.0.0.1:8080", "127.0.0.1", 8080, true),
            ("127.0.0.1:8080", "127.0.0.1", 22, false),
            ("[::1]", "::1", 80, true),
        ] {
            let parsed = HostPattern::parse(pattern).unwrap();
            assert_eq!(parsed.allows(name, port), is_allowed, "{pattern} {name}");
        }
        for bad in ["*", "https://crates.io", "a b", "a..b", "a:http", "a/b", "[x]"] {
            assert_eq!(HostPattern::parse(bad), None, "{bad}");
        }
    }
}
