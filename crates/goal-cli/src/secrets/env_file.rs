//! The names and values in a `.env` file, in every way that a program may read them.

use std::io::Read;
use std::path::Path;

use crate::error::OrLog;
use crate::workspace::open_regular;

const MAX_FILE_BYTES: u64 = 1 << 20;
const QUOTES: [char; 3] = ['"', '\'', '`'];

pub fn settings_in(file: &Path) -> Vec<(String, String)> {
    let mut bytes = Vec::new();
    let read = open_regular(file).and_then(|it| it.take(MAX_FILE_BYTES).read_to_end(&mut bytes));
    read.or_log("read a .env file");
    let text = String::from_utf8_lossy(&bytes);
    let text = text.trim_start_matches('\u{feff}');
    let parsed = dotenvy::from_read_iter(text.as_bytes()).flatten();
    parsed.chain(text.lines().filter_map(as_written)).collect()
}

/// With nothing expanded. A line that is commented out may hold a key that still works.
fn as_written(line: &str) -> Option<(String, String)> {
    let line = line.trim_start_matches(['#', ' ', '\t']).trim_start_matches("export ");
    let (name, value) = line.split_once(['=', ':'])?;
    let name = name.trim();
    let value = value.trim();
    if name.contains(' ') {
        return None;
    }
    let value = match value.strip_prefix(QUOTES) {
        Some(quoted) => quoted.split(&value[..1]).next()?,
        None => value.split(" #").next()?,
    };
    Some((name.to_owned(), value.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::as_written;

    #[test]
    fn a_value_is_taken_without_what_surrounds_it() {
        for line in ["A=b$c # prod", "# A='b$c'", "A: b$c", "export A = `b$c` # prod"] {
            assert_eq!(as_written(line), Some(("A".into(), "b$c".into())), "{line}");
        }
        assert_eq!(as_written("# See the manual: it has more"), None);
    }
}
