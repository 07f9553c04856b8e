//! The crate's one error type.

use std::any::Any;
use std::error::Error as StdError;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{fmt, io};

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

type Cause = Box<dyn StdError + Send + Sync + 'static>;

/// Anything that goes wrong in forebay.
///
/// The message names the stage, the object or sample, the cause and, where there is one, the
/// remedy. It never holds a credential. Programs tell errors apart by [`kind`](Self::kind).
///
/// ```
/// use forebay::{Error, ErrorKind};
///
/// let error = Error::corrupt("the label is not a number");
/// assert_eq!(error.kind(), ErrorKind::Corrupt);
/// ```
pub struct Error(Box<Inner>);

struct Inner {
    kind: ErrorKind,
    message: String,
    /// A verb that fits "cannot … sample 7".
    stage: Option<&'static str>,
    sample: Option<String>,
    help: Option<String>,
    source: Option<Cause>,
}

/// What sort of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A setting is out of range, or contradicts another or the data.
    Config,
    /// A folder, bucket or object does not exist, or holds no samples.
    NotFound,
    /// Credentials are missing or were refused, or a file may not be read.
    Denied,
    /// One sample's content is bad. This is the only kind that can be
    /// [replaced](crate::OnCorrupt).
    Corrupt,
    /// An object is no longer what it was when the dataset was listed.
    Changed,
    /// Reading or writing failed, and retries did not help.
    Io,
    /// A checkpoint is damaged, too new, or belongs to other data or settings.
    Checkpoint,
    /// A saved listing or shard index is damaged, stale or too new.
    Index,
    /// The device is missing, or its framework reported a failure.
    Device,
    /// A closure, source, sampler or collator panicked, or forebay itself did.
    Panic,
    /// The program's own error, from [`Error::other`].
    Other,
    /// An allocation failed. The input may be sound, so no sample is replaced for it.
    OutOfMemory,
    /// The input is larger than a stated limit allows. It may be sound, so no sample is replaced
    /// for it.
    Limit,
}

impl Error {
    /// Marks the sample at hand as bad, so that it follows the
    /// [corrupt-sample policy](crate::OnCorrupt).
    ///
    /// Use it only for faults that every attempt would meet, or runs will differ.
    pub fn corrupt(cause: impl Into<Cause>) -> Self {
        Self::wrap(ErrorKind::Corrupt, cause.into())
    }

    /// Says that a setting is out of range, or contradicts another or the data.
    pub fn config(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Config, message)
    }

    /// Wraps the program's own error. It ends the stream under any policy.
    pub fn other(cause: impl Into<Cause>) -> Self {
        Self::wrap(ErrorKind::Other, cause.into())
    }

    /// Says that a device is missing, or wraps a failure of its framework.
    pub fn device(cause: impl Into<Cause>) -> Self {
        Self::wrap(ErrorKind::Device, cause.into())
    }

    /// What sort of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Inner {
            kind,
            message: message.into(),
            stage: None,
            sample: None,
            help: None,
            source: None,
        }))
    }

    /// `what` completes "there is no memory for".
    pub(crate) fn out_of_memory(what: impl fmt::Display) -> Self {
        Self::new(ErrorKind::OutOfMemory, format!("there is no memory for {what}"))
    }

    /// Keeps the kind of a forebay error that is wrapped again as the program's own.
    pub(crate) fn adopt(cause: impl Into<Cause>) -> Self {
        match cause.into().downcast::<Self>() {
            Ok(error) => *error,
            Err(cause) => Self::other(cause),
        }
    }

    fn wrap(kind: ErrorKind, cause: Cause) -> Self {
        let mut error = Self::new(kind, cause.to_string());
        error.0.source = Some(cause);
        error
    }

    pub(crate) fn panic(payload: Box<dyn Any + Send>) -> Self {
        Self::new(ErrorKind::Panic, format!("the code panicked: {}", panic_message(&*payload)))
    }

    /// The same message and kind, without the chain of causes.
    pub(crate) fn duplicate(&self) -> Self {
        Self(Box::new(Inner {
            message: self.0.message.clone(),
            sample: self.0.sample.clone(),
            help: self.0.help.clone(),
            source: None,
            ..*self.0
        }))
    }

    /// Puts `what` before the cause.
    pub(crate) fn context(mut self, what: impl fmt::Display) -> Self {
        self.0.message = format!("{what}: {}", self.0.message);
        self
    }

    /// Puts a likely `cause` after the message.
    pub(crate) fn because(mut self, cause: impl fmt::Display) -> Self {
        self.0.message = format!("{}; {cause}", self.0.message);
        self
    }

    /// Sets the remedy, which is printed after `help:`, unless code nearer to the cause has given one.
    #[must_use]
    pub fn help(mut self, remedy: impl Into<String>) -> Self {
        self.0.help.get_or_insert_with(|| remedy.into());
        self
    }

    /// Replaces a remedy that does not apply where the error has surfaced.
    pub(crate) fn help_instead(mut self, remedy: &str) -> Self {
        if self.kind() == ErrorKind::Corrupt {
            self.0.help = Some(remedy.into());
        }
        self
    }

    /// Sets the stage, unless an earlier one has claimed the error.
    pub(crate) fn in_stage(mut self, verb: &'static str) -> Self {
        self.0.stage.get_or_insert(verb);
        self
    }

    /// Names the sample or batch, unless that is known already.
    pub(crate) fn about(mut self, sample: impl FnOnce() -> String) -> Self {
        self.0.sample.get_or_insert_with(sample);
        self
    }

    /// The message without its remedy.
    pub(crate) fn headline(&self) -> String {
        let Inner { message, stage, sample, .. } = &*self.0;
        match sample {
            Some(sample) => format!("cannot {} {sample}: {message}", stage.unwrap_or("load")),
            None => message.clone(),
        }
    }
}

/// Runs code that may be the user's, and turns its panic into an error of stage `verb`.
#[inline]
pub(crate) fn guarded<T>(verb: &'static str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|payload| Err(Error::panic(payload)))
        .map_err(|error| error.in_stage(verb))
}

/// Runs one call into another crate's decoder. Some of those panic on damaged input, which is then
/// the file's fault, and the same on every attempt.
///
/// `call` must hold nothing but the library's own code. A panic in forebay is a bug: it has to stay
/// of kind `Panic`, or [`OnCorrupt`](crate::OnCorrupt) would train on through it.
pub(crate) fn library_call<T>(library: &str, call: impl FnOnce() -> T) -> Result<T> {
    catch_unwind(AssertUnwindSafe(call)).map_err(|payload| {
        let cause = panic_message(&*payload);
        Error::corrupt(format!("the {library} decoder gave up on it: {cause}")).in_stage("decode")
    })
}

fn panic_message(payload: &(dyn Any + Send)) -> &str {
    (payload.downcast_ref::<&str>().copied())
        .or_else(|| payload.downcast_ref::<String>().map(String::as_str))
        .unwrap_or("no message")
}

impl fmt::Display for Error {
    /// The alternate form, `{:#}`, leaves out the remedy.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.headline())?;
        match &self.0.help {
            Some(help) if !f.alternate() => write!(f, "\nhelp: {help}"),
            _ => Ok(()),
        }
    }
}

// `main` and `unwrap` print this form, so it has to be readable too.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")
    }
}

impl StdError for Error {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        // One of ours may have travelled through a reader.
        let error = match error.downcast::<Self>() {
            Ok(ours) => return ours,
            Err(error) => error,
        };
        let kind = match error.kind() {
            io::ErrorKind::NotFound => ErrorKind::NotFound,
            io::ErrorKind::PermissionDenied => ErrorKind::Denied,
            io::ErrorKind::OutOfMemory => ErrorKind::OutOfMemory,
            _ => ErrorKind::Io,
        };
        Self::wrap(kind, error.into())
    }
}

/// Keeps the kind of an [`Error`] that has been boxed. Any other is of kind [`Other`](ErrorKind::Other).
impl From<Cause> for Error {
    fn from(cause: Cause) -> Self {
        Self::adopt(cause)
    }
}

// A conversion from every error type would overlap with the one from `Error` itself.
macro_rules! from_others {
    ($($type:ty),*) => {$(
        impl From<$type> for Error {
            fn from(error: $type) -> Self {
                Self::other(error)
            }
        }
    )*};
}

from_others!(
    serde_json::Error,
    std::array::TryFromSliceError,
    std::char::ParseCharError,
    std::env::VarError,
    std::num::ParseFloatError,
    std::num::ParseIntError,
    std::num::TryFromIntError,
    std::str::ParseBoolError,
    std::str::Utf8Error,
    std::string::FromUtf8Error
);

#[cfg(feature = "tch")]
impl From<tch::TchError> for Error {
    fn from(error: tch::TchError) -> Self {
        Self::device(error)
    }
}
