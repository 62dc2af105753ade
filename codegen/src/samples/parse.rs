//! From a sample's text to its arguments, before they meet a schema.

use super::elements::mix;
use super::{Number, SampleArg, SampleError, SampleTensor};
use crate::limits::SAMPLE_RANK;
use crate::schema::{Cursor, DType, MemoryFormat};

type Result<T> = std::result::Result<T, SampleError>;

/// An argument as it was written.
pub(super) struct WrittenArgument<'a> {
    pub offset: usize,
    pub keyword: Option<&'a str>,
    pub value: SampleArg,
}

pub(super) fn arguments(text: &str) -> Result<Vec<WrittenArgument<'_>>> {
    let mut parser = Parser { text: Cursor::new(text), seed: mix(0, text.as_bytes()) };
    let mut written = Vec::new();
    while !parser.text.rest().is_empty() {
        if !written.is_empty() {
            parser.expect(",")?;
        }
        written.push(parser.argument()?);
    }
    Ok(written)
}

struct Parser<'a> {
    text: Cursor<'a>,
    seed: u64,
}

impl<'a> Parser<'a> {
    fn unexpected(&self, wanted: &str) -> SampleError {
        SampleError::at(self.text.offset(), self.text.expected(wanted))
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.text.eat(token) { Ok(()) } else { Err(self.unexpected(&format!("`{token}`"))) }
    }

    /// Items between commas, up to and including `close`.
    fn until<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.text.eat(close) {
            if !items.is_empty() && !self.text.eat(",") {
                return Err(self.unexpected(&format!("`,` or `{close}`")));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn argument(&mut self) -> Result<WrittenArgument<'a>> {
        let offset = self.text.offset();
        let mut ahead = self.text;
        let word = ahead.word();
        let keyword = (!word.is_empty() && ahead.eat("=")).then_some(word);
        if keyword.is_some() {
            self.text = ahead;
        }
        let is_list = self.text.eat("[");
        let value =
            if is_list { SampleArg::List(self.until("]", Self::item)?) } else { self.item()? };
        Ok(WrittenArgument { offset, keyword, value })
    }

    /// Any value but a list.
    fn item(&mut self) -> Result<SampleArg> {
        if let Some(number) = Number::read(&mut self.text) {
            return Ok(SampleArg::Number(number));
        }
        if let Some(string) = self.text.quoted() {
            return Ok(SampleArg::Str(string));
        }
        let unknown = self.unexpected("a number, a tensor, a dtype or a quoted string");
        let word = self.text.word();
        match (word, DType::from_name(word)) {
            (_, Some(dtype)) if self.text.eat("[") => self.tensor(dtype).map(SampleArg::Tensor),
            (_, Some(dtype)) => Ok(SampleArg::DType(dtype)),
            ("None", _) => Ok(SampleArg::None),
            ("device", _) => Ok(SampleArg::Device),
            ("strided", _) => Ok(SampleArg::Layout),
            _ => MemoryFormat::from_name(word).map(SampleArg::MemoryFormat).ok_or(unknown),
        }
    }

    fn number(&mut self) -> Result<Number> {
        Number::read(&mut self.text).ok_or_else(|| self.unexpected("a number"))
    }

    fn integer(&mut self) -> Result<i64> {
        let unfit = self.unexpected("an integer");
        if let Some(Number::Int(int)) = Number::read(&mut self.text) { Ok(int) } else { Err(unfit) }
    }

    /// All that follows `f32[`.
    fn tensor(&mut self, dtype: DType) -> Result<SampleTensor> {
        let located = |offset| move |message| SampleError::at(offset, message);
        let offset = self.text.offset();
        let sizes = self.until("]", Self::integer)?;
        self.seed = mix(self.seed, b"next");
        let mut tensor = SampleTensor::new(dtype, &sizes, self.seed).map_err(located(offset))?;
        if self.text.eat("=") {
            let offset = self.text.offset();
            tensor.give(&self.elements(SAMPLE_RANK)?).map_err(located(offset))?;
        }
        loop {
            let offset = self.text.offset();
            let step = if self.text.eat("in ") {
                let low = self.number()?;
                self.expect("..")?;
                let inclusive = self.text.eat("=");
                tensor.confine(low, self.number()?, inclusive)
            } else if self.text.eat(".") {
                let name = self.text.word();
                self.expect("(")?;
                tensor.view(name, &self.until(")", Self::integer)?)
            } else {
                return Ok(tensor);
            };
            step.map_err(located(offset))?;
        }
    }

    /// A number, or nested lists of them, flattened.
    fn elements(&mut self, depth: usize) -> Result<Vec<Number>> {
        let offset = self.text.offset();
        if !self.text.eat("[") {
            return Ok(vec![self.number()?]);
        }
        let too_deep =
            || SampleError::at(offset, format!("elements nest at most {SAMPLE_RANK} deep"));
        let inner = depth.checked_sub(1).ok_or_else(too_deep)?;
        Ok(self.until("]", |parser| parser.elements(inner))?.concat())
    }
}
