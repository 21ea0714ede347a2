fn main() -> std::process::ExitCode {
    fabric_doctor::run()
}
