//! Enums that stand for words.

/// Gives an enum the list of its cases, and the word for each.
#[doc(hidden)]
#[macro_export]
macro_rules! enum_methods {
    ($name:ident { $($case:ident = $word:expr,)* }) => {
        impl $name {
            pub const ALL: &[Self] = &[$(Self::$case),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$case => $word),* }
            }

            pub fn named(word: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|case| case.name() == word)
            }
        }
    };
}

/// Declares the words that a string of the WIT may hold, so that both sides can match on a type.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($case:ident = $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $($case),* }
        enum_methods! { $name { $($case = $word,)* } }
    };
}
