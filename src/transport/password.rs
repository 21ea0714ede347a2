//! The switch password.

/// The environment variable that may hold the password. No child process inherits it.
pub const PASSWORD_VARIABLE: &str = "FABRIC_DOCTOR_SWITCH_PASSWORD";

/// Gives the password, told which device wants it first.
pub type PasswordSource = Box<dyn Fn(&str) -> Option<Password> + Send + Sync>;

/// A secret that cannot be printed or serialised.
pub struct Password(#[expect(dead_code)] String);

impl Password {
    pub fn new(secret: String) -> Self {
        Self(secret)
    }
}
