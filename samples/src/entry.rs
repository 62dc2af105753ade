//! An entry as a test sees it: its schemas and its samples.

use anyhow::Result;
use itertools::Itertools;
use opwright_codegen::model::FormKind;
use opwright_codegen::samples::{Listing, Sample, Terms};
use opwright_codegen::schema::Schema;

/// A [`Listing`], parsed.
#[derive(Clone, Debug)]
pub struct SampledEntry {
    pub schema: Schema,
    pub family: String,
    pub source: String,
    pub samples: Vec<Sample>,
    pub rejects: Vec<Sample>,
    pub terms: Terms,
    pub forms: Vec<DerivedForm>,
    pub reaches_host: bool,
}

/// An overload that is computed by calling the op named `of`.
#[derive(Clone, Debug)]
pub struct DerivedForm {
    pub kind: FormKind,
    pub schema: Schema,
    pub of: String,
}

impl SampledEntry {
    pub fn parse(listing: &Listing) -> Result<Self> {
        let listing = listing.clone();
        let schema = Schema::parse(&listing.schema)?;
        let calls =
            |texts: &[String]| texts.iter().map(|text| Sample::parse(text, &schema)).try_collect();
        let form = |(kind, schema, of): (_, String, _)| {
            Schema::parse(&schema).map(|schema| DerivedForm { kind, schema, of })
        };
        Ok(Self {
            samples: calls(&listing.samples)?,
            rejects: calls(&listing.rejects)?,
            forms: listing.forms.into_iter().map(form).try_collect()?,
            schema,
            family: listing.family,
            source: listing.source,
            terms: listing.terms,
            reaches_host: listing.reaches_host,
        })
    }

    /// Its op's name as the registry writes it, such as `add.Tensor`.
    pub fn name(&self) -> String {
        short_name(&self.schema.name)
    }
}

/// An op's name as the registry writes it.
pub fn short_name(op: &impl ToString) -> String {
    op.to_string().trim_start_matches("aten::").to_owned()
}
