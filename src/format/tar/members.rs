//! The members of a tar archive, and the samples that their names put them in.

use crate::error::{Error, Result};
use crate::format::index::{Column, Details, Parts, ShardIndex};
use crate::store::is_hidden;
use std::cell::Cell;
use std::collections::{BTreeSet, HashSet};
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use tar::{Archive, Entry, EntryType};
use xxhash_rust::xxh3::Xxh3;

const BLOCK: u64 = 512;
/// Of headers and zeros before a member. The `tar` crate holds a long header whole.
const MAX_BETWEEN: u64 = 16 << 20;
/// Linux's limit.
const MAX_PATH: usize = 4096;
/// The index hashes the content of members up to this size, such as labels and captions.
const MAX_HASHED: u64 = 4096;
/// An index names up to this many fields.
pub(super) const MAX_FIELDS: usize = 256;
/// Folders that tools keep beside the data. Other dot-folders hold samples, as in WebDataset.
const TOOL_FOLDERS: &str = ".git .hg .svn .ipynb_checkpoints .AppleDouble .Spotlight-V100 .fseventsd \
                            .Trash .Trashes .thumbnails .forebay __MACOSX @eaDir";

/// Fails when it has read more than is `left`. Content is not read, but sought past.
struct Rationed<'a, R> {
    inner: R,
    left: &'a Cell<u64>,
}

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let read = self.inner.read(out)?;
        let left = self.left.get().checked_sub(read as u64);
        self.left
            .set(left.ok_or_else(|| io::Error::other("over 16 MiB of headers or zeros follow"))?);
        Ok(read)
    }
}

impl<R: Seek> Seek for Rationed<'_, R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.inner.seek(to)
    }
}

pub(super) struct Member<'a> {
    /// The path up to the first dot of its last part, and what follows that dot.
    pub key: &'a [u8],
    pub field: &'a [u8],
    pub content: Range<u64>,
    /// With its headers and padding.
    whole: Range<u64>,
}

/// `None` for what WebDataset passes over: names with no extension, and `__meta__` entries.
fn key_and_field(mut path: &[u8]) -> Option<(&[u8], &[u8])> {
    while let Some(rest) = path.strip_prefix(b"./").or_else(|| path.strip_prefix(b"/")) {
        path = rest;
    }
    let is_meta = |part: &[u8]| part.len() > 4 && part.starts_with(b"__") && part.ends_with(b"__");
    let is_a_tools = |part: &[u8]| {
        is_hidden(part) && TOOL_FOLDERS.split(' ').any(|name| name.as_bytes() == part)
    };
    let base = memchr::memrchr(b'/', path).map_or(0, |slash| slash + 1);
    if is_hidden(&path[base..])
        || path.split(|&byte| byte == b'/').any(|part| is_meta(part) || is_a_tools(part))
    {
        return None;
    }
    let dot = base + memchr::memchr(b'.', &path[base..])?;
    (!path[base..].eq_ignore_ascii_case(b"Thumbs.db")).then_some((&path[..dot], &path[dot + 1..]))
}

/// GNU tar marks a sparse member of a pax archive only in its extended header.
fn is_sparse(entry: &mut Entry<impl Read>) -> bool {
    let is_gnu_sparse = entry.header().entry_type().is_gnu_sparse();
    let mut extensions = entry.pax_extensions().ok().flatten().into_iter().flatten().flatten();
    is_gnu_sparse || extensions.any(|extension| extension.key_bytes().starts_with(b"GNU.sparse."))
}

/// Calls `visit` for each member of a sample, with a reader of its content. Returns the end of the last entry, and its name.
pub(super) fn walk(
    archive: impl Read + Seek,
    mut visit: impl FnMut(Member, &mut dyn Read) -> Result<()>,
) -> Result<(u64, String)> {
    let left = Cell::new(MAX_BETWEEN);
    let mut archive = Archive::new(Rationed { inner: archive, left: &left });
    let (mut end, mut path) = (0, Vec::new());
    archive.set_ignore_zeros(true); // Archives that were joined with `cat` have them in between.
    for entry in archive.entries_with_seek()? {
        let mut entry = entry.map_err(|error| match error.downcast::<Error>() {
            Ok(ours) => ours,
            Err(error) => {
                let cause: String =
                    error.to_string().chars().take(60).flat_map(char::escape_default).collect();
                Error::corrupt(format!(
                    "it is truncated, damaged or not a tar after byte {end}: {cause}"
                ))
            }
        })?;
        let content =
            entry.raw_file_position()..entry.raw_file_position().saturating_add(entry.size());
        let whole = end..content.end.div_ceil(BLOCK).saturating_mul(BLOCK);
        (end, path) = (whole.end, entry.path_bytes().into_owned());
        left.set(MAX_BETWEEN);
        if path.len() > MAX_PATH {
            return Err(Error::corrupt(format!(
                "the name at byte {} is over the limit of {MAX_PATH} bytes",
                whole.start
            )));
        }
        let Some((key, field)) = key_and_field(&path) else { continue };
        let unsupported = |what, remedy| {
            let name = String::from_utf8_lossy(&path);
            Err(Error::corrupt(format!(
                "{name}, at byte {}, is {what}, which is not supported",
                whole.start
            ))
            .help(remedy))
        };
        match entry.header().entry_type() {
            EntryType::Link | EntryType::Symlink => {
                return unsupported(
                    "a link",
                    "make the shard with `tar --dereference --hard-dereference`",
                );
            }
            EntryType::Regular | EntryType::GNUSparse if is_sparse(&mut entry) => {
                return unsupported("a sparse file", "make the shard without `--sparse`");
            }
            EntryType::Regular | EntryType::Continuous if !path.ends_with(b"/") => {
                visit(Member { key, field, content, whole }, &mut entry)?;
            }
            _ => {}
        }
    }
    Ok((end, String::from_utf8_lossy(&path).into_owned()))
}

/// Reads a header, a small member and the next header with one call to the system.
pub(super) struct Buffered<R> {
    reader: BufReader<R>,
    position: u64,
}

impl<R: Read> Buffered<R> {
    pub fn new(file: R) -> Self {
        Self { reader: BufReader::with_capacity(2048, file), position: 0 }
    }
}

impl<R: Read> Read for Buffered<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.reader.read(out).inspect(|&read| self.position += read as u64)
    }
}

impl<R: Seek> Seek for Buffered<R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = match to {
            // `BufReader::seek` would drop the buffer.
            SeekFrom::Current(by) => {
                self.reader.seek_relative(by).map(|()| self.position.saturating_add_signed(by))?
            }
            _ => self.reader.seek(to)?,
        };
        Ok(self.position)
    }
}

/// One part for each sample, which may take up to `max_gib`.
pub(super) fn index(mut archive: impl Read + Seek, max_gib: u64) -> Result<ShardIndex> {
    let (mut details, mut content_hash, mut small) = (Details::default(), Xxh3::new(), Vec::new());
    let mut all_fields = BTreeSet::new();
    let (mut parts, mut sample) = (Parts::default(), None::<(Vec<u8>, Range<u64>)>);
    let (mut keys, mut names, mut fields) = (HashSet::new(), HashSet::new(), HashSet::new());
    let (end, last) = walk(&mut archive, |Member { key, field, content, whole }, reader| {
        small.clear();
        if content.end - content.start <= MAX_HASHED {
            reader.read_to_end(&mut small)?;
            content_hash.update(&small);
        }
        if all_fields.len() < MAX_FIELDS && !all_fields.contains(field) {
            all_fields.insert(field.to_vec());
            if String::from_utf8_lossy(&small).trim().parse::<i64>().is_ok() {
                details.integer_fields.push(String::from_utf8_lossy(field).to_lowercase());
            }
        }
        details.has_dot_folders |= key
            .split(|&byte| byte == b'/')
            .any(|part| is_hidden(part) && !matches!(part, b"." | b".."));
        let problem = |what: &str| {
            let (key, field) = (String::from_utf8_lossy(key), String::from_utf8_lossy(field));
            Error::corrupt(format!("{key}.{field}, at byte {}, {what}", whole.start))
        };
        let is_new_name = names.insert([key, field].join(&b'.'));
        match &mut sample {
            Some((current, range)) if current == key => range.end = whole.end,
            _ if !keys.insert(key.to_vec()) && is_new_name => {
                return Err(problem("lies apart from the rest of its sample")
                    .help("make the shard with `tar --sort=name`"));
            }
            _ => {
                fields.clear();
                if let Some((key, range)) = sample.replace((key.to_vec(), whole.clone())) {
                    parts.push(range, 1, &key)?;
                }
            }
        }
        if sample.as_ref().is_some_and(|(_, range)| range.end - range.start > max_gib << 30) {
            Err(problem(&format!("takes its sample over the limit of {max_gib} GiB")))
        } else if fields.insert(field.to_ascii_lowercase()) {
            Ok(())
        } else {
            Err(problem("comes twice in its sample"))
        }
    })?;
    if let Some((key, range)) = sample {
        parts.push(range, 1, &key)?;
    }
    let column =
        |field: Vec<u8>| Column::new(String::from_utf8_lossy(&field).to_lowercase(), "binary");
    let columns = all_fields.into_iter().map(column).collect();
    let index = parts.finish(columns, Details { content: content_hash.digest(), ..details })?;
    // Without the end marker, a cut between two members would lose samples in silence.
    match archive.seek(SeekFrom::End(0))? {
        0 => Err(Error::corrupt("it is empty or truncated")),
        size if size < end => {
            Err(Error::corrupt(format!("it is truncated: it ends at byte {size}, within {last}")))
        }
        size if size == end => Err(Error::corrupt(format!(
            "it is truncated: it ends at byte {size}, after {last}, with no end marker"
        ))),
        _ => Ok(index),
    }
}
