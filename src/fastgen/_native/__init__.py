"""The compiled code. docs/architecture.md maps it."""
