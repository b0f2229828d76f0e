//! What every importer uses to turn settings into a spec. It sees the machine only through `host::System`.
//!
//! Settings files hold secrets. A value is printed only once it has been read as a path, a domain or a variable's
//! name, and anything else is named by its key.

pub(crate) mod claims;
mod disk;
pub(crate) mod domains;
pub(crate) mod host;
pub(crate) mod merge;
pub(crate) mod place;
pub(crate) mod setting;
mod spelling;

pub use claims::Translation;
pub use disk::{Disk, path_of, text_of};
pub use host::{Entry, Host, System};
