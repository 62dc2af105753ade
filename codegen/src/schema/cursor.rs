//! A position in one line of text, for the parsers of schemas and of samples.

/// Reads tokens from the front of a text, skipping the spaces between them.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a> {
    text: &'a str,
    rest: &'a str,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, rest: text }
    }

    /// The text from the next token on.
    pub fn rest(&self) -> &'a str {
        self.rest.trim_start()
    }

    /// The byte offset of the next token.
    pub fn offset(&self) -> usize {
        self.text.len() - self.rest().len()
    }

    /// The text that has been read since `offset`.
    pub fn since(&self, offset: usize) -> &'a str {
        self.text.get(offset..self.text.len() - self.rest.len()).unwrap_or_default()
    }

    /// Passes `token` if it comes next.
    pub fn eat(&mut self, token: &str) -> bool {
        self.rest().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    /// Passes the characters that are `wanted`, which may be none.
    pub fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let (taken, rest) = rest.split_at(rest.find(|c| !wanted(c)).unwrap_or(rest.len()));
        if !taken.is_empty() {
            self.rest = rest;
        }
        taken
    }

    /// Passes a run of letters, digits and underscores, which may be empty.
    pub fn word(&mut self) -> &'a str {
        self.take_while(|c| c.is_ascii_alphanumeric() || c == '_')
    }

    /// Passes a whole string in single or double quotes, if one comes next.
    pub fn quoted(&mut self) -> Option<String> {
        let mut chars = self.rest().chars();
        let quote = chars.next().filter(|c| matches!(c, '"' | '\''))?;
        let mut content = String::new();
        loop {
            match chars.next()? {
                '\\' => content.push(chars.next()?),
                c if c == quote => break,
                c => content.push(c),
            }
        }
        self.rest = chars.as_str();
        Some(content)
    }

    /// A message that says what should have come next, and what does.
    pub fn expected(&self, what: &str) -> String {
        let mut ahead = *self;
        match (ahead.word(), self.rest().chars().next()) {
            (_, None) => format!("expected {what}, found the end"),
            ("", Some(c)) => format!("expected {what}, found `{c}`"),
            (word, _) => format!("expected {what}, found `{word}`"),
        }
    }
}
