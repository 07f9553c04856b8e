//! What a dataset knows of its samples without reading them.

/// What is known about a dataset's samples without reading them, whatever their type.
pub(crate) trait Catalog: Send + Sync {
    fn len(&self) -> u64;
    fn fingerprint(&self) -> u64;
    fn key(&self, index: u64) -> String;
    fn locate(&self, index: u64) -> String;
    fn bytes(&self, index: u64) -> u64;
    fn label(&self, index: u64) -> Option<i64>;
}
