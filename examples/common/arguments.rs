//! Just enough of a command line for the examples.

use std::collections::HashMap;
use std::str::FromStr;

pub struct Arguments {
    /// The words that are not flags.
    #[allow(dead_code, reason = "some examples take none")]
    pub plain: Vec<String>,
    flags: HashMap<String, String>,
    usage: &'static str,
}

fn refuse(problem: &str, usage: &str) -> ! {
    eprintln!("{problem}\nusage: {usage}");
    std::process::exit(2)
}

impl Arguments {
    /// The flags are those of `usage`, where one that is followed by `]` takes no value. `counts`
    /// says how many plain words there may be.
    pub fn parse(usage: &'static str, counts: &[usize]) -> Self {
        let (mut plain, mut flags, mut words) = (vec![], HashMap::new(), std::env::args().skip(1));
        while let Some(word) = words.next() {
            let (flag, attached) = word
                .split_once('=')
                .map_or((&*word, None), |(flag, value)| (flag, Some(value.into())));
            if !word.starts_with("--") {
                plain.push(word);
            } else if usage.contains(&format!("{flag}]")) {
                flags.insert(flag.to_owned(), "true".into());
            } else if usage.contains(&format!("{flag} ")) {
                let value = attached.or_else(|| words.next());
                flags.insert(
                    flag.to_owned(),
                    value.unwrap_or_else(|| refuse(&format!("{flag} needs a value"), usage)),
                );
            } else {
                refuse(&format!("there is no flag {flag}"), usage);
            }
        }
        if !counts.contains(&plain.len()) {
            refuse(&format!("{plain:?} are too many or too few arguments"), usage);
        }
        Self { plain, flags, usage }
    }

    pub fn value<T: FromStr>(&self, flag: &str) -> Option<T> {
        let text = self.flags.get(flag)?;
        Some(
            text.parse()
                .unwrap_or_else(|_| refuse(&format!("{flag} cannot be {text}"), self.usage)),
        )
    }
}
