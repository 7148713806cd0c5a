//! Short names for folders.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use goal_core::text;

/// For each path, its shortest end that no other path has.
pub fn short_paths<'a>(paths: impl Iterator<Item = &'a Path>) -> HashMap<&'a Path, String> {
    let backwards = |path: &'a Path| (path.iter().rev().collect::<Vec<_>>(), path);
    // In this order, the paths that share most of an end with one are its neighbours.
    let sorted: Vec<_> = paths.map(backwards).collect::<BTreeSet<_>>().into_iter().collect();
    let short = |(index, (parts, path)): (usize, &(Vec<_>, &'a Path))| {
        let neighbours = [index.wrapping_sub(1), index + 1].map(|index| sorted.get(index));
        let shared = neighbours.into_iter().flatten().map(|(other, _)| {
            parts.iter().zip(other).take_while(|(own, other)| own == other).count()
        });
        let end: PathBuf = parts.iter().take(shared.max().unwrap_or(0) + 1).rev().collect();
        (*path, text::one_line(&end.to_string_lossy(), usize::MAX))
    };
    sorted.iter().enumerate().map(short).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_is_named_by_as_little_as_tells_it_apart() {
        let paths = ["/src/a/app", "/src/b/app", "/old/b/app", "/src/docs", "/src/docs", "/app"];
        let short = short_paths(paths.iter().map(Path::new));
        let short = paths.map(|path| &*short[Path::new(path)]);
        assert_eq!(short, ["a/app", "src/b/app", "old/b/app", "docs", "docs", "/app"]);
    }
}
