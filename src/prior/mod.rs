//! Endless synthetic datasets, for prior-fitted networks such as TabPFN.
//!
//! ```
//! use forebay::prior::{Bag, Classification, Gp, PriorLoader, Scm, Split};
//!
//! let priors = vec![Box::new(Classification::new(Gp::new())) as _, Box::new(Classification::new(Scm::new())) as _];
//! let loader = PriorLoader::new(Bag::with_logits(priors, [2.0]).group_size(2))
//!     .rows(50)
//!     .features(3)
//!     .batch(8)
//!     .split(Split::uniform(10..40));
//! let batch = loader.build()?.blocking().next().unwrap()?;
//! assert_eq!((batch.x.shape(), batch.y.shape()), (&[50, 8, 3][..], &[50, 8][..]));
//! # Ok::<(), forebay::Error>(())
//! ```

mod bag;
mod batch;
mod classes;
mod classification;
mod gp;
mod hyper;
mod layers;
mod loader;
mod math;
mod mlp;
mod request;
mod scm;
mod split;
mod table;

pub use bag::Bag;
pub use batch::Tables;
pub use classification::{Classification, Target};
pub use gp::Gp;
pub use hyper::Hyper;
pub use layers::Activation;
pub use loader::PriorLoader;
pub use mlp::Mlp;
pub use request::{Named, Prior, Request};
pub use scm::Scm;
pub use split::Split;
pub use table::{Origin, Table};
