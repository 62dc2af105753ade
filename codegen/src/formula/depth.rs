//! Bounds how deep a formula's tree can be from its tokens alone, before anything recurses on it.

use proc_macro2::{TokenStream, TokenTree};

/// Whether `tokens` may nest more than `levels` deep. `a + b + c` and `a.b().c()` nest as brackets
/// do, so each operator and bracket of a statement counts as a level around all that it holds.
pub(super) fn exceeds(tokens: TokenStream, levels: usize) -> bool {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let is_semicolon =
        |token: &TokenTree| matches!(token, TokenTree::Punct(mark) if mark.as_char() == ';');
    tokens.split(is_semicolon).any(|statement| {
        let Some(left) = levels.checked_sub(links(statement)) else { return true };
        let is_deep = |token: &TokenTree| match token {
            TokenTree::Group(group) => exceeds(group.stream(), left),
            _ => false,
        };
        statement.iter().any(is_deep)
    })
}

/// Of two words in a row one is a keyword, such as `as` or `return`, which nests too.
fn links(statement: &[TokenTree]) -> usize {
    let is_word = |token: &TokenTree| matches!(token, TokenTree::Ident(_) | TokenTree::Literal(_));
    let keywords = statement.windows(2).filter(|pair| pair.iter().all(is_word)).count();
    statement.iter().filter(|token| !is_word(token)).count() + keywords
}
