//! A deserializer with no input: it makes up whatever it is asked for, and notes what that was.

use std::collections::BTreeMap;

use serde::de::value::Error;
use serde::de::{self, DeserializeSeed, Deserializer, Error as _, IntoDeserializer, Visitor};

use super::random::Random;
use super::shapes::{Name, Shape};

pub(super) struct Trace {
    pub(super) structs: BTreeMap<Name, Shape>,
    /// A variant has no shape until it has been made.
    pub(super) enums: BTreeMap<Name, Vec<(Name, Option<Shape>)>>,
    /// Picks the variants. Taking them in turn would keep some from ever meeting in one value.
    random: Random,
    /// Makes each value differ from its neighbours, so that swapped fields show.
    counter: u32,
}

impl Default for Trace {
    fn default() -> Self {
        Self {
            structs: BTreeMap::new(),
            enums: BTreeMap::new(),
            random: Random::new(0),
            counter: 0,
        }
    }
}

pub(super) struct Tracer<'a> {
    pub(super) trace: &'a mut Trace,
    /// Receives the shape of the value.
    pub(super) shape: &'a mut Shape,
}

impl Tracer<'_> {
    fn scalar(self, name: Name) -> u32 {
        *self.shape = Shape::Scalar(name);
        self.trace.counter += 1;
        self.trace.counter
    }

    /// Lets `visit` ask for `count` inner values, and makes this value's shape of theirs.
    fn compound<T>(
        self,
        count: usize,
        visit: impl FnOnce(&mut Parts<'_>) -> Result<T, Error>,
        shape: impl FnOnce(Vec<Shape>) -> Shape,
    ) -> Result<T, Error> {
        let mut parts = Parts { trace: self.trace, shapes: vec![Shape::Unit; count], next: 0 };
        let value = visit(&mut parts)?;
        *self.shape = shape(parts.shapes);
        Ok(value)
    }

    fn define<T>(
        self,
        name: Name,
        visit: impl FnOnce(Tracer<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut shape = Shape::Unit;
        let value = visit(Tracer { trace: self.trace, shape: &mut shape })?;
        *self.shape = Shape::Named(name);
        match self.trace.structs.insert(name, shape.clone()) {
            Some(other) if other != shape => {
                Err(Error::custom(format!("two types are named {name}")))
            }
            _ => Ok(value),
        }
    }
}

impl<'de> Deserializer<'de> for Tracer<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let expected: &dyn de::Expected = &visitor;
        Err(Error::custom(format!("the journal's format has no way to store {expected}")))
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 i128 u8 u16 u128 f32 f64 char bytes byte_buf unit unit_struct tuple_struct
        identifier ignored_any
    }

    fn is_human_readable(&self) -> bool {
        false
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        *self.shape = Shape::Scalar("bool");
        visitor.visit_bool(self.trace.random.one_in(2))
    }

    fn deserialize_u32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_u32(self.scalar("u32"))
    }

    fn deserialize_u64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        // Numbers of every width.
        let number = self.scalar("u64");
        visitor.visit_u64(u64::from(number) << (number % 3 * 14))
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_string(visitor)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        // Text that also passes for a Goal's id.
        visitor.visit_string(format!("{:032x}", self.scalar("string")))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let shape = |mut inner: Vec<Shape>| Shape::Option(inner.remove(0).into());
        self.compound(1, |parts| visitor.visit_some(parts.next()), shape)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.compound(
            1,
            |parts| visitor.visit_seq(parts),
            |mut inner| Shape::List(inner.remove(0).into()),
        )
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let shape =
            |mut inner: Vec<Shape>| Shape::Map(inner.remove(0).into(), inner.remove(0).into());
        self.compound(2, |parts| visitor.visit_map(parts), shape)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Error> {
        self.compound(len, |parts| visitor.visit_seq(parts), Shape::Tuple)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: Name,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.define(name, |inner| visitor.visit_newtype_struct(inner))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: Name,
        fields: &'static [Name],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.define(name, |inner| de::VariantAccess::struct_variant(inner, fields, visitor))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: Name,
        names: &'static [Name],
        visitor: V,
    ) -> Result<V::Value, Error> {
        *self.shape = Shape::Named(name);
        let unseen = || names.iter().map(|&name| (name, None)).collect();
        let variants = self.trace.enums.entry(name).or_insert_with(unseen);
        if !variants.iter().map(|(name, _)| name).eq(names) {
            return Err(Error::custom(format!("two types are named {name}")));
        }
        let last = names.len().checked_sub(1).ok_or_else(no_variants)?;
        let tag = self.trace.random.up_to(last);

        let mut shape = Shape::Unit;
        let value =
            visitor.visit_enum(Variant(tag, Tracer { trace: self.trace, shape: &mut shape }))?;
        self.trace.enums.entry(name).and_modify(|variants| variants[tag].1 = Some(shape));
        Ok(value)
    }
}

fn no_variants() -> Error {
    Error::custom("an enum with no variants can be stored only as an empty list")
}

struct Parts<'a> {
    trace: &'a mut Trace,
    shapes: Vec<Shape>,
    next: usize,
}

impl Parts<'_> {
    fn next(&mut self) -> Tracer<'_> {
        self.next += 1;
        Tracer { trace: self.trace, shape: &mut self.shapes[self.next - 1] }
    }
}

impl<'de> de::SeqAccess<'de> for Parts<'_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        match (self.next < self.shapes.len()).then(|| seed.deserialize(self.next())) {
            Some(Err(error)) if error == no_variants() => Ok(None),
            element => element.transpose(),
        }
    }
}

impl<'de> de::MapAccess<'de> for Parts<'_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        de::SeqAccess::next_element_seed(self, seed)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self.next())
    }
}

struct Variant<'a>(usize, Tracer<'a>);

impl<'de, 'a> de::EnumAccess<'de> for Variant<'a> {
    type Error = Error;
    type Variant = Tracer<'a>;

    fn variant_seed<S: DeserializeSeed<'de>>(
        self,
        seed: S,
    ) -> Result<(S::Value, Tracer<'a>), Error> {
        Ok((seed.deserialize(self.0.into_deserializer())?, self.1))
    }
}

impl<'de> de::VariantAccess<'de> for Tracer<'_> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        Ok(())
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_tuple(len, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [Name],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let shape = |inner| Shape::Fields(fields.iter().copied().zip(inner).collect());
        self.compound(fields.len(), |parts| visitor.visit_seq(parts), shape)
    }
}
