//! Reads a manifest from the same YAML tree as a spec.

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, Deserializer, IntoDeserializer, Visitor};

use super::yaml_tree::{self, Shape, Value};
use crate::problem::Problem;

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub(crate) struct Error {
    message: String,
    /// Of the innermost value that is wrong.
    offset: Option<usize>,
}

impl de::Error for Error {
    fn custom<T: std::fmt::Display>(message: T) -> Self {
        Self { message: message.to_string(), offset: None }
    }
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        Self { offset: problem.labels.first().map(|(span, _)| span.offset), message: problem.message }
    }
}

pub(crate) fn from_yaml<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    let read = || match yaml_tree::build(text, 0)? {
        (_, mut repeats) if !repeats.is_empty() => Err(repeats.remove(0).into()),
        (Some(root), _) => T::deserialize(&*root),
        (None, _) => Err(de::Error::custom("it is empty")),
    };
    read().map_err(|Error { message, offset }| {
        let line = text.bytes().take(offset.unwrap_or(0)).filter(|&byte| byte == b'\n').count() + 1;
        Error { message: format!("{message}, at line {line}"), offset }
    })
}

impl Value {
    fn locate<T>(&self, read: Result<T, Error>) -> Result<T, Error> {
        read.map_err(|error| Error { offset: error.offset.or(Some(self.span.offset)), ..error })
    }

    fn parsed<T: std::str::FromStr>(&self, wanted: &str) -> Result<T, Error> {
        let parsed = if let Shape::Scalar(text) = &self.shape { text.to_lowercase().parse().ok() } else { None };
        self.locate(parsed.ok_or_else(|| de::Error::custom(format!("expected {wanted}"))))
    }
}

impl IntoDeserializer<'_, Error> for &Value {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// The tree keeps every scalar as text, so a number or a boolean is one only where the type asks for it.
impl<'de> Deserializer<'de> for &Value {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.locate(match &self.shape {
            Shape::Null(text) | Shape::Scalar(text) => visitor.visit_str(text),
            Shape::List(items) => visitor.visit_seq(SeqDeserializer::new(items.iter().map(|item| &**item))),
            Shape::Mapping(pairs) => {
                visitor.visit_map(MapDeserializer::new(pairs.iter().map(|(key, value)| (key.text.as_str(), &**value))))
            }
        })
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if matches!(self.shape, Shape::Null(_)) { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Error> {
        let Shape::Scalar(text) = &self.shape else { return self.deserialize_any(visitor) };
        self.locate(visitor.visit_enum(text.as_str().into_deserializer()))
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_bool(self.parsed("true or false")?)
    }

    fn deserialize_u16<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_u16(self.parsed("a port")?)
    }

    fn deserialize_u32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_u32(self.parsed("a number")?)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let Shape::Null(_) = self.shape else { return self.deserialize_any(visitor) };
        visitor.visit_seq(SeqDeserializer::new(std::iter::empty::<Self>()))
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u64 f32 f64 char str string bytes byte_buf unit unit_struct newtype_struct tuple tuple_struct
        map struct identifier ignored_any
    }
}
