//! The options with which a plugin makes its client, and their form as text.

use super::BackendError;
use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

/// Options for a plugin's client, by name. Each plugin has its own.
///
/// As text they are `name=value`, with commas between:
///
/// ```
/// use opwright_runtime::backend::{ClientOption, ClientOptions};
///
/// let options: ClientOptions = "preallocate=false, visible_devices=[0,2]".parse()?;
/// assert_eq!(options.0["visible_devices"], ClientOption::Ints(vec![0, 2]));
/// # Ok::<(), opwright_runtime::backend::BackendError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ClientOptions(pub BTreeMap<String, ClientOption>);

/// The value of one of the [`ClientOptions`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ClientOption {
    /// `true` or `false`.
    Bool(bool),
    /// Such as `4`.
    Int(i64),
    /// Such as `[0,2]`.
    Ints(Vec<i64>),
    /// Such as `0.5`.
    Float(f32),
    /// Anything else, or anything in double quotes.
    Text(String),
}

impl FromStr for ClientOptions {
    type Err = BackendError;

    fn from_str(text: &str) -> Result<Self, BackendError> {
        let (mut in_list, mut in_quotes) = (false, false);
        let items = text.split(|character| {
            in_quotes ^= character == '"';
            in_list = !in_quotes && (character == '[' || in_list && character != ']');
            character == ',' && !in_list && !in_quotes
        });
        let items = items.map(str::trim).filter(|item| !item.is_empty());
        let parse = |item| option(item).ok_or_else(|| BackendError::ClientOption(item.into()));
        items.map(parse).collect::<Result<_, _>>().map(Self)
    }
}

fn option(item: &str) -> Option<(String, ClientOption)> {
    let (name, text) = item.split_once('=').map(|(name, text)| (name.trim(), text.trim()))?;
    let value = if let Some(quoted) = text.strip_prefix('"') {
        ClientOption::Text(quoted.strip_suffix('"')?.into())
    } else if let Some(list) = text.strip_prefix('[') {
        let numbers = list.strip_suffix(']')?.split_terminator(',');
        ClientOption::Ints(numbers.map(|number| number.trim().parse().ok()).collect::<Option<_>>()?)
    } else if text.is_empty() || text.contains('=') {
        return None;
    } else {
        (text.to_lowercase().parse().map(ClientOption::Bool).ok())
            .or_else(|| text.parse().map(ClientOption::Int).ok())
            .or_else(|| text.parse().map(ClientOption::Float).ok())
            .unwrap_or_else(|| ClientOption::Text(text.into()))
    };
    (!name.is_empty()).then(|| (name.into(), value))
}

impl fmt::Display for ClientOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (place, (name, value)) in self.0.iter().enumerate() {
            write!(f, "{}{name}=", if place == 0 { "" } else { ", " })?;
            match value {
                ClientOption::Bool(flag) => write!(f, "{flag}"),
                ClientOption::Int(number) => write!(f, "{number}"),
                ClientOption::Ints(numbers) => write!(f, "{numbers:?}"),
                ClientOption::Float(number) => write!(f, "{number:?}"),
                ClientOption::Text(text) => write!(f, "\"{text}\""),
            }?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_value_gets_its_type() {
        let text = r#" a=True,b = -4, c=[0, 2],d=1.0,e=bfc,f="7,[8",g=[],"#;
        let options: ClientOptions = text.parse().unwrap();
        let shown = r#"a=true, b=-4, c=[0, 2], d=1.0, e="bfc", f="7,[8", g=[]"#;
        assert_eq!(options.to_string(), shown);
        assert_eq!(shown.parse(), Ok(options));
    }

    #[test]
    fn a_malformed_option_is_quoted() {
        for item in ["a", "=1", "a=", "a=[1,x]", "a=[1", "a=\"b", "a=1 b=2"] {
            let error = format!("z=1,{item}").parse::<ClientOptions>();
            assert_eq!(error, Err(BackendError::ClientOption(item.into())));
        }
    }
}
