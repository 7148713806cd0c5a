//! The stored types as serde sees them, found by asking goal-core and not by copying it.

use std::collections::BTreeMap;
use std::fmt;

use goal_core::{Record, State};
use serde::de::DeserializeOwned;
use serde::de::value::Error;

use super::tracer::{Trace, Tracer};

pub(crate) type Name = &'static str;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Shape {
    #[default]
    Unit,
    Scalar(Name),
    Named(Name),
    Option(Box<Self>),
    List(Box<Self>),
    Map(Box<Self>, Box<Self>),
    Tuple(Vec<Self>),
    Fields(Vec<(Name, Self)>),
}

/// Every type that a journal can hold. It displays as the listing in the format's documentation.
#[derive(Debug)]
pub struct StoredTypes {
    pub(crate) structs: BTreeMap<Name, Shape>,
    /// Variants in the order of their tags.
    pub(crate) enums: BTreeMap<Name, Vec<(Name, Shape)>>,
}

/// Values that between them have every variant of every stored enum.
pub(crate) type Specimens = (Vec<Record>, Vec<State>);

impl StoredTypes {
    /// Fails if a stored type uses something that the journal's encoding cannot hold.
    pub fn trace() -> Result<Self, String> {
        Self::with_specimens().map(|(types, _)| types).map_err(|error| error.to_string())
    }

    pub(crate) fn with_specimens() -> Result<(Self, Specimens), Error> {
        let mut trace = Trace::default();
        let specimens = (explore(&mut trace)?, explore(&mut trace)?);
        let enums = trace.enums.into_iter().map(|(name, seen)| (name, seen.variants));
        Ok((Self { structs: trace.structs, enums: enums.collect() }, specimens))
    }
}

/// Makes values until no enum that was met has a variant left, and keeps those that had a new one.
fn explore<T: DeserializeOwned>(trace: &mut Trace) -> Result<Vec<T>, Error> {
    let mut specimens = Vec::new();
    while specimens.is_empty() || trace.enums.values().any(|seen| seen.visits < seen.variants.len())
    {
        let before = trace.variants_seen;
        let value = T::deserialize(Tracer { trace, shape: &mut Shape::Unit })?;
        specimens.extend((trace.variants_seen > before).then_some(value));
    }
    Ok(specimens)
}

impl fmt::Display for StoredTypes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, shape) in &self.structs {
            match shape {
                Shape::Fields(fields) => {
                    writeln!(f, "struct {name}")?;
                    fields
                        .iter()
                        .try_for_each(|(name, shape)| writeln!(f, "    {name}: {shape}"))?;
                }
                _ => writeln!(f, "struct {name} = {shape}")?,
            }
        }
        for (name, variants) in &self.enums {
            writeln!(f, "enum {name}")?;
            for (tag, (name, shape)) in variants.iter().enumerate() {
                writeln!(f, "{}", format!("{tag:>5} {name} {shape}").trim_end())?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unit => Ok(()),
            Self::Scalar(name) | Self::Named(name) => f.write_str(name),
            Self::Option(item) => write!(f, "option<{item}>"),
            Self::List(item) => write!(f, "list<{item}>"),
            Self::Map(key, value) => write!(f, "map<{key}, {value}>"),
            Self::Tuple(items) => {
                write!(f, "({})", items.iter().map(Self::to_string).collect::<Vec<_>>().join(", "))
            }
            Self::Fields(fields) => {
                let fields = fields.iter().map(|(name, shape)| format!("{name}: {shape}"));
                write!(f, "{{ {} }}", fields.collect::<Vec<_>>().join(", "))
            }
        }
    }
}
