fn main() -> std::process::ExitCode {
    headgate::cli::main()
}
