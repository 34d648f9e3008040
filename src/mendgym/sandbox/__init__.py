"""Running untrusted code under limits. docs/sandbox.md says what is protected, and how."""
