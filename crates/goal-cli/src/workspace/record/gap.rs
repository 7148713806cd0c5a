//! Where two states cannot simply be compared.

use bstr::BString;

use super::tree::{Item, Omission};

/// A path that differs, and that a state leaves out or only one of them ignores.
#[derive(Clone, Debug)]
pub struct Gap {
    pub path: BString,
    pub(super) old: Option<Item>,
    pub(super) new: Option<Item>,
    /// Both states have something here, and that is known to differ.
    pub(super) is_changed: bool,
}

impl Gap {
    /// Why a diff cannot show it. `None` if it is merely something ignored.
    pub fn omission(&self) -> Option<Omission> {
        let is_merely_ignored = self.sides().all(Item::is_ignored);
        (!is_merely_ignored).then(|| self.cause().unwrap_or(Omission::Ignored))
    }

    /// Why a state has only its name.
    pub(super) fn cause(&self) -> Option<Omission> {
        self.sides().find_map(Item::omission)
    }

    pub(super) fn lacks_content(&self) -> bool {
        self.cause().is_some()
    }

    /// Why the workspace cannot return to the second state here, if the user would want it to.
    pub(super) fn hindrance(&self) -> Option<Omission> {
        let is_unkept = matches!(self.cause(), Some(Omission::Unkept(_)));
        if is_unkept && self.new.is_some() { self.cause() } else { self.omission() }
    }

    fn sides(&self) -> impl Iterator<Item = Item> {
        self.old.into_iter().chain(self.new)
    }

    pub(super) fn reversed(&self) -> Self {
        Self { path: self.path.clone(), old: self.new, new: self.old, ..*self }
    }

    /// Whether something has gone or changed that no undo can bring back.
    pub fn is_loss(&self) -> bool {
        self.lacks_content() && (self.is_gone() || self.is_changed)
    }

    pub const fn is_gone(&self) -> bool {
        self.new.is_none()
    }

    /// Whether it undoes the loss `earlier`.
    pub fn takes_back(&self, earlier: &Self) -> bool {
        let mark = |item: Option<Item>| item?.omission()?.mark();
        self.new == earlier.old || mark(self.new).is_some_and(|new| mark(earlier.old) == Some(new))
    }

    pub const fn is_new(&self) -> bool {
        self.old.is_none()
    }

    /// Whether it is about what may be the user's own, and not about packages, caches or the like.
    pub fn may_be_the_users(&self) -> bool {
        self.cause() != Some(Omission::Ignored)
    }

    pub fn was_ignored(&self) -> bool {
        self.old.is_some_and(Item::is_ignored)
    }

    /// Whether the second state has the content of what the first only names.
    pub fn has_come_to_light(&self) -> bool {
        self.old.is_some_and(|old| old.omission().is_some())
            && matches!(self.new, Some(Item::File(_) | Item::Folder(..)))
    }

    /// Whether the second state is the first to find it too large.
    pub const fn has_outgrown_limit(&self) -> bool {
        matches!(self.new, Some(Item::LeftOut(Omission::TooLarge { .. })))
            && !matches!(self.old, Some(Item::LeftOut(Omission::TooLarge { .. })))
    }
}
