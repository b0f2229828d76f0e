//! Knows a secret by what it is. Only a sort or a name ever comes out of here.
//!
//! Every list is fixed. If a spec could add to one, a spec could test guesses at a secret's value.

mod arguments;
mod names;
mod settings;
mod shapes;
mod values;

pub use arguments::{in_arguments, in_variable, redact};
pub use names::{as_key, is_harmless, may_be_secret, without_odd_pieces};
pub use settings::{Reading, in_settings, is_only_settings};
pub use shapes::by_shape;
pub use values::{is_among, is_stand_in, pieces};
