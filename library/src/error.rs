//! Why something could not be done. A boundary that does not hold is no error: the report says that.

use std::path::{Path, PathBuf};

use boundary_compiler::{Problem, Source};
use boundary_protocol::text::count;
use boundary_runtime::bundle;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The spans of the problems point into the sources.
    #[error("{name} has {}", count(problems.iter().filter(|problem| problem.is_error()).count(), "error"))]
    Spec { name: String, problems: Vec<Problem>, sources: Vec<Source> },
    #[error("cannot {action} {}: {cause}", file.display())]
    File { action: &'static str, file: PathBuf, cause: std::io::Error },
    #[error("the bundle {} is refused: {cause}", file.display())]
    Bundle { file: PathBuf, cause: bundle::Error },
    /// A report does not verify, or does not meet a demand.
    #[error("{0}")]
    Unverified(String),
    /// The sandbox did not come up, or an earlier run is in the way.
    #[error("{0}")]
    Blocked(String),
    /// Anything else that the caller set up is wrong.
    #[error("{0}")]
    Setup(String),
}

/// Returns an [`Error::Setup`] with this message.
#[macro_export]
macro_rules! refuse {
    ($($message:tt)*) => { return Err($crate::Error::Setup(format!($($message)*))) };
}

impl Error {
    /// For `map_err`. `action` completes "cannot ...".
    pub fn file(action: &'static str, file: &Path) -> impl Fn(std::io::Error) -> Self {
        move |cause| Self::File { action, file: file.into(), cause }
    }

    /// For `map_err`.
    pub fn bundle(file: &Path) -> impl Fn(bundle::Error) -> Self {
        move |cause| Self::Bundle { file: file.into(), cause }
    }

    /// For `map_err`: the message is `context`, a colon and the cause.
    pub fn because<E: std::fmt::Display>(context: impl std::fmt::Display) -> impl Fn(E) -> Self {
        move |cause| Self::Setup(format!("{context}: {cause}"))
    }

    /// Whether a signature, or something that it should vouch for, is wrong.
    pub fn is_unverified(&self) -> bool {
        use bundle::Error::{NotABundle, Signature, Truncated};
        matches!(self, Self::Unverified(_) | Self::Bundle { cause: Signature(_) | Truncated | NotABundle, .. })
    }
}

impl From<boundary_supervisor::Error> for Error {
    fn from(error: boundary_supervisor::Error) -> Self {
        match error {
            boundary_supervisor::Error::Setup(message) => Self::Setup(message),
            boundary_supervisor::Error::Refused(message) => Self::Blocked(message),
        }
    }
}

macro_rules! setup_errors {
    ($($error:ty),*) => {$(
        impl From<$error> for Error {
            fn from(error: $error) -> Self {
                Self::Setup(error.to_string())
            }
        }
    )*};
}
setup_errors!(boundary_compiler::ManifestError, boundary_launchers::Error, boundary_runtime::Error);
