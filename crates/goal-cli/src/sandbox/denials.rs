//! Finds out what the sandbox has refused. The kernel tells only the command, so its output is
//! searched for complaints, and a path there counts if the policy does refuse it.

use std::collections::VecDeque;
use std::path::Path;

use goal_core::Denial;
use parking_lot::Mutex;

use super::policy::{Access, Policy, real_path};

/// How many of the newest denials are kept.
const KEPT: usize = 3;
/// Cargo names the path this many lines above the cause.
const LINES_ABOVE: usize = 3;
/// Only so many complaints of one output are looked into, since each asks the file system.
const MAX_COMPLAINTS: usize = 50;
/// The phrases with which programs report a refusal, in lower case.
const REFUSED: [&str; 7] = [
    "read-only file system",
    "permission denied",
    "operation not permitted",
    "resource busy",
    "erofs",
    "eacces",
    "eperm",
];
/// The phrases for a missing file. They count too, since a hidden folder may seem empty.
const MISSING: [&str; 2] = ["no such file", "enoent"];

#[derive(Default)]
pub struct Denials(Mutex<VecDeque<Denial>>);

impl Denials {
    pub fn note(&self, denial: Denial) {
        let mut kept = self.0.lock();
        kept.retain(|earlier| *earlier != denial);
        kept.push_back(denial);
        if kept.len() > KEPT {
            kept.pop_front();
        }
    }

    pub fn take(&self) -> Vec<Denial> {
        self.0.lock().drain(..).collect()
    }
}

/// The refusals that `output` complains of. It is from a command that ran in `folder`.
pub fn in_output(policy: &Policy, folder: &Path, output: &str) -> Vec<Denial> {
    let lines: Vec<&str> = output.lines().collect();
    let complaints = lines.iter().enumerate().filter_map(|(number, line)| {
        let line = line.to_ascii_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| line.contains(phrase));
        (says(&REFUSED) || says(&MISSING)).then(|| (number, says(&REFUSED)))
    });
    let denial = |(number, is_refusal): (usize, bool)| {
        let near = lines[number.saturating_sub(LINES_ABOVE)..=number].iter().rev();
        let named = near.map(|line| paths_in(line)).find(|paths| !paths.is_empty())?;
        named.iter().rev().find_map(|path| {
            let path = real_path(&policy.outside(&policy.inside(folder).join(path)));
            denial_of(policy, &path, is_refusal)
        })
    };
    let withheld = policy.withheld.iter().filter_map(|name| name.to_str());
    let missed = withheld.filter(|name| output.contains(name));
    let missed = missed.map(|name| Denial::Variable(name.to_owned()));
    missed.chain(complaints.take(MAX_COMPLAINTS).filter_map(denial)).collect()
}

/// The quoted texts and the words that hold a `/`, but for the name of the program that speaks.
fn paths_in(line: &str) -> Vec<&str> {
    let message = match line.split_once(": ") {
        Some((speaker, message)) if !speaker.contains(' ') && message.contains(": ") => message,
        _ => line,
    };
    // A shell does not quote a path that has spaces.
    let unquoted = message.find(" /").and_then(|start| message[start + 1..].split_once(": "));
    if let Some((path, _)) = unquoted
        && Path::new(path).parent().is_some_and(Path::is_dir)
    {
        return vec![path];
    }
    let words = message.split(|c: char| c.is_whitespace() || "'\"`‘’()[]".contains(c));
    let quoted = message.split(['\'', '"', '`', '‘', '’']).skip(1).step_by(2);
    let paths = words.chain(quoted).map(|word| word.trim_end_matches([':', ',', ';', '.']));
    paths.filter(|word| word.contains('/') && !word.contains("://")).collect()
}

fn denial_of(policy: &Policy, path: &Path, is_refusal: bool) -> Option<Denial> {
    let existing = path.ancestors().find(|above| above.exists())?;
    let text = |path: &Path| path.display().to_string();
    match policy.rule_for(path) {
        Some((_, Access::Write)) => None,
        Some((_, Access::Hidden)) if existing != path => None,
        _ if existing == path
            && is_non_executable_script(path)
            && policy.access(path) == Access::Read =>
        {
            None
        }
        _ if policy.users_copy.as_ref().is_some_and(|copy| path.starts_with(copy))
            && (is_refusal || policy.access(path) == Access::Hidden) =>
        {
            Some(Denial::Project(text(path)))
        }
        Some((_, Access::Hidden)) if is_socket(path) => Some(Denial::Write(text(path))),
        Some((_, Access::Hidden)) => Some(Denial::Read(text(path))),
        _ if !is_refusal || !could_be_written(existing) => None,
        // Nobody should be told to open their whole home, or more.
        _ if std::env::home_dir().is_some_and(|home| real_path(&home).starts_with(existing)) => {
            let first_missing = path.ancestors().find(|it| it.parent() == Some(existing));
            Some(Denial::Write(text(first_missing.unwrap_or(path))))
        }
        _ => Some(Denial::Write(text(existing))),
    }
}

/// A shell refuses a script that is not executable in the same words as Landlock refuses a write.
fn is_non_executable_script(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "sh") && which::which(path).is_err()
}

/// Whether it is the sandbox that stands in the way, and not the file's own mode.
#[cfg(unix)]
fn could_be_written(path: &Path) -> bool {
    rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok()
}

#[cfg(unix)]
fn is_socket(path: &Path) -> bool {
    use std::os::unix::fs::FileTypeExt;
    path.metadata().is_ok_and(|found| found.file_type().is_socket())
}

#[cfg(not(unix))]
fn could_be_written(_: &Path) -> bool {
    false
}

#[cfg(not(unix))]
fn is_socket(_: &Path) -> bool {
    false
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn only_a_path_that_the_policy_refuses_is_blamed_on_it() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path().canonicalize().unwrap();
        let [work, data, keys] = ["work", "my data", "keys"].map(|name| root.join(name));
        for folder in [&work, &data, &keys] {
            fs::create_dir(folder).unwrap();
        }
        fs::write(keys.join("id"), "").unwrap();
        let mut policy = Policy::default();
        fs::write(data.join("run.sh"), "").unwrap();
        policy.withheld.insert("GH_TOKEN".into());
        policy.set(&work, Access::Write);
        policy.set(&keys, Access::Hidden);

        let write = |path: &Path| vec![Denial::Write(path.display().to_string())];
        let read = vec![Denial::Read(keys.join("id").display().to_string())];
        let data_text = data.display();
        for (output, expected) in [
            (format!("touch: cannot touch '{data_text}/a': Read-only file system"), write(&data)),
            ("/bin/sh: 1: cannot create ../out.txt: Permission denied".into(), write(&root)),
            (
                format!("failed to create `{data_text}/x/y`\n\nCaused by:\n  Permission denied"),
                write(&data),
            ),
            ("cat: ../keys/id: No such file or directory".into(), read),
            (format!("sh: 1: cannot create {data_text}/a: Permission denied"), write(&data)),
            (format!("sh: 1: {data_text}/run.sh: Permission denied"), vec![]),
            ("GH_TOKEN is not set".into(), vec![Denial::Variable("GH_TOKEN".into())]),
            ("cat: ../keys/none: No such file or directory".into(), vec![]),
            ("cat: ../absent: No such file or directory".into(), vec![]),
            ("/bin/sh: 1: ./run.sh: Permission denied".into(), vec![]),
            (format!("wrote '{data_text}/a'"), vec![]),
        ] {
            assert_eq!(in_output(&policy, &work, &output), expected, "{output}");
        }
    }
}
