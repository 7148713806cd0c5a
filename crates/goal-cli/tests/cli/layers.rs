//! Imports go downward only, no two files need each other, and the library leaves the process alone.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::visit::{self, Visit};

/// From the top. Modules on one line may use each other in the order given, left to right.
const LAYERS: [&[&str]; 11] = [
    &["cli"],
    &["serve", "mcp", "hook"],
    &["ui"],
    &["fleet"],
    &["ops"],
    &["plan"],
    &["engine"],
    &["verify", "bounds"],
    &["agent"],
    &["home", "secrets", "workspace"],
    &["process", "sandbox", "error"],
];

/// A module or an item, from the crate's root.
type Name = Vec<String>;

/// What one file names, tests aside.
#[derive(Default)]
struct Source {
    module: Name,
    children: BTreeSet<String>,
    uses: Vec<Name>,
    /// What it only passes on, by the name that it gives it.
    exports: BTreeMap<String, Name>,
    macros: Vec<String>,
}

impl Source {
    fn absolute(&self, path: &[String]) -> Option<Name> {
        let (first, rest) = path.split_first()?;
        let parents = path.iter().take_while(|part| *part == "super").count();
        match first.as_str() {
            "crate" => Some(rest.to_vec()),
            "self" => Some([&self.module, rest].concat()),
            "super" => {
                Some([&self.module[..self.module.len() - parents], &path[parents..]].concat())
            }
            _ => self.children.contains(first).then(|| [&self.module, path].concat()),
        }
    }
}

fn leaves(tree: &syn::UseTree, prefix: &[String]) -> Vec<Name> {
    let with = |part: &syn::Ident| [prefix, &[part.to_string()]].concat();
    match tree {
        syn::UseTree::Path(path) => leaves(&path.tree, &with(&path.ident)),
        syn::UseTree::Name(syn::UseName { ident })
        | syn::UseTree::Rename(syn::UseRename { ident, .. }) => vec![with(ident)],
        syn::UseTree::Glob(_) => vec![prefix.to_vec()],
        syn::UseTree::Group(group) => {
            group.items.iter().flat_map(|it| leaves(it, prefix)).collect()
        }
    }
}

fn is_for_tests(attributes: &[syn::Attribute]) -> bool {
    let mut conditions = attributes.iter().filter_map(|it| it.meta.require_list().ok());
    conditions.any(|list| {
        let condition = list.tokens.to_string();
        list.path.is_ident("cfg")
            && condition.split(['(', ',', ' ', ')']).any(|word| word == "test")
    })
}

impl Visit<'_> for Source {
    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        if !is_for_tests(&item.attrs) {
            visit::visit_item_mod(self, item);
        }
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        for path in leaves(&item.tree, &[]).into_iter().filter(|_| !is_for_tests(&item.attrs)) {
            match item.vis {
                syn::Visibility::Inherited => self.uses.push(path),
                _ => drop(self.exports.insert(path.last().unwrap().clone(), path)),
            }
        }
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.uses.push(path.segments.iter().map(|part| part.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.macros.extend(call.path.get_ident().map(ToString::to_string));
    }
}

/// Every file of a crate's library that is compiled outside tests, by its module.
fn sources(package: &str) -> BTreeMap<Name, Source> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(package).join("src");
    let mut unread = vec![Name::new()];
    let mut sources = BTreeMap::new();
    while let Some(module) = unread.pop() {
        let stem = root.join(module.join("/"));
        let text = fs::read_to_string(stem.with_extension("rs"))
            .or_else(|_| fs::read_to_string(stem.join("mod.rs")))
            .or_else(|_| fs::read_to_string(stem.join("lib.rs")));
        let file = syn::parse_file(&text.unwrap()).unwrap();
        let children = file.items.iter().filter_map(|item| match item {
            syn::Item::Mod(child) if child.content.is_none() && !is_for_tests(&child.attrs) => {
                Some(child.ident.to_string())
            }
            _ => None,
        });
        let mut source = Source { module, children: children.collect(), ..Source::default() };
        source.visit_file(&file);
        unread.extend(
            source.children.iter().map(|it| [&source.module, std::slice::from_ref(it)].concat()),
        );
        sources.insert(source.module.clone(), source);
    }
    sources
}

/// The file that defines `name`.
fn home_of<'a>(sources: &'a BTreeMap<Name, Source>, name: &[String]) -> Option<&'a Name> {
    let (module, source) =
        (0..=name.len()).rev().find_map(|n| sources.get_key_value(&name[..n]))?;
    match name.get(module.len()).and_then(|item| source.exports.get(item)) {
        Some(origin) => home_of(sources, &source.absolute(origin)?),
        None => Some(module),
    }
}

fn imports(sources: &BTreeMap<Name, Source>) -> BTreeSet<(&Name, &Name)> {
    let of = |source: &Source| -> Vec<&Name> {
        let names = source.uses.iter().filter_map(|path| source.absolute(path));
        names.filter_map(|name| home_of(sources, &name)).collect()
    };
    let pairs = sources.iter().flat_map(|(from, it)| of(it).into_iter().map(move |to| (from, to)));
    pairs.filter(|(from, to)| from != to).collect()
}

/// `None` for `lib.rs`, which is above every layer.
fn depth(module: &Name) -> Option<usize> {
    let top = module.first()?;
    LAYERS.concat().iter().position(|name| name == top)
}

fn shown((from, to): &(&Name, &Name)) -> String {
    format!("{} uses {}", from.join("::"), to.join("::"))
}

#[test]
fn every_module_has_a_layer_and_imports_only_from_below() {
    let library = include_str!("../../src/lib.rs");
    let declared = library.lines().filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';'));
    assert_eq!(declared.collect::<BTreeSet<_>>(), LAYERS.concat().into_iter().collect());

    let sources = sources("goal-cli");
    let (down, up): (Vec<_>, Vec<_>) =
        imports(&sources).into_iter().partition(|(from, to)| depth(from) <= depth(to));
    assert!(down.iter().map(shown).any(|it| it == "engine::worker uses process::cancel"));
    assert_eq!(up.iter().map(shown).collect::<Vec<_>>(), [""; 0]);
}

/// The imports that lie on a circle, or between two.
fn circular_imports(package: &str) -> Vec<String> {
    let sources = sources(package);
    let mut left = imports(&sources);
    assert!(!left.is_empty(), "no import was found in {package}");
    loop {
        let (users, used): (BTreeSet<_>, BTreeSet<_>) = left.iter().copied().unzip();
        let before = left.len();
        left.retain(|(from, to)| used.contains(from) && users.contains(to));
        if left.len() == before {
            return left.iter().map(|import| format!("{package}: {}", shown(import))).collect();
        }
    }
}

#[test]
fn no_files_need_each_other() {
    let circles = ["goal-cli", "goal-journal", "goal-settings"].map(circular_imports);
    assert_eq!(circles.concat(), [""; 0]);
}

#[test]
fn the_engine_and_what_it_stands_on_never_print_or_exit() {
    let engine = depth(&vec!["engine".to_owned()]);
    // That one asks where the output goes, and writes none.
    let is_bound =
        |it: &&Source| depth(&it.module) >= engine && it.module != ["workspace", "own_output"];
    for source in sources("goal-cli").values().filter(is_bound) {
        let prints =
            source.macros.iter().filter(|it| it.contains("print") || *it == "dbg").cloned();
        let calls = source.uses.iter().map(|path| path.join("::")).filter(|path| {
            ["process::exit", "io::stdout", "io::stderr", "env::set_var", "env::set_current_dir"]
                .iter()
                .any(|forbidden| path.ends_with(forbidden))
        });
        assert_eq!(prints.chain(calls).collect::<Vec<_>>(), [""; 0], "{:?}", source.module);
    }
}
