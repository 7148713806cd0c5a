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

impl StoredTypes {
    /// Fails if a stored type uses something that the journal's encoding cannot hold.
    pub fn trace() -> Result<Self, String> {
        let mut trace = Trace::default();
        loop {
            make::<(Record, State)>(&mut trace).map_err(|error| error.to_string())?;
            let enums = trace.enums.iter().map(|(&name, variants)| {
                let shapes = variants.iter().map(|(name, shape)| Some((*name, shape.clone()?)));
                Some((name, shapes.collect::<Option<_>>()?))
            });
            if let Some(enums) = enums.collect() {
                return Ok(Self { structs: trace.structs, enums });
            }
        }
    }
}

fn make<T: DeserializeOwned>(trace: &mut Trace) -> Result<T, Error> {
    T::deserialize(Tracer { trace, shape: &mut Shape::Unit })
}

/// Made-up values of a stored type, so many that every variant turns up in each of its places.
#[cfg(test)]
pub(crate) fn specimens<T: DeserializeOwned>() -> impl Iterator<Item = T> {
    let mut trace = Trace::default();
    (0..6000).map(move |_| make(&mut trace).unwrap())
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
