//! What every importer uses to turn settings into a spec. It sees the machine only through `Host`.
//!
//! Settings files hold secrets. A value is printed only once it has been read as a path, a domain or a variable's
//! name, and anything else is named by its key.

mod claims;
mod domains;
mod host;
pub(crate) mod merge;
mod place;
mod setting;

pub(crate) use claims::Claims;
pub use claims::Translation;
pub(crate) use domains::{Domain, Domains};
pub(crate) use host::Entry;
pub use host::{Host, path_of, text_of};
pub(crate) use place::Place;
pub(crate) use setting::{Setting, is_variable};
