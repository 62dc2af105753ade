//! Compiles the built-in registry.

fn main() -> Result<(), opwright_codegen::Error> {
    opwright_codegen::Config::new().compile()
}
