//! The llc command on a test's first `RUN:` line.

/// How far into a file a `RUN:` line is looked for, in bytes.
const REACH: usize = 1 << 16;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RunLine {
    /// Without dashes; a value may have followed an `=` or a space.
    options: Vec<(String, String)>,
}

impl RunLine {
    pub(super) fn find(file: &str) -> Self {
        let mut command = String::new();
        for line in Self::lines(file) {
            let words = line.split_once("RUN:").map_or("", |(_, words)| words.trim_end());
            command.push_str(words.trim_end_matches('\\'));
            if !words.ends_with('\\') {
                break;
            }
        }
        let words = shlex::split(command.split('|').next().unwrap_or_default()).unwrap_or_default();
        let options = words.iter().enumerate().filter(|(_, word)| word.starts_with('-')).map(|(index, word)| {
            let word = word.trim_start_matches('-');
            let (name, value) = word.split_once('=').unwrap_or((word, words.get(index + 1).map_or("", |next| next)));
            (name.to_owned(), value.to_owned())
        });
        Self { options: options.collect() }
    }

    /// Every comment line that holds a command.
    pub(super) fn lines(file: &str) -> impl Iterator<Item = &str> {
        let lines = file[..file.floor_char_boundary(REACH)].lines();
        lines.filter(|line| line.trim_start().starts_with(['#', ';']) && line.contains("RUN:"))
    }

    /// The value of an option such as `mcpu` or `start-before`.
    pub fn option(&self, name: &str) -> Option<&str> {
        self.values(name).last()
    }

    pub(super) fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        self.options.iter().filter(move |(option, _)| option == name).map(|(_, value)| value.as_str())
    }

    /// The names given to `-run-pass` or `-passes`, as written; `none` is one.
    pub fn passes(&self) -> Vec<String> {
        let lists = self.values("run-pass").chain(self.values("passes"));
        lists.flat_map(|list| list.split(',')).map(str::to_owned).collect()
    }
}
