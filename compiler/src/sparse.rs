//! Stored structs whose fields are left out while they are empty.

/// Declares structs for serde. A field marked `= default` may be absent, and is not written while it has its
/// default value. [`is_default`] must be in scope.
#[macro_export]
macro_rules! sparse {
    ($($(#[$meta:meta])* pub struct $name:ident {
        $($(#[$field_meta:meta])* pub $field:ident: $of:ty $(= $default:ident)?,)*
    })*) => {$(
        $(#[$meta])*
        pub struct $name {$(
            $(#[$field_meta])*
            $(#[serde($default, skip_serializing_if = "is_default")])?
            pub $field: $of,
        )*}
    )*};
}

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
