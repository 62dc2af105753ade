//! From the model back to text, spaced as PyTorch prints it.

use super::{Alias, Argument, DefaultValue, OpName, Schema, Type};
use itertools::Itertools;
use std::fmt::{Display, Formatter, Result};

impl Display for Schema {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let mut args = self.args.iter().map(Argument::to_string).collect_vec();
        if let Some(first) = self.args.iter().position(|arg| arg.keyword_only) {
            args.insert(first, "*".to_owned());
        }
        write!(f, "{}({}) -> ", self.name, args.join(", "))?;
        match self.returns.as_slice() {
            [only] => write!(f, "{only}"),
            returns => write!(f, "({})", returns.iter().format(", ")),
        }
    }
}

impl Display for OpName {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let Self { namespace, base, overload } = self;
        let colons = only_if(!namespace.is_empty(), "::");
        write!(f, "{namespace}{colons}{base}{}{overload}", only_if(!overload.is_empty(), "."))
    }
}

impl Display for Argument {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        write!(f, "{}{}", self.ty.base, self.alias.iter().format(""))?;
        write_suffixes(f, self.ty)?;
        write!(f, "{}{}", only_if(!self.name.is_empty(), " "), self.name)?;
        self.default.iter().try_for_each(|default| write!(f, "={default}"))
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        write!(f, "{}", self.base)?;
        write_suffixes(f, *self)
    }
}

impl Display for Alias {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let writes = only_if(self.writes, "!");
        match self.set.as_str() {
            "" => f.write_str(writes),
            set => write!(f, "({set}{writes}{})", only_if(self.escapes, " -> *")),
        }
    }
}

impl Display for DefaultValue {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.write_str(&self.text)
    }
}

fn write_suffixes(f: &mut Formatter<'_>, ty: Type) -> Result {
    if let Some(list) = ty.list {
        write!(f, "{}[{}]", only_if(list.optional_items, "?"), list.length.iter().format(""))?;
    }
    f.write_str(only_if(ty.optional, "?"))
}

fn only_if(condition: bool, text: &str) -> &str {
    if condition { text } else { "" }
}
