//! A text is refused at a place within it, or is a schema that prints back as itself.

#![no_main]

use opwright_codegen::schema::Schema;

libfuzzer_sys::fuzz_target!(|text: &str| {
    match Schema::parse(text) {
        Ok(schema) => {
            let printed = schema.to_string();
            // As text, since a default can be NaN.
            let again = Schema::parse(&printed).expect(&printed);
            assert_eq!(format!("{again:?}"), format!("{schema:?}"));
        }
        Err(error) => assert!(text.is_char_boundary(error.offset)),
    }
});
