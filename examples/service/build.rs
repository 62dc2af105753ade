fn main() -> Result<(), opwright_codegen::Error> {
    opwright_codegen::Config::new().keep_only_in("lenet.json").compile()
}
