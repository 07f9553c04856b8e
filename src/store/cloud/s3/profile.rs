//! The profiles of `~/.aws/config` and `~/.aws/credentials`.

use crate::error::{Error, Result};
use crate::store::cloud::env::var;
use std::collections::HashMap;
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::path::PathBuf;

type IniSection = HashMap<String, String>;

pub(super) struct Profile {
    pub name: String,
    /// Whether the user asked for a profile that neither file has.
    pub missing: bool,
    /// Those of both files.
    settings: IniSection,
    /// Whether its key is in the credentials file, where it takes precedence over a process.
    pub has_shared_key: bool,
    /// The text of the config and the credentials file.
    pub files: [String; 2],
}

fn read(variable: &str, file: &str) -> Result<String> {
    let home = std::env::home_dir();
    let path = match var(variable) {
        Some(path) => {
            path.strip_prefix("~/").zip(home).map_or(PathBuf::from(&path), |(p, home)| home.join(p))
        }
        None => home.unwrap_or_default().join(".aws").join(file),
    };
    match std::fs::read(&path) {
        Ok(bytes) => Ok(String::from_utf8_lossy(&bytes).into_owned()),
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(String::new()),
        Err(error) => Err(Error::from(error).context(path.display())),
    }
}

/// The settings of the sections called `wanted`. One that is indented below `s3 =` gets the name
/// `s3.…`.
fn section(text: &str, wanted: &[&str]) -> Option<IniSection> {
    let (mut settings, mut inside, mut parent) = (None, false, None);
    for line in text.trim_start_matches('\u{feff}').lines() {
        let trimmed = line.trim();
        if let Some((title, _)) = trimmed.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            let title = title.split_whitespace().collect::<Vec<_>>().join(" ").replace('"', "");
            (inside, parent) = (wanted.contains(&title.as_str()), None);
            inside.then(|| settings.get_or_insert_with(IniSection::new));
        } else if let Some(settings) =
            settings.as_mut().filter(|_| inside && !trimmed.starts_with(['#', ';']))
            && let Some((key, value)) = trimmed.split_once('=')
        {
            let key = key.trim().to_lowercase();
            let value =
                [" #", " ;"].iter().fold(value, |v, mark| v.split(mark).next().unwrap_or(v)).trim();
            parent = parent.filter(|_| line.starts_with(char::is_whitespace));
            match &parent {
                Some(parent) => drop(settings.insert(format!("{parent}.{key}"), value.into())),
                None if value.is_empty() => parent = Some(key),
                None => drop(settings.insert(key, value.into())),
            }
        }
    }
    settings
}

impl Profile {
    pub fn load() -> Result<Self> {
        let config = read("AWS_CONFIG_FILE", "config")?;
        let credentials = read("AWS_SHARED_CREDENTIALS_FILE", "credentials")?;
        let chosen = var("AWS_DEFAULT_PROFILE").or_else(|| var("AWS_PROFILE"));
        Ok(Self::parse(chosen.unwrap_or_else(|| "default".into()), &config, &credentials))
    }

    /// Another profile of the same files.
    pub fn named(&self, name: String) -> Self {
        Self::parse(name, &self.files[0], &self.files[1])
    }

    fn parse(name: String, config: &str, credentials: &str) -> Self {
        let title = format!("profile {name}");
        let titles = [title.as_str(), if name == "default" { "default" } else { &title }];
        let sections = [section(config, &titles), section(credentials, &[&name])];
        let missing = name != "default" && sections.iter().all(Option::is_none);
        let has_shared_key = sections[1].iter().any(|keys| keys.contains_key("aws_access_key_id"));
        let mut settings: IniSection = sections.into_iter().flatten().flatten().collect();
        let services =
            settings.get("services").and_then(|s| section(config, &[&format!("services {s}")]));
        settings.extend(services.into_iter().flatten());
        Self { name, missing, settings, has_shared_key, files: [config.into(), credentials.into()] }
    }

    pub fn get(&self, key: &str) -> Option<String> {
        self.settings.get(key).cloned()
    }

    /// A setting that the variable `AWS_{KEY}` overrides.
    pub fn setting(&self, key: &str) -> Option<String> {
        var(&format!("AWS_{}", key.to_uppercase())).or_else(|| self.get(key))
    }

    /// The URL that the user has set for a service such as `s3` or `sts`.
    pub fn endpoint(&self, service: &str) -> Option<String> {
        let is_ignored = self.setting("ignore_configured_endpoint_urls");
        if is_ignored.is_some_and(|flag| flag.eq_ignore_ascii_case("true")) {
            return None;
        }
        var(&format!("AWS_ENDPOINT_URL_{}", service.to_uppercase()))
            .or_else(|| var("AWS_ENDPOINT_URL"))
            .or_else(|| var("AWS_ENDPOINT").filter(|_| service == "s3"))
            .or_else(|| self.get(&format!("{service}.endpoint_url")))
            .or_else(|| self.get("endpoint_url"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_before_a_section_changes_it() {
        let words = [
            "[", "]", "profile ", "other", "s3", "=", " ", "\n", "\r", "#", ";", "\"", "é",
            "region",
        ];
        let rng = &mut crate::rng::Key::from_bits(0).rng();
        for _ in 0..20_000 {
            let noise: String = (0..12).map(|_| words[rng.index(words.len())]).collect();
            let lab = Profile::parse(
                "lab".into(),
                &format!("{noise}\n[profile lab]\n  region = here"),
                &noise,
            );
            assert_eq!(lab.settings, [("region".into(), "here".into())].into(), "{noise:?}");
        }
    }

    #[test]
    fn profiles_are_read_as_people_write_them() {
        let config = "\u{feff}[default]\r\nregion=eu-west-1\r\n\r\n[ profile  lab ] # ours\r\n\
                      # region = no\r\nRegion = us-west-2 ; Oregon\r\ns3 =\r\n  region = nested\r\n\
                      services = local\r\naws_access_key_id = old\r\n\
                      [services local]\r\ns3 =\r\n  endpoint_url = http://127.0.0.1:1\r\n";
        let credentials = "[lab]\n  aws_access_key_id = new\n  aws_secret_access_key = a=b#c\n";
        let lab = Profile::parse("lab".into(), config, credentials);
        assert_eq!(lab.get("region").unwrap(), "us-west-2");
        assert_eq!(lab.get("aws_access_key_id").unwrap(), "new");
        assert_eq!(lab.get("aws_secret_access_key").unwrap(), "a=b#c");
        assert_eq!(lab.get("s3.endpoint_url").unwrap(), "http://127.0.0.1:1");
        assert_eq!(
            Profile::parse("default".into(), config, credentials).get("region").unwrap(),
            "eu-west-1"
        );
        assert!(Profile::parse("other".into(), config, credentials).missing && !lab.missing);
    }
}
