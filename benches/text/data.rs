//! Corpora of any size, made of links to a little real text.

use forebay::futures::executor::block_on;
use forebay::tokens::Corpus;
use forebay::{Error, Result};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

pub struct Data {
    shards: Vec<PathBuf>,
    root: PathBuf,
}

impl Data {
    pub fn new(folder: &str) -> Result<Self> {
        let entries = fs::read_dir(fs::canonicalize(folder)?)?.map(|entry| Ok(entry?.path()));
        let mut shards = entries.collect::<Result<Vec<_>>>()?;
        shards.retain(|shard| shard.extension().is_some_and(|extension| extension == "zst"));
        shards.sort();
        Ok(Self { shards, root: Path::new(env!("CARGO_TARGET_TMPDIR")).join("text") })
    }

    /// All the shards, as one stream of zstd.
    fn joined(&self) -> Result<Vec<u8>> {
        Ok(self.shards.iter().map(fs::read).collect::<Result<Vec<_>, _>>()?.concat())
    }

    pub fn texts(&self) -> Result<Vec<String>> {
        #[derive(serde::Deserialize)]
        struct Line {
            text: String,
        }
        let content = zstd::decode_all(&self.joined()?[..])?;
        let lines = serde_json::Deserializer::from_slice(&content).into_iter::<Line>();
        lines.map(|line| line.map(|line| line.text).map_err(Error::corrupt)).collect()
    }

    /// A new folder of links.
    fn links<'a>(&self, name: &str, targets: impl Iterator<Item = &'a PathBuf>) -> Result<PathBuf> {
        let folder = self.root.join(name);
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(&folder)?;
        for (number, target) in targets.enumerate() {
            let extension =
                if target.extension().is_some_and(|own| own == "zst") { ".zst" } else { "" };
            symlink(target, folder.join(format!("{number:05}.jsonl{extension}")))?;
        }
        Ok(folder)
    }

    fn file(&self, name: &str, content: &[u8]) -> Result<PathBuf> {
        fs::create_dir_all(&self.root)?;
        Ok(fs::write(self.root.join(name), content).map(|()| self.root.join(name))?)
    }

    pub fn small_shards(&self, copies: usize) -> Result<PathBuf> {
        self.links(
            &format!("{copies}-copies"),
            self.shards.iter().cycle().take(copies * self.shards.len()),
        )
    }

    /// Each shard is all the text.
    pub fn large_shards(&self, gigabytes: usize, is_compressed: bool) -> Result<PathBuf> {
        let (joined, bytes) = (self.joined()?, self.texts()?.iter().map(String::len).sum());
        let (shard, kind) = match is_compressed {
            true => (self.file("all.zst", &joined)?, "zstd"),
            false => (self.file("all.jsonl", &zstd::decode_all(&joined[..])?)?, "plain"),
        };
        self.links(
            &format!("{gigabytes}-GB-{kind}"),
            std::iter::repeat_n(&shard, (gigabytes * 1_000_000_000).div_ceil(bytes)),
        )
    }

    /// So many tokens in shards of about 1 GB of text. One shard is indexed, and its entry is
    /// published for all of them, in the format that docs/formats.md describes.
    pub fn simulated(&self, tokens: f64, corpus: impl Fn(&Path) -> Corpus) -> Result<PathBuf> {
        let shard = self.file("giga.zst", &self.joined()?.repeat(7))?;
        let one = self.links("one", [&shard].into_iter())?;
        let shards =
            (tokens / block_on(corpus(&one).publish_index())?.tokens as f64).ceil() as usize;
        let names =
            fs::read_dir(one.join(".forebay/tokens"))?.flatten().map(|entry| entry.file_name());
        let name = Path::new(".forebay/tokens")
            .join(names.into_iter().find(|name| name != "latest").unwrap());
        let index = fs::read(one.join(&name))?;

        let (len, rest) = index[12..index.len() - 8].split_first_chunk().unwrap();
        let (header, blocks) = rest.split_at(u64::from_le_bytes(*len) as usize);
        let (header, mut all) = (String::from_utf8_lossy(header), index[..12].to_vec());
        for number in 0..shards {
            // An entry's blocks begin at a multiple of 8.
            let mut own = header
                .trim_end()
                .replace("00000.jsonl", &format!("{number:05}.jsonl"))
                .into_bytes();
            own.resize((all.len() + own.len()).next_multiple_of(8) - all.len(), b' ');
            all.extend([&(own.len() as u64).to_le_bytes()[..], &own, blocks].concat());
        }
        all.extend(xxhash_rust::xxh3::xxh3_64(&all).to_le_bytes());
        let folder = self.links("simulated", std::iter::repeat_n(&shard, shards))?;
        fs::create_dir_all(folder.join(".forebay/tokens"))?;
        fs::write(folder.join(name), &all)?;
        println!("{shards} shards have an index of {:.0} MB", all.len() as f64 / 1e6);
        Ok(folder)
    }
}
