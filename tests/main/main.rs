//! The tests of the public API and the command, in one binary so that they link once.

mod support;

mod algebra;
mod backends;
mod bad_input;
mod batches;
mod block_shuffle;
mod checkpoints;
mod coco;
mod compile_errors;
mod conformance;
mod diagnostics;
mod epochs;
mod folder;
mod generator;
mod images;
mod jpeg;
mod layers;
mod manifests;
mod meaning;
mod pipeline;
mod pixel_cache;
mod policies;
mod property;
mod real_data;
mod regions;
mod samplers;
mod scenes;
mod streams;
mod tars;
mod text;
mod tokens;
mod transforms;

#[cfg(all(feature = "_s3-server", feature = "parquet"))]
mod columnar;
#[cfg(all(feature = "parquet", feature = "prior"))]
mod frozen;
#[cfg(all(feature = "cli", feature = "_s3-server"))]
mod layouts;
#[cfg(all(feature = "_s3-server", target_os = "linux"))]
mod limits;
#[cfg(all(feature = "parquet", feature = "prior"))]
mod mutations;
#[cfg(feature = "prior")]
mod priors;
#[cfg(all(feature = "_s3-server", feature = "parquet", feature = "prior"))]
mod records;
#[cfg(feature = "_s3-server")]
mod remote_shards;
#[cfg(all(feature = "_s3-server", target_os = "linux"))]
mod resources;
#[cfg(feature = "_s3-server")]
mod s3;
#[cfg(feature = "_s3-server")]
mod s3_faults;
#[cfg(feature = "tch")]
mod tensors;

#[cfg(all(feature = "cli", feature = "_s3-server"))]
mod bucket_keys;
#[cfg(all(
    feature = "cli",
    feature = "_s3-server",
    feature = "gcs",
    feature = "azure",
    feature = "http"
))]
mod clouds;
#[cfg(all(feature = "cli", feature = "_s3-server", target_os = "linux"))]
mod cluster;
#[cfg(all(feature = "cli", feature = "_s3-server"))]
mod command;
#[cfg(all(feature = "cli", feature = "_s3-server"))]
mod credentials;
#[cfg(all(feature = "cli", feature = "_s3-server"))]
mod hub;
mod large_batches;
#[cfg(all(feature = "cli", feature = "_s3-server", unix))]
mod launchers;
#[cfg(all(feature = "_s3-server", feature = "parquet", feature = "prior"))]
mod pages;
#[cfg(all(feature = "cli", feature = "_s3-server", target_os = "linux"))]
mod soak;
#[cfg(all(feature = "cli", feature = "_s3-server", target_os = "linux"))]
mod tables;
