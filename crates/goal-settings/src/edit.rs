//! Changes one setting in a file, and leaves its comments, layout and other members alone.

use std::path::Path;

use jsonc_parser::cst::{CstInputValue, CstObject, CstObjectProp, CstRootNode};

use crate::document::{self, SYNTAX, dotted_name};
use crate::error::{Error, Problem};
use crate::file::{self, Locked};
use crate::layer::Layer;
use crate::origin::Origin;
use crate::sources::Sources;
use crate::table::Key;

/// Editing the syntax tree takes time that grows with the square of an object's members.
const MAX_MEMBERS: usize = 1000;

/// Which file to change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scope {
    /// The user's own file.
    User,
    /// The workspace's file.
    Workspace,
}

#[doc(hidden)]
impl Sources {
    /// Writes the values of `layer` to a file: all of them, or none.
    ///
    /// Whatever [`load`](Self::load) would refuse or ignore is refused. Bad values elsewhere in
    /// the file do not stand in the way, so a file can be repaired one setting at a time.
    /// Concurrent edits take turns, and a reader sees the old file or the new one.
    pub fn save(&self, scope: Scope, layer: &Layer) -> Result<(), Error> {
        let (path, origin) = self.file_of(scope)?;
        if scope == Scope::Workspace {
            let below = self.below_workspace();
            for (&key, value) in &layer.values {
                let admitted = below.admit_from_workspace(key, value.clone());
                admitted.map_err(|problem| problem.at(&origin))?;
            }
        }
        rewrite(path, &origin, |root, text| {
            let mut saved = document::read(text, &origin).layer;
            for (&key, value) in &layer.values {
                saved.insert(key, value.clone())?;
                put(root, key, input_value(value.to_json()));
            }
            Ok(())
        })
    }

    /// Removes the member with this dotted name, and says whether there was one. It need not be
    /// a setting: a misspelt name can be removed too.
    pub fn unset(&self, scope: Scope, name: &str) -> Result<bool, Error> {
        let (path, origin) = self.file_of(scope)?;
        if file::read(path).is_ok_and(|contents| contents.text.is_empty()) {
            return Ok(false);
        }
        let mut found = false;
        rewrite(path, &origin, |root, _| {
            for member in members_named(root, name.trim()) {
                member.remove();
                found = true;
            }
            Ok(())
        })?;
        Ok(found)
    }

    /// The file that `scope` stands for, if one was given.
    pub fn path(&self, scope: Scope) -> Option<&Path> {
        match scope {
            Scope::User => self.user.as_deref(),
            Scope::Workspace => self.workspace.as_deref(),
        }
    }

    fn file_of(&self, scope: Scope) -> Result<(&Path, Origin), Error> {
        let path = self.path(scope).ok_or_else(|| Problem::NoFile.at(&Origin::Default))?;
        let origin = match scope {
            Scope::User => Origin::User,
            Scope::Workspace => Origin::Workspace,
        };
        Ok((path, origin(path.to_owned())))
    }
}

/// Lets `change` edit the file's root object, given its text too, and saves any difference.
fn rewrite(
    path: &Path,
    origin: &Origin,
    change: impl FnOnce(&CstObject, &str) -> Result<(), Problem>,
) -> Result<(), Error> {
    let here = |problem: Problem| Error::from(problem.at(origin));
    let locked = Locked::acquire(path).map_err(Problem::Write).map_err(here)?;
    let mut contents = locked.read().map_err(here)?;
    let tree = CstRootNode::parse(&contents.text, &SYNTAX)
        .map_err(|error| document::syntax_error(&error, origin))?;
    let root = tree.object_value_or_create();
    let root = root.ok_or(Problem::NotAnObject { section: None }).map_err(here)?;
    let within = |member: &CstObjectProp| member.object_value().map_or(0, |o| o.properties().len());
    if root.properties().iter().map(|member| 1 + within(member)).sum::<usize>() > MAX_MEMBERS {
        return Err(here(Problem::TooManyMembers { max_members: MAX_MEMBERS }));
    }
    let before = tree.to_string();
    change(&root, &contents.text).map_err(here)?;
    contents.text = tree.to_string();
    if contents.text == before { Ok(()) } else { locked.save(&contents).map_err(here) }
}

/// Leaves exactly one member for `key`, where the user had put it if they had.
fn put(root: &CstObject, key: Key, value: CstInputValue) {
    let mut members = members_named(root, key.name()).into_iter();
    if let Some(first) = members.next() {
        first.set_value(value);
        members.for_each(CstObjectProp::remove);
        return;
    }
    let (section, leaf) = key.section_and_leaf();
    let object = section.map_or_else(|| root.clone(), |section| root.object_value_or_set(section));
    object.append(leaf, value);
}

/// Every member that is read as `name`, nested or dotted.
fn members_named(root: &CstObject, name: &str) -> Vec<CstObjectProp> {
    let is_named = |section: Option<&str>, member: &CstObjectProp| {
        member.decoded_name().is_some_and(|member| dotted_name(section, &member) == name)
    };
    let mut found = Vec::new();
    for member in root.properties() {
        if is_named(None, &member) {
            found.push(member);
        } else if let (Some(section), Some(object)) = (member.decoded_name(), member.object_value())
            && name.starts_with(section.trim())
        {
            let inner = object.properties().into_iter();
            found.extend(inner.filter(|member| is_named(Some(&section), member)));
        }
    }
    found
}

fn input_value(json: serde_json::Value) -> CstInputValue {
    use serde_json::Value as Json;
    match json {
        Json::Bool(on) => on.into(),
        Json::Number(number) => CstInputValue::Number(number.to_string()),
        Json::String(text) => text.into(),
        Json::Array(items) => CstInputValue::Array(items.into_iter().map(input_value).collect()),
        Json::Null | Json::Object(_) => CstInputValue::Null,
    }
}
