//! PyTorch's names as Rust's. One that Rust or the generated code keeps for itself gains an underscore.

use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};

/// Keywords that a formula can only mean as names, and the generated code's own variables.
const RESERVED: &[&str] =
    &["self", "where", "unsafe", "type", "args", "call", "host", "usual", "vocabulary"];

fn is_keyword(name: &str) -> bool {
    name != "_" && syn::parse_str::<Ident>(name).is_err()
}

/// The Rust name for a name in a schema or an entry, which must be made of letters, digits and `_`.
pub(crate) fn identifier(name: &str) -> Ident {
    let underscore =
        if RESERVED.contains(&name) || name == "_" || is_keyword(name) { "_" } else { "" };
    Ident::new(&format!("{name}{underscore}"), Span::call_site())
}

/// The name that [`rename`] was given.
pub(super) fn original(renamed: &Ident) -> String {
    let name = renamed.to_string();
    name.strip_suffix('_')
        .filter(|bare| RESERVED.contains(bare) || is_keyword(bare))
        .map_or(name.clone(), str::to_owned)
}

/// The full name of an op as an entry writes it: `aten::` may be left out.
pub(crate) fn op_name(written: &str) -> String {
    if written.contains("::") { written.to_owned() } else { format!("aten::{written}") }
}

/// Renames what is reserved, and any keyword among `names`, so that `syn` can parse the tokens.
pub(super) fn rename(tokens: TokenStream, names: &[String]) -> TokenStream {
    let mut dots = 0;
    let each = tokens.into_iter().map(|token| {
        let is_member = dots == 1;
        dots = if matches!(&token, TokenTree::Punct(mark) if mark.as_char() == '.') {
            dots + 1
        } else {
            0
        };
        let mut renamed = match &token {
            TokenTree::Group(group) => {
                Group::new(group.delimiter(), rename(group.stream(), names)).into()
            }
            TokenTree::Ident(name)
                if !is_member
                    && (RESERVED.iter().any(|reserved| name == reserved)
                        || names.iter().any(|own| name == own)) =>
            {
                identifier(&name.to_string()).into()
            }
            _ => token.clone(),
        };
        TokenTree::set_span(&mut renamed, token.span());
        renamed
    });
    each.collect()
}
