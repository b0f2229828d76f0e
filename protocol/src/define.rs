//! Enums that stand for words.

/// For each enum of the WIT.
macro_rules! enum_methods {
    ($name:ident { $($case:ident = $word:literal,)* }) => {
        impl $name {
            pub fn name(self) -> &'static str {
                match self { $(Self::$case => $word),* }
            }

            /// The code that `wit-bindgen` generates calls this. A panic here would put a path of the build into the probes.
            #[doc(hidden)]
            pub fn _lift(discriminant: u8) -> Self {
                let cases = [$(Self::$case),*];
                cases.get(usize::from(discriminant)).copied().unwrap_or(cases[0])
            }
        }
    };
}

/// Declares the words that a string of the WIT may hold, so that both sides can match on a type.
macro_rules! words {
    ($($(#[$doc:meta])* $name:ident { $($(#[$case_doc:meta])* $case:ident = $word:literal),* $(,)? })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $($(#[$case_doc])* $case),*
        }

        impl $name {
            pub fn name(self) -> &'static str {
                match self { $(Self::$case => $word),* }
            }

            pub fn named(word: &str) -> Option<Self> {
                match word { $($word => Some(Self::$case),)* _ => None }
            }
        }
    )*};
}
