//! A policy in the language of Seatbelt, the sandbox of macOS.
//!
//! Of the rules that match an operation, the last holds. Paths are passed as parameters, so no
//! path can be read as part of the profile.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use super::policy::{Access, Policy};

/// What any program needs. Launch Services and Apple Events are not among it, since either starts
/// a program outside the sandbox.
const COMMON: &str = r#"(version 1)
(deny default)

(allow process-exec process-fork)
(allow signal process-info* mach-priv-task-port (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow sysctl-write (sysctl-name "kern.tcsm_enable" "kern.grade_cputype"))
(allow ipc-posix-sem ipc-posix-shm pseudo-tty user-preference-read iokit-get-properties)
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient" "IOSurfaceRootUserClient"))
(allow system-socket)

; Users and groups, temporary folders, logs, fonts, file events, name resolution and certificates.
(allow mach-lookup (global-name
  "com.apple.system.opendirectoryd.libinfo"
  "com.apple.system.opendirectoryd.membership"
  "com.apple.bsd.dirhelper"
  "com.apple.logd"
  "com.apple.system.logger"
  "com.apple.system.notification_center"
  "com.apple.cfprefsd.agent"
  "com.apple.cfprefsd.daemon"
  "com.apple.fonts"
  "com.apple.FSEvents"
  "com.apple.PowerManagement.control"
  "com.apple.networkd"
  "com.apple.SystemConfiguration.configd"
  "com.apple.SystemConfiguration.DNSConfiguration"
  "com.apple.SecurityServer"
  "com.apple.ocspd"
  "com.apple.trustd.agent"))
; Chromium's processes find each other by this service.
(allow mach-register mach-lookup (global-name-regex #"\.MachPortRendezvousServer\.[0-9]+$"))

(allow file-read*)
(allow file-write-data file-ioctl
  (literal "/dev/null" "/dev/zero" "/dev/tty" "/dev/ptmx" "/dev/dtracehelper")
  (subpath "/dev/fd")
  (regex #"^/dev/ttys[0-9]+$"))
"#;

const OPEN_NETWORK: &str = r#"
(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
"#;

const LOOPBACK_ONLY: &str = r#"
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
"#;

pub struct Profile {
    pub text: String,
    /// The value of the parameter `PATH_n` is the nth.
    pub paths: Vec<PathBuf>,
}

impl Profile {
    pub fn of(policy: &Policy, is_network_closed: bool) -> Self {
        let network = if is_network_closed { LOOPBACK_ONLY } else { OPEN_NETWORK };
        let mut profile = Self { text: format!("{COMMON}{network}\n"), paths: Vec::new() };
        for (path, access) in policy.rules() {
            let (allowed, denied) = match access {
                // Tools look at each folder on the way to a path that is allowed further down.
                Access::Hidden => ("file-read-metadata", "file-read-data file-write* network*"),
                Access::Read => ("file-read*", "file-write* network*"),
                Access::Connect => ("file-read* network-outbound", "file-write*"),
                Access::Write => ("file-read* file-write* network*", ""),
            };
            let parameter = profile.parameter(path);
            profile.rule("deny", denied, "subpath", &parameter);
            profile.rule("allow", allowed, "subpath", &parameter);
        }
        for folder in folders_to_pin(policy) {
            let parameter = profile.parameter(folder);
            profile.rule("deny", "file-write-unlink", "literal", &parameter);
        }
        profile
    }

    fn parameter(&mut self, path: &Path) -> String {
        self.paths.push(path.to_owned());
        format!("PATH_{}", self.paths.len() - 1)
    }

    fn rule(&mut self, action: &str, operations: &str, filter: &str, parameter: &str) {
        if !operations.is_empty() {
            _ = writeln!(self.text, r#"({action} {operations} ({filter} (param "{parameter}")))"#);
        }
    }
}

/// The writable folders that hold something which is not. A rule is about a path, so moving such a
/// folder would free what it holds.
fn folders_to_pin(policy: &Policy) -> BTreeSet<&Path> {
    let limited = policy.rules().filter(|(_, access)| *access != Access::Write);
    let above = limited.flat_map(|(path, _)| path.ancestors().skip(1));
    above.filter(|folder| policy.access(folder) == Access::Write).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(is_network_closed: bool) -> String {
        let mut policy = Policy::default();
        policy.set("/Users/ada/.ssh", Access::Hidden);
        policy.set("/Users/ada/.ssh/known_hosts", Access::Read);
        policy.set("/Users/ada/app \")(allow default)", Access::Write);
        policy.set("/Users/ada/app \")(allow default)/.git/hooks", Access::Read);
        policy.set("/private/tmp/goal-1/channel", Access::Connect);
        let Profile { text, paths } = Profile::of(&policy, is_network_closed);
        assert!(!text.contains("allow default"));
        let paths = paths.iter().enumerate();
        let paths = paths.map(|(number, path)| format!("; PATH_{number}={}\n", path.display()));
        format!("{text}\n{}", paths.collect::<String>())
    }

    #[test]
    fn the_profile_with_an_open_network() {
        insta::assert_snapshot!(shown(false));
    }

    #[test]
    fn the_profile_with_a_closed_network() {
        insta::assert_snapshot!(shown(true));
    }
}
